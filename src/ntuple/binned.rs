//! Results that a user has binned already: yields per sign cell, or asymmetries, with their covariance.

use crate::error::{Error, Result};
use crate::events::{CELLS_PER_BIN, MassBins};
use crate::io::small_table::SmallTable;
use crate::io::table::Table;
use nalgebra::DMatrix;
use std::path::Path;

const EDGES: [&str; 2] = ["m_lo", "m_hi"];
const CELLS: [&str; CELLS_PER_BIN] = [
    "cell0", "cell1", "cell2", "cell3", "cell4", "cell5", "cell6", "cell7",
];
const ASYMMETRIES: [&str; 4] = ["sin_chi", "cos_l_cos_chi", "cos_chi", "cos_l_sin_chi"];
/// In the correlation matrix: room for entries that were printed with a few digits.
const ROUNDING: f64 = 1e-3;

#[derive(Clone, Debug)]
pub(crate) enum BinnedValues {
    Yields(Vec<[f64; CELLS_PER_BIN]>),
    Asymmetries(Vec<[f64; 4]>),
}

/// Background-subtracted yields per sign cell, or the four asymmetries, in each mass bin.
///
/// A covariance runs over all values, bin by bin, and is given row by row.
#[derive(Clone, Debug)]
pub struct BinnedInput {
    pub(crate) bins: MassBins,
    pub(crate) values: BinnedValues,
    pub(crate) covariance: DMatrix<f64>,
}

impl BinnedInput {
    /// Yields in the order of [`CellCounts::cells`](crate::CellCounts::cells). They may be negative.
    pub fn yields(bins: &MassBins, yields: &[[f64; 8]], covariance: &[f64]) -> Result<Self> {
        let covariance = checked_covariance(covariance, bins, yields)?;
        Ok(Self {
            bins: bins.clone(),
            values: BinnedValues::Yields(yields.to_vec()),
            covariance,
        })
    }

    /// The asymmetries of sinχ, cosθℓ cosχ, cosχ and cosθℓ sinχ.
    pub fn asymmetries(
        bins: &MassBins,
        asymmetries: &[[f64; 4]],
        covariance: &[f64],
    ) -> Result<Self> {
        let covariance = checked_covariance(covariance, bins, asymmetries)?;
        // Background subtraction can take an asymmetry past one, but not this far.
        if let Some(value) = asymmetries
            .as_flattened()
            .iter()
            .find(|value| value.abs() > 2.0)
        {
            return Err(Error::input(format!(
                "an asymmetry is {value}; give fractions, not per cent"
            )));
        }
        Ok(Self {
            bins: bins.clone(),
            values: BinnedValues::Asymmetries(asymmetries.to_vec()),
            covariance,
        })
    }

    /// Whether a file is a table of mass bins, as [`Self::read`] wants, rather than of events.
    pub fn is_binned(path: &Path) -> bool {
        let expected: Vec<&str> = EDGES.into_iter().chain(super::names::all()).collect();
        Table::open(path, None, &expected).is_ok_and(|table| {
            let has = |name| matches!(table.find(name), Ok(Some(_)));
            EDGES.into_iter().all(has) && !has("chi") && !has("D_E")
        })
    }

    /// Reads a table with one row for each mass bin, and a file with the covariance matrix.
    /// Yields can do without that file; `docs/input.md` says how.
    pub fn read(path: &Path, covariance: Option<&Path>) -> Result<Self> {
        let table = SmallTable::read(path, &[&EDGES[..], &CELLS, &ASYMMETRIES].concat())?;
        let bins = bins_of(&table)?;
        let files = [Some(path), covariance]
            .into_iter()
            .flatten()
            .map(|file| file.display().to_string());
        let in_files = |error| {
            Error::input(format!(
                "{}: {error}",
                files.collect::<Vec<_>>().join(" with ")
            ))
        };
        if table.optional(CELLS[0])?.is_none() && table.optional(ASYMMETRIES[0])?.is_some() {
            let asymmetries = rows(&table, ASYMMETRIES.map(str::to_owned))?;
            let file = covariance.ok_or_else(|| {
                table.error("the asymmetries of a bin share their events, so they need a covariance; give it with --covariance")
            })?;
            return Self::asymmetries(&bins, &asymmetries, &read_matrix(file, 4 * bins.len())?)
                .map_err(in_files);
        }
        let yields = rows(&table, CELLS.map(str::to_owned))?;
        let matrix = match covariance {
            Some(file) => read_matrix(file, CELLS_PER_BIN * bins.len())?,
            None => DMatrix::from_diagonal(&variances(&table, yields.as_flattened())?.into())
                .as_slice()
                .to_vec(),
        };
        Self::yields(&bins, &yields, &matrix).map_err(in_files)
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
                "the yield {} is not a plain count, so its error is unknown; give --covariance, or the columns cell0_error to cell7_error",
                yields[at]
            ),
        )),
    }
}

/// A bare matrix, or one with a header and an index column as pandas writes them.
fn read_matrix(path: &Path, size: usize) -> Result<Vec<f64>> {
    let table = SmallTable::read(path, &[])?;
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
    Ok((first_row..first_row + size)
        .flat_map(|row| columns.iter().map(move |column| column[row]))
        .collect())
}

fn checked_covariance<const N: usize>(
    entries: &[f64],
    bins: &MassBins,
    values: &[[f64; N]],
) -> Result<DMatrix<f64>> {
    let size = N * bins.len();
    if values.len() != bins.len() || entries.len() != size * size {
        return Err(Error::input(format!(
            "{} bins need as many rows of values and {size} × {size} covariances, not {} and {}",
            bins.len(),
            values.len(),
            entries.len()
        )));
    }
    if !values
        .as_flattened()
        .iter()
        .chain(entries)
        .all(|value| value.is_finite())
    {
        return Err(Error::input("a value or a covariance is NaN or infinite"));
    }
    let matrix = DMatrix::from_row_slice(size, size, entries);
    if let Some(at) = matrix
        .diagonal()
        .iter()
        .position(|variance| *variance < 0.0)
    {
        return Err(Error::input(format!(
            "the covariance has a negative variance in row {}",
            at + 1
        )));
    }
    if size > 1
        && matrix.diagonal().iter().all(|variance| *variance == 1.0)
        && N == ASYMMETRIES.len()
    {
        return Err(Error::input(
            "the covariance has ones on its diagonal; give covariances, not correlations",
        ));
    }
    let scale = matrix
        .diagonal()
        .map(|variance| variance.sqrt().max(f64::MIN_POSITIVE.sqrt()));
    let correlation = DMatrix::from_fn(size, size, |i, j| matrix[(i, j)] / (scale[i] * scale[j]));
    let mut pairs = (0..size).flat_map(|i| (0..i).map(move |j| (i, j)));
    if let Some((i, j)) =
        pairs.find(|&(i, j)| (correlation[(i, j)] - correlation[(j, i)]).abs() > ROUNDING)
    {
        return Err(Error::input(format!(
            "the covariance is not symmetric: see row {}, column {}",
            i + 1,
            j + 1
        )));
    }
    // Yields may have a singular covariance, such as the multinomial one.
    if (correlation + DMatrix::identity(size, size) * ROUNDING)
        .cholesky()
        .is_none()
    {
        return Err(Error::input("the covariance is not positive definite"));
    }
    Ok((&matrix + matrix.transpose()) / 2.0)
}
