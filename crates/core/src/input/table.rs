//! A table in any input format, read in batches of rows.

use crate::error::{Error, Result, suggestion};
use crate::input::column::{Attribute, Attributes, Column, Kind};
use crate::input::names::{as_basf2_stores, basf2_variable};
use crate::observer::Observer;
use crate::spelling::sample_setting;
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Enough rows to hide the cost of a call, and few enough to stay in the cache.
pub const BATCH_ROWS: usize = 1 << 13;
/// The fault of a text cell with nothing in it.
pub(crate) const EMPTY_CELL: &str = "is empty";
/// The attributes of a ROOT tree that has a weight, and of one whose rows ROOT has reordered.
pub const TREE_WEIGHT: &str = "TTree::fWeight";
pub const RESHUFFLED: &str = "TTree::kEntriesReshuffled";

/// A column's name, and its type or why it cannot be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: std::result::Result<Kind, String>,
}

/// Consecutive rows of the columns that were asked for.
#[derive(Debug, Default)]
pub struct Batch {
    pub columns: Vec<Column<'static>>,
    /// The number of rows before this batch.
    pub first_row: u64,
    /// In a text file, the line of each row.
    pub lines: Vec<u64>,
    /// What is wrong with the text cells that were read as NaN, in order of (row, column).
    pub faults: Vec<((usize, usize), String)>,
}

impl Batch {
    pub fn new(first_row: u64, columns: Vec<Column<'static>>) -> Self {
        Self {
            columns,
            first_row,
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    /// Where a user finds a row of this batch in the file.
    pub fn place(&self, row: usize) -> String {
        let number = self.first_row + row as u64;
        match self.lines.get(row) {
            Some(line) => format!("line {line} (row {})", number + 1),
            None => format!("row {} (index {number})", number + 1),
        }
    }

    /// The row and the fault of a column's first text cell that is neither a number nor empty.
    pub fn first_unreadable(&self, column: usize) -> Option<(usize, &str)> {
        let mut faults = self.faults.iter();
        let found = faults.find(|((_, at), fault)| *at == column && fault != EMPTY_CELL);
        found.map(|((row, _), fault)| (*row, fault.as_str()))
    }

    /// Why a cell that holds `value` is not a finite number, to follow the column's name.
    pub fn fault(&self, row: usize, column: usize, value: f64) -> String {
        match self
            .faults
            .binary_search_by_key(&(row, column), |fault| fault.0)
        {
            Ok(found) => self.faults[found].1.clone(),
            Err(_) if value.is_nan() => "is NaN or missing".to_owned(),
            Err(_) => "is infinite".to_owned(),
        }
    }
}

/// What a format's reader does.
pub trait Source {
    /// Passes all rows of the columns at `wanted`, which are readable, to `each`.
    fn scan(
        &self,
        fields: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()>;

    /// Where a format has no types, finds them from the content.
    fn infer_kinds(&self, _fields: &mut [Field], _keep: &[usize], _: &dyn Observer) -> Result<()> {
        Ok(())
    }

    /// How many rows there are, or about how many.
    fn rows(&self) -> u64;
}

/// An open table: HDF5, Parquet, ROOT, HepMC or text, told apart by content and not by name.
pub struct Table {
    path: PathBuf,
    fields: Vec<Field>,
    attributes: Attributes,
    pub source: Box<dyn Source>,
}

impl Table {
    pub fn new(
        path: &Path,
        fields: Vec<Field>,
        attributes: Attributes,
        source: impl Source + 'static,
    ) -> Self {
        Self {
            path: path.to_owned(),
            fields,
            attributes,
            source: Box::new(source),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// The factor on every row's weight that `TTree::SetWeight` has set, unless it is one.
    pub fn tree_weight(&self) -> Option<f64> {
        match self.attributes.get(TREE_WEIGHT)? {
            Attribute::Number(weight) => Some(*weight),
            _ => None,
        }
    }

    /// Whether ROOT has marked the rows as out of the order of the tree that they were taken from.
    pub fn is_reshuffled(&self) -> bool {
        self.attributes.contains_key(RESHUFFLED)
    }

    /// The number of rows; for a text file an estimate, good enough for a progress bar.
    pub fn rows(&self) -> u64 {
        self.source.rows()
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::in_file(&self.path, cause)
    }

    /// The position of a column of numbers. Letter case and spaces for underscores do not matter,
    /// unless they alone tell two columns apart. A variable of basf2 is found in its escaped form.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let positions = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.fields.len())
                .filter(|&at| matches(&self.fields[at].name))
                .collect()
        };
        let mut found = positions(&|other| other == name);
        if found.is_empty() {
            found = positions(&|other| same_name(other, name));
        }
        if found.is_empty() && as_basf2_stores(name) != name {
            let (stored, variable) = (as_basf2_stores(name), basf2_variable(name));
            found = positions(&|other| other == stored);
            if found.is_empty() {
                found = positions(&|other| same_name(&basf2_variable(other), &variable));
            }
        }
        let [at] = found[..] else {
            return match found.len() {
                0 => Ok(None),
                count => Err(self.error(format!("has {count} columns named `{name}`"))),
            };
        };
        match &self.fields[at].kind {
            Ok(Kind::Text) => Err(self.error(format!("column `{name}` holds text, not numbers"))),
            Ok(_) => Ok(Some(at)),
            Err(cause) => Err(self.error(format!("column `{name}` {cause}"))),
        }
    }

    /// As [`Self::find`], for a column that must be there.
    pub fn require(&self, name: &str) -> Result<usize> {
        self.find(name)?.ok_or_else(|| self.missing(name))
    }

    /// The error for a column that is not there.
    pub fn missing(&self, name: &str) -> Error {
        let names = self.fields.iter().map(|field| field.name.as_str());
        self.error(format!(
            "has no column `{name}` ({}){}",
            self.column_list(),
            suggestion(name, names)
        ))
    }

    /// "its columns are a, b, c", for messages.
    pub fn column_list(&self) -> String {
        const SHOWN: usize = 24;
        let named = self.fields.iter().filter(|field| !field.name.is_empty());
        let names: Vec<String> = named.map(|field| excerpt(&field.name)).collect();
        match names.len() {
            0 => "it has no named columns".to_owned(),
            1..=SHOWN => format!("its columns are {}", names.join(", ")),
            count => format!("its {count} columns begin {}", names[..SHOWN].join(", ")),
        }
    }

    /// Gives a text file's columns, which are otherwise all read as numbers, the types of their
    /// content. That takes a pass over the file. The columns at `numbers` stay numbers.
    pub fn infer_kinds(&mut self, numbers: &[usize], observer: &dyn Observer) -> Result<()> {
        self.source.infer_kinds(&mut self.fields, numbers, observer)
    }

    /// Takes the types that [`Self::infer_kinds`] found when the file was open before.
    pub fn restore_kinds(&mut self, fields: Vec<Field>) -> Result<()> {
        if !fields
            .iter()
            .map(|field| &field.name)
            .eq(self.fields.iter().map(|field| &field.name))
        {
            return Err(self.error("changed while it was being read"));
        }
        self.fields = fields;
        Ok(())
    }

    /// Passes all rows of the columns at `wanted` to `each`. It can be called again.
    pub fn scan(&self, wanted: &[usize], mut each: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        self.source.scan(&self.fields, wanted, &mut each)
    }
}

/// Whether two column names are the same but for letter case, and spaces or hyphens for underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    fn plain(name: &str) -> impl Iterator<Item = u8> + '_ {
        name.trim().bytes().map(|byte| match byte {
            b' ' | b'-' => b'_',
            other => other.to_ascii_lowercase(),
        })
    }
    plain(a).eq(plain(b))
}

/// How many of the `expected` names are among `names`.
pub fn matches<'a>(names: impl Iterator<Item = &'a str> + Clone, expected: &[&str]) -> usize {
    let present = |wanted: &&&str| names.clone().any(|name| same_name(name, wanted));
    expected.iter().filter(present).count()
}

/// Picks one of a file's tables: the one called `name`, or else the best match for `expected`.
pub fn choose(
    path: &Path,
    tables: &[(String, Vec<String>)],
    name: Option<&str>,
    expected: &[&str],
) -> Result<usize> {
    let score = |(table, columns): &(String, Vec<String>)| match name {
        Some(name) => (table.trim_matches('/') == name.trim_matches('/')).then_some(0),
        None => Some(matches(columns.iter().map(String::as_str), expected)),
    };
    let scores: Vec<Option<usize>> = tables.iter().map(score).collect();
    let top = scores.iter().copied().max().flatten();
    let best: Vec<usize> = (0..tables.len())
        .filter(|&at| top.is_some() && scores[at] == top)
        .collect();
    let all: Vec<String> = tables
        .iter()
        .take(24)
        .map(|table| excerpt(&table.0))
        .collect();
    let all = all.join(", ");
    let cause = match (&best[..], name) {
        (&[at], _) => return Ok(at),
        _ if tables.is_empty() => "holds no table of columns".to_owned(),
        (_, Some(name)) => format!("has no table `{name}`; it has {all}"),
        (_, None) => format!(
            "holds several tables ({all}); choose one with {table}",
            table = sample_setting("table")
        ),
    };
    Err(Error::in_file(path, cause))
}

/// A user's text made safe and short for a message.
pub fn excerpt(text: &str) -> String {
    let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
    let mut shown: String = text.chars().take(48).map(printable).collect();
    if text.chars().nth(48).is_some() {
        shown.push('…');
    }
    shown
}
