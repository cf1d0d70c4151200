//! −2 ln L as a function of the bins' phases, minimised over everything else.
//!
//! Each bin's likelihood is scanned with the other bins held, which keeps its whole shape. Migration,
//! the backgrounds and the shared parameters couple the bins. That enters through each bin's signed root
//! of its own −2 ln L, in which the likelihood is nearly Gaussian, with the exact correlations at the
//! minimum. Far from the minimum the reference is fitted anew; intervals and regions use the interpolation.

use super::bin_fit::BinFit;
use super::coupling::Coupling;
use super::deviance::Deviance;
use super::envelope::EnvelopeMatrix;
use super::fit::Fit;
use super::packets::Kept;
use super::rough_profile::RoughProfile;
use super::template_model::TemplateModel;
use crate::methods::curves::{Curve, Node};
use crate::methods::directions::{Derivatives, Directions, directions_of};
use crate::methods::objective::{Objective, PhaseEstimate, expand_by_lanes, value_by_lanes};
use crate::response::binning::Phasor;
use crate::response::waves::parameter::*;
use nalgebra::{DMatrix, Matrix3, Vector3};
use semilep_core::error::Result;
use semilep_core::math::lanes::Lanes;
use semilep_core::math::precision::SingleLanes;
use std::f64::consts::PI;
use std::sync::Arc;

/// From this −2 ln L on, a tested hypothesis is fitted anew.
const REFIT_FROM: f64 = 10.0;
const MOST_RESTARTS: u32 = 2;

/// Its value is zero at the best fit.
#[derive(Clone)]
pub struct Profile {
    model: Arc<TemplateModel>,
    pub(super) fit: Fit,
    /// The bins that have a phase, each with its curve.
    curves: Vec<(usize, Curve)>,
    /// The error of each curve's phase with the other bins held.
    held_errors: Vec<f64>,
    /// By how much the variance of each is larger with the other bins free.
    widenings: Vec<f64>,
    coupling: Coupling,
    rough: RoughProfile,
    /// The coupling of the likelihood itself, where the covariance is not the inverse of its information.
    likelihood_coupling: Option<Coupling>,
}

/// The error of a bin's phase if only its own sizes vary with it.
fn held_error(model: &TemplateModel, information: &EnvelopeMatrix<'_>, bin: usize) -> f64 {
    let rows = [P_SIZE, S_SIZE, PHASE].map(|parameter| model.wave_rows[bin][parameter]);
    let of_bin = Matrix3::from_fn(|i, j| information[(rows[i], rows[j])]);
    of_bin
        .cholesky()
        .map_or(PI, |factor| factor.l_dirty().m33.recip())
}

/// The covariance of the fitted phases, with everything else free.
fn phase_covariance(
    model: &TemplateModel,
    fit: &Fit,
    information: EnvelopeMatrix<'_>,
) -> DMatrix<f64> {
    let factors = information.factorised(|row, pivot| match fit.held[row] || pivot <= 0.0 {
        true => f64::INFINITY,
        false => pivot,
    });
    let (mut covariance, mut column) = (
        DMatrix::zeros(fit.bins.len(), fit.bins.len()),
        vec![0.0; fit.x.len()],
    );
    for (j, &bin) in fit.bins.iter().enumerate() {
        column.fill(0.0);
        column[model.phase_row(bin)] = 1.0;
        factors.solve(&mut column);
        for (i, &other) in fit.bins.iter().enumerate() {
            covariance[(i, j)] = column[model.phase_row(other)];
        }
    }
    covariance
}

/// The coupling and the widenings that a `covariance` of the fitted phases gives.
fn coupled(
    model: &TemplateModel,
    fit: &Fit,
    held_errors: &[f64],
    covariance: &DMatrix<f64>,
) -> (Coupling, Vec<f64>) {
    let count = held_errors.len();
    let relative = DMatrix::from_fn(count, count, |i, j| {
        covariance[(i, j)] / (held_errors[i] * held_errors[j])
    });
    let widenings = Vec::from_iter((0..count).map(|i| relative[(i, i)]));
    let (matrix, widenings) = match relative.cholesky() {
        Some(factor) => (factor.inverse(), widenings),
        None => (DMatrix::identity(count, count), vec![1.0; count]),
    };
    (Coupling::new(model.bins(), &fit.bins, &matrix), widenings)
}

/// Gives each node the signed root of its −2 ln L.
fn add_roots(curve: &mut Curve) {
    let best = curve.best().x[PHASE];
    // The cosine takes the root through zero where the phase passes from one side to the other,
    // and the sine makes it repeat after π.
    let root = |node: &Node| {
        let (sin, cos) = (node.x[PHASE] - best).sin_cos();
        (2.0 * node.change.x).max(0.0).sqrt().copysign(sin) * cos
    };
    curve.finish(1.0, |node| Vector3::x() * root(node));
}

impl Profile {
    /// Scans around `fit`, and fits again wherever a scan leads to a lower minimum.
    pub(super) fn new(model: Arc<TemplateModel>, fit: Fit) -> Result<Self> {
        match fit.is_single {
            true => Self::scanned_in::<SingleLanes>(model, fit),
            false => Self::scanned_in::<Lanes>(model, fit),
        }
    }

    fn scanned_in<P: Kept>(model: Arc<TemplateModel>, mut fit: Fit) -> Result<Self> {
        let mut restarts = 0;
        let (mut curves, held_errors, covariance) = loop {
            let mut deviance = Deviance::<P>::new(&model, &fit.observed, &fit.scales);
            let information = fit.information(&mut deviance, &fit.x);
            let errors = Vec::from_iter(
                fit.bins
                    .iter()
                    .map(|bin| held_error(&model, &information, *bin)),
            );
            let scan = |(&bin, &error): (&usize, &f64)| {
                let of_bin = BinFit::new(&deviance, &fit.x, bin);
                Curve::scan(&model.waves(&fit.x, bin), error, |start| {
                    Ok(of_bin.node_from(start))
                })
            };
            let curves = fit
                .bins
                .iter()
                .zip(&errors)
                .map(scan)
                .collect::<Result<Vec<_>>>()?;
            let Some(start) = Curve::better_start(&curves).filter(|_| restarts < MOST_RESTARTS)
            else {
                break (curves, errors, phase_covariance(&model, &fit, information));
            };
            for (bin, waves) in fit.bins.iter().zip(start) {
                model.set_waves(&mut fit.x, *bin, &waves);
            }
            fit.minimise(&model);
            restarts += 1;
        };
        curves.iter_mut().for_each(add_roots);
        let (coupling, widenings) = coupled(&model, &fit, &held_errors, &covariance);
        let curves = Vec::from_iter(fit.bins.iter().copied().zip(curves));
        Ok(Self {
            rough: RoughProfile::new(&curves, &coupling),
            curves,
            model,
            fit,
            held_errors,
            widenings,
            coupling,
            likelihood_coupling: None,
        })
    }

    /// Rescales the likelihood to another `covariance` of all parameters.
    pub(super) fn with_covariance(self, covariance: &DMatrix<f64>) -> Self {
        let (count, row) = (self.curves.len(), |index: usize| {
            self.model.phase_row(self.fit.bins[index])
        });
        let of_phases = DMatrix::from_fn(count, count, |i, j| covariance[(row(i), row(j))]);
        let (coupling, widenings) = coupled(&self.model, &self.fit, &self.held_errors, &of_phases);
        Self {
            rough: RoughProfile::new(&self.curves, &coupling),
            likelihood_coupling: Some(self.coupling),
            coupling,
            widenings,
            ..self
        }
    }

    /// The fit of all else at these phases.
    pub(super) fn refit(&self, phases: &[Phasor]) -> Fit {
        let mut fit = self.fit.clone();
        for (bin, curve) in &self.curves {
            let waves = curve.parameters(curve.at(phases[*bin]).1);
            self.model.set_waves(&mut fit.x, *bin, &waves);
            fit.held[self.model.phase_row(*bin)] = true;
        }
        fit.minimise(&self.model);
        // Far from the best fit the shared parameters can have another valley. A toy that misses it only makes
        // a p-value larger, but data would make it smaller.
        if !fit.is_of_toy() && fit.value - self.fit.value > REFIT_FROM {
            let anew = fit.anew(&self.model);
            return if anew.value < fit.value { anew } else { fit };
        }
        fit
    }
}

impl Objective for Profile {
    fn value(&self, phases: &[Phasor]) -> f64 {
        value_by_lanes(self, phases)
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        expand_by_lanes(self, phases, gradient, curvature)
    }

    fn values_in_lanes(&self, _: usize, points: &[Directions], values: &mut [f64]) {
        self.coupling.values(&self.curves, points, values);
    }

    fn rough_values(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        self.rough.values(bins, points, values);
    }

    fn expand_in_lanes(&self, _: usize, point: &[Directions], derivatives: Derivatives<'_>) -> f64 {
        self.coupling.expand(&self.curves, point, derivatives)
    }

    fn refinement(&self, phases: &[Phasor]) -> f64 {
        let value = self.value(phases);
        if value < REFIT_FROM {
            return 0.0;
        }
        let mut interpolated = [value];
        if let Some(coupling) = &self.likelihood_coupling {
            coupling.values(&self.curves, &directions_of(phases), &mut interpolated);
        }
        let exact = self.refit(phases).value - self.fit.value;
        Some(value * (exact / interpolated[0] - 1.0))
            .filter(|change| change.is_finite())
            .unwrap_or(0.0)
    }

    fn couples_bins(&self) -> bool {
        true
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        let mut estimates = vec![None; self.model.bins()];
        for ((bin, curve), widening) in self.curves.iter().zip(&self.widenings) {
            estimates[*bin] = Some(PhaseEstimate {
                value: curve.best().x[PHASE],
                error: (widening / curve.curvature().max(0.0)).sqrt().min(PI),
            });
        }
        estimates
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        Some(self.curves.len())
    }
}
