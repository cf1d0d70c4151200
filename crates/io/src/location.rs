//! Where tables are: paths, patterns such as `jobs/*.root`, and `file.root:tree`.

use semilep_core::error::{Error, Result};
use semilep_core::input::table::Table;
use std::fmt;
use std::path::{Path, PathBuf};

/// A file, and the table in it if one was named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub path: PathBuf,
    pub table: Option<String>,
}

impl Location {
    /// The files that `given` stands for, in the order of their names. An existing file's name is
    /// taken as it is. `table` applies unless `given` names one.
    pub fn all(given: &Path, table: Option<&str>) -> Result<Vec<Self>> {
        let at = |paths: Vec<PathBuf>, table: Option<&str>| {
            let table = table.map(str::to_owned);
            let locate = |path| Self {
                path,
                table: table.clone(),
            };
            Ok(paths.into_iter().map(locate).collect())
        };
        let found = matching(given)?;
        if !found.is_empty() {
            return at(found, table);
        }
        let text = given.to_str().unwrap_or_default();
        // Both sides may hold colons of their own, as basf2's `B-:sig` does.
        for (colon, _) in text.match_indices(':') {
            let found = matching(Path::new(&text[..colon]))?;
            if !found.is_empty() {
                return at(found, Some(&text[colon + 1..]));
            }
        }
        if text.contains(['*', '?', '[']) {
            return Err(Error::in_file(given, "no file matches this pattern"));
        }
        // Opening it will say what is wrong.
        at(vec![given.to_owned()], table)
    }

    pub fn open(&self, expected: &[&str]) -> Result<Table> {
        crate::open_table(&self.path, self.table.as_deref(), expected)
    }

    /// Parts the locations into those with a table, and those of jobs that selected nothing and so
    /// wrote no tree. At least one must have a table.
    pub fn with_tables(all: &[Self], expected: &[&str]) -> Result<[Vec<Self>; 2]> {
        let (mut with, mut without, mut first_error) = (Vec::new(), Vec::new(), None);
        for location in all {
            let error = match location.open(expected) {
                Ok(table) if table.fields().is_empty() && table.rows() == 0 => {
                    table.error("holds a table with no columns")
                }
                Ok(_) => {
                    with.push(location.clone());
                    continue;
                }
                Err(error) if location.lacks_tree() => error,
                Err(error) => return Err(error),
            };
            first_error.get_or_insert(error);
            without.push(location.clone());
        }
        match first_error {
            Some(error) if with.is_empty() => Err(error),
            _ => Ok([with, without]),
        }
    }

    /// Whether this is a sound ROOT or HepMC file with no table, or with none of the name.
    fn lacks_tree(&self) -> bool {
        let name = self.table.as_deref().unwrap_or_default();
        let name = name.split(';').next().unwrap_or(name).trim_matches('/');
        matches!(crate::table_names(&self.path), Ok(("ROOT" | "HepMC", trees)) if !trees.iter().any(|tree| tree.ends_with(name)))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)?;
        self.table
            .iter()
            .try_for_each(|table| write!(f, ":{table}"))
    }
}

/// The file itself, or else the files that match it as a pattern of the shell.
fn matching(given: &Path) -> Result<Vec<PathBuf>> {
    if given.exists() {
        return Ok(vec![given.to_owned()]);
    }
    let as_in_the_shell = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let Some(Ok(paths)) = given
        .to_str()
        .map(|pattern| glob::glob_with(pattern, as_in_the_shell))
    else {
        return Ok(Vec::new());
    };
    paths
        .filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir()))
        .map(|path| path.map_err(|cause| Error::in_file(given, cause)))
        .collect()
}
