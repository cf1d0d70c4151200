//! Results that a user has binned already: yields per sign cell, or asymmetries, with their covariance.

use super::options::InputOptions;
use crate::error::Result;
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

pub(crate) enum BinnedValues {
    Yields(Vec<[f64; CELLS_PER_BIN]>),
    Asymmetries(Vec<[f64; 4]>),
}

pub(crate) struct BinnedTable {
    pub(crate) bins: MassBins,
    pub(crate) values: BinnedValues,
    /// The rows of the matrix of all values, bin after bin.
    pub(crate) covariance: Vec<f64>,
}

impl BinnedTable {
    /// Whether a file is a table of mass bins rather than of events.
    pub(crate) fn is_binned(path: &Path, options: &InputOptions) -> bool {
        let expected = [&EDGES[..], &options.expected()].concat();
        Table::open(path, options.table.as_deref(), &expected).is_ok_and(|table| {
            let has = |name| matches!(table.find(name), Ok(Some(_)));
            EDGES.into_iter().all(has) && !has("chi") && !has("D_E")
        })
    }

    /// Reads one row for each mass bin, and the matrix in the file `covariance`, which yields can do without.
    pub(crate) fn read(path: &Path, covariance: Option<&Path>) -> Result<Self> {
        let table = SmallTable::read(path, &[&EDGES[..], &CELLS, &ASYMMETRIES].concat())?;
        let bins = bins_of(&table)?;
        if table.optional(CELLS[0])?.is_none() && table.optional(ASYMMETRIES[0])?.is_some() {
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
            let file = covariance.ok_or_else(|| {
                table.error("the asymmetries of a bin share their events, so they need a covariance; give it with --covariance")
            })?;
            let covariance = read_matrix(file, ASYMMETRIES.len() * bins.len())?;
            return Ok(Self {
                bins,
                values: BinnedValues::Asymmetries(asymmetries),
                covariance,
            });
        }
        let yields = rows(&table, CELLS.map(str::to_owned))?;
        let covariance = match covariance {
            Some(file) => read_matrix(file, CELLS_PER_BIN * bins.len())?,
            None => DMatrix::from_diagonal(&variances(&table, yields.as_flattened())?.into())
                .as_slice()
                .to_vec(),
        };
        Ok(Self {
            bins,
            values: BinnedValues::Yields(yields),
            covariance,
        })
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
    if (0..size).all(|at| columns[at][first_row + at] == 1.0) {
        return Err(table.error("has ones on its diagonal; give covariances, not correlations"));
    }
    Ok((first_row..first_row + size)
        .flat_map(|row| columns.iter().map(move |column| column[row]))
        .collect())
}
