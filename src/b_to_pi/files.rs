//! Input sets and lattice points from a user's files.

use super::inputs::Inputs;
use super::source::{Kind, Source};
use semilep_core::error::{Error, Result};
use semilep_core::files::text::read_settings;
use semilep_core::input::column::Column;
use semilep_core::input::small_table::SmallTable;
use semilep_core::input::table::Table;
use std::path::Path;

const Q2: [&str; 4] = ["q2", "q^2", "q²", "qsq"];
const VALUE: [&str; 5] = ["f_plus", "f+", "fplus", "fp", "value"];
const ERROR: [&str; 4] = ["error", "err", "sigma", "uncertainty"];

impl Inputs {
    /// The built-in set of this name, or else the TOML file at this path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_path.as_ref();
        let name = path.to_string_lossy();
        let is_bare_name = path.extension().is_none() && path.components().count() == 1;
        if Self::built_in_names().any(|known| known == name) || (is_bare_name && !path.exists()) {
            return Self::built_in(&name);
        }
        Self::from_toml(&read_settings(path)?).map_err(|cause| Error::in_file(path, cause))
    }

    /// Replaces the lattice input with tables of independent points, one source for each file.
    ///
    /// The columns are `q2` in GeV², `f_plus` and `error`. Correlated points go in a TOML file.
    pub fn with_lattice_files(self, paths: &[impl AsRef<Path>]) -> Result<Self> {
        let sources = paths.iter().map(|path| lattice_points(path.as_ref()));
        self.with_lattice(sources.collect::<Result<_>>()?)
    }
}

fn lattice_points(path: &Path) -> Result<Source> {
    let open = || semilep_io::open_table(path, None, &[&Q2[..], &VALUE, &ERROR].concat());
    refuse_f0(open()?)?;
    let table = SmallTable::of(open()?)?;
    let errors = table.any_of(&ERROR)?;
    if let Some(row) = errors.iter().position(|error| *error <= 0.0) {
        return Err(table.error_in_row(
            row,
            format!("the error must be positive, not {}", errors[row]),
        ));
    }
    Ok(Source {
        name: path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        kind: Kind::Lattice,
        citation: path.display().to_string(),
        q2: table.any_of(&Q2)?,
        values: table.any_of(&VALUE)?,
        errors,
        ..Source::default()
    })
}

/// Tables of lattice results often list f₀ below f₊, told apart only by a column of names.
fn refuse_f0(mut table: Table) -> Result<()> {
    let Some(position) = table.find("form_factor")? else {
        return Ok(());
    };
    table.infer_kinds(&[], &semilep_core::observer::Silent)?;
    table.scan(&[position], |batch| {
        let Column::Text(names) = &batch.columns[0] else {
            return Ok(());
        };
        match names.iter().position(|name| name.contains(['0', '₀'])) {
            Some(row) => Err(table.error(format!(
                "{}: is a point of f0, but only f+ enters the rate; remove it",
                batch.place(row)
            ))),
            None => Ok(()),
        }
    })
}
