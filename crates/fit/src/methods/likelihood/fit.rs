//! The maximum of the likelihood: damped Newton steps that eliminate each bin's own parameters first.

use super::events::{BinEvents, Expansion};
use crate::response::waves::Parameters;
use crate::response::waves::parameter::*;
use nalgebra::{Matrix3, Matrix4, Matrix4x3, SMatrix, SVector, Vector3, Vector4};
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use std::f64::consts::TAU;

/// γ, η and p of the model.
pub(super) const UNCHANGED: Vector3<f64> = Vector3::new(1.0, 1.0, 0.0);
/// The fall of −ln L that is left when a fit ends.
const TOLERANCE: f64 = 1e-4;
/// The same at fixed phases, where only the value matters.
const LOOSE_TOLERANCE: f64 = 0.02;
const MOST_STEPS: u32 = 80;
const LEAST_DAMPING: f64 = 0.01;
const MOST_DAMPING: f64 = 1e5;
const STARTING_PHASES: u32 = 8;

/// The bins that have enough events.
pub(super) struct Problem<'a> {
    pub(super) bins: Vec<BinEvents>,
    /// The inverse variances of the constraints on the shared parameters.
    pub(super) precisions: Vector3<f64>,
    /// ρ, r and d of the model, up to a common factor.
    pub(super) model_sizes: [f64; SIZES],
    pub(super) d_wave: bool,
    pub(super) fixed_phases: bool,
    pub(super) observer: &'a dyn Observer,
}

#[derive(Clone)]
pub struct Fit {
    /// One for each bin, with the same shared parameters.
    pub(super) points: Vec<Parameters>,
    pub(super) expansions: Vec<Expansion>,
    /// −ln L, the constraints included.
    pub(super) value: f64,
    pub(super) converged: bool,
}

fn more(damping: f64) -> f64 {
    (4.0 * damping).max(4.0 * LEAST_DAMPING)
}

fn less(damping: f64) -> f64 {
    if damping > LEAST_DAMPING {
        damping / 5.0
    } else {
        0.0
    }
}

/// Gauss and Jordan's elimination, whose pivots are all positive just if the symmetric matrix is.
#[inline(always)]
fn positive_inverse<const N: usize>(mut matrix: SMatrix<f64, N, N>) -> Option<SMatrix<f64, N, N>> {
    let rows = &mut matrix.data.0;
    for j in 0..N {
        let inverse = Some(rows[j][j]).filter(|pivot| *pivot > 0.0)?.recip();
        rows[j][j] = 1.0;
        let pivot_row = rows[j].map(|entry| entry * inverse);
        for row in rows.iter_mut() {
            let factor = std::mem::take(&mut row[j]);
            row.iter_mut()
                .zip(pivot_row)
                .for_each(|(entry, pivot_row)| *entry -= factor * pivot_row);
        }
        rows[j] = pivot_row;
    }
    Some(matrix)
}

/// The inverse of the first `N` rows of the curvature, damped at least until it is positive.
pub(super) fn damped_inverse<const N: usize>(
    at: &Expansion,
    mut damping: f64,
) -> Option<SMatrix<f64, N, N>> {
    while damping < MOST_DAMPING {
        let mut damped = at.curvature.fixed_view::<N, N>(0, 0).into_owned();
        (0..N).for_each(|i| damped[(i, i)] += damping * at.stiffness[i]);
        if let Some(inverse) = positive_inverse(damped) {
            return Some(inverse);
        }
        damping = more(damping);
    }
    None
}

impl Problem<'_> {
    /// What is fixed has no gradient.
    pub(super) fn expand<const ROWS: usize>(
        &self,
        events: &BinEvents,
        x: &Parameters,
    ) -> Expansion {
        let mut at = events.expand::<ROWS>(x);
        for (i, fixed) in [(D_SIZE, !self.d_wave), (PHASE, self.fixed_phases)] {
            if fixed {
                at.curvature.row_mut(i).fill(0.0);
                at.curvature.column_mut(i).fill(0.0);
                (at.gradient[i], at.curvature[(i, i)], at.stiffness[i]) = (0.0, 1.0, 1.0);
            }
        }
        at
    }

    /// The best of a ring of phases.
    pub(super) fn start(&self, events: &BinEvents) -> Parameters {
        let ring = (0..STARTING_PHASES)
            .map(|step| TAU * (f64::from(step) + 0.5) / f64::from(STARTING_PHASES));
        self.start_among(events, ring)
    }

    /// The best of `phases`, with the waves sharing the events roughly as the model's do.
    pub(super) fn start_among(
        &self,
        events: &BinEvents,
        phases: impl Iterator<Item = f64> + Clone,
    ) -> Parameters {
        let sizes = self.model_sizes;
        let mut x = Parameters::zeros();
        x.fixed_rows_mut::<SHARED>(OWN).copy_from(&UNCHANGED);
        let integrals = events.norm.of_waves(&x);
        let shares = Vector3::from_fn(|wave, _| integrals[wave] * sizes[wave] * sizes[wave]);
        let shares = shares / shares.sum() + Vector3::new(0.03, 0.03, 0.02);
        let signal = (events.total_weight - events.background * events.norm.volume)
            .max(0.1 * events.total_weight);
        let waves = if self.d_wave { SIZES } else { 2 };
        for wave in 0..waves {
            x[wave] =
                (signal * shares[wave] / shares.rows(0, waves).sum() / integrals[wave]).sqrt();
        }
        let mut best = (f64::INFINITY, x);
        for _sign in 1..waves {
            for phase in phases.clone() {
                x[PHASE] = phase;
                let value = events.expand::<0>(&x).value;
                if value < best.0 {
                    best = (value, x);
                }
            }
            x[D_SIZE] = -x[D_SIZE];
        }
        best.1
    }

    fn at(&self, points: Vec<Parameters>) -> Fit {
        let expand = |(events, x)| self.expand::<COUNT>(events, x);
        let expansions: Vec<_> = self.bins.iter().zip(&points).map(expand).collect();
        let offset = shared_offset(&points);
        let constraints = 0.5 * offset.component_mul(&offset).dot(&self.precisions);
        let value = constraints + expansions.iter().map(|at| at.value).sum::<f64>();
        Fit {
            points,
            expansions,
            value,
            converged: false,
        }
    }

    pub(super) fn minimise(&self, start: Vec<Parameters>) -> Result<Fit> {
        let (mut fit, mut damping) = (self.at(start), 0.0);
        let tolerance = if self.fixed_phases {
            LOOSE_TOLERANCE
        } else {
            TOLERANCE
        };
        for _ in 0..MOST_STEPS {
            self.check_interruption()?;
            let Some((points, fall)) = self.step(&fit, damping) else {
                damping = more(damping);
                continue;
            };
            if fall * (1.0 + 10.0 * damping) < tolerance {
                fit.converged = true;
                break;
            }
            let trial = self.at(points);
            if trial.value < fit.value {
                (fit, damping) = (trial, less(damping));
            } else {
                damping = more(damping);
            }
        }
        Ok(fit)
    }

    pub(super) fn check_interruption(&self) -> Result<()> {
        if self.observer.should_stop() {
            Err(semilep_core::error::Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// Where a step leads, and the fall that it promises.
    fn step(&self, fit: &Fit, damping: f64) -> Option<(Vec<Parameters>, f64)> {
        let mut gradient = self.precisions.component_mul(&shared_offset(&fit.points));
        let mut curvature = Matrix3::from_diagonal(&self.precisions);
        let mut fall = 0.0;
        let mut eliminated: Vec<(Vector4<f64>, Matrix4x3<f64>)> =
            Vec::with_capacity(fit.points.len());
        for at in &fit.expansions {
            let inverse: Matrix4<f64> = damped_inverse(at, damping)?;
            let (of_bin, mixed) = (
                at.gradient.fixed_rows::<OWN>(0),
                at.curvature.fixed_view::<OWN, SHARED>(0, OWN),
            );
            let (alone, response) = (inverse * of_bin, inverse * mixed);
            fall += 0.5 * alone.dot(&of_bin);
            gradient += at.gradient.fixed_rows::<SHARED>(OWN) - mixed.transpose() * alone;
            curvature +=
                at.curvature.fixed_view::<SHARED, SHARED>(OWN, OWN) - mixed.transpose() * response;
            curvature +=
                Matrix3::from_diagonal(&(at.stiffness.fixed_rows::<SHARED>(OWN) * damping));
            eliminated.push((alone, response));
        }
        let shared = curvature.cholesky()?.solve(&gradient);
        let moved = |(x, (alone, response)): (&Parameters, (Vector4<f64>, Matrix4x3<f64>))| {
            let of_bin = alone - response * shared;
            x - Parameters::from_iterator(of_bin.iter().chain(&shared).copied())
        };
        Some((
            fit.points.iter().zip(eliminated).map(moved).collect(),
            fall + 0.5 * shared.dot(&gradient),
        ))
    }

    /// One bin's minimum over ρ, r and d alone. The last step, a small share of the distance from
    /// `lowest`, is taken on trust.
    pub(super) fn minimise_sizes(
        &self,
        events: &BinEvents,
        mut x: Parameters,
        lowest: f64,
    ) -> (Parameters, Expansion) {
        let (mut at, mut damping) = (self.expand::<SIZES>(events, &x), 0.0);
        for _ in 0..MOST_STEPS / 4 {
            let Some(inverse) = damped_inverse::<SIZES>(&at, damping) else {
                break;
            };
            let step: SVector<f64, SIZES> = inverse * at.gradient.fixed_rows::<SIZES>(0);
            let fall = 0.5 * step.dot(&at.gradient.fixed_rows::<SIZES>(0));
            let (moved, excess) = (
                x - step.fixed_resize::<COUNT, 1>(0.0),
                (at.value - lowest).max(0.0),
            );
            if fall * (1.0 + 3.0 * damping) < 2e-3 + excess * (1e-3 + 1e-4 * excess).min(0.01) {
                (x, at.value) = (moved, at.value - fall);
                break;
            }
            let trial = self.expand::<SIZES>(events, &moved);
            if trial.value < at.value {
                (x, at, damping) = (moved, trial, less(damping));
            } else {
                damping = more(2.0 * damping + 0.05);
            }
        }
        (x, at)
    }
}

fn shared_offset(points: &[Parameters]) -> Vector3<f64> {
    points.first().map_or(Vector3::zeros(), |x| {
        x.fixed_rows::<SHARED>(OWN) - UNCHANGED
    })
}
