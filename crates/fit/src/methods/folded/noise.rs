//! Keeps the templates' statistical noise from biasing a fit of real data.
//!
//! A fit solves Σ (n − μ) h = 0, where h = ∂μ/v is a cell's slope over its variance. If the mean μ and h
//! come from the same few events their errors are correlated, and the sum is not zero at the truth. That
//! lowers the yield of a background with a small sample, and draws the phases towards the simulation's model.
//!
//! So μ comes from the raw templates, which are unbiased, and h from the smooth ones. A jackknife measures
//! what covariance remains between them, and that is added to the sum. Toys have the smooth templates as
//! their truth and the noise in their counts, so they need none of this.

use super::fit::Fit;
use super::jackknife::Jackknife;
use super::template_model::TemplateModel;
use super::yield_bias;
use nalgebra::DVector;

const MOST_ROUNDS: usize = 60;
/// The yields' tilts and the trust in the correction change little, so only these first rounds compute them.
const FULL_ROUNDS: usize = 3;
/// No round's step is lengthened by more than this factor.
const MOST_LENGTHENING: f64 = 3.0;
/// The longest step of a round, in the parameters' errors. A round's likelihood is right only near its start.
const LONGEST_STEP: f64 = 5.0;
/// The correction is of first order, and so is not trusted beyond this share of a cell's mean.
const LARGEST_CORRECTION: f64 = 0.5;
/// The squared move of the parameters, in their errors, at which the rounds end; and the largest with which
/// the last round still counts as converged.
const SETTLED: f64 = 1e-6;
const NEARLY_SETTLED: f64 = 1e-2;
/// The least factor on a cell's mean. It keeps every term of −2 ln L bounded below.
const LEAST_FACTOR: f64 = 0.01;
/// The share of the correction over which the means are differentiated.
const DIFFERENCE_STEP: f64 = 1e-4;

/// Makes the likelihood of `fit` one whose gradient at `x` has the raw residuals of `counts`, and in which
/// the parameters are raised by `bias`.
///
/// Each smooth mean is multiplied by the constant factor that makes it the raw one at `x`. That is the same
/// as multiplying the cell's scale by the factor and dividing its count.
fn linearise(
    model: &TemplateModel,
    fit: &mut Fit,
    counts: &[f64],
    x: &DVector<f64>,
    bias: &DVector<f64>,
) {
    let [above, below] =
        [DIFFERENCE_STEP, -DIFFERENCE_STEP].map(|step| model.means((x + bias * step).as_slice()));
    let [means, raw_means] = model.smooth_and_raw_means(x.as_slice());
    fit.scales = model.scales(x.as_slice());
    for (cell, mean) in means.into_iter().enumerate() {
        let of_bias = (above[cell] - below[cell]) / (2.0 * DIFFERENCE_STEP);
        let correction = (of_bias / mean).clamp(-LARGEST_CORRECTION, LARGEST_CORRECTION) * mean;
        let (count, predicted) = (counts[cell], raw_means[cell] - correction);
        // Raising both the count and its prediction leaves the residual as it is.
        let lift = (LEAST_FACTOR * mean - predicted).max(-count).max(0.0);
        let factor = (predicted + lift) / mean;
        fit.observed.counts[cell] = (count + lift) / factor;
        fit.scales[cell] *= factor;
    }
    for (row, constraint) in model.parameters.constraints() {
        fit.observed.centres[row] = constraint.centre + bias[row];
    }
}

/// Solves the equations with the raw residuals of `counts`, starting from the `fit` of the smooth templates.
/// There is a `jackknife` if a simulation or a background is a random sample.
pub(super) fn with_raw_residuals(
    model: &TemplateModel,
    mut fit: Fit,
    counts: &[f64],
    jackknife: Option<&Jackknife>,
) -> Fit {
    let mut x = DVector::from_column_slice(&fit.x);
    let (mut last_step, mut share, mut distance) = (DVector::zeros(x.len()), 1.0, f64::INFINITY);
    let mut trust = None;
    for round in 0..MOST_ROUNDS {
        let information = fit.whole_information(model, x.as_slice());
        let mut bias = None;
        if round < FULL_ROUNDS {
            fit.observed.tilts = yield_bias::tilts(model, &fit, x.as_slice());
        }
        if let Some(jackknife) = jackknife {
            if round < FULL_ROUNDS {
                trust = jackknife.trust(&fit, x.as_slice(), information.clone());
            }
            bias = trust
                .as_ref()
                .and_then(|trust| jackknife.bias(&fit, x.as_slice(), information.clone(), trust));
        }
        linearise(
            model,
            &mut fit,
            counts,
            &x,
            &bias.unwrap_or_else(|| DVector::zeros(x.len())),
        );
        fit.x.copy_from_slice(x.as_slice());
        fit.update_followers(model);
        fit.minimise(model);
        let step = DVector::from_column_slice(&fit.x) - &x;
        distance = step.dot(&(&information * &step));
        if distance < SETTLED {
            break;
        }
        // Aitken's relaxation shortens steps that overshoot, and lengthens those that fall short
        // (Irons and Tuck, Int. J. Numer. Meth. Eng. 1, 275).
        let change = &step - &last_step;
        let weighted = information * &change;
        let secant = -share * last_step.dot(&weighted) / change.dot(&weighted);
        share = match secant > 0.0 && round >= FULL_ROUNDS {
            true => secant.min(MOST_LENGTHENING),
            false => 1.0,
        };
        share = share.min(LONGEST_STEP / distance.sqrt());
        for (row, parameter) in model.parameters.iter().enumerate() {
            x[row] = parameter.nearest(x[row] + share * step[row]);
        }
        last_step = step;
    }
    fit.converged &= distance < NEARLY_SETTLED;
    fit
}
