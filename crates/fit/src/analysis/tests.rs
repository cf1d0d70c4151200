//! The parts of the fits against closed forms, finite differences and dense scans.

use super::binned_form::BinnedForm;
use super::calibration::Calibration;
use super::fitter::Fitter;
use crate::forms::couplings::Couplings;
use crate::forms::form::PoleForm;
use crate::forms::polynomial::Polynomial;
use crate::methods::CombinedFit;
use crate::methods::asymmetry::AsymmetryChi2;
use crate::methods::objective::Objective;
use crate::methods::ratio::ratio_chi2;
use crate::response::binning::Phasor;
use crate::response::toy::Toy;
use crate::stats::confidence::quantile;
use crate::stats::cost::Cost;
use crate::testing::Setup;
use crate::testing::*;
use nalgebra::DMatrix;
use rayon::prelude::*;
use semilep_core::events::Events;
use semilep_core::math::angles::modulo_pi;
use semilep_core::observer::Silent;
use semilep_core::reference::assert_close;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::samples::DataInput;
use semilep_data::samples::binned::{Binned, Values};
use semilep_data::samples::cell_sums::observables_of_yields;
use semilep_data::samples::observables::Observables;
use semilep_data::settings::{Method, PDG_POLE};
use semilep_physics::Model;
use semilep_physics::k_matrix::KMatrix;
use semilep_physics::kinematics::Pole;
use semilep_physics::loops::sigma0_second_sheet;
use semilep_physics::poles::PoleKind;

const SIGN_METHODS: [Method; 2] = [Method::Ratio, Method::Asymmetry];

fn set_up(setup: &Setup, events: f64) -> (CombinedFit, Fitter) {
    let projection = projection(setup);
    (projection.at(events, &Silent).unwrap(), projection.fitter)
}

fn toy(experiment: &CombinedFit, index: u64) -> Vec<Toy> {
    let generators = experiment
        .toys(experiment.binning().model_phases())
        .unwrap();
    generators.draw(&mut Stream::new(5, Purpose::CellToys, index))
}

#[test]
fn the_pole_by_rapidity_is_that_of_the_second_sheet() {
    let pair = Model::default().channel().pair();
    let two_terms = Polynomial::<2>::k_matrix(pair, 2.15);
    let named = two_terms.named(&two_terms.with_pole(PDG_POLE, &[0.0; 2]));
    let pdg = KMatrix::with_pole(pair, PDG_POLE).unwrap();
    assert_close(named[0].1, pdg.m_r, 1e-9);
    assert_close(named[1].1, pdg.g0, 1e-9);

    let (form, x) = (
        Couplings {
            two_terms,
            free: [true; 2],
        },
        [0.4, 1.5, 0.3, -0.2],
    );
    let [m_r, g0, g1, g2] = [0, 1, 2, 3].map(|j| form.named(&x)[j].1);
    let pole = form.pole(&x).unwrap().pole;
    let s = pole.s();
    let k = pair.complex_light_energy(s) * ((g0 + g1 * s).powi(2) / (m_r * m_r - s) + g2);
    assert!((k * sigma0_second_sheet(pair, s) - 1.0).norm() < 1e-8);
    assert_close(form.with_pole(pole, &x)[1], x[1], 1e-8);
    assert_eq!(
        two_terms.pole(&[0.05, 0.0]).unwrap().kind,
        PoleKind::VirtualState
    );
}

#[test]
fn the_truth_and_the_fit_choose_the_same_of_several_poles() {
    // A broad resonance below a narrow one, which lies at 2.32 or at 2.48 GeV.
    for (m_r, g0, g2) in [("2.28", "14", "900"), ("2.4", "20", "1000")] {
        let keys = [("s_wave.m_r", m_r), ("s_wave.g0", g0), ("s_wave.g2", g2)];
        let model = model(&[&[("s_wave.shape", "k-matrix")], &keys[..]].concat());
        let truth = model.s_wave().pole().unwrap();
        assert!(truth.mass < 2.1, "{truth:?}");
        let (mass, width) = expected(
            Setup::default()
                .model(model)
                .with(&[("free_g2", "true")])
                .unwrap(),
            1e7,
        )
        .pole()
        .unwrap();
        assert!(
            (mass - truth.mass).abs() < 2e-3 && (width - truth.width).abs() < 4e-3,
            "{mass} {width} {truth:?}"
        );
    }
}

#[test]
fn an_injected_breit_wigner_comes_back() {
    let model = model(&[("s_wave.shape", "breit-wigner")]);
    let truth = model.s_wave().pole().unwrap();
    let found = expected(
        Setup::default()
            .model(model)
            .with(&[("form", "breit-wigner")])
            .unwrap(),
        1e7,
    )
    .pole;
    assert_close(found.form_parameters["mass"].unwrap(), PDG_POLE.mass, 1e-4);
    assert_close(
        found.form_parameters["width"].unwrap(),
        PDG_POLE.width,
        2e-3,
    );
    assert_close(found.mass.unwrap(), truth.mass, 1e-4);
    assert_close(found.width.unwrap(), truth.width, 2e-3);
}

#[test]
fn contours_lie_at_their_level_and_span_the_intervals() {
    for (form, tolerance) in [
        ("k-matrix", 0.01),
        ("breit-wigner", 0.01),
        ("k-matrix:3", 0.06),
    ] {
        let (experiment, fitter) = set_up(
            &Setup::default().with(&[("form", form)]).unwrap(),
            if form == "k-matrix" { 5e3 } else { 5e4 },
        );
        let fit = fitter.pole.fit(&*experiment.observed);
        let contour = fit.contour(&|_| 2.3, 0.68).unwrap();
        assert!(contour.closed && contour.points.len() > 50);
        for &[mass, width] in &contour.points {
            assert!(
                (fit.delta_chi2(fitter.pole.point_of(Pole { mass, width })) - 2.3).abs()
                    < tolerance,
                "{form}"
            );
        }
        let contour = fit.contour(&|_| 1.0, 0.39).unwrap();
        for (axis, interval) in fit.intervals(&Default::default()).into_iter().enumerate() {
            let values = || contour.points.iter().map(|point| point[axis]);
            let (low, high) = (
                values().fold(f64::MAX, f64::min),
                values().fold(0.0, f64::max),
            );
            assert!((interval.lower.unwrap() - low).abs() < 5e-3 * (high - low));
            assert!((interval.upper.unwrap() - high).abs() < 5e-3 * (high - low));
        }
    }
}

#[test]
fn analytic_derivatives_agree_with_differences() {
    for method in SIGN_METHODS {
        let (experiment, fitter) = set_up(&Setup::default().method(method), 500.0);
        let objective = experiment.of_toy(&toy(&experiment, 0)).unwrap();
        let form = BinnedForm::new(
            Polynomial::<2>::k_matrix(fitter.binning.pair, 2.15),
            &fitter.binning,
        );
        let cost = form.cost(&*objective);
        let expansion = |cost: &dyn Cost| {
            let mut all = [0.0; 6];
            let (gradient, curvature) = all.split_at_mut(2);
            cost.expand(&[0.6, 2.0], gradient, curvature);
            all
        };
        for (analytic, numerical) in expansion(&cost)
            .into_iter()
            .zip(expansion(&|x: &[f64]| cost.value(x)))
        {
            assert_close(analytic, numerical, 1e-4);
        }
    }
}

/// A common factor on all yields cancels in the asymmetries, so its error must change nothing.
/// Rounding leaves the bins slightly correlated, which takes the fits through their joint forms.
#[test]
fn correlated_bins_agree_with_independent_ones_when_the_correlation_cancels() {
    for bins in [6, 24] {
        let setup = Setup::default().in_bins(&format!("2.0:2.3:{bins}"));
        let counts = toy(&expecting(&setup, 500.0 * bins as f64), 1)
            .remove(0)
            .counts;
        let flat: Vec<f64> = counts.iter().map(|&count| count as f64).collect();
        let yields = flat.as_chunks().0;
        let matrix = |scale: f64| {
            DMatrix::from_fn(flat.len(), flat.len(), |i, j| {
                flat[i] * (f64::from(i == j) + scale * flat[j])
            })
        };
        assert!(AsymmetryChi2::new(&observables_of_yields(yields, &matrix(0.01))).couples_bins());
        for method in SIGN_METHODS {
            let analyse = |scale| {
                setup
                    .clone()
                    .method(method)
                    .input(DataInput::Binned(Binned::in_memory(
                        Values::Yields(yields.to_vec()),
                        matrix(scale).as_slice(),
                    )))
                    .run()
                    .unwrap()
            };
            let [apart, joint] = [0.0, 0.01].map(analyse);
            assert_close(joint.reference.delta_chi2, apart.reference.delta_chi2, 1e-5);
            assert_close(joint.pole.width.unwrap(), apart.pole.width.unwrap(), 2e-3);
            assert_close(
                joint.scattering_length.lower.unwrap(),
                apart.scattering_length.lower.unwrap(),
                2e-3,
            );
        }
    }
}

/// Two bins that share all but a tenth of their variance: the joint χ² has a closed form.
#[test]
fn a_correlation_between_bins_enters_the_chi2() {
    let covariance = DMatrix::from_fn(8, 8, |i, j| {
        1e-8 * f64::from(i % 4 == j % 4) * if i == j { 1.0 } else { 0.9 }
    });
    let observables = Observables::correlated(&[Some([0.0, 0.2, 0.3, 0.0]); 2], covariance);
    for objective in [
        &ratio_chi2(&observables) as &dyn Objective,
        &AsymmetryChi2::new(&observables),
    ] {
        let chi2 = |second: f64| objective.value(&[1e-4, second].map(Phasor::cis));
        assert_close(chi2(-1e-4) / chi2(1e-4), 1.9 / 0.1, 1e-3);
    }
}

#[test]
fn toys_under_a_hypothesis_show_its_phases() {
    let (experiment, fitter) = set_up(&Setup::default(), 6e8);
    let phases = fitter
        .pole
        .fit(&*experiment.observed)
        .held_at(fitter.pole.point_of(PDG_POLE))
        .0;
    let toy = experiment
        .toys(&phases)
        .unwrap()
        .draw(&mut Stream::new(1, Purpose::CellToys, 0));
    for (estimate, phase) in experiment
        .of_toy(&toy)
        .unwrap()
        .estimates()
        .into_iter()
        .map(Option::unwrap)
        .zip(phases)
    {
        assert!(modulo_pi(estimate.value - phase.arg()).abs() < 4.0 * estimate.error);
    }
}

/// Under the data's own phases the toys must have the data's errors, which the model's S wave would not give.
#[test]
fn toys_of_real_data_have_the_sizes_of_its_waves() {
    let events = generator(&model(&[("s_wave.branching_fraction", "3e-5")]), 16)
        .events(0..100_000)
        .unwrap();
    for method in Method::ALL {
        let experiment = observing(&Setup::default().method(method), &events);
        let data: Vec<_> = experiment
            .observed
            .estimates()
            .into_iter()
            .flatten()
            .collect();
        let generators = experiment
            .toys(
                &data
                    .iter()
                    .map(|own| Phasor::cis(own.value))
                    .collect::<Vec<_>>(),
            )
            .unwrap();
        let toy = experiment
            .of_toy(&generators.draw(&mut Stream::new(1, Purpose::CellToys, 0)))
            .unwrap();
        let ratios = toy
            .estimates()
            .into_iter()
            .flatten()
            .zip(&data)
            .skip(1)
            .map(|(toy, data)| toy.error / data.error);
        assert_close(ratios.sum::<f64>() / 5.0, 1.0, 0.1);
    }
}

#[test]
fn restarts_find_the_lowest_point_of_a_dense_scan() {
    let papers = SIGN_METHODS.map(|method| Setup::default().as_in_the_paper().method(method));
    for setup in papers.into_iter().chain([Setup::default()]) {
        let (experiment, fitter) = set_up(&setup, 589.0);
        // The coordinates of two terms are a phase and a slope, and those of more are the pole. Its width
        // starts above the resonances that cancel a bin's integral, which the fit leaves out.
        let [start, span] =
            match setup.spec.settings.form() == semilep_data::settings::FormName::TWO_TERMS {
                true => [[0.0, 0.0], [3.1, 1.5]],
                false => [[1.95, 0.03], [0.75, 1.0]],
            };
        let grid = |i: u32| {
            [
                start[0] + span[0] * (f64::from(i % 60) + 0.5) / 60.0,
                start[1] + span[1] * f64::from(i / 60) / 40.0,
            ]
        };
        let expected = fitter.pole.fit(&*experiment.observed);
        let scan: Vec<_> = (0..2400)
            .map(|i| expected.held_at(fitter.pole.point_at(grid(i))).0)
            .collect();
        let generators = experiment.toys(fitter.binning.model_phases()).unwrap();
        let is_missed = |index: &u64| {
            let objective = experiment
                .of_toy(&generators.draw(&mut Stream::new(5, Purpose::CellToys, *index)))
                .unwrap();
            let best = fitter.pole.fit(&*objective).chi2();
            scan.iter()
                .any(|phases| objective.value(phases) < best - 0.05)
        };
        let missed = (0..500).filter(is_missed).count();
        assert!(
            missed <= 5,
            "{:?} missed {missed} of 500",
            setup.spec.settings
        );
    }
}

/// The expected shares come from real samples of the PDG's pole, each with a background of its own.
#[test]
fn calibration_toys_have_the_tail_of_background_subtracted_samples() {
    const SAMPLES: usize = 400;
    let pdg = model(&[("s_wave.shape", "k-matrix")]);
    let mut stream = Stream::new(15, Purpose::Detector, 0);
    let with_background = |signal: Events| {
        let flat = flat_events(1200, &mut stream).into_iter();
        Events::from_weighted(
            signal
                .weighted()
                .chain(flat.zip([1.0, -1.0].into_iter().cycle())),
        )
    };
    let signals = generator(&pdg, 15).toy_events(0, &[600; SAMPLES]).unwrap();
    let samples: Vec<Events> = signals.into_iter().map(with_background).collect();
    let setup = Setup::default()
        .as_in_the_paper()
        .method(Method::Likelihood)
        .model(pdg)
        .calibrating(100);
    let experiment = observing(&setup, &samples[0]);
    let fitter = Fitter::new(
        &setup.spec.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )
    .unwrap();
    let calibration = Calibration::new(&experiment, &fitter, &setup.spec.settings, &Silent)
        .unwrap()
        .unwrap();
    let mut toys = calibration.reference_tail(0.0).unwrap().plain;
    toys.sort_by(f64::total_cmp);
    let statistic = |events| {
        fitter.reference_delta_chi2(
            &*experiment
                .of_toy(&[Toy {
                    events,
                    ..Toy::default()
                }])
                .unwrap(),
        )
    };
    let real: Vec<f64> = samples.into_par_iter().map(statistic).collect();
    for level in [0.68, 0.9] {
        let share = real
            .iter()
            .filter(|value| **value <= quantile(&toys, level))
            .count() as f64
            / SAMPLES as f64;
        let error = (2.0 * level * (1.0 - level) / SAMPLES as f64).sqrt();
        assert!((share - level).abs() < 3.0 * error, "{share} for {level}");
    }
}
