//! −2 ln L as a function of the bins' phases, minimised over everything else.
//!
//! Each bin's −ln L is minimised over its sizes at a row of phases, and interpolated between them, so
//! its whole shape is kept. The shared parameters, which all bins fix together and which therefore
//! move little, are eliminated to second order. An evaluation then costs the same for any number
//! of events, and is free of the spikes that single events put into the likelihood.
//! Far from the minimum the second order no longer suffices, so a hypothesis there is fitted anew.

use super::events::{BinEvents, Expansion};
use super::fit::{Fit, Problem, damped_inverse};
use crate::error::Result;
use crate::methods::objective::{Objective, PhaseEstimate};
use crate::observer::Silent;
use crate::response::binning::Phasor;
use crate::response::waves::Parameters;
use crate::response::waves::parameter::*;
use nalgebra::{Matrix3, Vector3, Vector4};
use std::collections::VecDeque;
use std::f64::consts::PI;

const WIDEST_STEP: f64 = PI / 12.0;
/// Beyond this increase of one bin's −ln L the steps are twice as wide.
const FAR: f64 = 10.0;
/// Below this increase of −2 ln L the interpolation is good to about 0.3.
const REFIT_FROM: f64 = 10.0;
/// A node that lies this far below the best fit shows that the fit found a false minimum.
const CLEARLY_LOWER: f64 = 0.02;
/// The share of an increase that is left, at least, when the shared parameters have followed it.
const LEAST_KEPT: f64 = 0.1;
const MOST_RESTARTS: u32 = 3;

/// The change from the best fit of −ln L, and of its gradient in the shared parameters.
type Change = Vector4<f64>;

#[derive(Clone, Copy)]
struct Node {
    x: Parameters,
    change: Change,
    slope: Change,
}

/// One bin's nodes, in order of their phase. They span more than π.
struct Curve {
    nodes: Vec<Node>,
    /// The node of the best fit.
    best: usize,
}

impl Curve {
    /// Walks away from the best fit, always on the side where the likelihood is higher.
    fn scan(
        problem: &Problem<'_>,
        events: &BinEvents,
        x: &Parameters,
        at: &Expansion,
    ) -> Result<Self> {
        let error =
            damped_inverse::<OWN>(at, 0.0).map_or(PI, |inverse| inverse[(PHASE, PHASE)].sqrt());
        let first_step = (1.3 * error).clamp(1e-5, WIDEST_STEP);
        let mut nodes = VecDeque::from([Node {
            x: *x,
            change: Change::zeros(),
            slope: Change::zeros(),
        }]);
        let mut best = 0;
        loop {
            let last = nodes.len() - 1;
            let enclosed = best > 0 && best < last;
            if enclosed && nodes[last].x[PHASE] - nodes[0].x[PHASE] > PI + 0.5 * WIDEST_STEP {
                break;
            }
            problem.check_interruption()?;
            let downwards = best == 0 || (best < last && nodes[0].change.x < nodes[last].change.x);
            let (end, inner, sense) = if downwards {
                (0, 1.min(last), -1.0)
            } else {
                (last, last - 1, 1.0)
            };
            let widest = WIDEST_STEP * if nodes[end].change.x > FAR { 2.0 } else { 1.0 };
            let (end, inner) = (nodes[end].x, nodes[inner].x);
            let step = sense * (end[PHASE] - x[PHASE]).abs().clamp(first_step, widest);
            let mut start = end;
            if inner[PHASE] != end[PHASE] {
                start += (end - inner) * (step / (end[PHASE] - inner[PHASE]));
            }
            start[PHASE] = end[PHASE] + step;
            let (found, there) = problem.minimise_sizes(events, start, at.value);
            let pull = (there.gradient - at.gradient)
                .fixed_rows::<SHARED>(OWN)
                .into_owned();
            let node = Node {
                x: found,
                change: pull.insert_row(0, there.value - at.value),
                slope: Change::x() * there.gradient[PHASE],
            };
            if downwards {
                nodes.push_front(node);
                best += 1;
            } else {
                nodes.push_back(node);
            }
        }
        Ok(Self {
            nodes: nodes.into(),
            best,
        })
    }

    /// Multiplies −ln L by `scale`, and whitens the gradients.
    fn finish(&mut self, scale: f64, whitening: &Matrix3<f64>) {
        for node in &mut self.nodes {
            node.change = (whitening * node.change.fixed_rows::<SHARED>(1) * scale.sqrt())
                .insert_row(0, scale * node.change.x);
            node.slope *= scale;
        }
        for i in 0..self.nodes.len() {
            let (before, after) = (
                self.nodes[i.saturating_sub(1)],
                self.nodes[(i + 1).min(self.nodes.len() - 1)],
            );
            let secant = (after.change - before.change) / (after.x[PHASE] - before.x[PHASE]);
            self.nodes[i]
                .slope
                .fixed_rows_mut::<SHARED>(1)
                .copy_from(&secant.fixed_rows::<SHARED>(1));
        }
    }

    /// Hermite's cubic: the value and its first two derivatives.
    fn interpolate(&self, phase: f64) -> [Change; 3] {
        let [low, high] = self.around(phase);
        let (t, per_width) = (phase - low.x[PHASE], (high.x[PHASE] - low.x[PHASE]).recip());
        let secant = (high.change - low.change) * per_width;
        let square = (3.0 * secant - 2.0 * low.slope - high.slope) * per_width;
        let cube = (low.slope + high.slope - 2.0 * secant) * (per_width * per_width);
        [
            low.change + (low.slope + (square + cube * t) * t) * t,
            low.slope + (2.0 * square + cube * (3.0 * t)) * t,
            2.0 * square + cube * (6.0 * t),
        ]
    }

    /// The sign of r is free, so the phase counts modulo π. Gives the lower branch and its angle.
    fn at(&self, phase: Phasor) -> ([Change; 3], f64) {
        let (first, last) = (
            self.nodes[0].x[PHASE],
            self.nodes[self.nodes.len() - 1].x[PHASE],
        );
        let angle = first + (phase.arg() - first).rem_euclid(PI);
        let found = self.interpolate(angle);
        if angle + PI <= last {
            let other = self.interpolate(angle + PI);
            if other[0].x < found[0].x {
                return (other, angle + PI);
            }
        }
        (found, angle)
    }

    /// The parameters between the nodes on either side of `angle`.
    fn parameters(&self, angle: f64) -> Parameters {
        let [low, high] = self.around(angle).map(|node| node.x);
        low.lerp(&high, (angle - low[PHASE]) / (high[PHASE] - low[PHASE]))
    }

    fn around(&self, angle: f64) -> [&Node; 2] {
        let inner = &self.nodes[1..self.nodes.len() - 1];
        let index = inner.partition_point(|node| node.x[PHASE] <= angle);
        [&self.nodes[index], &self.nodes[index + 1]]
    }

    /// Over about one standard deviation, where single events no longer show.
    fn curvature(&self) -> f64 {
        let (below, above) = (&self.nodes[self.best - 1], &self.nodes[self.best + 1]);
        (below.change.x + above.change.x) / (0.5 * (above.x[PHASE] - below.x[PHASE])).powi(2)
    }
}

/// A fit with the curves of its bins.
pub(super) struct Scanned {
    pub(super) fit: Fit,
    curves: Vec<Curve>,
}

impl Scanned {
    /// Fits, and fits again wherever the curves lead to a lower minimum.
    pub(super) fn new(problem: &Problem<'_>) -> Result<Self> {
        let start = problem
            .bins
            .iter()
            .map(|events| problem.start(events))
            .collect();
        let (mut fit, mut restarts) = (problem.minimise(start)?, 0);
        loop {
            let bins = problem.bins.iter().zip(&fit.points).zip(&fit.expansions);
            let curves = bins
                .map(|((events, x), at)| Curve::scan(problem, events, x, at))
                .collect::<Result<Vec<_>>>()?;
            let lowest = |curve: &Curve| {
                curve.nodes.iter().fold(curve.nodes[curve.best], |a, b| {
                    if b.change.x < a.change.x { *b } else { a }
                })
            };
            let lowest: Vec<Node> = curves.iter().map(lowest).collect();
            if restarts == MOST_RESTARTS || lowest.iter().all(|node| node.change.x > -CLEARLY_LOWER)
            {
                return Ok(Self { fit, curves });
            }
            fit = problem.minimise(lowest.iter().map(|node| node.x).collect())?;
            restarts += 1;
        }
    }

    /// L⁻¹, where L Lᵀ is the curvature in the shared parameters at fixed phases.
    fn whitening(&self, problem: &Problem<'_>) -> Option<Matrix3<f64>> {
        let mut curvature = Matrix3::from_diagonal(&problem.precisions);
        for at in &self.fit.expansions {
            let mixed = at.curvature.fixed_view::<SIZES, SHARED>(0, OWN);
            curvature += at.curvature.fixed_view::<SHARED, SHARED>(OWN, OWN)
                - mixed.transpose() * damped_inverse::<SIZES>(at, 0.0)? * mixed;
        }
        curvature
            .cholesky()?
            .l()
            .solve_lower_triangular(&Matrix3::identity())
    }

    /// `bins` says which of all `count` bins each of the problem's is, and `scales` what multiplies its −ln L.
    pub(super) fn into_profile(
        self,
        problem: Problem<'_>,
        bins: &[usize],
        count: usize,
        scales: &[f64],
    ) -> Profile {
        let whitening = self.whitening(&problem).unwrap_or_else(Matrix3::zeros);
        let mut curves = self.curves;
        curves
            .iter_mut()
            .zip(scales)
            .for_each(|(curve, scale)| curve.finish(*scale, &whitening));
        // Woodbury's identity for the inverse of diag(curvatures) − pulls pullsᵀ.
        let response = |curve: &Curve| {
            curve.nodes[curve.best].slope.fixed_rows::<SHARED>(1) / curve.curvature()
        };
        let curved = |curve: &&Curve| curve.curvature() > 0.0;
        let taken: Matrix3<f64> = curves
            .iter()
            .filter(curved)
            .map(|curve| response(curve) * curve.curvature() * response(curve).transpose())
            .sum();
        let shared = (Matrix3::identity() - taken)
            .cholesky()
            .map_or_else(Matrix3::identity, |factor| factor.inverse());
        let mut estimates = vec![None; count];
        for (curve, &bin) in curves.iter().zip(bins) {
            let variance = curve.curvature().max(PI.powi(-2)).recip()
                + if curved(&curve) {
                    (shared * response(curve)).dot(&response(curve))
                } else {
                    0.0
                };
            estimates[bin] = Some(PhaseEstimate {
                value: curve.nodes[curve.best].x[PHASE],
                error: variance.sqrt(),
            });
        }
        Profile {
            curves: bins.iter().copied().zip(curves).collect(),
            estimates,
            exact: Problem {
                bins: problem.bins,
                model_sizes: problem.model_sizes,
                precisions: problem.precisions,
                d_wave: problem.d_wave,
                fixed_phases: true,
                observer: &Silent,
            },
            lowest: self.fit.value,
            whitening,
            scales: scales.to_vec(),
        }
    }
}

/// Zero at the best fit.
pub(super) struct Profile {
    curves: Vec<(usize, Curve)>,
    estimates: Vec<Option<PhaseEstimate>>,
    exact: Problem<'static>,
    /// The minimum of −ln L.
    lowest: f64,
    whitening: Matrix3<f64>,
    scales: Vec<f64>,
}

/// What the shared parameters gain to second order, and the most that counts. Far from the minimum
/// the second order can overshoot, and would dig a hole below the best fit.
fn gain_and_limit(total: &Change) -> (f64, f64) {
    (
        total.fixed_rows::<SHARED>(1).norm_squared(),
        (1.0 - LEAST_KEPT) * 2.0 * total.x.abs(),
    )
}

fn chi2(total: &Change) -> f64 {
    let (gain, limit) = gain_and_limit(total);
    2.0 * total.x - gain.min(limit)
}

impl Profile {
    /// Each curve's value and its angle.
    fn terms(&self, phases: &[Phasor]) -> Vec<(Change, f64)> {
        let term = |(bin, curve): &(usize, Curve)| {
            let ([value, ..], angle) = curve.at(phases[*bin]);
            (value, angle)
        };
        self.curves.iter().map(term).collect()
    }

    /// The exact fit of all else at these phases.
    fn refit(&self, phases: &[Phasor]) -> Option<Fit> {
        let terms = self.terms(phases);
        let total: Change = terms.iter().map(|(term, _)| term).sum();
        let shift = self.whitening.transpose() * total.fixed_rows::<SHARED>(1);
        let start = |((_, curve), (_, angle)): (&(usize, Curve), &(_, f64))| {
            curve.parameters(*angle) - shift.insert_fixed_rows::<OWN>(0, 0.0)
        };
        // Now and then a scan follows a false valley, which would set a ceiling on any significance.
        let afresh = |(events, (_, angle)): (&BinEvents, &(_, f64))| {
            self.exact
                .start_among(events, [*angle, angle + PI].into_iter())
        };
        let starts = [
            self.curves.iter().zip(&terms).map(start).collect(),
            self.exact.bins.iter().zip(&terms).map(afresh).collect(),
        ];
        let fits = starts
            .into_iter()
            .filter_map(|start| self.exact.minimise(start).ok());
        fits.filter(|fit| fit.value.is_finite())
            .min_by(|a, b| a.value.total_cmp(&b.value))
    }

    /// Replaces the `waves` of each bin that has events by its best fit at these phases.
    pub(super) fn fit_waves(&self, phases: &[Phasor], waves: &mut [Parameters]) {
        let points = self.refit(phases).into_iter().flat_map(|fit| fit.points);
        self.curves
            .iter()
            .zip(points)
            .for_each(|((bin, _), x)| waves[*bin] = x);
    }
}

impl Objective for Profile {
    fn value(&self, phases: &[Phasor]) -> f64 {
        chi2(
            &self
                .curves
                .iter()
                .map(|(bin, curve)| curve.at(phases[*bin]).0[0])
                .sum(),
        )
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let terms: Vec<_> = self
            .curves
            .iter()
            .map(|(bin, curve)| (*bin, curve.at(phases[*bin]).0))
            .collect();
        let total: Change = terms.iter().map(|(_, term)| term[0]).sum();
        let pull =
            |change: &Change| -> Vector3<f64> { change.fixed_rows::<SHARED>(1).into_owned() };
        let (gain, limit) = gain_and_limit(&total);
        let (by_total, coupling) = if gain > limit {
            (
                Change::x() * 2.0 * (1.0 - (1.0 - LEAST_KEPT).copysign(total.x)),
                0.0,
            )
        } else {
            (2.0 * (-pull(&total)).insert_row(0, 1.0), -2.0)
        };
        gradient.fill(0.0);
        curvature.fill(0.0);
        for (bin, [_, slope, bend]) in &terms {
            gradient[*bin] = by_total.dot(slope);
            let row = &mut curvature[bin * phases.len()..];
            terms.iter().for_each(|(other, term)| {
                row[*other] = coupling * pull(slope).dot(&pull(&term[1]))
            });
            row[*bin] += by_total.dot(bend);
        }
        chi2(&total)
    }

    fn refinement(&self, phases: &[Phasor]) -> f64 {
        let terms = self.terms(phases);
        let total: Change = terms.iter().map(|(term, _)| term).sum();
        if 2.0 * total.x < REFIT_FROM {
            return 0.0;
        }
        let unscaled: f64 = terms
            .iter()
            .zip(&self.scales)
            .map(|((term, _), scale)| term.x / scale)
            .sum();
        // The shared parameters' best values give a bound, should the fits end in false minima.
        let exact = self
            .refit(phases)
            .map_or(unscaled, |fit| unscaled.min(fit.value - self.lowest));
        2.0 * exact * total.x / unscaled - chi2(&total)
    }

    fn couples_bins(&self) -> bool {
        true
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        self.estimates.clone()
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        Some(self.curves.len())
    }
}
