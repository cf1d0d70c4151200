//! The fast forms of the folded likelihood against plain ones. Whole fits are tested on a mock in NumPy.

use super::bin_fit::BinFit;
use super::deviance::Deviance;
use super::estimator::Folded;
use super::fit::Fit;
use super::profile::Profile;
use super::slopes::smooth_and_raw_slopes;
use super::toys::{fit_toy, toy_generator};
use crate::methods::directions::directions_of;
use crate::methods::objective::{ByAngles, Objective};
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::shape::Shape;
use crate::response::waves::coefficients;
use crate::response::waves::parameter::*;
use crate::stats::cost::Cost;
use crate::stats::cost::{FIRST_STEP, differences};
use crate::testing::Setup;
use crate::testing::{expecting, model};
use nalgebra::DVector;
use rand::RngExt;
use semilep_core::math::precision::SingleLanes;
use semilep_core::observer::Silent;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::settings::Method;

/// Migration, a background, a massive lepton and every kind of parameter.
fn setup() -> Setup {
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
    Setup::default()
        .method(Method::Folded)
        .model(detector)
        .with(&free)
        .unwrap()
}

fn folded(events: f64) -> Folded {
    of_one_channel(expecting(&setup(), events).datasets)
}

fn of_one_channel(datasets: Vec<Dataset>) -> Folded {
    let wave_sets = vec![0; datasets.len()];
    Folded::new(datasets, wave_sets, &Silent).unwrap()
}

/// The fit that a calibration makes of a toy.
fn short_fit(folded: &Folded, index: u64) -> Fit {
    let toys = toy_generator(&folded.model, &folded.observed.fit.x);
    let drawn = toys.draw(&mut Stream::new(1, Purpose::Goodness, index));
    fit_toy(&folded.model, &drawn, &folded.toy_tilts)
}

/// The same toy, fitted as data are.
fn toy(folded: &Folded, index: u64) -> Fit {
    Fit::new(&folded.model, short_fit(folded, index).observed)
}

/// −2 ln of a Poisson probability over its highest value.
fn poisson_deviance(count: f64, mean: f64) -> f64 {
    2.0 * (mean - count + count * (count / mean).max(f64::MIN_POSITIVE).ln())
}

/// A point that is no minimum.
fn displaced(fit: &Fit) -> Vec<f64> {
    let mut stream = Stream::new(2, Purpose::Goodness, 0);
    let moved = |(row, value): (usize, &f64)| match fit.held[row] {
        true => *value,
        false => value * stream.random_range(0.8..1.2) + 0.01,
    };
    fit.x.iter().enumerate().map(moved).collect()
}

#[test]
fn the_value_is_that_of_a_sum_over_the_templates_cell_by_cell() {
    let datasets = expecting(&setup(), 2000.0).datasets;
    let templates = datasets[0]
        .response
        .folding
        .as_ref()
        .unwrap()
        .templates(&Shape::default());
    let folded = of_one_channel(datasets);
    let (model, fit) = (&folded.model, toy(&folded, 0));
    let signal = |x: &[f64]| {
        let mut cells = vec![0.0; fit.scales.len()];
        for (bin, templates) in templates.iter().enumerate() {
            let waves = model.waves(x, bin);
            for (cell, template) in templates {
                cells[*cell] += template.norm.terms(&waves).dot(&coefficients(&waves));
            }
        }
        cells
    };
    let (x, unit) = (
        displaced(&fit),
        signal(&model.of_model(&[1.0])).iter().sum::<f64>(),
    );
    let constraints = model.parameters.constraints();
    let mut expected: f64 = constraints
        .map(|(row, constraint)| ((x[row] - fit.observed.centres[row]) / constraint.width).powi(2))
        .sum();
    for (cell, signal) in signal(&x).into_iter().enumerate() {
        let components = model.components.iter();
        let others: f64 = components
            .map(|component| x[component.row] * component.shape.weights[cell])
            .sum();
        expected +=
            fit.scales[cell] * poisson_deviance(fit.observed.counts[cell], signal / unit + others);
    }
    let found = fit.deviance(model).expand(&x).value;
    assert!(
        (found / expected - 1.0).abs() < 1e-10,
        "{found} for {expected}"
    );
}

#[test]
fn the_derivatives_are_those_of_finite_differences() {
    let folded = folded(2000.0);
    let (model, fit) = (&*folded.model, toy(&folded, 0));
    let (x, cells) = (displaced(&fit), fit.scales.len());
    let expand = |x: &[f64]| fit.deviance(model).expand(x);
    let (size, found) = (x.len(), expand(&x));
    let [mut gradient, mut curvature, mut slopes] =
        [1, size, cells].map(|rows| vec![0.0; rows * size]);
    differences(&x, FIRST_STEP, &mut gradient, |x, out| {
        out[0] = 0.5 * expand(x).value
    });
    differences(&x, FIRST_STEP, &mut curvature, |x, out| {
        out.copy_from_slice(&expand(x).gradient)
    });
    differences(&x, FIRST_STEP, &mut slopes, |x, out| {
        out.copy_from_slice(&model.means(x))
    });
    let free = Vec::from_iter((0..size).filter(|row| !fit.held[*row]));
    assert_eq!(free.len(), 6 * 3 + 1 + SHARED);
    let (dense, [found_slopes, _]) = (
        found.curvature.dense(),
        smooth_and_raw_slopes(model, &x, &fit.held),
    );
    let scale = |row: usize| curvature[row * size + row].abs().sqrt();
    for &i in &free {
        assert!(
            (found.gradient[i] - gradient[i]).abs() < 1e-5 * scale(i),
            "gradient {i}"
        );
        let of_means = DVector::from_column_slice(&slopes[i * cells..][..cells]);
        assert!(
            (found_slopes.column(i) - &of_means).norm() < 1e-6 * of_means.norm(),
            "slopes {i}"
        );
        for &j in &free {
            assert!(
                (dense[(i, j)] - curvature[i * size + j]).abs() < 1e-5 * scale(i) * scale(j),
                "curvature {i}, {j}"
            );
        }
    }
}

/// The reference is nalgebra's Cholesky factorisation of the whole matrix.
#[test]
fn a_solution_within_the_envelope_is_that_of_the_whole_matrix() {
    let folded = folded(2000.0);
    let (model, fit) = (&*folded.model, toy(&folded, 0));
    let size = fit.x.len();
    assert!(model.envelope.entries(size) < size * (size + 1) / 2);
    let mut vector = DVector::from_fn(size, |row, _| {
        f64::from(!fit.held[row]) * (row as f64).sin()
    });
    let expected = fit
        .whole_information(model, &fit.x)
        .cholesky()
        .unwrap()
        .solve(&vector);
    let information = fit.information(&mut fit.deviance(model), &fit.x);
    let factors =
        information.factorised(|row, pivot| if fit.held[row] { f64::INFINITY } else { pivot });
    factors.solve(vector.as_mut_slice());
    assert!((vector - &expected).norm() < 1e-6 * expected.norm());
}

#[test]
fn one_bins_likelihood_changes_as_the_whole_one_does() {
    let folded = folded(2000.0);
    let (model, fit) = (&folded.model, toy(&folded, 0));
    let mut whole = fit.deviance(model);
    whole.evaluate_means(&fit.x);
    let value = |x: &[f64]| fit.deviance(model).expand(x).value;
    for &bin in &fit.bins {
        let (of_bin, mut start) = (BinFit::new(&whole, &fit.x, bin), model.waves(&fit.x, bin));
        start[PHASE] += 0.3;
        let change = |waves| {
            let mut x = fit.x.clone();
            model.set_waves(&mut x, bin, &waves);
            value(&x) - value(&fit.x)
        };
        assert!(
            (of_bin.value(&start) - change(start)).abs() < 1e-8,
            "bin {bin}"
        );
        let node = of_bin.node_from(start);
        assert!(
            change(node.x) <= change(start) && (2.0 * node.change.x - change(node.x)).abs() < 0.05,
            "bin {bin}"
        );
    }
}

/// The reference is the same code in f64, which the tests above compare with plain sums.
#[test]
fn single_precision_moves_a_toys_likelihood_by_far_less_than_its_tolerance() {
    for events in [400.0, 700_000.0] {
        let folded = folded(events);
        for index in 0..10 {
            let (model, fit) = (&folded.model, short_fit(&folded, index));
            assert!(fit.is_single);
            let mut single = Deviance::<SingleLanes>::new(model, &fit.observed, &fit.scales);
            let mut double = fit.deviance(model);
            let (rough, exact) = (single.expand(&fit.x), double.expand(&fit.x));
            assert!((rough.value - exact.value).abs() < 2e-3, "{events}");
            for row in (0..fit.x.len()).filter(|row| !fit.held[*row]) {
                let in_errors =
                    (rough.gradient[row] - exact.gradient[row]) / exact.stiffness[row].sqrt();
                assert!(in_errors.abs() < 2e-3, "{events}, row {row}");
            }
            for &bin in &fit.bins {
                let mut turned = model.waves(&fit.x, bin);
                turned[PHASE] += 10.0 / events.sqrt();
                let rough = BinFit::new(&single, &fit.x, bin).value(&turned);
                let exact = BinFit::new(&double, &fit.x, bin).value(&turned);
                assert!(
                    (rough - exact).abs() < 0.02,
                    "{events}: {rough} for {exact}"
                );
            }
        }
    }
    assert!(!short_fit(&folded(2e6), 0).is_single);
}

/// Ten bins need two blocks of lanes, and 21 points end within a batch.
#[test]
fn the_tables_follow_the_profile() {
    let datasets = expecting(&setup().in_bins("2.0:2.3:10"), 2000.0).datasets;
    let folded = of_one_channel(datasets);
    let profile = Profile::new(folded.model.clone(), toy(&folded, 0)).unwrap();
    let mut stream = Stream::new(3, Purpose::Goodness, 0);
    let mut phase = |_| Phasor::cis(stream.random_range(-4.0..4.0));
    let points = Vec::from_iter((0..21).map(|_| Vec::from_iter((0..10).map(&mut phase))));
    let rows = Vec::from_iter(points.iter().flat_map(|point| directions_of(point)));
    let mut values = vec![0.0; points.len()];
    profile.rough_values(10, &rows, &mut values);
    for (point, rough) in points.iter().zip(values) {
        let exact = profile.value(point);
        assert!((rough / exact - 1.0).abs() < 0.02, "{rough} for {exact}");
    }
}

/// The profile joins the bins' own scans through their correlations. The reference fits everything anew.
#[test]
fn the_profile_follows_an_exact_fit_at_the_true_phases() {
    for (events, bound) in [(400.0, 0.1), (30_000.0, 0.02)] {
        let folded = folded(events);
        let model = &folded.model;
        let truth = Vec::from_iter(
            (0..6).map(|bin| Phasor::cis(folded.observed.fit.x[model.phase_row(bin)])),
        );
        let miss = |index| {
            let profile = Profile::new(model.clone(), toy(&folded, index)).unwrap();
            let exact = profile.refit(&truth).value - profile.fit.value;
            (profile.value(&truth) - exact).abs() / exact.max(1.0)
        };
        let mean = (0..100).map(miss).sum::<f64>() / 100.0;
        assert!(mean < bound, "{events} events: {mean}");
    }
}

/// The reference is the fit that starts at the truth, which data do not know. From the scans alone, one
/// refit in eight ends in a higher valley.
#[test]
fn refits_far_from_the_minimum_are_nearly_all_as_low_as_those_from_the_truth() {
    let folded = folded(600.0);
    let (model, truth) = (&folded.model, &folded.observed.fit.x);
    let phase = |bin: usize| truth[model.phase_row(bin)] - 0.6;
    let phases = Vec::from_iter((0..6).map(|bin| Phasor::cis(phase(bin))));
    let is_missed = |index: &u64| {
        let profile = Profile::new(model.clone(), toy(&folded, *index)).unwrap();
        let found = profile.refit(&phases);
        let mut known = found.clone();
        for row in (0..truth.len()).filter(|row| !found.held[*row]) {
            known.x[row] = truth[row];
        }
        (0..6).for_each(|bin| known.x[model.phase_row(bin)] = phase(bin));
        known.minimise(model);
        found.value - profile.fit.value > 10.0 && found.value > known.value + 1.0
    };
    assert!((0..300).filter(is_missed).count() <= 2);
}

/// Ten bins need two blocks of lanes.
#[test]
fn the_profiles_derivatives_are_those_of_finite_differences() {
    let datasets = expecting(&setup().in_bins("2.0:2.3:10"), 5000.0).datasets;
    let folded = of_one_channel(datasets);
    let profile = Profile::new(folded.model.clone(), toy(&folded, 0)).unwrap();
    let moved = |bin: usize| profile.fit.x[folded.model.phase_row(bin)] + 0.2 * (bin as f64).cos();
    let (cost, x) = (ByAngles(&profile), Vec::from_iter((0..10).map(moved)));
    let [mut gradient, mut first, mut curvature, mut second] =
        [10, 10, 100, 100].map(|length| vec![0.0; length]);
    assert!((cost.expand(&x, &mut gradient, &mut curvature) - cost.value(&x)).abs() < 1e-9);
    differences(&x, FIRST_STEP, &mut first, |x, out| out[0] = cost.value(x));
    differences(&x, FIRST_STEP, &mut second, |x, out| {
        cost.expand(x, out, &mut [0.0; 100]);
    });
    for (found, expected) in gradient
        .iter()
        .zip(&first)
        .chain(curvature.iter().zip(&second))
    {
        assert!(
            (found - expected).abs() < 1e-4 * (1.0 + expected.abs()),
            "{found} for {expected}"
        );
    }
}

#[test]
fn a_toys_short_fit_ends_at_the_phases_of_the_long_one() {
    let folded = folded(2000.0);
    let estimates = |fit| {
        Profile::new(folded.model.clone(), fit)
            .unwrap()
            .estimates()
            .into_iter()
            .flatten()
    };
    let mut squares = Vec::new();
    for index in 0..50 {
        let pairs = estimates(toy(&folded, index)).zip(estimates(short_fit(&folded, index)));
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
    assert!(
        fit.deviance(&folded.model)
            .expand(&nothing)
            .value
            .is_finite()
    );
}

#[test]
fn the_samples_of_a_channel_share_all_parameters_but_a_factor_and_their_yields() {
    let one = expecting(&setup(), 2000.0).datasets;
    let mut other = one[0].clone();
    other.sample.name = "other".to_owned();
    let names = |datasets| {
        let folded = of_one_channel(datasets);
        Vec::from_iter(
            folded
                .model
                .parameters
                .iter()
                .map(|parameter| parameter.name.clone()),
        )
    };
    let (alone, together) = (names(one.clone()), names(vec![one[0].clone(), other]));
    let (shared, further) = together.split_at(alone.len());
    assert_eq!(shared, alone);
    assert_eq!(further, ["signal_factor_1", "other: D*π feed-down"]);
}
