//! The fast forms of the folded likelihood against plain ones. Whole fits are tested on a mock in NumPy.

use super::bin_fit::BinFit;
use super::deviance::poisson_deviance;
use super::estimator::Folded;
use super::fit::{FOR_DATA, FOR_TOYS, Fit};
use super::goodness::{observation, simulator};
use super::packets::packed;
use super::profile::Profile;
use crate::analyzer::Analyzer;
use crate::analyzer::testing::{expecting, model};
use crate::methods::objective::Objective;
use crate::observer::Silent;
use crate::response::binning::Phasor;
use crate::response::shape::Shape;
use crate::response::waves::coefficients;
use crate::response::waves::parameter::*;
use crate::rng::{Purpose, Stream};
use crate::settings::Method;
use crate::stats::cost::{Cost, FIRST_STEP, differences};
use rand::RngExt;

/// Migration, a background, a massive lepton and every kind of parameter.
fn analyzer() -> Analyzer {
    let detector = model(&[
        ("lepton", "mu"),
        ("d_wave.branching_fraction", "1.68e-3"),
        ("detector.sigma_mass", "0.01"),
        ("detector.sigma_chi", "0.2"),
        ("detector.feed_down_fraction", "0.2"),
    ]);
    let free = [
        ("d_wave", "true"),
        ("form_factors", "free"),
        ("s_wave_slope", "free"),
    ];
    Analyzer::new()
        .method(Method::Folded)
        .model(detector)
        .with(&free)
        .unwrap()
}

fn folded(events: f64) -> Folded {
    Folded::new(expecting(&analyzer(), events).datasets, &Silent).unwrap()
}

fn toy(folded: &Folded, index: u64) -> Fit {
    let channel = &folded.channel;
    let drawn = simulator(channel, &folded.observed.fit.x).draw(&mut Stream::new(
        1,
        Purpose::Goodness,
        index,
    ));
    Fit::new(channel, observation(channel, &drawn), FOR_DATA)
}

/// A point that is no minimum.
fn displaced(fit: &Fit) -> Vec<f64> {
    let mut stream = Stream::new(2, Purpose::Goodness, 0);
    let moved = |(row, value): (usize, &f64)| match fit.minimiser.is_fixed(row) {
        true => *value,
        false => value * stream.random_range(0.8..1.2) + 0.01,
    };
    fit.x.iter().enumerate().map(moved).collect()
}

#[test]
fn the_value_is_that_of_a_sum_over_the_templates_cell_by_cell() {
    let datasets = expecting(&analyzer(), 2000.0).datasets;
    let templates = datasets[0]
        .response
        .folding
        .as_ref()
        .unwrap()
        .templates(&Shape::default());
    let folded = Folded::new(datasets, &Silent).unwrap();
    let (channel, fit) = (&folded.channel, toy(&folded, 0));
    let signal = |waves: &dyn Fn(usize) -> _| {
        let mut cells = vec![0.0; fit.scales.len()];
        for (bin, own) in templates.iter().enumerate() {
            let waves = waves(bin);
            own.iter().for_each(|(cell, template)| {
                cells[*cell] += template.norm.terms(&waves).dot(&coefficients(&waves))
            });
        }
        cells
    };
    let (x, unit) = (
        displaced(&fit),
        signal(&|bin| channel.model[bin]).iter().sum::<f64>(),
    );
    let mut expected: f64 = channel
        .priors
        .iter()
        .zip(&fit.observed.centres)
        .map(|(prior, centre)| ((x[prior.parameter] - centre) / prior.width).powi(2))
        .sum();
    for (cell, signal) in signal(&|bin| channel.waves(&x, bin))
        .into_iter()
        .enumerate()
    {
        let others: f64 = channel
            .components
            .iter()
            .enumerate()
            .map(|(index, own)| x[channel.yield_of(index)] * own.shape.weights[cell])
            .sum();
        expected +=
            fit.scales[cell] * poisson_deviance(fit.observed.counts[cell], signal / unit + others);
    }
    let found = fit.deviance(channel).value(&x);
    assert!(
        (found / expected - 1.0).abs() < 1e-10,
        "{found} for {expected}"
    );
}

#[test]
fn the_derivatives_are_those_of_finite_differences() {
    let folded = folded(2000.0);
    let fit = toy(&folded, 0);
    let (cost, x) = (fit.deviance(&folded.channel), displaced(&fit));
    let size = x.len();
    let [mut gradient, mut slopes, mut curvature, mut bends] =
        [size, size, size * size, size * size].map(|length| vec![0.0; length]);
    cost.expand(&x, &mut gradient, &mut curvature);
    differences(&x, FIRST_STEP, &mut slopes, |x, out| out[0] = cost.value(x));
    differences(&x, FIRST_STEP, &mut bends, |x, out| {
        cost.expand(x, out, &mut vec![0.0; size * size]);
    });
    let free = Vec::from_iter((0..size).filter(|row| !fit.minimiser.is_fixed(*row)));
    assert_eq!(free.len(), 6 * 3 + 1 + SHARED);
    let scale = |row: usize| bends[row * size + row].abs().sqrt();
    for &i in &free {
        assert!(
            (gradient[i] - slopes[i]).abs() < 1e-5 * scale(i),
            "slope {i}"
        );
        for &j in &free {
            assert!(
                (curvature[i * size + j] - bends[i * size + j]).abs() < 1e-5 * scale(i) * scale(j),
                "bend {i}, {j}"
            );
        }
    }
}

#[test]
fn one_bins_likelihood_changes_as_the_whole_one_does() {
    let folded = folded(2000.0);
    let (channel, fit) = (&folded.channel, toy(&folded, 0));
    let (whole, means) = (fit.deviance(channel), packed(&channel.means(&fit.x)));
    for &bin in &fit.bins {
        let (own, mut start) = (
            BinFit::new(&whole, &fit.x, &means, bin),
            channel.waves(&fit.x, bin),
        );
        start[PHASE] += 0.3;
        let change = |waves| {
            let mut x = fit.x.clone();
            channel.set_waves(&mut x, bin, &waves);
            whole.value(&x) - whole.value(&fit.x)
        };
        assert!(
            (own.value(&start) - change(start)).abs() < 1e-8,
            "bin {bin}"
        );
        let node = own.node_from(start);
        assert!(
            change(node.x) <= change(start) && (2.0 * node.change.x - change(node.x)).abs() < 0.05,
            "bin {bin}"
        );
    }
}

/// The profile joins the bins' own scans through their correlations. The reference fits everything anew.
#[test]
fn the_profile_follows_an_exact_fit_at_the_true_phases() {
    for (events, bound) in [(400.0, 0.1), (30_000.0, 0.02)] {
        let folded = folded(events);
        let channel = &folded.channel;
        let truth = Vec::from_iter(
            (0..6).map(|bin| Phasor::cis(folded.observed.fit.x[channel.row(bin, PHASE)])),
        );
        let miss = |index| {
            let profile = Profile::new(channel.clone(), toy(&folded, index)).unwrap();
            let exact = profile.refit(&truth).value - profile.fit.value;
            (profile.value(&truth) - exact).abs() / exact.max(1.0)
        };
        let mean = (0..100).map(miss).sum::<f64>() / 100.0;
        assert!(mean < bound, "{events} events: {mean}");
    }
}

#[test]
fn a_toys_short_fit_ends_at_the_phases_of_the_long_one() {
    let folded = folded(2000.0);
    let estimates = |fit| {
        Profile::new(folded.channel.clone(), fit)
            .unwrap()
            .estimates()
    };
    let mut squares = Vec::new();
    for long in (0..50).map(|index| toy(&folded, index)) {
        let short = Fit::new(&folded.channel, long.observed.clone(), FOR_TOYS);
        let pairs = estimates(long)
            .into_iter()
            .flatten()
            .zip(estimates(short).into_iter().flatten());
        squares.extend(
            pairs.map(|(long, short)| ((long.value - short.value).sin() / long.error).powi(2)),
        );
    }
    let spread = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    assert!(squares.len() > 280 && spread < 0.1, "{spread} errors");
}

#[test]
fn an_event_where_nothing_is_expected_costs_a_finite_amount() {
    let folded = folded(400.0);
    let fit = toy(&folded, 0);
    let nothing = vec![0.0; fit.x.len()];
    assert!(fit.deviance(&folded.channel).value(&nothing).is_finite());
}
