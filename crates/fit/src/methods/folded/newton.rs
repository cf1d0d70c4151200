//! Newton's method for the folded likelihood.
//!
//! A calibration spends most of its time here, so this differs from the general minimiser in what saves steps.
//! A bin with few events often has a negative curvature, which is mended in that bin's pivots and does not
//! damp the others. A step that would pass a bound stops there, and the other parameters follow that.

use super::deviance::{Deviance, Expansion};
use super::template_model::TemplateModel;

const MOST_STEPS: usize = 100;
/// The longest step of a phase, in radians. The likelihood repeats after π, so no parabola holds much further.
const LONGEST_TURN: f64 = 0.5;
/// The smallest pivot that is trusted, as a share of its row's stiffness.
const LEAST_PIVOT: f64 = 1e-8;
/// The first and the least damping after a failed step, and the one at which the search gives up.
const FIRST_DAMPING: f64 = 0.3;
const LEAST_DAMPING: f64 = 1e-3;
const MOST_DAMPING: f64 = 1e12;
/// The first and the least replacement for a pivot that is not trusted, and its fall after a good step.
const FIRST_MENDING: f64 = 0.7;
const LEAST_MENDING: f64 = 1e-4;
const EASING: f64 = 0.5;
/// The share of the tolerance that counts where the last step cannot be taken on trust.
const WITHOUT_TRUST: f64 = 0.05;
const MOST_CLIPPINGS: usize = 2;

pub struct Minimum {
    /// −2 ln L.
    pub(super) value: f64,
    pub(super) converged: bool,
}

/// The step to the minimum of the damped parabola, in which each parameter that has a `forced` step takes
/// that one; and whether the curvature was positive. `damping` and `mending` are shares of the stiffness.
fn newton_step(
    here: &Expansion<'_>,
    forced: &[Option<f64>],
    damping: f64,
    mending: f64,
) -> (Vec<f64>, bool) {
    let mut is_positive = true;
    let factors = here.curvature.clone().factorised(|row, pivot| {
        let stiffness = here.stiffness[row];
        if forced[row].is_some() {
            f64::INFINITY
        } else if pivot > LEAST_PIVOT * stiffness {
            pivot + damping * stiffness
        } else {
            is_positive = false;
            pivot.abs().max(mending * stiffness) + damping * stiffness
        }
    });
    let mut step = Vec::from_iter(here.gradient.iter().map(|slope| -slope));
    let moved = || {
        forced
            .iter()
            .enumerate()
            .filter_map(|(row, length)| Some((row, (*length)?)))
    };
    for (row, length) in moved().filter(|(_, length)| *length != 0.0) {
        here.curvature.subtract_column(row, length, &mut step);
    }
    factors.solve(&mut step);
    moved().for_each(|(row, length)| step[row] = length);
    (step, is_positive)
}

/// Shortens each part of `step` that goes too far, and forces it to that length. Returns whether any did.
fn clip(model: &TemplateModel, x: &[f64], step: &mut [f64], forced: &mut [Option<f64>]) -> bool {
    let mut is_clipped = false;
    let mut limit = |row: usize, lowest: f64, highest: f64| {
        if forced[row].is_none() && (step[row] < lowest || step[row] > highest) {
            step[row] = step[row].max(lowest).min(highest);
            (forced[row], is_clipped) = (Some(step[row]), true);
        }
    };
    (0..model.bins()).for_each(|bin| limit(model.phase_row(bin), -LONGEST_TURN, LONGEST_TURN));
    for (row, parameter) in model.parameters.iter().enumerate() {
        limit(row, parameter.lower - x[row], parameter.upper - x[row]);
    }
    is_clipped
}

/// Moves `x` to the minimum downhill from it, but for the parameters that are `held`. The last step, which
/// promises a fall of −2 ln L below the `tolerance`, is taken without evaluating it.
///
/// A direction that the data leave flat, such as the phase of a wave that vanishes, is no failure.
pub(super) fn minimise(
    deviance: &mut Deviance<'_>,
    x: &mut Vec<f64>,
    held: &[bool],
    tolerance: f64,
) -> Minimum {
    let model = deviance.model;
    let (mut here, mut damping, mut mending) = (deviance.expand(x), 0.0, FIRST_MENDING);
    let ended = |value: f64, converged| Minimum { value, converged };
    for _ in 0..MOST_STEPS {
        let stays = |row: usize| {
            let (parameter, slope) = (&model.parameters[row], here.gradient[row]);
            let is_pressed = (x[row] <= parameter.lower && slope >= 0.0)
                || (x[row] >= parameter.upper && slope <= 0.0);
            (held[row] || is_pressed).then_some(0.0)
        };
        let staying = Vec::from_iter((0..x.len()).map(stays));
        let (mut step, is_positive) = newton_step(&here, &staying, 0.0, mending);
        let fall = -step
            .iter()
            .zip(&here.gradient)
            .map(|(step, slope)| step * slope)
            .sum::<f64>();
        if !(fall + here.value).is_finite() || damping > MOST_DAMPING {
            break;
        }
        let mut forced = staying.clone();
        let mut is_clipped = clip(model, x, &mut step, &mut forced);
        if fall < tolerance && is_positive && !is_clipped {
            x.iter_mut().zip(step).for_each(|(x, step)| *x += step);
            return ended(here.value - fall, true);
        }
        if fall < WITHOUT_TRUST * tolerance {
            return ended(here.value, true);
        }
        if damping > 0.0 {
            ((step, _), forced) = (newton_step(&here, &staying, damping, mending), staying);
            is_clipped = clip(model, x, &mut step, &mut forced);
        }
        for _ in 0..MOST_CLIPPINGS {
            if is_clipped {
                (step, _) = newton_step(&here, &forced, damping, mending);
                is_clipped = clip(model, x, &mut step, &mut forced);
            }
        }
        let next = Vec::from_iter(x.iter().zip(step).map(|(x, step)| x + step));
        let there = deviance.expand(&next);
        if there.value < here.value {
            (*x, here) = (next, there);
            if !is_positive {
                mending = (EASING * mending).max(LEAST_MENDING);
            }
            damping = if damping > LEAST_DAMPING {
                0.1 * damping
            } else {
                0.0
            };
        } else if fall < 1e-12 * here.value.abs().max(1e6) {
            // Rounding hides a fall this small.
            return ended(here.value, true);
        } else {
            damping = (10.0 * damping).max(FIRST_DAMPING);
        }
    }
    ended(here.value, false)
}
