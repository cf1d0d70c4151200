//! Toys of a channel, and the goodness of fit that they calibrate for any number of events.

use super::channel::Channel;
use super::deviance::{Observation, poisson_deviance};
use super::fit::{FOR_TOYS, Fit};
use crate::methods::findings::Goodness;
use crate::response::toy::{Simulator, Toy};
use crate::rng::{Purpose, Stream};
use rayon::prelude::*;
use std::ops::Range;

/// They place the statistic's mean to 0.05 of its spread.
const TOYS: u64 = 400;
/// Neighbouring cells are tested together until they expect this many events, since nearly empty cells
/// add noise and no power.
const FEWEST_EXPECTED: f64 = 5.0;

/// Toys of the parameters `x`. The templates' own error moves each cell's mean before its count is
/// drawn, and the constraints' centres fluctuate.
pub(super) fn simulator(channel: &Channel, x: &[f64]) -> Simulator {
    let means = channel.means(x);
    let spreads = means
        .iter()
        .zip(channel.variances(x))
        .map(|(mean, variance)| (variance / (mean * mean)).ln_1p().sqrt());
    Simulator {
        spreads: spreads.collect(),
        counts: means
            .iter()
            .zip(&channel.weights)
            .map(|(mean, weight)| mean / weight)
            .collect(),
        gaussians: channel
            .priors
            .iter()
            .map(|prior| x[prior.parameter] / prior.width)
            .collect(),
        ..Simulator::default()
    }
}

pub(super) fn observation(channel: &Channel, toy: &Toy) -> Observation {
    let priors = channel.priors.iter().zip(&toy.gaussians);
    Observation {
        counts: toy
            .counts
            .iter()
            .zip(&channel.weights)
            .map(|(count, weight)| *count as f64 * weight)
            .collect(),
        centres: priors
            .map(|(prior, drawn)| {
                if prior.is_measured {
                    drawn * prior.width
                } else {
                    prior.centre
                }
            })
            .collect(),
    }
}

/// Runs of cells within one sample.
fn groups(channel: &Channel, fit: &Fit) -> Vec<Range<usize>> {
    let (means, mut groups) = (channel.means(&fit.x), Vec::new());
    for cells in &channel.samples {
        let (mut start, mut expected) = (cells.start, 0.0);
        for cell in cells.clone() {
            expected += means[cell] * fit.scales[cell];
            if expected >= FEWEST_EXPECTED || cell + 1 == cells.end {
                groups.push(start..cell + 1);
                (start, expected) = (cell + 1, 0.0);
            }
        }
    }
    groups
}

fn statistic(channel: &Channel, fit: &Fit, groups: &[Range<usize>]) -> f64 {
    let means = channel.means(&fit.x);
    let scaled = |values: &[f64], cells: &Range<usize>| {
        cells
            .clone()
            .map(|cell| values[cell] * fit.scales[cell])
            .sum()
    };
    let of_cells: f64 = groups
        .iter()
        .map(|cells| poisson_deviance(scaled(&fit.observed.counts, cells), scaled(&means, cells)))
        .sum();
    of_cells
        + fit
            .deviance(channel)
            .pulls(&fit.x)
            .map(|pull| pull * pull)
            .sum::<f64>()
}

/// The deviance, shifted and scaled to the χ² that has the mean and the spread of its toys.
pub(super) fn goodness(channel: &Channel, fit: &Fit) -> Option<Goodness> {
    let (groups, toys) = (groups(channel, fit), simulator(channel, &fit.x));
    let of_toy = |index| {
        let toy = toys.draw(&mut Stream::new(0, Purpose::Goodness, index));
        statistic(
            channel,
            &Fit::new(channel, observation(channel, &toy), FOR_TOYS),
            &groups,
        )
    };
    let values: Vec<f64> = (0..TOYS).into_par_iter().map(of_toy).collect();
    let mean = values.iter().sum::<f64>() / TOYS as f64;
    let variance = values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / (TOYS - 1) as f64;
    let ndf = (2.0 * mean * mean / variance).round();
    Goodness::new(
        (ndf + (statistic(channel, fit, &groups) - mean) * (2.0 * ndf / variance).sqrt()).max(0.0),
        ndf as usize,
    )
}
