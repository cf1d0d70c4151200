//! The methods `moments` and `likelihood` on generated events, against the phases put in.

use crate::analysis::FitResult;
use crate::analysis::result::BinResult;
use crate::methods::CombinedFit;
use crate::methods::objective::{Objective, PhaseEstimate};
use crate::response::toy::Toy;
use crate::testing::*;
use rand::RngExt;
use semilep_core::events::{Event, Events};
use semilep_core::math::angles::modulo_pi;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::ntuple::{EventSource, SampleDensity};
use semilep_data::settings::Method;
use semilep_physics::Model;
use std::sync::Arc;

/// The 99.9% point of χ² for six degrees of freedom.
const CHI2_LIMIT: f64 = 22.46;
const EVENTS_AT_10_AB: u32 = 5181;
const D_WAVE: (&str, &str) = ("d_wave.branching_fraction", "1.68e-3");

fn estimator(method: Method, model: &Model) -> CombinedFit {
    expecting(
        &Setup::default().method(method).model(model.clone()),
        40_000.0,
    )
}

fn of_toy(experiment: &CombinedFit, events: &Events) -> Arc<dyn Objective> {
    experiment
        .of_toy(&[Toy {
            events: events.clone(),
            ..Toy::default()
        }])
        .unwrap()
}

/// Each bin's distance from the model's phase, and its error.
fn misses(experiment: &CombinedFit, objective: &dyn Objective) -> Vec<(f64, f64)> {
    let miss = |(found, truth): (PhaseEstimate, &num_complex::Complex64)| {
        (modulo_pi(found.value - truth.arg()), found.error)
    };
    objective
        .estimates()
        .into_iter()
        .map(Option::unwrap)
        .zip(experiment.binning().model_phases())
        .map(miss)
        .collect()
}

fn chi2(analysis: &FitResult) -> f64 {
    let pull = |bin: &BinResult| {
        (bin.delta0_deg.unwrap() - bin.model_delta0_deg) / bin.delta0_error_deg.unwrap()
    };
    analysis.bins.iter().map(|bin| pull(bin).powi(2)).sum()
}

fn goodness(analysis: &FitResult) -> f64 {
    analysis
        .likelihood
        .as_ref()
        .unwrap()
        .goodness_of_fit
        .unwrap()
        .p_value
}

fn mean_and_width(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (
        mean,
        (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt(),
    )
}

fn analyse(setup: Setup, events: &Events) -> FitResult {
    setup.data(events).run().unwrap()
}

fn unbinned() -> Setup {
    Setup::default().method(Method::Likelihood)
}

/// The errors for 400 events in degrees, from an independent implementation's Fisher information.
const FISHER_ERRORS: [(Method, [f64; 6]); 2] = [
    (Method::Moments, [34.0, 22.0, 24.0, 26.0, 29.0, 33.0]),
    (Method::Likelihood, [24.0, 10.4, 9.0, 9.3, 10.2, 11.6]),
];

#[test]
fn expected_data_give_the_true_phases_and_the_fisher_errors() {
    for (method, errors) in FISHER_ERRORS {
        let experiment = estimator(method, &Model::default());
        let found = misses(&experiment, &*experiment.observed);
        for ((miss, error), expected) in found.into_iter().zip(errors) {
            assert!(miss.to_degrees().abs() < 0.03, "{method} {miss}");
            assert!(
                (10.0 * error.to_degrees() / expected - 1.0).abs() < 0.1,
                "{method} {error}"
            );
        }
    }
}

#[test]
fn a_million_events_give_the_true_phases_in_every_method() {
    for (seed, shape) in [(1, "uchpt"), (2, "breit-wigner")] {
        let model = model(&[("s_wave.shape", shape)]);
        let events = generator(&model, seed).events(0..1_000_000).unwrap();
        for method in Method::ALL {
            let experiment = observing(
                &Setup::default().method(method).model(model.clone()),
                &events,
            );
            let found = misses(&experiment, &*experiment.observed);
            let chi2: f64 = found
                .iter()
                .map(|(miss, error)| (miss / error).powi(2))
                .sum();
            assert!(chi2 < CHI2_LIMIT, "{shape} {method} {chi2}");
            let table = FISHER_ERRORS
                .iter()
                .find(|row| row.0 == method && shape == "uchpt");
            for ((_, error), expected) in found.iter().zip(table.iter().flat_map(|row| row.1)) {
                assert!(
                    (50.0 * error.to_degrees() / expected - 1.0).abs() < 0.1,
                    "{method} {error}"
                );
            }
        }
    }
}

#[test]
fn at_ten_inverse_attobarns_the_pulls_are_normal_and_the_spread_is_small() {
    let model = Model::default();
    let toys = generator(&model, 3)
        .toy_events(0, &[EVENTS_AT_10_AB; 1200])
        .unwrap();
    let [unbinned, ratio] = [Method::Likelihood, Method::Ratio].map(|method| {
        let experiment = estimator(method, &model);
        let of_events = |events: &Events| {
            let mut sums = semilep_data::samples::cell_sums::CellSums::new(6);
            sums.add(events, &experiment.first().sample.bins);
            let counts = sums
                .weights
                .as_flattened()
                .iter()
                .map(|&count| count as u64)
                .collect();
            misses(
                &experiment,
                &*experiment
                    .of_toy(&[Toy {
                        counts,
                        events: events.clone(),
                        ..Toy::default()
                    }])
                    .unwrap(),
            )
        };
        toys.iter().map(of_events).collect::<Vec<_>>()
    });
    for bin in 0..6 {
        let (mean, width) = mean_and_width(unbinned.iter().map(|toy| toy[bin].0 / toy[bin].1));
        let [ours, theirs] =
            [&unbinned, &ratio].map(|toys| mean_and_width(toys.iter().map(|toy| toy[bin].0)).1);
        assert!(
            mean.abs() < 0.1 && (width - 1.0).abs() < 0.1,
            "{bin} {mean} {width}"
        );
        assert!(bin == 0 || ours <= 0.4 * theirs, "{bin} {ours} {theirs}");
    }
}

#[test]
fn equal_weights_give_the_unweighted_result() {
    let events = generator(&Model::default(), 4).events(0..3000).unwrap();
    let weighted = events.clone().with_weights(vec![0.37; 3000]).unwrap();
    for method in [Method::Moments, Method::Likelihood] {
        let [plain, scaled] =
            [&events, &weighted].map(|events| analyse(Setup::default().method(method), events));
        for (plain, scaled) in plain
            .phases()
            .into_iter()
            .flatten()
            .zip(scaled.phases().into_iter().flatten())
        {
            assert!(
                (plain.0 - scaled.0).abs() < 1e-6 && (plain.1 - scaled.1).abs() < 1e-6,
                "{plain:?} {scaled:?}"
            );
        }
    }
}

#[test]
fn weighted_errors_match_the_spread_over_toys() {
    let (model, mut stream) = (Model::default(), Stream::new(5, Purpose::Detector, 0));
    let toys = generator(&model, 5).toy_events(0, &[8000; 100]).unwrap();
    // An efficiency in cosθ that weights undo; then a flat background, less a sample twice its size.
    let corrected = |toy: &Events, stream: &mut Stream| {
        let kept = toy
            .iter()
            .map(|event| (event, 0.55 + 0.45 * event.cos_theta))
            .filter(|(_, share)| stream.random_bool(*share));
        kept.map(|(event, share)| (event, share.recip()))
            .collect::<Vec<_>>()
    };
    let subtracted = |toy: &Events, stream: &mut Stream| {
        let flat = flat_events(4800, stream).into_iter().enumerate();
        toy.weighted()
            .chain(flat.map(|(index, event)| (event, if index < 1600 { 1.0 } else { -0.5 })))
            .collect::<Vec<_>>()
    };
    for change in [corrected, subtracted] {
        let weighted = |toy| {
            let (events, weights): (Vec<_>, Vec<_>) = change(toy, &mut stream).into_iter().unzip();
            Events::from_iter(events).with_weights(weights).unwrap()
        };
        let toys: Vec<Events> = toys.iter().map(weighted).collect();
        for method in [Method::Moments, Method::Likelihood] {
            let estimator = estimator(method, &model);
            let at_truth = |toy| {
                let objective = of_toy(&estimator, toy);
                objective.value(estimator.binning().model_phases())
                    / objective.degrees_of_freedom().unwrap() as f64
            };
            let reduced = toys.iter().map(at_truth).sum::<f64>() / toys.len() as f64;
            assert!((reduced - 1.0).abs() < 0.15, "{method} {reduced}");
            // The phases of `moments` are far from Gaussian at this size, with weights or without.
            if method == Method::Moments {
                continue;
            }
            let found: Vec<_> = toys
                .iter()
                .flat_map(|toy| misses(&estimator, &*of_toy(&estimator, toy)))
                .collect();
            let (mean, width) = mean_and_width(found.iter().map(|(miss, error)| miss / error));
            assert!(
                mean.abs() < 0.15 && (width - 1.0).abs() < 0.1,
                "{method} {mean} {width}"
            );
        }
    }
}

#[test]
fn an_efficiency_biases_the_fit_unless_accepted_events_are_given() {
    let (model, mut stream) = (Model::default(), Stream::new(6, Purpose::Detector, 0));
    let mut select = |events: Vec<Event>| -> Events {
        let efficiency =
            |event: &Event| (0.6 - 0.4 * event.cos_theta) * (0.7 + 0.3 * event.cos_theta_l);
        events
            .into_iter()
            .filter(|event| stream.random_bool(efficiency(event)))
            .collect()
    };
    let data = select(
        generator(&model, 6)
            .events(0..100_000)
            .unwrap()
            .iter()
            .collect(),
    );
    let ignored = analyse(unbinned().allowing("bad-fit"), &data);
    assert!(
        chi2(&ignored) > CHI2_LIMIT && goodness(&ignored) < 1e-10,
        "{:?}",
        ignored.phases()
    );

    let flat = select(flat_events(
        300_000,
        &mut Stream::new(7, Purpose::Detector, 0),
    ));
    let flat = flat
        .clone()
        .with_column("density", vec![1.0; flat.len()])
        .unwrap();
    let other = crate::testing::model(&[("s_wave.shape", "breit-wigner"), ("lepton", "mu")]);
    let simulated = select(
        generator(&other, 8)
            .events(0..300_000)
            .unwrap()
            .iter()
            .collect(),
    );
    for (events, density) in [
        (flat, SampleDensity::Column("density".into())),
        (simulated, SampleDensity::Model(other)),
    ] {
        let corrected = analyse(unbinned().simulation(events.into(), density), &data);
        assert!(
            chi2(&corrected) < CHI2_LIMIT && goodness(&corrected) > 1e-3,
            "{:?}",
            corrected.phases()
        );
    }
}

#[test]
fn a_background_biases_the_fit_unless_it_is_subtracted() {
    let mut stream = Stream::new(9, Purpose::Detector, 0);
    let signal = generator(&Model::default(), 9).events(0..60_000).unwrap();
    let data: Events = signal
        .iter()
        .chain(flat_events(15_000, &mut stream))
        .collect();
    // A fitted D wave would imitate much of it.
    let ignored = analyse(
        unbinned()
            .with(&[("d_wave", "false")])
            .unwrap()
            .allowing("bad-fit"),
        &data,
    );
    assert!(
        chi2(&ignored) > CHI2_LIMIT && goodness(&ignored) < 1e-10,
        "{:?}",
        ignored.phases()
    );
    let sample = EventSource::from(Events::from_iter(flat_events(45_000, &mut stream)));
    let subtracted = analyse(unbinned().background(sample, 15_000.0), &data);
    assert!(
        chi2(&subtracted) < CHI2_LIMIT && goodness(&subtracted) > 1e-3,
        "{:?}",
        subtracted.phases()
    );
    assert_eq!(subtracted.events.unwrap().0, 75_000.0);
}

#[test]
fn the_goodness_of_fit_follows_its_distribution() {
    let model = Model::default();
    let of_toy = |toy: Events| {
        let test = observing(&unbinned(), &toy)
            .diagnostics()
            .remove(0)
            .waves
            .unwrap()
            .goodness_of_fit
            .unwrap();
        (test.chi2 - test.ndf as f64) / (2.0 * test.ndf as f64).sqrt()
    };
    let toys = generator(&model, 10)
        .toy_events(0, &[EVENTS_AT_10_AB; 40])
        .unwrap();
    let (mean, width) =
        mean_and_width(toys.into_iter().map(of_toy).collect::<Vec<_>>().into_iter());
    assert!(
        mean.abs() < 0.5 && (width - 1.0).abs() < 0.35,
        "{mean} {width}"
    );
}

#[test]
fn the_two_channels_together_have_the_errors_of_their_sum() {
    let neutral = model(&[("channel", "D0pi+"), ("mass_min", "2.02")]);
    let first = generator(&Model::default(), 11).events(0..100_000).unwrap();
    let second = generator(&neutral, 12).events(0..100_000).unwrap();
    for method in [Method::Asymmetry, Method::Likelihood] {
        let setup = Setup::default().method(method);
        let apart = [
            analyse(setup.clone(), &first),
            analyse(setup.clone().model(neutral.clone()), &second),
        ];
        let both = setup.data(&first).next_sample(&neutral).data(&second);
        let joint = both.run().unwrap();
        assert!(
            chi2(&joint) < CHI2_LIMIT && joint.converged(),
            "{:?}",
            joint.bins
        );
        for (bin, phase) in joint.phases().into_iter().enumerate() {
            let precision: f64 = apart
                .iter()
                .map(|alone| alone.phases()[bin].unwrap().1.powi(-2))
                .sum();
            assert!(
                (phase.unwrap().1 * precision.sqrt() - 1.0).abs() < 0.1,
                "{method} {bin}"
            );
        }
    }
}

#[test]
fn with_the_d_wave_the_fit_follows_arg_f_through_the_thresholds() {
    let model = model(&[D_WAVE, ("mass_max", "2.6"), ("lepton", "mu")]);
    let events = generator(&model, 13).events(0..200_000).unwrap();
    let analysis = analyse(
        unbinned()
            .model(model.clone())
            .in_bins("2:2.6:12")
            .allowing("inelastic-bins"),
        &events,
    );
    // The 99.9% point for twelve degrees of freedom.
    assert!(
        chi2(&analysis) < 32.9 && goodness(&analysis) > 1e-3,
        "{:?}",
        analysis.bins
    );
    for bin in &analysis.bins {
        let centre = model.s_wave().production_amplitude(bin.m_mean).arg();
        assert!(
            modulo_pi(bin.model_delta0_deg.to_radians() - centre).abs() < 0.1,
            "{bin:?}"
        );
    }
}

#[test]
fn a_handful_of_events_is_no_failure() {
    let model = Model::default();
    let sizes: Vec<u32> = (0..300).map(|toy| toy / 2).collect();
    for method in [Method::Moments, Method::Likelihood] {
        let estimator = estimator(method, &model);
        for toy in generator(&model, 14).toy_events(0, &sizes).unwrap() {
            let objective = of_toy(&estimator, &toy);
            assert!(
                objective
                    .value(estimator.binning().model_phases())
                    .is_finite()
            );
            assert!(
                objective
                    .estimates()
                    .iter()
                    .flatten()
                    .all(|phase| phase.value.is_finite() && phase.error > 0.0)
            );
        }
    }
}

/// One event of weight 1000 among 5000 says almost nothing about its bin.
#[test]
fn a_heavy_weight_never_shrinks_an_error() {
    let events = generator(&Model::default(), 17).events(0..5000).unwrap();
    for (method, heavy) in Method::ALL
        .into_iter()
        .flat_map(|method| [(method, 100.0), (method, 1000.0)])
    {
        let setup = Setup::default().method(method);
        let plain = observing(&setup, &events).observed.estimates();
        for (row, event) in events.iter().enumerate().take(8) {
            let weights = (0..5000)
                .map(|index| if index == row { heavy } else { 1.0 })
                .collect();
            let experiment = observing(&setup, &events.clone().with_weights(weights).unwrap());
            let bin = experiment.first().sample.bins.index(event.m_dpi).unwrap();
            let error =
                experiment.observed.estimates()[bin].map_or(f64::INFINITY, |phase| phase.error);
            assert!(error > plain[bin].unwrap().error, "{method} {heavy} {row}");
        }
    }
}

/// The pool's own expectation must be far nearer to the truth than a toy's errors, up to the largest toy.
#[test]
fn the_pools_are_fine_enough_for_the_largest_toys_drawn_from_them() {
    for method in [Method::Moments, Method::Likelihood] {
        let experiment = estimator(method, &Model::default());
        for events in [1e5, 1e7] {
            let pool = experiment.first().response.pool_for(events);
            let points = pool
                .with(&pool.model_shares)
                .flatten()
                .map(|(event, share)| (*event, share));
            let found = misses(
                &experiment,
                &*of_toy(&experiment, &Events::from_weighted(points)),
            );
            for ((miss, _), (_, error)) in found
                .into_iter()
                .zip(misses(&experiment, &*experiment.observed))
            {
                let pull = miss / (error * (40_000.0 / events).sqrt());
                assert!(pull.abs() < 0.2, "{method} {events} {pull}");
            }
        }
    }
}
