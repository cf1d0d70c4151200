//! A table as trees and RNTuples both present it.

use super::fault::{Parsed, require};
use semilep_core::input::column::{Column, Kind};

pub struct Dataset {
    pub rows: u64,
    pub columns: Vec<Described>,
    /// The factor on every row's weight, from `TTree::SetWeight`.
    pub weight: f64,
    /// Whether ROOT has marked its rows as out of the order of the table that it was made from.
    pub(crate) is_reshuffled: bool,
}

pub struct Described {
    pub name: String,
    /// Whether it is part of an object or a leaf list, and so named `whole.part`.
    pub(crate) is_member: bool,
    /// The name of a branch's only leaf, if that is not the branch's.
    pub(crate) leaf_name: Option<String>,
    /// Its values, or the words after its name that say why they cannot be read.
    pub stored: Result<Box<dyn Stored>, String>,
    pub array: Option<Box<dyn Array>>,
}

impl Described {
    pub(super) fn new(
        name: String,
        is_member: bool,
        stored: Result<Box<dyn Stored>, String>,
    ) -> Self {
        Self {
            name,
            is_member,
            leaf_name: None,
            stored,
            array: None,
        }
    }
}

/// A column with several values in each row.
pub trait Array: Send + Sync {
    fn dimensions(&self) -> usize;

    /// One element as a column, or the words after its name that say why there is none.
    fn element(&self, indices: &[usize]) -> Result<Box<dyn Stored>, String>;
}

/// The type of a column in which values may be missing. Only a float can show that.
pub(super) fn kind_with_gaps(kind: Kind) -> Kind {
    match kind {
        Kind::F32 | Kind::Text => kind,
        _ => Kind::F64,
    }
}

/// Spreads the `values` over the rows in which one is `present`. The others get NaN, or no text.
pub(super) fn with_gaps(
    values: &Column<'_>,
    present: impl Iterator<Item = bool>,
) -> Column<'static> {
    fn spread<T: Clone>(values: &[T], present: impl Iterator<Item = bool>, missing: T) -> Vec<T> {
        let mut values = values.iter();
        let value = |present: bool| {
            present
                .then(|| values.next())
                .flatten()
                .unwrap_or(&missing)
                .clone()
        };
        present.map(value).collect()
    }
    match values {
        Column::F32(values) => spread(values, present, f32::NAN).into(),
        Column::Text(values) => spread(values, present, String::new()).into(),
        _ => spread(&values.numbers(), present, f64::NAN).into(),
    }
}

pub(super) fn not_scalar(type_name: &str) -> String {
    format!("has the type `{type_name}`, not one number in each row")
}

/// A column with one value in each row.
pub trait Stored: Send + Sync {
    fn kind(&self) -> Kind;

    /// A cursor at the first row.
    fn values(&self) -> Parsed<Box<dyn Values + '_>>;
}

pub trait Values {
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
