//! The P wave's inputs: a named set of form factors, and what a user replaces in it.

use crate::bgl::Coefficients;
use crate::bgl_sets::BglSet;
use nalgebra::DMatrix;
use semilep_core::error::{Error, Result};

/// Correlations that were rounded to three digits can be this far from a true matrix of them.
const ROUNDING: f64 = 5e-3;

#[derive(Clone, Debug, PartialEq)]
pub struct PWaveConfig {
    pub set: BglSet,
    /// Those of a, b, c and d that replace the set's.
    pub series: [Option<Vec<f64>>; 4],
    /// Empty for the set's.
    pub covariance: Vec<Vec<f64>>,
    pub(crate) enforce_unitarity: bool,
    pub(crate) d_star_width: f64,
}

impl PWaveConfig {
    pub fn coefficients(&self) -> Coefficients {
        let Coefficients(of_set) = self.set.coefficients();
        Coefficients(std::array::from_fn(|i| {
            self.series[i].as_ref().unwrap_or(&of_set[i]).clone()
        }))
    }

    /// The coefficients one standard deviation up and down along each eigenvector of the covariance.
    pub(crate) fn variations(&self) -> Vec<[Coefficients; 2]> {
        let central = self.coefficients();
        if self.covariance.is_empty() {
            central.variations(self.set.covariance(), self.set.coefficients().lengths())
        } else {
            central.variations(self.own_covariance(), central.lengths())
        }
    }

    fn own_covariance(&self) -> DMatrix<f64> {
        let size = self.covariance.len();
        DMatrix::from_fn(size, size, |i, j| self.covariance[i][j])
    }

    pub(super) fn check(&self) -> Result<()> {
        let other = self.set.other();
        // A printed model file spells the series out, so a change of its `set` alone would do nothing.
        if self.covariance.is_empty() && self.coefficients() == other.coefficients() {
            return Err(Error::input(format!(
                "`p_wave.set` is \"{}\", but `p_wave.a`, `b`, `c` and `d` are those of \"{}\"; remove these four keys and `vcb`, and the set supplies them",
                self.set.name(),
                other.name()
            )));
        }
        match self.fault_of_covariance() {
            Some(cause) => Err(Error::input(format!("`p_wave.covariance` {cause}"))),
            None => Ok(()),
        }
    }

    fn fault_of_covariance(&self) -> Option<String> {
        let (rows, lengths) = (&self.covariance, self.coefficients().lengths());
        let (size, first) = (lengths.iter().sum::<usize>(), rows.first()?);
        if rows.len() != size || rows.iter().any(|row| row.len() != size) {
            let [a, b, c, d] = lengths;
            let odd = rows.iter().find(|row| row.len() != size).unwrap_or(first);
            return Some(format!(
                "has {} rows and a row of {} numbers, but must be {size} × {size}, for the {a} + {b} + {c} + {d} coefficients of a, b, c and d",
                rows.len(),
                odd.len()
            ));
        }
        let matrix = self.own_covariance();
        let variances = matrix.diagonal();
        if !matrix.iter().all(|entry| entry.abs() <= 1e4) || variances.min() < 0.0 {
            return Some("must hold numbers of at most 1e4, and no negative variance".to_owned());
        }
        if variances.iter().all(|variance| *variance == 1.0) {
            return Some("has ones on its diagonal; give covariances, not correlations".to_owned());
        }
        // A coefficient that is held fixed has no variance.
        let errors = variances.map(|variance| variance.sqrt().max(1e-30));
        let correlations = matrix.component_div(&(&errors * errors.transpose()));
        if (&correlations - correlations.transpose()).amax() > ROUNDING {
            return Some("is not symmetric".to_owned());
        }
        (correlations.symmetric_eigenvalues().min() < -ROUNDING)
            .then(|| "has a negative eigenvalue, so it is no covariance".to_owned())
    }
}
