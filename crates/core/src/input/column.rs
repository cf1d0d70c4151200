//! Typed columns and file attributes: what every table format is read into and written from.

use std::borrow::Cow;
use std::collections::BTreeMap;

/// The type of a column. Narrower integers are widened to the next of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    I32,
    I64,
    U64,
    F32,
    F64,
    Text,
}

/// Consecutive values of one column. `.into()` makes one from a `Vec`, or from a slice without a copy.
#[derive(Clone, Debug, PartialEq)]
pub enum Column<'a> {
    Bool(Cow<'a, [bool]>),
    I32(Cow<'a, [i32]>),
    I64(Cow<'a, [i64]>),
    U64(Cow<'a, [u64]>),
    F32(Cow<'a, [f32]>),
    F64(Cow<'a, [f64]>),
    Text(Cow<'a, [String]>),
}

/// Evaluates `$body` with `$values` bound to the column's values, whatever their type.
macro_rules! with_values {
    ($column:expr, $values:ident => $body:expr) => {
        match $column {
            Column::Bool($values) => $body,
            Column::I32($values) => $body,
            Column::I64($values) => $body,
            Column::U64($values) => $body,
            Column::F32($values) => $body,
            Column::F64($values) => $body,
            Column::Text($values) => $body,
        }
    };
}

macro_rules! column_from {
    ($($variant:ident: $value:ty),*) => {$(
        impl From<Vec<$value>> for Column<'_> {
            fn from(values: Vec<$value>) -> Self {
                Self::$variant(values.into())
            }
        }

        impl<'a> From<&'a [$value]> for Column<'a> {
            fn from(values: &'a [$value]) -> Self {
                Self::$variant(values.into())
            }
        }
    )*};
}
column_from!(Bool: bool, I32: i32, I64: i64, U64: u64, F32: f32, F64: f64, Text: String);

impl Column<'_> {
    pub fn empty(kind: Kind) -> Self {
        match kind {
            Kind::Bool => Self::Bool(Cow::default()),
            Kind::I32 => Self::I32(Cow::default()),
            Kind::I64 => Self::I64(Cow::default()),
            Kind::U64 => Self::U64(Cow::default()),
            Kind::F32 => Self::F32(Cow::default()),
            Kind::F64 => Self::F64(Cow::default()),
            Kind::Text => Self::Text(Cow::default()),
        }
    }

    pub fn len(&self) -> usize {
        with_values!(self, values => values.len())
    }

    /// The values as numbers. Text has none, and gives NaN.
    pub fn numbers(&self) -> Cow<'_, [f64]> {
        if let Self::F64(values) = self {
            return Cow::Borrowed(values);
        }
        let mut numbers = Vec::new();
        self.copy_numbers(&mut numbers);
        numbers.into()
    }

    /// Replaces the content of `numbers` with [`Self::numbers`].
    pub fn copy_numbers(&self, numbers: &mut Vec<f64>) {
        numbers.clear();
        match self {
            Self::Bool(values) => numbers.extend(values.iter().map(|&value| f64::from(value))),
            Self::I32(values) => numbers.extend(values.iter().map(|&value| f64::from(value))),
            Self::I64(values) => numbers.extend(values.iter().map(|&value| value as f64)),
            Self::U64(values) => numbers.extend(values.iter().map(|&value| value as f64)),
            Self::F32(values) => numbers.extend(values.iter().map(|&value| f64::from(value))),
            Self::F64(values) => numbers.extend_from_slice(values),
            Self::Text(values) => numbers.resize(values.len(), f64::NAN),
        }
    }

    /// A copy of the values in `rows`.
    pub fn select(&self, rows: &[usize]) -> Column<'static> {
        fn pick<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row].clone()).collect()
        }
        with_values!(self, values => pick(values, rows).into())
    }

    /// Appends `more`, or returns `false` if its type differs.
    #[must_use]
    pub fn extend(&mut self, more: &Column<'_>) -> bool {
        match (self, more) {
            (Self::Bool(values), Column::Bool(more)) => values.to_mut().extend_from_slice(more),
            (Self::I32(values), Column::I32(more)) => values.to_mut().extend_from_slice(more),
            (Self::I64(values), Column::I64(more)) => values.to_mut().extend_from_slice(more),
            (Self::U64(values), Column::U64(more)) => values.to_mut().extend_from_slice(more),
            (Self::F32(values), Column::F32(more)) => values.to_mut().extend_from_slice(more),
            (Self::F64(values), Column::F64(more)) => values.to_mut().extend_from_slice(more),
            (Self::Text(values), Column::Text(more)) => values.to_mut().extend_from_slice(more),
            _ => return false,
        }
        true
    }
}

/// A value that describes a whole file.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Text(String),
    Integer(u64),
    Number(f64),
}

/// A file's attributes by name.
pub type Attributes = BTreeMap<String, Attribute>;

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Attribute {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<u64> for Attribute {
    fn from(integer: u64) -> Self {
        Self::Integer(integer)
    }
}

impl From<f64> for Attribute {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl std::fmt::Display for Attribute {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Number(number) => write!(f, "{number:?}"),
        }
    }
}
