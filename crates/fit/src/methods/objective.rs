//! What a method must supply, so that the fits, toys and calibration work for it.

use super::diagnostics::FitDiagnostics;
use super::directions::{Derivatives, Directions, blocks, directions_of, phasors_of};
use super::nuisances::Nuisances;
use crate::response::binning::Phasor;
use crate::response::overlay::Prediction;
use crate::response::shape::Shape;
use crate::response::toy::{Toy, ToyGenerator};
use crate::stats::cost::Cost;
use semilep_core::error::Result;
use semilep_core::math::lanes::Lanes;
use std::sync::Arc;

/// A bin's Δ = δ₀ − δ₁ in radians, known modulo π, with its parabolic error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PhaseEstimate {
    pub value: f64,
    pub error: f64,
}

/// The χ² or −2 ln L of one data set as a function of the phases of all mass bins, minimised over
/// everything else. A whole toy evaluates it about 500 times.
pub trait Objective: Send + Sync {
    fn value(&self, phases: &[Phasor]) -> f64;

    /// Fills the derivatives by each Δ and returns the value. The curvature may be approximate. It
    /// has one entry for each bin, or one for each pair of bins if [`Self::couples_bins`].
    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64;

    /// [`Self::value`] at several points, each of which is a row of blocks. The fits call this and
    /// [`Self::expand_in_lanes`], so a method that is fast in lanes replaces both.
    fn values_in_lanes(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        values_by_phasors(self, bins, points, values);
    }

    /// The same, good only to choose where a fit starts.
    fn rough_values(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        self.values_in_lanes(bins, points, values);
    }

    /// [`Self::expand`] at one point. The derivatives beyond the last bin are zero on entry.
    fn expand_in_lanes(
        &self,
        bins: usize,
        point: &[Directions],
        derivatives: Derivatives<'_>,
    ) -> f64 {
        expand_by_phasors(self, bins, point, derivatives)
    }

    /// The exact value less [`Self::value`], if that is an interpolation. It may cost a whole fit.
    fn refinement(&self, _phases: &[Phasor]) -> f64 {
        0.0
    }

    fn couples_bins(&self) -> bool {
        false
    }

    /// Each bin's own phase; `None` for a bin that carries no information.
    fn estimates(&self) -> Vec<Option<PhaseEstimate>>;

    /// The degrees of freedom of [`Self::value`] at the true phases, if it is a χ².
    fn degrees_of_freedom(&self) -> Option<usize>;
}

pub(super) fn values_by_phasors(
    objective: &(impl Objective + ?Sized),
    bins: usize,
    points: &[Directions],
    values: &mut [f64],
) {
    let mut phases = Vec::with_capacity(bins);
    for (point, value) in points.chunks(blocks(bins)).zip(values) {
        phases.clear();
        phases.extend(phasors_of(bins, point));
        *value = objective.value(&phases);
    }
}

pub(super) fn expand_by_phasors(
    objective: &(impl Objective + ?Sized),
    bins: usize,
    point: &[Directions],
    mut derivatives: Derivatives<'_>,
) -> f64 {
    let rows = derivatives.curvature.len() / blocks(bins);
    let mut numbers = vec![0.0; bins * (1 + rows)];
    let (gradient, curvature) = numbers.split_at_mut(bins);
    let value = objective.expand(
        &Vec::from_iter(phasors_of(bins, point)),
        gradient,
        curvature,
    );
    derivatives.read(gradient, curvature);
    value
}

/// [`Objective::value`] for a method that works in lanes.
pub(super) fn value_by_lanes(objective: &impl Objective, phases: &[Phasor]) -> f64 {
    let mut value = [0.0];
    objective.values_in_lanes(phases.len(), &directions_of(phases), &mut value);
    value[0]
}

/// [`Objective::expand`] for a method that works in lanes.
pub(super) fn expand_by_lanes(
    objective: &impl Objective,
    phases: &[Phasor],
    gradient: &mut [f64],
    curvature: &mut [f64],
) -> f64 {
    let bins = phases.len();
    let mut storage = vec![Lanes::ZERO; Derivatives::size(bins, objective.couples_bins())];
    let value = objective.expand_in_lanes(
        bins,
        &directions_of(phases),
        Derivatives::within(&mut storage, bins),
    );
    Derivatives::within(&mut storage, bins).write(gradient, curvature);
    value
}

/// An objective as a function of the phases' angles.
pub(crate) struct ByAngles<'a>(pub(crate) &'a dyn Objective);

fn phasors(angles: &[f64]) -> Vec<Phasor> {
    angles.iter().copied().map(Phasor::cis).collect()
}

impl Cost for ByAngles<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        self.0.value(&phasors(x))
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        if self.0.couples_bins() {
            return self.0.expand(&phasors(x), gradient, curvature);
        }
        let mut diagonal = vec![0.0; x.len()];
        let value = self.0.expand(&phasors(x), gradient, &mut diagonal);
        curvature.fill(0.0);
        curvature
            .iter_mut()
            .step_by(x.len() + 1)
            .zip(diagonal)
            .for_each(|(entry, of_bin)| *entry = of_bin);
        value
    }
}

/// A method, applied to the samples that it fits together. Its phases are those of each set of waves in turn.
pub(crate) trait Estimator: Send + Sync {
    /// Of the data, real or expected. Data too sparse to say anything are no error: their bins have no estimate.
    fn observed(&self) -> Arc<dyn Objective>;

    /// Draws toys like the data in which the bins show `phases`. All else is at its best fit to real data
    /// under that hypothesis, and at the model's values if there are none.
    fn toy_generator(&self, phases: &[Phasor]) -> Result<ToyGenerator>;

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>>;

    /// What the fit finds besides the phases, for each of its samples or for none.
    fn diagnostics(&self) -> Vec<FitDiagnostics> {
        Vec::new()
    }

    /// What each of its samples holds if the bins show `phases`, with all else as in [`Self::toy_generator`].
    fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction>;

    /// If it has any: its nuisance parameters, with the moves of its phases in radians.
    fn nuisances(&self) -> Option<Nuisances<Vec<f64>>> {
        None
    }

    /// The moves of its phases, in radians, under each systematic that its objective does not hold.
    fn shifts(&self) -> Vec<Vec<f64>> {
        Vec::new()
    }

    /// If it is a fit of data whose templates have an absolute scale.
    fn fractions(&self) -> Option<super::fractions::Fractions> {
        None
    }

    /// Its likelihood for others to fit, with the parameters at their best for these `phases`.
    fn publication(&self, _phases: &[Phasor]) -> Option<semilep_data::published::Published> {
        None
    }

    /// The same fit with the S wave's `shape` within each bin, if the method depends on that.
    fn with_shape(&self, _shape: &Shape) -> Result<Option<Arc<dyn Estimator>>> {
        Ok(None)
    }
}
