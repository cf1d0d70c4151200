//! Removes the bias that the templates' statistical noise gives a fit of real data.
//!
//! A cell's mean μ and its derivatives come from the same simulated events, so their errors are
//! correlated. If μ has the variance σ² and its term of ln L the scale s, the gradient of ln L at the truth
//! has the mean −Σ s μ ∂(σ²/μ²)/2. That draws the phases towards the simulation's model, and lowers the
//! yield of a background with a small sample. Toys and expected data have the templates as their truth,
//! and so have no such bias.

use super::channel::Channel;
use super::fit::{FOR_DATA, Fit};
use crate::stats::cost::{FIRST_STEP, differences};
use nalgebra::{DMatrix, DVector};

/// The correction is of first order, and so is not trusted beyond these factors on a count.
const FACTORS: (f64, f64) = (0.5, 2.0);
/// The bias depends on the parameters, so it is estimated anew from each corrected fit.
const ROUNDS: usize = 3;

/// The fit of counts that are changed as their means would be if the parameters moved against their bias.
/// Only the samples that are `simulated` count; the fixed points of any other are not random.
pub(super) fn without_bias(channel: &Channel, mut fit: Fit, simulated: &[bool]) -> Fit {
    let counts = fit.observed.counts.clone();
    for _ in 0..ROUNDS {
        let Some(factors) = factors(channel, &fit, simulated) else {
            break;
        };
        fit.observed.counts = counts
            .iter()
            .zip(factors)
            .map(|(count, factor)| count * factor)
            .collect();
        fit.settle(channel, FOR_DATA);
    }
    fit
}

fn factors(channel: &Channel, fit: &Fit, simulated: &[bool]) -> Option<Vec<f64>> {
    let (means, size) = (channel.means(&fit.x), fit.x.len());
    let mut slopes = DMatrix::zeros(2 * means.len(), size);
    differences(&fit.x, FIRST_STEP, slopes.as_mut_slice(), |x, out| {
        let means = channel.means(x);
        let (own, relative) = out.split_at_mut(means.len());
        for (cell, variance) in channel.variances(x).into_iter().enumerate() {
            (own[cell], relative[cell]) = (means[cell], variance / means[cell].powi(2));
        }
    });
    let random = channel.samples.iter().zip(simulated).filter(|own| *own.1);
    let mut gradient = DVector::zeros(size);
    for cell in random.flat_map(|(cells, _)| cells.clone()) {
        gradient +=
            slopes.row(means.len() + cell).transpose() * (0.5 * fit.scales[cell] * means[cell]);
    }
    for row in (0..size).filter(|row| fit.minimiser.is_fixed(*row)) {
        gradient[row] = 0.0;
    }
    let changes =
        slopes.rows(0, means.len()) * fit.information(channel).cholesky()?.solve(&gradient);
    let factor = |(change, mean): (&f64, f64)| {
        change
            .is_finite()
            .then(|| (1.0 + change / mean).clamp(FACTORS.0, FACTORS.1))
    };
    changes.iter().zip(means).map(factor).collect()
}
