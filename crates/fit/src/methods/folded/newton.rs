//! Newton's method for the folded likelihood.
//!
//! A calibration spends most of its time here, so this differs from the general minimiser in what saves steps.
//! A bin with few events often has a negative curvature, which is mended in that bin's pivots and does not
//! damp the others. A step that would pass a bound stops there, and the other parameters follow that.

use super::deviance::{Deviance, Expansion};
use super::packets::Kept;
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
/// The factor on the damping after a good step.
const DAMPING_FALL: f64 = 0.2;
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

/// The step to the minimum of the damped parabola.
#[derive(Clone)]
struct Step {
    lengths: Vec<f64>,
    /// The lengths of the parameters that had no choice.
    forced: Vec<Option<f64>>,
    /// The fall of −2 ln L that it promises, if no forced parameter moves.
    fall: f64,
    /// Whether the curvature was.
    is_positive: bool,
}

impl Step {
    /// `damping` and `mending` are shares of the stiffness.
    fn new(here: &Expansion<'_>, forced: Vec<Option<f64>>, damping: f64, mending: f64) -> Self {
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
        let mut lengths = Vec::from_iter(here.gradient.iter().map(|slope| -slope));
        let moved = || {
            forced
                .iter()
                .enumerate()
                .filter_map(|(row, length)| Some((row, (*length)?)))
        };
        for (row, length) in moved().filter(|(_, length)| *length != 0.0) {
            here.curvature.subtract_column(row, length, &mut lengths);
        }
        factors.solve(&mut lengths);
        moved().for_each(|(row, length)| lengths[row] = length);
        let rises = lengths.iter().zip(&here.gradient);
        Self {
            fall: -rises.map(|(length, slope)| length * slope).sum::<f64>(),
            lengths,
            forced,
            is_positive,
        }
    }

    /// Shortens each part that goes too far from `x`, and forces it to that length. Returns whether any did.
    fn clip(&mut self, model: &TemplateModel, x: &[f64]) -> bool {
        let mut is_clipped = false;
        let mut limit = |row: usize, lowest: f64, highest: f64| {
            let length = &mut self.lengths[row];
            if self.forced[row].is_none() && (*length < lowest || *length > highest) {
                *length = length.max(lowest).min(highest);
                (self.forced[row], is_clipped) = (Some(*length), true);
            }
        };
        (0..model.bins()).for_each(|bin| limit(model.phase_row(bin), -LONGEST_TURN, LONGEST_TURN));
        for (row, parameter) in model.parameters.iter().enumerate() {
            limit(row, parameter.lower - x[row], parameter.upper - x[row]);
        }
        is_clipped
    }
}

/// Moves `x` to the minimum downhill from it, but for the parameters that are `held`. The last step, which
/// promises a fall of −2 ln L below the `tolerance`, is taken without evaluating it.
///
/// A direction that the data leave flat, such as the phase of a wave that vanishes, is no failure.
pub(super) fn minimise(
    deviance: &mut Deviance<'_, impl Kept>,
    x: &mut Vec<f64>,
    held: &[bool],
    tolerance: f64,
) -> Minimum {
    let model = deviance.model;
    let (mut here, mut damping, mut mending) = (deviance.expand(x), 0.0, FIRST_MENDING);
    let ended = |value: f64, converged| Minimum { value, converged };
    for count in 0..MOST_STEPS {
        let stays = |row: usize| {
            let (parameter, slope) = (&model.parameters[row], here.gradient[row]);
            let is_pressed = (x[row] <= parameter.lower && slope >= 0.0)
                || (x[row] >= parameter.upper && slope <= 0.0);
            (held[row] || is_pressed).then_some(0.0)
        };
        let staying = Vec::from_iter((0..x.len()).map(stays));
        let with_damping = |damping: f64| Step::new(&here, staying.clone(), damping, mending);
        let rounding = 1e-12 * here.value.abs().max(1e6);
        let mut step = with_damping(damping);
        // Damping lessens the promised fall, so only a small one needs a look without it.
        let undamped =
            (damping > 0.0 && step.fall < tolerance.max(rounding)).then(|| with_damping(0.0));
        let Step {
            fall, is_positive, ..
        } = *undamped.as_ref().unwrap_or(&step);
        if !(fall + here.value).is_finite() || damping > MOST_DAMPING {
            break;
        }
        if fall < tolerance && is_positive {
            let mut last = undamped.unwrap_or_else(|| step.clone());
            if !last.clip(model, x) {
                x.iter_mut()
                    .zip(last.lengths)
                    .for_each(|(x, step)| *x += step);
                return ended(here.value - fall, true);
            }
        }
        if fall < WITHOUT_TRUST * tolerance {
            return ended(here.value, true);
        }
        if count == 0 && !is_positive {
            // From so far away an undamped step nearly always fails.
            damping = FIRST_DAMPING;
            step = with_damping(damping);
        }
        let mut clippings = 0;
        while step.clip(model, x) && clippings < MOST_CLIPPINGS {
            step = Step::new(&here, step.forced, damping, mending);
            clippings += 1;
        }
        let next = Vec::from_iter(x.iter().zip(step.lengths).map(|(x, step)| x + step));
        let there = deviance.expand(&next);
        if there.value < here.value {
            (*x, here) = (next, there);
            if !is_positive {
                mending = (EASING * mending).max(LEAST_MENDING);
            }
            damping = if damping > LEAST_DAMPING {
                DAMPING_FALL * damping
            } else {
                0.0
            };
        } else if fall < rounding {
            // Rounding hides a fall this small.
            return ended(here.value, true);
        } else {
            damping = (10.0 * damping).max(FIRST_DAMPING);
        }
    }
    ended(here.value, false)
}
