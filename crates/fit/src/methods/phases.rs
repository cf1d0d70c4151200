//! A χ² in the phases themselves, modulo π: that of `ratio`, and of a user's table of phases.

use super::objective::{Estimator, Objective, PhaseEstimate};
use crate::response::binning::{Binning, Phasor};
use crate::response::overlay::Prediction;
use crate::response::toy::{Toy, ToyGenerator};
use nalgebra::{DMatrix, DVector};
use semilep_core::error::Result;
use semilep_core::math::angles::modulo_pi;
use semilep_data::samples::binned::Phases;
use std::sync::Arc;

pub struct PhaseChi2 {
    pub(super) estimates: Vec<Option<PhaseEstimate>>,
    /// The inverse covariance of the phases, if bins are correlated.
    pub(super) joint_weights: Option<DMatrix<f64>>,
}

impl PhaseChi2 {
    /// Each bin's residual and its own weight.
    fn residuals(&self, phases: &[Phasor]) -> impl Iterator<Item = (f64, f64)> {
        self.estimates
            .iter()
            .zip(phases)
            .map(|(estimate, phase)| match estimate {
                Some(estimate) => (
                    modulo_pi((phase.im / phase.re).atan() - estimate.value),
                    estimate.error.powi(-2),
                ),
                None => (0.0, 0.0),
            })
    }

    /// The weighted residuals and the χ².
    fn joint(&self, weights: &DMatrix<f64>, phases: &[Phasor]) -> (DVector<f64>, f64) {
        let residuals = DVector::from_iterator(
            phases.len(),
            self.residuals(phases).map(|(residual, _)| residual),
        );
        let weighted = weights * &residuals;
        let chi2 = weighted.dot(&residuals);
        (weighted, chi2)
    }
}

impl Objective for PhaseChi2 {
    fn value(&self, phases: &[Phasor]) -> f64 {
        match &self.joint_weights {
            Some(weights) => self.joint(weights, phases).1,
            None => self
                .residuals(phases)
                .map(|(residual, weight)| weight * residual * residual)
                .sum(),
        }
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        if let Some(weights) = &self.joint_weights {
            let (weighted, chi2) = self.joint(weights, phases);
            gradient.copy_from_slice((2.0 * weighted).as_slice());
            curvature.copy_from_slice((2.0 * weights).as_slice());
            return chi2;
        }
        let mut chi2 = 0.0;
        for (bin, (residual, weight)) in self.residuals(phases).enumerate() {
            (gradient[bin], curvature[bin]) = (2.0 * weight * residual, 2.0 * weight);
            chi2 += weight * residual * residual;
        }
        chi2
    }

    fn couples_bins(&self) -> bool {
        self.joint_weights.is_some()
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        self.estimates.clone()
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        Some(self.estimates.iter().flatten().count())
    }
}

/// Phases with Gaussian errors.
pub(super) struct GivenPhases {
    differences: DVector<f64>,
    /// The lower Cholesky factor of the covariance, and its inverse.
    factor: DMatrix<f64>,
    whitening: DMatrix<f64>,
    weights: DMatrix<f64>,
}

impl GivenPhases {
    pub(super) fn new(phases: &Phases, binning: &Binning) -> Self {
        let differences = DVector::from_fn(phases.delta0_deg.len(), |bin, _| {
            phases.delta0_deg[bin].to_radians() - binning.mean_delta1(bin)
        });
        Self::of_factor(differences, phases.covariance_factor.map(f64::to_radians))
    }

    /// `None` unless the `covariance`, in square degrees, is positive. NaN marks a bin without a phase.
    pub(super) fn of_covariance(phases: &[Phasor], covariance: &[Vec<f64>]) -> Option<Self> {
        const UNKNOWN_VARIANCE: f64 = 1e8;
        let entry = |i: usize, j: usize| match covariance[i][j] {
            unknown if unknown.is_nan() => f64::from(i == j) * UNKNOWN_VARIANCE,
            known => known.to_radians().to_radians(),
        };
        let factor = DMatrix::from_fn(phases.len(), phases.len(), entry).cholesky()?;
        let differences = DVector::from_fn(phases.len(), |bin, _| phases[bin].arg());
        Some(Self::of_factor(differences, factor.unpack()))
    }

    fn of_factor(differences: DVector<f64>, factor: DMatrix<f64>) -> Self {
        let mut whitening = DMatrix::identity(differences.len(), differences.len());
        factor.solve_lower_triangular_unchecked_mut(&mut whitening);
        Self {
            differences,
            weights: whitening.tr_mul(&whitening),
            factor,
            whitening,
        }
    }

    fn chi2(&self, differences: &DVector<f64>) -> Arc<dyn Objective> {
        let estimate = |bin| {
            Some(PhaseEstimate {
                value: differences[bin],
                error: self.factor.row(bin).norm(),
            })
        };
        Arc::new(PhaseChi2 {
            estimates: (0..differences.len()).map(estimate).collect(),
            joint_weights: Some(self.weights.clone()),
        })
    }
}

impl Estimator for GivenPhases {
    fn observed(&self) -> Arc<dyn Objective> {
        self.chi2(&self.differences)
    }

    fn toy_generator(&self, phases: &[Phasor]) -> Result<ToyGenerator> {
        let means = &self.whitening * DVector::from_fn(phases.len(), |bin, _| phases[bin].arg());
        Ok(ToyGenerator {
            gaussians: means.as_slice().to_vec(),
            ..ToyGenerator::default()
        })
    }

    fn predictions(&self, _phases: &[Phasor]) -> Vec<Prediction> {
        vec![Prediction::default()]
    }

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>> {
        Ok(self.chi2(&(&self.factor * DVector::from_column_slice(&toy.gaussians))))
    }
}
