//! The statistical and the systematic part of each error, and the impact of each nuisance parameter.

use super::bin_table::phase_covariance;
use super::critical_values::CriticalValues;
use super::fitter::{Fitter, pole_result};
use super::quantity::{Quantities, Quantity};
use super::result::FitResult;
use crate::methods::CombinedFit;
use crate::methods::nuisances::NuisanceFit;
use crate::methods::objective::Objective;
use crate::stats::profile::Interval;
use rayon::prelude::*;
use serde::Serialize;
use std::array::from_fn;
use std::sync::Arc;

/// The number of standard deviations at one end of a central 90% interval.
const SIGMAS_AT_90: f64 = 1.644_853_626_951_472;

#[derive(Clone, Debug, Serialize)]
pub struct Nuisance {
    pub name: String,
    /// Both in widths of its constraint.
    pub value: f64,
    pub error: f64,
    /// How far the result moves if this parameter is raised by its fitted error, and the others follow.
    pub impact: Quantities<f64>,
    /// Its index among the systematics' parameters, unless it is a yield.
    #[serde(skip)]
    pub systematic: Option<usize>,
    /// How far each of its sides moves the result, if no nuisance parameter is fitted.
    #[serde(skip)]
    pub shifts: [[f64; 3]; 2],
    /// What its worse side adds to the χ² of the cells.
    #[serde(skip)]
    pub misfit: f64,
}

/// `interval` around `from`, moved to lie around `to`, and within the `total` one.
fn recentred(interval: Interval, from: f64, to: f64, total: Interval) -> Interval {
    let moved = |end: Option<f64>| end.map(|end| end + to - from).filter(|end| end.is_finite());
    Interval {
        lower: moved(interval.lower)
            .into_iter()
            .chain(total.lower)
            .reduce(f64::max),
        upper: moved(interval.upper)
            .into_iter()
            .chain(total.upper)
            .reduce(f64::min),
    }
}

impl FitResult {
    /// The pole's mass and width and 1/a; NaN where the fit gives none.
    pub fn quantities(&self) -> [f64; 3] {
        [
            self.pole.mass,
            self.pole.width,
            self.scattering_length.inverse.value,
        ]
        .map(|value| value.unwrap_or(f64::NAN))
    }

    /// Their total intervals.
    pub fn intervals(&self) -> [Interval; 3] {
        [
            self.pole.mass_interval,
            self.pole.width_interval,
            self.scattering_length.inverse.interval,
        ]
    }

    /// Fills in the nuisance parameters of the `experiment`, and the errors that remain if those are fixed.
    pub(super) fn split_errors(
        &mut self,
        experiment: &CombinedFit,
        fitter: &Fitter,
        critical: &CriticalValues,
    ) {
        self.statistical_intervals = self.intervals().into();
        self.statistical_phase_covariance
            .clone_from(&self.phase_covariance);
        let Some(nuisances) = experiment.nuisances() else {
            return;
        };
        let (objective, informative) = (&*nuisances.statistical, self.pole.fit.informative_bins);
        let estimates = objective.estimates();
        self.statistical_phase_covariance = phase_covariance(objective, &estimates);
        for (bin, estimate) in self.bins.iter_mut().zip(estimates) {
            let errors = bin.delta0_error_deg.zip(estimate);
            bin.delta0_statistical_error_deg =
                errors.map(|(total, estimate)| total.min(estimate.error.to_degrees()));
        }
        let pole = pole_result(&*fitter.pole.fit(objective), critical, informative);
        let length = fitter
            .length
            .fit(objective)
            .result(critical, informative, &[]);
        let intervals = [
            pole.mass_interval,
            pole.width_interval,
            length.inverse.interval,
        ];
        let (centres, values, totals) = (
            fitter.quantities(objective, informative),
            self.quantities(),
            self.intervals(),
        );
        self.statistical_intervals =
            from_fn(|at| recentred(intervals[at], centres[at], values[at], totals[at])).into();

        let of_parameter = |fit: NuisanceFit<Arc<dyn Objective>>| {
            let found = |objective: Arc<dyn Objective>| fitter.quantities(&*objective, informative);
            let [raised, lowered] = fit.moved.map(found);
            Nuisance {
                name: fit.name,
                value: fit.value,
                error: fit.error,
                impact: from_fn(|at| 0.5 * (raised[at] - lowered[at])).into(),
                systematic: fit.systematic,
                shifts: fit
                    .sides
                    .map(found)
                    .map(|varied| from_fn(|at| varied[at] - centres[at])),
                misfit: fit.misfit,
            }
        };
        self.nuisances = nuisances
            .parameters
            .into_par_iter()
            .map(of_parameter)
            .collect();
    }

    /// Adds the systematics that published likelihoods list beside their parameters.
    pub(super) fn add_published_shifts(&mut self, experiment: &CombinedFit, fitter: &Fitter) {
        let shifted = experiment.shifted();
        if shifted.is_empty() {
            return;
        }
        let found = |objective: &dyn Objective| {
            (
                fitter.quantities(objective, self.pole.fit.informative_bins),
                objective.estimates(),
            )
        };
        let ((values, phases), mut sizes, mut phase_shifts) =
            (found(&*experiment.observed), [0.0; 3], Vec::new());
        for (varied, varied_phases) in shifted.iter().map(|objective| found(&**objective)) {
            sizes = from_fn(|at| f64::hypot(sizes[at], (varied[at] - values[at]).abs().max(0.0)));
            let pairs = varied_phases
                .iter()
                .zip(&phases)
                .map(|(after, before)| after.zip(*before));
            phase_shifts.push(Vec::from_iter(pairs.map(|pair| {
                pair.map_or(0.0, |(after, before)| {
                    semilep_core::math::angles::modulo_pi(after.value - before.value).to_degrees()
                })
            })));
        }
        self.add_shifts(sizes, &phase_shifts);
    }

    /// Adds in quadrature what no fit holds: these `sizes` to each side of the intervals, and each of the
    /// `phase_shifts`, in degrees, to the phases' covariance. The shifts of the branching fractions may follow those.
    pub fn add_shifts(&mut self, sizes: [f64; 3], phase_shifts: &[Vec<f64>]) {
        let (values, intervals) = (self.quantities(), self.intervals());
        let [masses, widths, inverses] = Quantity::ALL.map(|quantity| {
            let at = quantity as usize;
            let widened = |end: f64, side: f64| {
                let moved = values[at] + side * (end - values[at]).hypot(sizes[at]);
                // No width is negative.
                if sizes[at] > 0.0 && quantity == Quantity::Width {
                    moved.max(0.0)
                } else if sizes[at] > 0.0 {
                    moved
                } else {
                    end
                }
            };
            Interval {
                lower: intervals[at].lower.map(|end| widened(end, -1.0)),
                upper: intervals[at].upper.map(|end| widened(end, 1.0)),
            }
        });
        (self.pole.mass_interval, self.pole.width_interval) = (masses, widths);
        let length = &mut self.scattering_length;
        if let Some(inverse) = length.inverse.value.filter(|_| sizes[2] > 0.0) {
            let limit = length
                .lower_limit_90
                .map(|limit| inverse + (limit.recip() - inverse).hypot(SIGMAS_AT_90 * sizes[2]));
            length.set_ends(inverses, limit);
        }
        for shifts in phase_shifts {
            self.fractions.add_shifts(shifts);
            for ((row, bin), shift) in self
                .phase_covariance
                .iter_mut()
                .zip(&mut self.bins)
                .zip(shifts)
            {
                row.iter_mut()
                    .zip(shifts)
                    .for_each(|(entry, other)| *entry += shift * other);
                bin.delta0_error_deg = bin.delta0_error_deg.map(|error| error.hypot(*shift));
            }
        }
    }
}
