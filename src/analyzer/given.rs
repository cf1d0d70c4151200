//! Data that arrive already binned, with their own covariance.

use super::{Analyzer, covering};
use crate::analysis::Analysis;
use crate::analysis::cell_sums::observables_of_yields;
use crate::analysis::estimator::Data;
use crate::analysis::fitter::Fitter;
use crate::analysis::observables::Observables;
use crate::analysis::result::Count;
use crate::error::{Error, Result};
use crate::generator::Engine;
use nalgebra::DMatrix;

impl Analyzer {
    /// Analyses A(sinχ), A(cosθℓ cosχ), A(cosχ) and A(cosθℓ sinχ) of each mass bin.
    ///
    /// `covariance` holds the rows of the matrix of all of them, in that order, bin after bin.
    pub fn asymmetries(
        &self,
        values: &[[f64; 4]],
        covariance: &[f64],
        engine: &Engine,
    ) -> Result<Analysis> {
        let (fitter, covariance) = self.checked("asymmetries", values, covariance)?;
        let means: Vec<_> = values.iter().copied().map(Some).collect();
        self.of_binned(
            &fitter,
            &Observables::correlated(&means, covariance),
            engine,
        )
    }

    /// Analyses the yields, background-subtracted or not, in the eight sign cells of each mass bin.
    ///
    /// A cell's index is 4\[cosθℓ ≥ 0\] + 2\[cosχ ≥ 0\] + \[sinχ ≥ 0\]. `covariance` holds the rows of
    /// the matrix of all cells, bin after bin.
    pub fn cell_yields(
        &self,
        yields: &[[f64; 8]],
        covariance: &[f64],
        engine: &Engine,
    ) -> Result<Analysis> {
        let (fitter, covariance) = self.checked("cell yields", yields, covariance)?;
        let mut analysis =
            self.of_binned(&fitter, &observables_of_yields(yields, &covariance), engine)?;
        analysis.events = Some(Count(yields.as_flattened().iter().sum()));
        for (bin, cells) in analysis.bins.iter_mut().zip(yields) {
            bin.cells = Some(cells.map(Count));
        }
        Ok(analysis)
    }

    fn of_binned(
        &self,
        fitter: &Fitter,
        asymmetries: &Observables,
        engine: &Engine,
    ) -> Result<Analysis> {
        if !asymmetries.is_jointly_regular() {
            return Err(Error::input(
                "the covariance of the asymmetries is not positive definite across the mass bins",
            ));
        }
        let analysis = self.finish(
            fitter,
            Data::Asymmetries(asymmetries),
            asymmetries,
            None,
            engine,
        )?;
        Ok(Analysis {
            covariance: "covariance as given".to_owned(),
            ..analysis
        }
        .announced(engine.observer()))
    }

    fn checked<const N: usize>(
        &self,
        what: &str,
        values: &[[f64; N]],
        covariance: &[f64],
    ) -> Result<(Fitter, DMatrix<f64>)> {
        let refuse = |cause: String| Err(Error::input(cause));
        if !self.method.needs_only_cells() || self.replicas.is_some() {
            return refuse(format!(
                "{what} can be analysed only with the methods ratio and asymmetry, and without replicas"
            ));
        }
        let mut fitter = self.fitter(&self.own_model())?;
        let (bins, size) = (fitter.bins.len(), N * values.len());
        if values.len() != bins {
            return refuse(format!(
                "there are {what} for {} mass bins, but {bins} bins",
                values.len()
            ));
        }
        if covariance.len() != size * size {
            return refuse(format!(
                "{size} {what} need a covariance of {size} × {size} entries, not {}",
                covariance.len()
            ));
        }
        if let Some(value) = values
            .as_flattened()
            .iter()
            .chain(covariance)
            .find(|value| !value.is_finite())
        {
            return refuse(format!("the {what} or their covariance hold {value}"));
        }
        let matrix = DMatrix::from_row_slice(size, size, covariance);
        check_covariance(&matrix)?;
        let edges = fitter.bins.edges();
        if let Some(wider) = covering(&fitter.model, (f64::INFINITY, edges[bins]), &fitter.bins)? {
            fitter = self.fitter(&wider)?;
        }
        Ok((fitter, 0.5 * (&matrix + matrix.transpose())))
    }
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
