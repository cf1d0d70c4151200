//! −2 ln L as a function of the bins' phases, minimised over everything else.
//!
//! Each bin's likelihood is scanned with the other bins held, which keeps its whole shape. Migration,
//! the backgrounds and the shared parameters couple the bins. That enters through each bin's signed root
//! of its own −2 ln L, in which the likelihood is nearly Gaussian, with the exact correlations at the
//! minimum. Far from the minimum a hypothesis is fitted anew.

use super::bin_fit::BinFit;
use super::channel::Channel;
use super::fit::Fit;
use super::packets::packed;
use crate::error::Result;
use crate::methods::curves::{Change, Curve, Node};
use crate::methods::objective::{Objective, PhaseEstimate};
use crate::response::binning::Phasor;
use crate::response::waves::parameter::*;
use nalgebra::{DMatrix, Matrix3, Vector3};
use std::f64::consts::PI;
use std::sync::Arc;

/// From this −2 ln L on, a tested hypothesis is fitted anew.
const REFIT_FROM: f64 = 10.0;
const MOST_RESTARTS: u32 = 2;

/// Zero at the best fit.
pub(super) struct Profile {
    channel: Arc<Channel>,
    pub(super) fit: Fit,
    /// Of all parameters.
    pub(super) covariance: Option<DMatrix<f64>>,
    /// Those of the bins that have a phase.
    curves: Vec<Curve>,
    /// The inverse covariance of their phases, in units of the errors that they have with the other bins held.
    coupling: DMatrix<f64>,
}

/// The error of a bin's phase if only its own sizes vary with it.
fn own_error(channel: &Channel, information: &DMatrix<f64>, bin: usize) -> f64 {
    let rows = [P_SIZE, S_SIZE, PHASE].map(|parameter| channel.row(bin, parameter));
    let own = Matrix3::from_fn(|i, j| information[(rows[i], rows[j])]);
    own.cholesky()
        .map_or(PI, |factor| factor.inverse().m33.sqrt())
}

impl Profile {
    /// Scans around `fit`, and fits again wherever a scan leads to a lower minimum.
    pub(super) fn new(channel: Arc<Channel>, mut fit: Fit) -> Result<Self> {
        let mut restarts = 0;
        let (mut curves, information, errors) = loop {
            let (information, means) = (fit.information(&channel), packed(&channel.means(&fit.x)));
            let deviance = fit.deviance(&channel);
            let errors: Vec<f64> = fit
                .bins
                .iter()
                .map(|bin| own_error(&channel, &information, *bin))
                .collect();
            let scan = |(&bin, &error): (&usize, &f64)| {
                let own = BinFit::new(&deviance, &fit.x, &means, bin);
                Curve::scan(&channel.waves(&fit.x, bin), error, |start| {
                    Ok(own.node_from(start))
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
                break (curves, information, errors);
            };
            fit.bins
                .iter()
                .zip(start)
                .for_each(|(bin, waves)| channel.set_waves(&mut fit.x, *bin, &waves));
            fit.minimise(&channel);
            restarts += 1;
        };
        for curve in &mut curves {
            // The cosine takes the root through zero where the phase passes from one side to the other,
            // and the sine makes it repeat after π.
            let best = curve.best().x[PHASE];
            let root = |node: &Node| {
                (2.0 * node.change.x)
                    .max(0.0)
                    .sqrt()
                    .copysign((node.x[PHASE] - best).sin())
                    * (node.x[PHASE] - best).cos()
            };
            curve.finish(1.0, |node| Vector3::x() * root(node));
        }
        let (covariance, count) = (
            information.cholesky().map(|factor| factor.inverse()),
            curves.len(),
        );
        let row = |index: usize| channel.row(fit.bins[index], PHASE);
        let in_own_errors = |all: &DMatrix<f64>| {
            DMatrix::from_fn(count, count, |i, j| {
                all[(row(i), row(j))] / (errors[i] * errors[j])
            })
            .cholesky()
        };
        let coupling = covariance.as_ref().and_then(in_own_errors).map_or_else(
            || DMatrix::identity(count, count),
            |factor| factor.inverse(),
        );
        Ok(Self {
            channel,
            fit,
            covariance,
            curves,
            coupling,
        })
    }

    /// Each curve's value and its first two derivatives.
    fn terms(&self, phases: &[Phasor]) -> Vec<[Change; 3]> {
        self.curves
            .iter()
            .zip(&self.fit.bins)
            .map(|(curve, bin)| curve.at(phases[*bin]).0)
            .collect()
    }

    /// What multiplies one bin's −ln L, and its root, in half of the value.
    fn factors(&self, terms: &[[Change; 3]], index: usize) -> (f64, f64) {
        let column = self.coupling.column(index);
        let all: f64 = column
            .iter()
            .zip(terms)
            .map(|(coupling, term)| coupling * term[0].y)
            .sum();
        (column[index], all - column[index] * terms[index][0].y)
    }

    fn of_terms(&self, terms: &[[Change; 3]]) -> f64 {
        let part = |(index, term): (usize, &[Change; 3])| {
            let (own, others) = self.factors(terms, index);
            2.0 * own * term[0].x + others * term[0].y
        };
        terms.iter().enumerate().map(part).sum()
    }

    /// The fit of all else at these phases.
    pub(super) fn refit(&self, phases: &[Phasor]) -> Fit {
        let (channel, mut fit) = (&self.channel, self.fit.clone());
        for (curve, &bin) in self.curves.iter().zip(&self.fit.bins) {
            let waves = curve.parameters(curve.at(phases[bin]).1);
            channel.set_waves(&mut fit.x, bin, &waves);
            fit.minimiser = fit.minimiser.fixed(channel.row(bin, PHASE), waves[PHASE]);
        }
        fit.minimise(channel);
        fit
    }
}

impl Objective for Profile {
    fn value(&self, phases: &[Phasor]) -> f64 {
        self.of_terms(&self.terms(phases))
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let terms = self.terms(phases);
        gradient.fill(0.0);
        curvature.fill(0.0);
        for (index, (&bin, [_, slope, bend])) in self.fit.bins.iter().zip(&terms).enumerate() {
            let ((own, others), row) = (
                self.factors(&terms, index),
                &mut curvature[bin * phases.len()..],
            );
            for ((&other, term), coupling) in self
                .fit
                .bins
                .iter()
                .zip(&terms)
                .zip(&self.coupling.column(index))
            {
                row[other] = 2.0 * coupling * slope.y * term[1].y;
            }
            gradient[bin] = 2.0 * (own * slope.x + others * slope.y);
            row[bin] = 2.0 * (own * bend.x + others * bend.y);
        }
        self.of_terms(&terms)
    }

    fn refinement(&self, phases: &[Phasor]) -> f64 {
        match self.value(phases) {
            value if value < REFIT_FROM => 0.0,
            value => Some(self.refit(phases).value - self.fit.value - value)
                .filter(|change| change.is_finite())
                .unwrap_or(0.0),
        }
    }

    fn couples_bins(&self) -> bool {
        true
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        let (mut estimates, widening) = (
            vec![None; self.channel.model.len()],
            self.coupling.clone().try_inverse(),
        );
        for (index, (curve, &bin)) in self.curves.iter().zip(&self.fit.bins).enumerate() {
            let variance = widening.as_ref().map_or(1.0, |all| all[(index, index)])
                / curve.curvature().max(0.0);
            estimates[bin] = Some(PhaseEstimate {
                value: curve.best().x[PHASE],
                error: variance.sqrt().min(PI),
            });
        }
        estimates
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        Some(self.curves.len())
    }
}
