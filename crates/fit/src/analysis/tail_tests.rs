//! Small p-values by splitting, against counting, and the statistic in their tail.

use super::binned_form::BinnedForm;
use super::calibration::Calibration;
use super::fitter::centre_of;
use crate::forms::form::PoleForm;
use crate::forms::polynomial::Polynomial;
use crate::testing::*;
use semilep_core::observer::Silent;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::settings::Method;
use semilep_physics::kinematics::Pole;

/// For expected data of so many `events`, and so many `plain` toys.
fn assert_tails_agree(setup: Setup, events: f64, threshold: f64, plain: u64) {
    let projection = projection(&setup.with(&[("calibrate", "true")]).unwrap());
    let experiment = projection.at(events, &Silent).unwrap();
    let calibration = Calibration::new(
        &experiment,
        &projection.fitter,
        &projection.settings,
        &Silent,
    );
    let calibration = calibration.unwrap().unwrap();
    let beyond = calibration.count_beyond(threshold, plain).unwrap() as f64;
    let tail = calibration.reference_tail(threshold).unwrap();
    let [expected, error] = [tail.p_value, tail.error].map(|share| share * plain as f64);
    assert!(
        beyond > 30.0 && (expected - beyond).abs() < 3.0 * error.hypot(beyond.sqrt()),
        "{}, {events} events: {beyond} toys against {expected} ± {error}",
        experiment.method
    );
}

#[test]
fn splitting_gives_the_tail_of_a_small_sample() {
    assert_tails_agree(Setup::default(), 589.0, 16.0, 50_000);
}

/// Most of this tail comes from rare toys whose errors are far too small.
#[test]
fn splitting_gives_the_heavy_tail_of_ratios() {
    assert_tails_agree(
        Setup::default().as_in_the_paper().method(Method::Ratio),
        2591.0,
        105.5,
        200_000,
    );
}

/// One run in fifty misses the branch that makes this tail at 5σ, and then finds over 6σ with a small error.
#[test]
fn a_tail_far_from_chi2_gets_all_runs() {
    let first_toys = |setup: Setup, events: f64| {
        let projection = projection(&setup.calibrating(100));
        let experiment = projection.at(events, &Silent).unwrap();
        let (fitter, settings) = (&projection.fitter, &projection.settings);
        let calibration = Calibration::new(&experiment, fitter, settings, &Silent);
        let tail = calibration.unwrap().unwrap().reference_tail(12.0).unwrap();
        tail.plain.len()
    };
    let paper = || Setup::default().as_in_the_paper();
    assert_eq!(
        first_toys(paper().method(Method::Ratio), 5182.0),
        8 * first_toys(paper(), 5182.0)
    );
}

#[test]
#[ignore = "minutes"]
fn splitting_gives_the_tail_behind_a_detector() {
    let detector = model(&[
        ("detector.sigma_chi", "0.2"),
        ("detector.feed_down_fraction", "0.2"),
    ]);
    assert_tails_agree(
        Setup::default().method(Method::Folded).model(detector),
        200.0,
        15.0,
        50_000,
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

/// The reference is a plain scan in fine steps. In 1% of these toys the lowest valley is that of an inner bin.
#[test]
fn a_fit_with_the_pole_held_finds_the_lowest_third_term() {
    const POLE: Pole = Pole {
        mass: 2.343,
        width: 0.229,
    };
    let projection = projection(&Setup::default());
    let (experiment, fitter) = (projection.at(589.0, &Silent).unwrap(), &projection.fitter);
    let form = Polynomial::<3>::k_matrix(fitter.binning.pair, centre_of(&fitter.binning));
    let binned = BinnedForm::new(form, &fitter.binning);
    let terms = (-1500..500).map(|step| 0.01 * f64::from(step));
    let scan =
        Vec::from_iter(terms.map(|term| binned.phases(&form.with_pole(POLE, &[0.0, 0.0, term]))));
    let generators = experiment.toys(fitter.binning.model_phases()).unwrap();
    for index in 0..1000 {
        let toy = generators.draw(&mut Stream::new(1, Purpose::Calibration, index));
        let objective = experiment.of_toy(&toy).unwrap();
        let (held, _) = fitter
            .pole
            .fit(&*objective)
            .held_at(fitter.pole.point_of(POLE));
        let values = scan.iter().map(|phases| objective.value(phases));
        let excess = objective.value(&held) - values.fold(f64::INFINITY, f64::min);
        assert!(excess < 0.1, "toy {index}: {excess}");
    }
}
