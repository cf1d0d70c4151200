//! Data that a user has reduced already: yields per sign cell, asymmetries or phases, with their covariance.

use crate::ntuple::InputOptions;
use nalgebra::DMatrix;
use semilep_core::error::{Error, Result};
use semilep_core::events::{CELLS_PER_BIN, MassBins};
use semilep_core::input::small_table::SmallTable;
use semilep_core::spelling::sample_setting;
use std::path::{Path, PathBuf};

const EDGES: [&str; 2] = ["m_lo", "m_hi"];
const CELLS: [&str; CELLS_PER_BIN] = [
    "cell0", "cell1", "cell2", "cell3", "cell4", "cell5", "cell6", "cell7",
];
const ASYMMETRIES: [&str; 4] = ["sin_chi", "cos_l_cos_chi", "cos_chi", "cos_l_sin_chi"];

const PHASE: [&str; 2] = ["delta0_deg", "delta0_error_deg"];

#[derive(Clone, Debug)]
pub enum Values {
    Yields(Vec<[f64; CELLS_PER_BIN]>),
    Asymmetries(Vec<[f64; 4]>),
    Phases(Phases),
}

/// δ₀ in degrees, at single masses or as the mass bins show it.
#[derive(Clone, Debug)]
pub struct Phases {
    pub points: Option<Vec<f64>>,
    pub delta0_deg: Vec<f64>,
    /// Its lower Cholesky factor, once it is checked.
    pub covariance_factor: DMatrix<f64>,
}

impl Phases {
    pub(super) fn checked(&self, covariance: DMatrix<f64>, threshold: f64) -> Result<Self> {
        if let Some(mass) = self
            .points
            .iter()
            .flatten()
            .find(|mass| **mass <= threshold)
        {
            return Err(Error::input(format!(
                "the mass {mass} GeV is not above the Dπ threshold of {threshold:.4} GeV"
            )));
        }
        let factor = covariance.cholesky().ok_or_else(|| {
            Error::input("the phases need positive errors, or a positive definite covariance")
        })?;
        Ok(Self {
            covariance_factor: factor.unpack(),
            ..self.clone()
        })
    }
}

#[derive(Clone, Debug)]
pub struct Binned {
    /// Without them, those of the analysis apply. For phases at points they only give the range.
    pub bins: Option<MassBins>,
    pub values: Values,
    /// The rows of the matrix of all values, bin after bin.
    pub covariance: Vec<f64>,
    /// That of the table and that of the covariance, as far as they were read from files.
    pub files: Vec<PathBuf>,
}

impl Binned {
    /// Values that a program gives, for the mass bins of the analysis.
    pub fn in_memory(values: Values, covariance: &[f64]) -> Self {
        Self {
            bins: None,
            values,
            covariance: covariance.to_vec(),
            files: Vec::new(),
        }
    }

    /// Whether a file is a table of mass bins or of phases, rather than of events.
    pub(crate) fn is_in(path: &Path, options: &InputOptions) -> bool {
        let expected = [&EDGES[..], &PHASE, &options.expected()].concat();
        semilep_io::open_table(path, options.table.as_deref(), &expected).is_ok_and(|table| {
            let has = |name| matches!(table.find(name), Ok(Some(_)));
            (EDGES.into_iter().all(has) || has(PHASE[0])) && !has("chi") && !has("D_E")
        })
    }

    /// Reads one row for each mass bin, and the matrix in the file `covariance`, which only asymmetries need.
    pub fn read(path: &Path, covariance: Option<&Path>) -> Result<Self> {
        let files = [path]
            .into_iter()
            .chain(covariance)
            .map(Path::to_owned)
            .collect();
        let table = semilep_io::read_small_table(
            path,
            &[&EDGES[..], &CELLS, &ASYMMETRIES, &PHASE, &["m_dpi"]].concat(),
        )?;
        let has = |name| table.optional(name).map(|column| column.is_some());
        let has_cells = has(CELLS[0])?;
        let mut points = None;
        let (values, variances) = if !has_cells && has(ASYMMETRIES[0])? {
            let asymmetries = rows(&table, ASYMMETRIES.map(str::to_owned))?;
            // Background subtraction can take an asymmetry past one, but not this far.
            if let Some(row) = asymmetries
                .iter()
                .position(|row| row.iter().any(|value| value.abs() > 2.0))
            {
                return Err(table.error_in_row(
                    row,
                    "an asymmetry is far beyond ±1; give fractions, not per cent",
                ));
            }
            covariance.ok_or_else(|| {
                table.error(format!("the asymmetries of a bin share their events, so they need a covariance; give it with {covariance}", covariance = sample_setting("covariance")))
            })?;
            (Values::Asymmetries(asymmetries), Ok(Vec::new()))
        } else if !has_cells && has(PHASE[0])? {
            points = (!has(EDGES[0])?)
                .then(|| table.numbers("m_dpi"))
                .transpose()?;
            let phases = Phases {
                points: points.clone(),
                delta0_deg: table.numbers(PHASE[0])?,
                covariance_factor: DMatrix::default(),
            };
            (Values::Phases(phases), phase_variances(&table))
        } else {
            let yields = rows(&table, CELLS.map(str::to_owned))?;
            let variances = variances(&table, yields.as_flattened());
            (Values::Yields(yields), variances)
        };
        let covariance = match covariance {
            Some(file) => read_matrix(
                file,
                values.numbers().1.len(),
                matches!(values, Values::Phases(_)),
            )?,
            None => DMatrix::from_diagonal(&variances?.into())
                .as_slice()
                .to_vec(),
        };
        let bins = points.map_or_else(|| bins_of(&table), |masses| range_of(&table, &masses))?;
        Ok(Self {
            bins: Some(bins),
            values,
            covariance,
            files,
        })
    }

    pub(super) fn is_at_points(&self) -> bool {
        matches!(&self.values, Values::Phases(phases) if phases.points.is_some())
    }

    /// The covariance, if it and the values suit this many bins.
    pub(super) fn checked_covariance(&self, bins: usize) -> Result<DMatrix<f64>> {
        let refuse = |cause: String| Err(Error::Input(cause));
        let (what, values, per_bin) = self.values.numbers();
        let size = values.len();
        if size != per_bin * bins {
            return refuse(format!(
                "there are {what} for {} mass bins, but {bins} bins",
                size / per_bin
            ));
        }
        if self.covariance.len() != size * size {
            return refuse(format!(
                "{size} {what} need a covariance of {size} × {size} entries, not {}",
                self.covariance.len()
            ));
        }
        if let Some(value) = values
            .iter()
            .chain(&self.covariance)
            .find(|value| !value.is_finite())
        {
            return refuse(format!("the {what} or their covariance hold {value}"));
        }
        let matrix = DMatrix::from_row_slice(size, size, &self.covariance);
        check_covariance(&matrix)?;
        Ok(0.5 * (&matrix + matrix.transpose()))
    }
}

impl Values {
    /// Their name, all of them, and how many belong to a bin.
    fn numbers(&self) -> (&'static str, &[f64], usize) {
        match self {
            Self::Yields(yields) => ("cell yields", yields.as_flattened(), CELLS_PER_BIN),
            Self::Asymmetries(values) => ("asymmetries", values.as_flattened(), ASYMMETRIES.len()),
            Self::Phases(phases) => ("phases", &phases.delta0_deg, 1),
        }
    }
}

fn phase_variances(table: &SmallTable) -> Result<Vec<f64>> {
    let errors = table.optional(PHASE[1])?;
    let errors = errors.ok_or_else(|| {
        table.error(format!(
            "the phases need a column `{}`, or {covariance}",
            PHASE[1],
            covariance = sample_setting("covariance")
        ))
    })?;
    match errors.iter().position(|error| *error <= 0.0) {
        Some(row) => Err(table.error_in_row(row, "the error of the phase is not positive")),
        None => Ok(errors.iter().map(|error| error * error).collect()),
    }
}

/// As many bins as there are points, over their range.
fn range_of(table: &SmallTable, masses: &[f64]) -> Result<MassBins> {
    if let Some(row) = masses.iter().position(|mass| !(1.9..=3.0).contains(mass)) {
        return Err(table.error_in_row(
            row,
            format!("{} is not a Dπ mass from 1.9 to 3 GeV", masses[row]),
        ));
    }
    let [low, high] = [f64::min, f64::max].map(|pick| masses.iter().copied().fold(masses[0], pick));
    MassBins::uniform(low, high.max(low + 1e-3), masses.len()).map_err(|cause| table.error(cause))
}

/// Allows for entries that were printed with a few digits, and for empty cells.
fn check_covariance(matrix: &DMatrix<f64>) -> Result<()> {
    const ROUNDING: f64 = 1e-4;
    let size = matrix.nrows();
    for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
        if (matrix[(i, j)] - matrix[(j, i)]).abs()
            > ROUNDING * (matrix[(i, i)] * matrix[(j, j)]).abs().sqrt()
        {
            return Err(Error::input(format!(
                "the covariance is not symmetric: rows {} and {} disagree",
                j + 1,
                i + 1
            )));
        }
    }
    let mut lifted = matrix.clone();
    for i in 0..size {
        lifted[(i, i)] = lifted[(i, i)] * (1.0 + ROUNDING) + 1e-200;
    }
    match lifted.cholesky() {
        Some(_) => Ok(()),
        None => Err(Error::input(
            "the covariance is not positive definite: some combination has a negative variance",
        )),
    }
}

fn rows<const N: usize>(table: &SmallTable, names: [String; N]) -> Result<Vec<[f64; N]>> {
    let columns = names
        .iter()
        .map(|name| table.numbers(name))
        .collect::<Result<Vec<_>>>()?;
    Ok((0..columns[0].len())
        .map(|row| std::array::from_fn(|at| columns[at][row]))
        .collect())
}

fn bins_of(table: &SmallTable) -> Result<MassBins> {
    let ranges = rows(table, EDGES.map(str::to_owned))?;
    if let Some(row) = ranges
        .windows(2)
        .position(|pair| (pair[0][1] - pair[1][0]).abs() > 1e-6)
    {
        let cause = format!(
            "the bin starts at {}, but the one before ends at {}; bins must be adjacent and rise",
            ranges[row + 1][0],
            ranges[row][1]
        );
        return Err(table.error_in_row(row + 1, cause));
    }
    let edges: Vec<f64> = [ranges[0][0]]
        .into_iter()
        .chain(ranges.iter().map(|range| range[1]))
        .collect();
    MassBins::new(&edges).map_err(|cause| table.error(cause))
}

/// Of independent cells: from columns of errors, or those of plain counts.
fn variances(table: &SmallTable, yields: &[f64]) -> Result<Vec<f64>> {
    let names = CELLS.map(|cell| format!("{cell}_error"));
    if table.optional(&names[0])?.is_some() {
        return Ok(rows(table, names)?
            .as_flattened()
            .iter()
            .map(|error| error * error)
            .collect());
    }
    match yields.iter().position(|value| *value < 0.0 || value.fract() != 0.0) {
        None => Ok(yields.to_vec()),
        Some(at) => Err(table.error_in_row(
            at / CELLS_PER_BIN,
            format!(
                "the yield {} is not a plain count, so its error is unknown; give {covariance}, or the columns cell0_error to cell7_error",
                yields[at], covariance = sample_setting("covariance")),
        )),
    }
}

/// A bare matrix, or one with a header and an index column as pandas writes them.
///
/// Only the variances of phases, in square degrees, may all be one.
fn read_matrix(path: &Path, size: usize, of_phases: bool) -> Result<Vec<f64>> {
    let table = semilep_io::read_small_table(path, &[])?;
    let (mut height, mut width) = table.shape();
    // A separator at the end of each line makes an empty column.
    width -= usize::from(width > size && table.numbers_at(width - 1, 0).is_err());
    let first_column = usize::from(width == size + 1);
    let columns = (first_column..width)
        .map(|at| table.numbers_at(at, 0))
        .collect::<Result<Vec<_>>>()?;
    let numbered = |(at, column): (usize, &Vec<f64>)| column[0] == at as f64;
    let first_row = usize::from(height == size + 1 && columns.iter().enumerate().all(numbered));
    height -= first_row;
    let indexed = first_column == 0
        || table.numbers_at(0, first_row).map_or(true, |index| {
            index
                .iter()
                .zip(0..)
                .all(|(value, at)| *value == f64::from(at))
        });
    if (height, columns.len()) != (size, size) || !indexed {
        return Err(table.error(format!(
            "is a matrix of {height} × {width}, but the table has {size} values, so their covariance is {size} × {size}"
        )));
    }
    if !of_phases && (0..size).all(|at| columns[at][first_row + at] == 1.0) {
        return Err(table.error("has ones on its diagonal; give covariances, not correlations"));
    }
    Ok((first_row..first_row + size)
        .flat_map(|row| columns.iter().map(move |column| column[row]))
        .collect())
}
