//! Small p-values by importance sampling, against counting and against splitting.

use super::calibration::Calibration;
use crate::testing::*;
use semilep_core::observer::Silent;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::settings::Method;

/// Whether the three ways agree for expected data of so many `events`. The first threshold is low enough to count.
fn tails_agree(setup: Setup, events: f64, thresholds: &[f64], toys: u64) -> bool {
    let setup = setup
        .with(&[
            ("calibrate", "true"),
            ("calibration_toys", &toys.to_string()),
        ])
        .unwrap();
    let projection = projection(&setup);
    let experiment = projection.at(events, &Silent).unwrap();
    let calibration = Calibration::new(
        &experiment,
        &projection.fitter,
        &projection.settings,
        &Silent,
    )
    .unwrap()
    .unwrap();
    let agrees = |(index, &threshold): (usize, &f64)| {
        let (p_value, error) = if index == 0 {
            let (count, beyond) = (
                20.0 * toys as f64,
                calibration.count_beyond(threshold, 20 * toys).unwrap() as f64,
            );
            (beyond / count, beyond.sqrt() / count)
        } else {
            let split = calibration.split_tail(threshold).unwrap();
            (split.p_value, split.error)
        };
        let weighted = calibration
            .weighted_tail(threshold)
            .unwrap()
            .map(|tail| (tail.p_value, tail.error));
        println!(
            "{}, {events} events, Δχ² = {threshold}: {p_value:.2e} ± {error:.1e} against {weighted:.2?}",
            experiment.method,
            weighted = weighted.map(|(found, error)| (found / p_value, error / p_value))
        );
        // With fewer events splitting may have to take over.
        weighted.map_or(events < 500.0, |(found, own_error)| {
            (found - p_value).abs() < 3.5 * error.hypot(own_error)
        })
    };
    thresholds
        .iter()
        .enumerate()
        .filter(|entry| agrees(*entry))
        .count()
        == thresholds.len()
}

#[test]
fn weighted_toys_give_the_tail_of_a_small_sample() {
    assert!(tails_agree(Setup::default(), 589.0, &[11.0, 28.0], 600));
}

#[test]
#[ignore = "minutes"]
fn weighted_toys_give_the_tail_for_each_method_and_size() {
    let detector = model(&[
        ("detector.sigma_chi", "0.2"),
        ("detector.feed_down_fraction", "0.2"),
    ]);
    let folded = Setup::default().method(Method::Folded).model(detector);
    let setups = [
        Setup::default(),
        Setup::default().as_in_the_paper().method(Method::Asymmetry),
        folded,
    ];
    let cases = setups
        .iter()
        .flat_map(|setup| [200.0, 589.0, 3000.0].map(|events| (setup.clone(), events)));
    assert_eq!(
        cases
            .filter(|(setup, events)| !tails_agree(setup.clone(), *events, &[11.0, 30.0], 1000))
            .count(),
        0
    );
}

/// The toys' own truth has the tested pole, so its χ² bounds the fit's from above. In the listed toys the first
/// bin's phase lies in a narrow valley, and missing it would exclude the truth with a Δχ² of 26 to 44.
#[test]
fn a_fit_with_the_pole_held_is_no_worse_than_the_truth() {
    let setup = Setup::default().with(&[("reference", "2.343,0.229")]);
    let projection = projection(&setup.unwrap());
    let (experiment, fitter) = (projection.at(2332.0, &Silent).unwrap(), &projection.fitter);
    let data = &*experiment.observed;
    let (truth, _) = fitter.under_reference(&*fitter.pole.fit(data), data);
    let generators = experiment.toys(&truth).unwrap();
    for index in (0..2000).chain([32_215, 93_778, 96_688, 136_249, 884_397, 1_415_972]) {
        let toy = generators.draw(&mut Stream::new(1, Purpose::Calibration, index));
        let objective = experiment.of_toy(&toy).unwrap();
        let (held, _) = fitter.under_reference(&*fitter.pole.fit(&*objective), &*objective);
        let excess = objective.value(&held) - objective.value(&truth);
        assert!(excess < 0.1, "toy {index}: {excess}");
    }
}
