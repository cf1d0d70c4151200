//! Copies users' tables into one file, with new columns computed from each event.

use super::convert::Ntuple;
use super::source::EventSource;
use super::summary::InputSummary;
use semilep_core::error::Result;
use semilep_core::events::Events;
use semilep_core::files::inputs::refuse_as_output;
use semilep_core::files::output::check_destination;
use semilep_core::input::column::{Attributes, Column, Kind};
use semilep_core::input::table::{Field, same_name};
use semilep_core::observer::Observer;
use semilep_io::writer::{Schema, TableFormat, TableWriter};
use std::collections::BTreeSet;
use std::path::Path;

/// What to add to the input's columns, and where to write the result.
pub(super) struct Annotation<'a> {
    pub(super) output: &'a Path,
    pub(super) overwrite: bool,
    pub(super) names: Vec<String>,
    pub(super) attributes: Attributes,
}

/// The name under which each of a table's columns is kept. One that would clash with a new column
/// gets the prefix `input_`, and pandas' unnamed index is called `index`.
fn kept_names(fields: &[Field], added: &[String]) -> Vec<Option<String>> {
    let mut taken: BTreeSet<String> = added.iter().map(|name| name.to_lowercase()).collect();
    let own: BTreeSet<&str> = fields.iter().map(|field| field.name.as_str()).collect();
    let mut seen = BTreeSet::new();
    let name = |(at, field): (usize, &Field)| {
        let clashes = added.iter().any(|new| same_name(new, &field.name));
        let mut name = match field.name.as_str() {
            "" if at == 0 => "index".to_owned(),
            "" => return None,
            name if !clashes && seen.insert(name.to_owned()) => return Some(name.to_owned()),
            name => name.to_owned(),
        };
        while own.contains(name.as_str()) || !taken.insert(name.to_lowercase()) {
            name.insert_str(0, "input_");
        }
        Some(name)
    };
    fields.iter().enumerate().map(name).collect()
}

/// The columns that all tables have. Numbers whose types differ between them become f64.
fn common_schema(tables: &[Vec<Field>], added: &[String], observer: &dyn Observer) -> Schema {
    let named = |fields: &Vec<Field>| -> Vec<(String, Option<Kind>)> {
        let columns = kept_names(fields, added).into_iter().zip(fields);
        columns
            .filter_map(|(name, field)| Some((name?, field.kind.clone().ok())))
            .collect()
    };
    let tables: Vec<_> = tables.iter().map(named).collect();
    let (mut schema, mut dropped, mut seen) = (Schema::new(), Vec::new(), BTreeSet::new());
    for (name, _) in tables
        .iter()
        .flatten()
        .filter(|(name, _)| seen.insert(name))
    {
        let kinds = tables
            .iter()
            .map(|table| table.iter().find(|column| column.0 == *name)?.1);
        let common = kinds.reduce(|a, b| match (a?, b?) {
            (a, b) if a == b => Some(a),
            (Kind::Text, _) | (_, Kind::Text) => None,
            _ => Some(Kind::F64),
        });
        match common.flatten() {
            Some(kind) => schema.push((name.clone(), kind)),
            None => dropped.push(format!("`{name}`")),
        }
    }
    if !dropped.is_empty() {
        observer.warning(&format!(
            "left out {}: a column is kept only if it has one number or text in each row of every file",
            dropped.join(", ")
        ));
    }
    schema
}

impl Annotation<'_> {
    /// `compute` gives one column for each of the names. Rows that were skipped are left out.
    pub(super) fn write(
        &self,
        source: &EventSource,
        observer: &dyn Observer,
        mut compute: impl FnMut(&Events) -> Result<Vec<Vec<f64>>>,
    ) -> Result<InputSummary> {
        TableFormat::of(self.output)?;
        let inputs = source.files().iter().chain(source.friends());
        refuse_as_output(self.output, &Vec::from_iter(inputs.map(|file| &file.path)))?;
        check_destination(self.output, self.overwrite)?;
        let typed_fields = |ntuple: Result<Ntuple<'_>>| {
            let Ntuple {
                mut table, layout, ..
            } = ntuple?;
            table.infer_kinds(&layout.columns, observer)?;
            Ok(table.fields().to_vec())
        };
        let tables = source
            .ntuples()
            .map(typed_fields)
            .collect::<Result<Vec<_>>>()?;
        let kept = common_schema(&tables, &self.names, observer);
        let added = self.names.iter().map(|name| (name.clone(), Kind::F64));
        let schema = kept.iter().cloned().chain(added).collect();
        let mut writer = TableWriter::create(self.output, self.overwrite, "events", &schema, None)?;
        let mut tables = tables.into_iter();
        let prepare = |ntuple: &mut Ntuple<'_>| {
            ntuple
                .table
                .restore_kinds(tables.next().unwrap_or_default())?;
            let names = kept_names(ntuple.table.fields(), &self.names);
            let position = |(name, _): &(String, Kind)| {
                names.iter().position(|own| own.as_ref() == Some(name))
            };
            Ok(kept.iter().filter_map(position).collect())
        };
        let summary = source.scan(observer, prepare, |ntuple, chunk| {
            let copy = |(column, (_, kind)): (&Column<'_>, &(String, Kind))| {
                let rows = column.select(&chunk.rows);
                if *kind == Kind::F64 {
                    rows.numbers().into_owned().into()
                } else {
                    rows
                }
            };
            let originals = chunk.batch.columns[ntuple.layout.columns.len()..]
                .iter()
                .zip(&kept)
                .map(copy);
            let new = compute(&chunk.events)?.into_iter().map(Column::from);
            writer.append(&originals.chain(new).collect::<Vec<_>>())
        })?;
        writer.finish(&self.attributes)?;
        Ok(summary)
    }
}
