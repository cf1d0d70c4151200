//! A table as trees and RNTuples both present it.

use super::fault::{Parsed, require};
use crate::io::column::{Column, Kind};

pub(crate) struct Dataset {
    pub(crate) rows: u64,
    pub(crate) columns: Vec<Described>,
}

pub(crate) struct Described {
    pub(crate) name: String,
    /// Whether it is part of an object or a leaf list, and so named `whole.part`.
    pub(crate) is_member: bool,
    /// Its values, or the words after its name that say why they cannot be read.
    pub(crate) stored: Result<Box<dyn Stored>, String>,
}

pub(super) fn not_scalar(type_name: &str) -> String {
    format!("has the type `{type_name}`, not one number in each row")
}

/// A column with one value in each row.
pub(crate) trait Stored: Send + Sync {
    fn kind(&self) -> Kind;

    /// A cursor at the first row.
    fn values(&self) -> Parsed<Box<dyn Values + '_>>;
}

pub(crate) trait Values {
    /// The next values, up to `most` and up to the end of a basket or page. There may be none.
    fn some(&mut self, most: usize) -> Parsed<Column<'static>>;

    fn next(&mut self, rows: usize) -> Parsed<Column<'static>> {
        let mut column = self.some(rows)?;
        while column.len() < rows {
            let more = self.some(rows - column.len())?;
            require(column.extend(&more), "a column changes its type")?;
        }
        Ok(column)
    }
}
