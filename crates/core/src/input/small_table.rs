//! A short table of numbers, such as a spectrum or a list of phases, read whole.

use crate::error::{Error, Result};
use crate::files::inputs;
use crate::input::table::{Batch, Table};
use crate::input::text::{self, Beginning};
use std::fmt::Display;
use std::path::Path;

const MAX_CELLS: usize = 5_000_000;

/// A table in memory, from any input format, whose errors name the file, the line and the cause.
pub struct SmallTable {
    table: Table,
    /// The positions in the file of the columns that were read.
    read: Vec<usize>,
    batches: Vec<Batch>,
}

impl SmallTable {
    /// Reads a text table of at least one row. The names in `expected` tell the header from titles above it.
    pub fn read_text(path: &Path, expected: &[&str]) -> Result<Self> {
        inputs::note(path);
        let beginning = Beginning::of(path, "no text table; save it as CSV")
            .unwrap_or_else(|cause| Err(format!("cannot be read: {cause}")))
            .map_err(|cause| Error::in_file(path, cause))?;
        Self::of(text::open(path, beginning.gzip, expected)?)
    }

    pub fn of(table: Table) -> Result<Self> {
        let readable = |at: &usize| table.fields()[*at].kind.is_ok();
        let read: Vec<usize> = (0..table.fields().len()).filter(readable).collect();
        let (mut batches, mut cells) = (Vec::new(), 0);
        table.scan(&read, |batch| {
            cells += batch.len() * read.len();
            if cells > MAX_CELLS {
                return Err(table.error(format!(
                    "has more than {MAX_CELLS} cells, the limit for a table of this kind"
                )));
            }
            batches.push(batch);
            Ok(())
        })?;
        if cells == 0 {
            return Err(table.error(format!("has no rows of data ({})", table.column_list())));
        }
        Ok(Self {
            table,
            read,
            batches,
        })
    }

    /// The column `name`, in any letter case. Every value is finite.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let position = self.table.require(name)?;
        self.numbers_at(self.read.partition_point(|&other| other < position), 0)
    }

    /// The numbers of rows and of readable columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.batches.iter().map(Batch::len).sum(), self.read.len())
    }

    /// The readable column with the index `column`, from `first_row` on.
    pub fn numbers_at(&self, column: usize, first_row: usize) -> Result<Vec<f64>> {
        let name = match self.table.fields()[self.read[column]].name.as_str() {
            "" => format!("column {}", column + 1),
            name => format!("`{name}`"),
        };
        let mut numbers = Vec::new();
        for batch in &self.batches {
            let (values, start) = (batch.columns[column].numbers(), batch.first_row as usize);
            for (row, &value) in values
                .iter()
                .enumerate()
                .skip(first_row.saturating_sub(start))
            {
                if !value.is_finite() {
                    let fault = batch.fault(row, column, value);
                    return Err(self.error_in_row(start + row, format!("{name} {fault}")));
                }
                numbers.push(value);
            }
        }
        Ok(numbers)
    }

    /// As [`Self::numbers`], for a column that may be absent.
    pub fn optional(&self, name: &str) -> Result<Option<Vec<f64>>> {
        self.table
            .find(name)?
            .map(|_| self.numbers(name))
            .transpose()
    }

    /// The first of `names`, which are spellings of one column, that the table has.
    pub fn any_of(&self, names: &[&str]) -> Result<Vec<f64>> {
        for name in names {
            if let Some(numbers) = self.optional(name)? {
                return Ok(numbers);
            }
        }
        self.numbers(names.first().unwrap_or(&""))
    }

    /// The number of columns that have a name.
    pub fn named_columns(&self) -> usize {
        self.table
            .fields()
            .iter()
            .filter(|field| !field.name.is_empty())
            .count()
    }

    pub fn error(&self, cause: impl Display) -> Error {
        self.table.error(cause)
    }

    /// An error about the row with index `row`, counted from zero.
    pub fn error_in_row(&self, row: usize, cause: impl Display) -> Error {
        let holder = self
            .batches
            .iter()
            .rfind(|batch| batch.first_row <= row as u64);
        let place = holder.map(|batch| batch.place(row - batch.first_row as usize));
        self.error(format!("{}: {cause}", place.unwrap_or_default()))
    }
}
