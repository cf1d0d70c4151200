//! −2 ln L as a function of the bins' phases, minimised over everything else.
//!
//! Each bin's −ln L is minimised over its sizes at a row of phases, and interpolated between them, so
//! its whole shape is kept. The shared parameters, which all bins fix together and which therefore
//! move little, are eliminated to second order. An evaluation then costs the same for any number
//! of events, and is free of the spikes that single events put into the likelihood.
//! Far from the minimum the second order no longer suffices, so a hypothesis there is fitted anew.

use super::events::{BinEvents, Expansion};
use super::fit::{Fit, Problem, damped_inverse};
use crate::methods::curves::{Change, Curve, Node};
use crate::methods::directions::{Derivatives, Directions, blocks};
use crate::methods::objective::{Objective, PhaseEstimate, expand_by_lanes, value_by_lanes};
use crate::response::binning::Phasor;
use crate::response::waves::Parameters;
use crate::response::waves::parameter::*;
use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8, mask64x8};
use nalgebra::Matrix3;
use semilep_core::error::Result;
use semilep_core::math::elementary::argument_modulo_pi;
use semilep_core::math::lanes::{WIDTH, vectorised};
use semilep_core::observer::Silent;
use std::f64::consts::PI;

/// Below this increase of −2 ln L the interpolation is good to about 0.3.
const REFIT_FROM: f64 = 10.0;

/// The share of an increase that is left, at least, when the shared parameters have followed it.
const LEAST_KEPT: f64 = 0.1;
const MOST_RESTARTS: u32 = 3;

/// One bin's curve. Its nodes couple to the other bins by the gradient in the shared parameters.
fn scan(
    problem: &Problem<'_>,
    events: &BinEvents,
    x: &Parameters,
    at: &Expansion,
) -> Result<Curve> {
    let error = damped_inverse::<OWN>(at, 0.0).map_or(PI, |inverse| inverse[(PHASE, PHASE)].sqrt());
    Curve::scan(x, error, |start| {
        problem.check_interruption()?;
        let (found, there) = problem.minimise_sizes(events, start, at.value);
        let pull = (there.gradient - at.gradient)
            .fixed_rows::<SHARED>(OWN)
            .into_owned();
        Ok(Node {
            x: found,
            change: pull.insert_row(0, there.value - at.value),
            slope: Change::x() * there.gradient[PHASE],
        })
    })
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
                .map(|((events, x), at)| scan(problem, events, x, at))
                .collect::<Result<Vec<_>>>()?;
            let Some(start) = Curve::better_start(&curves).filter(|_| restarts < MOST_RESTARTS)
            else {
                return Ok(Self { fit, curves });
            };
            fit = problem.minimise(start)?;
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
        curves.iter_mut().zip(scales).for_each(|(curve, scale)| {
            curve.finish(*scale, |node| {
                whitening * node.change.fixed_rows::<SHARED>(1) * scale.sqrt()
            })
        });
        // Woodbury's identity for the inverse of diag(curvatures) − pulls pullsᵀ.
        let response =
            |curve: &Curve| curve.best().slope.fixed_rows::<SHARED>(1) / curve.curvature();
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
                value: curve.best().x[PHASE],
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
pub struct Profile {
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
#[inline(always)]
fn gain_and_limit(total: &Change) -> (f64, f64) {
    (
        total[1] * total[1] + total[2] * total[2] + total[3] * total[3],
        (1.0 - LEAST_KEPT) * 2.0 * total.x.abs(),
    )
}

#[inline(always)]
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

    #[inline(always)]
    fn values_in<S: Simd>(&self, simd: S, bins: usize, points: &[Directions], values: &mut [f64]) {
        for (point, value) in points.chunks(blocks(bins)).zip(values) {
            let mut total = f64x4::splat(simd, 0.0);
            for curves in self.curves.chunk_by(|a, b| a.0 / WIDTH == b.0 / WIDTH) {
                let angles = argument_modulo_pi(point[curves[0].0 / WIDTH].load(simd)).to_array();
                for (bin, curve) in curves {
                    total += curve.at_angle(simd, angles[bin % WIDTH]).0[0];
                }
            }
            *value = chi2(&total.to_array().into());
        }
    }

    #[inline(always)]
    fn expand_in<S: Simd>(&self, simd: S, point: &[Directions], out: Derivatives<'_>) -> f64 {
        let mut total = f64x4::splat(simd, 0.0);
        // For each block the slopes of the four parts of a change, and then their second derivatives.
        let (mut one_block, mut several) = ([[[0.0; WIDTH]; 8]], Vec::new());
        let terms = if point.len() == 1 {
            &mut one_block[..]
        } else {
            several.resize(point.len(), one_block[0]);
            &mut several[..]
        };
        for curves in self.curves.chunk_by(|a, b| a.0 / WIDTH == b.0 / WIDTH) {
            let block = curves[0].0 / WIDTH;
            let angles = argument_modulo_pi(point[block].load(simd)).to_array();
            for (bin, curve) in curves {
                let [value, slope, second_derivative] = curve.at_angle(simd, angles[bin % WIDTH]).0;
                total += value;
                for (column, number) in terms[block]
                    .iter_mut()
                    .zip(slope.combine(second_derivative).to_array())
                {
                    column[bin % WIDTH] = number;
                }
            }
        }
        let total = Change::from(total.to_array());
        let (gain, limit) = gain_and_limit(&total);
        let (by_total, coupling) = if gain > limit {
            (
                [
                    2.0 * (1.0 - (1.0 - LEAST_KEPT).copysign(total.x)),
                    0.0,
                    0.0,
                    0.0,
                ],
                0.0,
            )
        } else {
            (
                [2.0, -2.0 * total[1], -2.0 * total[2], -2.0 * total[3]],
                -2.0,
            )
        };
        for (block, of_block) in terms.iter().enumerate() {
            let zero = f64x8::splat(simd, 0.0);
            let (mut slopes, mut gradient, mut diagonal) = ([zero; 4], zero, zero);
            for part in 0..4 {
                slopes[part] = f64x8::load_array_ref(simd, &of_block[part]);
                gradient += slopes[part] * by_total[part];
                diagonal += f64x8::load_array_ref(simd, &of_block[4 + part]) * by_total[part];
            }
            out.gradient[block].store(gradient);
            for (bin, row) in out.curvature.chunks_exact_mut(point.len()).enumerate() {
                let (other, mut pulls) = (&terms[bin / WIDTH], zero);
                for part in 1..4 {
                    pulls = slopes[part].mul_add(other[part][bin % WIDTH], pulls);
                }
                let is_own =
                    mask64x8::from_bitmask(simd, u64::from(bin / WIDTH == block) << (bin % WIDTH));
                row[block].store(pulls * coupling + is_own.select(diagonal, zero));
            }
        }
        chi2(&total)
    }
}

impl Objective for Profile {
    fn value(&self, phases: &[Phasor]) -> f64 {
        value_by_lanes(self, phases)
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        expand_by_lanes(self, phases, gradient, curvature)
    }

    fn values_in_lanes(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        vectorised!(simd => self.values_in(simd, bins, points, values));
    }

    fn expand_in_lanes(&self, _: usize, point: &[Directions], derivatives: Derivatives<'_>) -> f64 {
        vectorised!(simd => self.expand_in(simd, point, derivatives))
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
