//! Columns in memory as a table, so that they pass the same checks as a file.

use crate::error::Result;
use crate::input::column::{Attributes, Kind};
use crate::input::table::{BATCH_ROWS, Batch, Field, Source, Table};
use std::path::Path;
use std::sync::Arc;

/// Named columns of one length.
pub type SharedColumns = Arc<[(String, Vec<f64>)]>;

impl Table {
    /// `label` stands for the file's name in messages.
    pub fn in_memory(label: &str, columns: SharedColumns) -> Self {
        let rows = columns.rows() as usize;
        let field = |(name, values): &(String, Vec<f64>)| Field {
            name: name.clone(),
            kind: match values.len() {
                length if length == rows => Ok(Kind::F64),
                length => Err(format!(
                    "has {length} rows, but `{}` has {rows}",
                    columns[0].0
                )),
            },
        };
        let fields = columns.iter().map(field).collect();
        Self::new(Path::new(label), fields, Attributes::new(), columns)
    }
}

impl Source for SharedColumns {
    fn scan(
        &self,
        _: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let rows = self.rows() as usize;
        (0..rows).step_by(BATCH_ROWS).try_for_each(|first| {
            let part = |&at: &usize| {
                self[at].1[first..rows.min(first + BATCH_ROWS)]
                    .to_vec()
                    .into()
            };
            each(Batch::new(first as u64, wanted.iter().map(part).collect()))
        })
    }

    fn rows(&self) -> u64 {
        self.first().map_or(0, |(_, values)| values.len() as u64)
    }
}
