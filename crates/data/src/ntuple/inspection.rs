//! What a file holds: its tables, their columns, and the range and mean of each.

use super::names;
use semilep_core::error::{Error, Result};
use semilep_core::input::column::Kind;
use semilep_core::input::table::{Field, Table};
use semilep_core::observer::Observer;
use semilep_io::location::Location;
use serde::Serialize;
use std::path::Path;

/// Bounds the memory that a wide table takes.
const COLUMNS_AT_ONCE: usize = 256;

/// A file's tables and columns, with the range and mean of each column of numbers.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    #[doc(hidden)]
    pub file: String,
    pub(crate) format: &'static str,
    #[doc(hidden)]
    pub tables: Vec<TableSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TableSummary {
    pub name: String,
    pub rows: u64,
    /// The factor on every row's weight, from `TTree::SetWeight`.
    pub weight: f64,
    pub(crate) reshuffled: bool,
    pub columns: Vec<ColumnSummary>,
}

/// The range and the mean are those of the finite values.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub(crate) min: Option<f64>,
    pub(crate) max: Option<f64>,
    pub(crate) mean: Option<f64>,
    pub(crate) not_finite: u64,
    /// Why the column cannot be read, to follow its name.
    pub(crate) unreadable: Option<String>,
}

#[derive(Clone, Copy)]
struct Sums {
    min: f64,
    max: f64,
    sum: f64,
    finite: u64,
    not_finite: u64,
}

impl Sums {
    const NONE: Self = Self {
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        sum: 0.0,
        finite: 0,
        not_finite: 0,
    };

    fn add(&mut self, values: &[f64]) {
        // A sum for each batch keeps the rounding error small.
        let (mut sum, mut finite) = (0.0, 0);
        for &value in values.iter().filter(|value| value.is_finite()) {
            (self.min, self.max) = (self.min.min(value), self.max.max(value));
            sum += value;
            finite += 1;
        }
        self.sum += sum;
        self.finite += finite;
        self.not_finite += values.len() as u64 - finite;
    }
}

impl Inspection {
    /// Reads every table of the file, or only the one named by `table` or by `file.root:tree`.
    pub fn read(path: &Path, table: Option<&str>, observer: &dyn Observer) -> Result<Self> {
        let [Location { path, table }] =
            Location::all(path, table)?
                .try_into()
                .map_err(|all: Vec<_>| {
                    Error::in_file(
                        path,
                        format!("matches {} files; inspect one at a time", all.len()),
                    )
                })?;
        let (format, all) = semilep_io::table_names(&path)?;
        let expected: Vec<&str> = names::all().collect();
        let summary = |name: String| {
            let table = semilep_io::open_table(&path, Some(&name), &expected)?;
            TableSummary::of(name, table, observer)
        };
        let names = table.map_or(all, |name| vec![name]);
        Ok(Self {
            file: path.display().to_string(),
            format,
            tables: names.into_iter().map(summary).collect::<Result<_>>()?,
        })
    }
}

impl TableSummary {
    fn of(name: String, mut table: Table, observer: &dyn Observer) -> Result<Self> {
        table.infer_kinds(&[], observer)?;
        let fields = table.fields();
        let of_kind = |wanted: fn(&Kind) -> bool| -> Vec<usize> {
            let positions = 0..fields.len();
            positions
                .filter(|&at| fields[at].kind.as_ref().is_ok_and(wanted))
                .collect()
        };
        let mut read = of_kind(|kind| *kind != Kind::Text);
        if read.is_empty() {
            // A text file's rows are known only when it has been read.
            read.extend(of_kind(|_| true).first());
        }
        let (mut sums, mut rows, mut numbers) =
            (vec![Sums::NONE; fields.len()], table.rows(), Vec::new());
        let groups = read.chunks(COLUMNS_AT_ONCE);
        let (task, total, mut done) = ("reading", rows.saturating_mul(groups.len() as u64), 0);
        for group in groups {
            rows = 0;
            table.scan(group, |batch| {
                for (column, &at) in batch.columns.iter().zip(group) {
                    column.copy_numbers(&mut numbers);
                    sums[at].add(&numbers);
                }
                rows += batch.len() as u64;
                done += batch.len() as u64;
                observer.step(task, done, total.max(done + 1))
            })?;
        }
        observer.progress(task, done, done);
        Ok(Self {
            name,
            rows,
            weight: table.tree_weight().unwrap_or(1.0),
            reshuffled: table.is_reshuffled(),
            columns: fields.iter().zip(sums).map(ColumnSummary::of).collect(),
        })
    }
}

impl ColumnSummary {
    fn of((field, sums): (&Field, Sums)) -> Self {
        let known = |value: f64| (sums.finite > 0).then_some(value);
        Self {
            name: field.name.clone(),
            kind: match field.kind {
                Ok(Kind::Bool) => "bool",
                Ok(Kind::I32 | Kind::I64 | Kind::U64) => "integer",
                Ok(Kind::F32) => "float32",
                Ok(Kind::F64) => "float64",
                Ok(Kind::Text) => "text",
                Err(_) => "other",
            },
            min: known(sums.min),
            max: known(sums.max),
            mean: known(sums.sum / sums.finite as f64),
            not_finite: if field.kind == Ok(Kind::Text) {
                0
            } else {
                sums.not_finite
            },
            unreadable: field.kind.clone().err(),
        }
    }
}
