//! A ROOT file's tree or RNTuple as a [`Table`].

use super::fields::{self, Listed};
use super::format::{Entry, Fault, RootFile, Stored};
use semilep_core::error::{Error, Result};
use semilep_core::input::column::Attributes;
use semilep_core::input::table::{
    BATCH_ROWS, Batch, Field, RESHUFFLED, Source, TREE_WEIGHT, Table, choose, excerpt, same_name,
};
use semilep_core::spelling::sample_setting;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The full path of every tree and RNTuple in the file.
pub fn table_names(path: &Path) -> Result<Vec<String>> {
    let file = open_file(path)?;
    match (file.tables(), file.gap()) {
        ([], Some(fault)) => Err(unreadable(path, fault)),
        (tables, _) => Ok(tables.iter().map(|table| table.path.clone()).collect()),
    }
}

pub fn open(path: &Path, name: Option<&str>, expected: &[&str]) -> Result<Table> {
    let file = open_file(path)?;
    let entry = match name {
        Some(name) => named_table(path, &file, name)?,
        None => best_table(path, &file, expected)?,
    };
    let dataset = file
        .dataset(entry)
        .map_err(|fault| unreadable_table(path, entry, &fault))?;
    let mut attributes = Attributes::new();
    if !dataset.weight.is_finite() {
        let cause = format!("its tree has the weight {}", dataset.weight);
        return Err(Error::in_file(path, cause));
    } else if dataset.weight != 1.0 {
        attributes.insert(TREE_WEIGHT.to_owned(), dataset.weight.into());
    }
    if dataset.is_reshuffled {
        attributes.insert(RESHUFFLED.to_owned(), 1.into());
    }
    let rows = dataset.rows;
    let field = |Listed { name, stored }| {
        // The reason quotes the file, and is shown in a terminal.
        let printable = |reason: &String| reason.replace(char::is_control, " ");
        let kind = stored
            .as_ref()
            .map(|stored| stored.kind())
            .map_err(printable);
        (Field { name, kind }, stored)
    };
    let (fields, columns) = fields::list(dataset, expected)
        .into_iter()
        .map(field)
        .unzip();
    let source = RootSource {
        path: path.to_owned(),
        rows,
        columns,
    };
    Ok(Table::new(path, fields, attributes, source))
}

fn open_file(path: &Path) -> Result<RootFile> {
    let file = File::open(path).map_err(Fault::from);
    file.and_then(RootFile::open)
        .map_err(|fault| unreadable(path, &fault))
}

fn unreadable(path: &Path, fault: &Fault) -> Error {
    Error::in_file(path, format!("cannot be read as ROOT: {fault}"))
}

fn unreadable_table(path: &Path, entry: &Entry, fault: &Fault) -> Error {
    let table = excerpt(&entry.path);
    Error::in_file(path, format!("table `{table}` cannot be read: {fault}"))
}

fn named_table<'a>(path: &Path, file: &'a RootFile, name: &str) -> Result<&'a Entry> {
    let mut tables = file.tables().iter();
    if let Some(table) = tables.find(|table| table.path_with_cycle() == name) {
        return Ok(table);
    }
    let listing = |table: &Entry| (table.path.clone(), Vec::new());
    let listing: Vec<_> = file.tables().iter().map(listing).collect();
    let found = choose(path, &listing, Some(name), &[]);
    let found = found.map_err(|absent| file.gap().map_or(absent, |gap| unreadable(path, gap)))?;
    Ok(&file.tables()[found])
}

/// The table with most of the `expected` columns.
fn best_table<'a>(path: &Path, file: &'a RootFile, expected: &[&str]) -> Result<&'a Entry> {
    if let ([only], None) = (file.tables(), file.gap()) {
        return Ok(only);
    }
    let mut damage = file.gap().map(|gap| unreadable(path, gap));
    let mut unsupported = None;
    let mut candidates = Vec::new();
    for entry in file.tables() {
        match file.dataset(entry) {
            Ok(dataset) => {
                let names = fields::list(dataset, expected)
                    .into_iter()
                    .map(|field| field.name);
                let wanted = |name: &String| expected.iter().any(|other| same_name(name, other));
                candidates.push((entry, names.filter(wanted).collect::<Vec<_>>()));
            }
            Err(fault @ Fault::Unsupported(_)) => {
                unsupported = Some(unreadable_table(path, entry, &fault));
            }
            Err(fault) => damage = Some(unreadable_table(path, entry, &fault)),
        }
    }
    // A plain tree at the top goes before copies and by-products elsewhere, unless it lacks much.
    let most = |only_top: bool| {
        let tables = candidates
            .iter()
            .filter(|(entry, _)| !only_top || entry.is_top_tree());
        tables.map(|(_, names)| names.len()).max().unwrap_or(0)
    };
    let (most_at_top, most) = (most(true), most(false));
    let top_trees = file.tables().iter().filter(|entry| entry.is_top_tree());
    let readable_top_trees = candidates.iter().filter(|(entry, _)| entry.is_top_tree());
    if 2 * most_at_top > most && top_trees.count() == readable_top_trees.count() {
        candidates.retain(|(entry, _)| entry.is_top_tree());
    } else if let Some(error) = damage.or(unsupported.filter(|_| most == 0)) {
        // What cannot be read may be the very table that was meant.
        let advice = if most > 0 {
            format!(
                "; choose another table with {table}",
                table = sample_setting("table")
            )
        } else {
            String::new()
        };
        return Err(Error::input(format!("{error}{advice}")));
    }
    let listing = |(entry, names): &(&Entry, Vec<String>)| (entry.path.clone(), names.clone());
    let listing: Vec<_> = candidates.iter().map(listing).collect();
    Ok(candidates[choose(path, &listing, None, expected)?].0)
}

struct RootSource {
    path: PathBuf,
    rows: u64,
    /// The values of each field, or why it has none.
    columns: Vec<std::result::Result<Arc<dyn Stored>, String>>,
}

impl Source for RootSource {
    fn scan(
        &self,
        fields: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let failed = |field: usize, cause: String| {
            let name = excerpt(&fields[field].name);
            Error::in_file(&self.path, format!("column `{name}` {cause}"))
        };
        let start = |&field: &usize| {
            let stored = self.columns[field].as_ref();
            let stored = stored.map_err(|cause| failed(field, cause.clone()))?;
            let values = stored.values();
            values.map_err(|fault| failed(field, format!("cannot be read: {fault}")))
        };
        let mut cursors = wanted.iter().map(start).collect::<Result<Vec<_>>>()?;
        if cursors.is_empty() {
            return Ok(());
        }
        for first in (0..self.rows()).step_by(BATCH_ROWS) {
            let rows = (self.rows() - first).min(BATCH_ROWS as u64);
            let columns = cursors.iter_mut().zip(wanted).map(|(cursor, &field)| {
                cursor.next(rows as usize).map_err(|fault| {
                    let place = format!("rows {} to {}", first + 1, first + rows);
                    failed(field, format!("cannot be read in {place}: {fault}"))
                })
            });
            each(Batch::new(first, columns.collect::<Result<_>>()?))?;
        }
        Ok(())
    }

    fn rows(&self) -> u64 {
        self.rows
    }
}
