//! The fits against the reference tables, which come from an independent implementation.

use super::cell_sums::observables_of_yields;
use super::estimator::Data;
use super::fitter::Fitter;
use super::k_shape::KShape;
use super::pole::LISTED_POLE;
use super::ratio::modulo_pi;
use super::result::PoleKind;
use super::*;
use crate::analyzer::Analyzer;
use crate::events::MassBins;
use crate::generator::{Backend, Engine};
use crate::math::cost::Cost;
use crate::observer::Silent;
use crate::physics::Model;
use crate::physics::k_matrix::KMatrix;
use crate::physics::reference::{assert_close, table};
use crate::rng::{Purpose, Stream};
use nalgebra::DMatrix;

const SIGN_METHODS: [Method; 2] = [Method::Ratio, Method::Asymmetry];

fn expected(analyzer: Analyzer, events: f64) -> Analysis {
    analyzer.expected(events, None, &Silent).unwrap()
}

#[test]
fn asymmetries_phases_and_errors_match_the_reference() {
    for method in SIGN_METHODS {
        let analysis = expected(Analyzer::new().method(method), 400.0);
        for (bin, row) in analysis.bins.iter().zip(table("asymmetries_default.csv")) {
            let names = ["sin_chi", "cos_l_cos_chi", "cos_chi", "cos_l_sin_chi"];
            for (found, name) in bin.asymmetries.all().into_iter().zip(names) {
                assert_close(found.unwrap(), row[name], 1e-4);
            }
            let difference = bin.delta0_deg.unwrap() - bin.delta1_deg;
            assert_close(difference, row["delta0_minus_delta1_deg"], 1e-4);
            assert_close(
                bin.delta0_error_deg.unwrap(),
                row["error_400_events_deg"],
                1e-4,
            );
            assert!((bin.delta0_deg.unwrap() - bin.model_delta0_deg).abs() < 0.02);
        }
    }
}

#[test]
fn fits_to_the_expected_counts_match_the_reference() {
    for (index, row) in table("sensitivity_default.csv").into_iter().enumerate() {
        let found = expected(
            Analyzer::new().method(SIGN_METHODS[index / 5]),
            row["events"],
        );
        let (pole, length) = (&found.pole, &found.scattering_length);
        assert!(found.converged());
        for (value, name) in [
            (pole.m_r, "m_r"),
            (pole.g0, "g0"),
            (pole.mass, "pole_mass"),
            (pole.width, "pole_width"),
            (Some(found.reference.delta_chi2), "delta_chi2_rpp"),
            (length.value, "a_fm"),
            (length.lower_limit_90, "a_lower_90"),
        ] {
            assert_close(value.unwrap(), row[name], 1e-2);
        }
        let interval = length.inverse.interval;
        assert!(
            (interval.upper.unwrap() - row["inv_a_hi"]).abs() < 1e-2,
            "{interval:?} {row:?}"
        );
        if row["inv_a_lo"].is_nan() {
            assert!(interval.lower.is_none_or(|end| end < -1.0));
        } else {
            assert!(
                (interval.lower.unwrap() - row["inv_a_lo"]).abs() < 1e-2,
                "{interval:?} {row:?}"
            );
        }
        assert_eq!(length.upper.is_some(), row["inv_a_lo"] > 0.0);
    }
}

#[test]
fn the_pole_by_rapidity_is_that_of_the_second_sheet() {
    let pair = Model::default().channel().pair();
    let shape = KShape::new(pair, 2.15);
    let [alpha, beta] = shape.with_pole(LISTED_POLE, 0.0, 0.0);
    let ([m_r, g0, _], _) = shape.couplings(&[alpha, beta, 0.0, 0.0]);
    let listed = KMatrix::with_pole(pair, LISTED_POLE).unwrap();
    assert_close(m_r.unwrap(), listed.m_r, 1e-9);
    assert_close(g0.unwrap(), listed.g0, 1e-9);

    let x = [0.4, 1.5, 0.3, -0.2];
    let ([m_r, g0, g1], g2) = shape.couplings(&x);
    let general = KMatrix {
        m_r: m_r.unwrap(),
        g0: g0.unwrap(),
        g1: g1.unwrap(),
        g2,
    };
    let (found, expected) = (shape.pole(&x).unwrap().pole, general.pole(pair).unwrap());
    assert_close(found.s(), expected.s(), 1e-8);
    assert_close(shape.with_pole(expected, x[2], x[3])[1], x[1], 1e-8);
    assert_eq!(
        shape.pole(&[0.05, 0.0, 0.0, 0.0]).unwrap().kind,
        PoleKind::VirtualState
    );
}

#[test]
fn an_injected_k_matrix_comes_back_with_its_couplings() {
    let keys = [
        ("s_wave.shape", "k-matrix"),
        ("s_wave.m_r", "2.25"),
        ("s_wave.g0", "20"),
        ("s_wave.g2", "150"),
    ];
    let model = Model::default().with(&keys).unwrap();
    let truth = model.s_wave().pole().unwrap();
    let free = expected(Analyzer::new().model(model.clone()).free_g2(true), 1e6);
    assert_close(free.pole.g2, 150.0, 0.03);
    assert_close(free.pole.mass.unwrap(), truth.mass, 1e-4);
    assert_close(free.pole.width.unwrap(), truth.width, 2e-3);
    let fixed = expected(Analyzer::new().model(model), 1e6);
    let span = |pole: &result::PoleResult| {
        pole.width_interval.upper.unwrap() - pole.width_interval.lower.unwrap()
    };
    assert!(span(&free.pole) > span(&fixed.pole) && free.pole.contours.len() == 2);
}

#[test]
fn contours_lie_at_their_level_and_span_the_intervals() {
    let fitter = Fitter::new(&Model::default(), &MassBins::default(), Method::Asymmetry).unwrap();
    let objective = fitter
        .estimator()
        .objective(Data::Expected(5000.0))
        .unwrap();
    let fit = fitter.pole.fit(&*objective);
    let outline = fit.outline(&|_| 2.3);
    let contour = outline.contour(0.68);
    assert!(contour.closed && contour.points.len() > 50);
    for &[mass, width] in &contour.points {
        let point = fitter
            .pole
            .point_of(crate::physics::kinematics::Pole { mass, width });
        assert!((fit.rise_at(point) - 2.3).abs() < 0.01);
    }
    for (axis, interval) in outline.extent().into_iter().enumerate() {
        let values = || contour.points.iter().map(|point| point[axis]);
        let (low, high) = (
            values().fold(f64::MAX, f64::min),
            values().fold(0.0, f64::max),
        );
        assert!((interval.lower.unwrap() - low).abs() < 5e-3 * (high - low));
        assert!((interval.upper.unwrap() - high).abs() < 5e-3 * (high - low));
    }
}

fn toy_cells(fitter: &Fitter, events: f64, index: u64) -> estimator::Toy {
    let phases = fitter.estimator().weights().model_phases();
    let simulator = fitter
        .estimator()
        .simulator(phases, &fitter.expected_yields(events))
        .unwrap();
    simulator(&mut Stream::new(5, Purpose::CellToys, index))
}

#[test]
fn analytic_derivatives_agree_with_differences() {
    for method in SIGN_METHODS {
        let fitter = Fitter::new(&Model::default(), &MassBins::default(), method).unwrap();
        let objective = fitter
            .estimator()
            .objective(toy_cells(&fitter, 500.0, 0).data())
            .unwrap();
        let form = form::Form::<_, 2>::new(*fitter.pole.shape(), fitter.estimator().weights());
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
    let fitter = Fitter::new(&Model::default(), &MassBins::default(), Method::Ratio).unwrap();
    let estimator::Toy::Cells(cells) = toy_cells(&fitter, 3000.0, 1) else {
        panic!()
    };
    let yields: Vec<_> = cells
        .iter()
        .map(|bin| bin.map(|count| count as f64))
        .collect();
    let (flat, engine) = (yields.as_flattened(), Engine::new(Backend::Cpu).unwrap());
    let matrix = |scale: f64| {
        DMatrix::from_fn(48, 48, |i, j| {
            flat[i] * (f64::from(i == j) + scale * flat[j])
        })
    };
    for method in SIGN_METHODS {
        let estimator = method
            .estimator(&Model::default(), &MassBins::default(), &Default::default())
            .unwrap();
        let observables = observables_of_yields(&yields, &matrix(0.01));
        assert!(
            estimator
                .objective(Data::Asymmetries(&observables))
                .unwrap()
                .couples_bins()
        );
        let [apart, joint] = [0.0, 0.01].map(|scale| {
            Analyzer::new()
                .method(method)
                .cell_yields(&yields, matrix(scale).as_slice(), &engine)
                .unwrap()
        });
        assert_close(joint.reference.delta_chi2, apart.reference.delta_chi2, 1e-5);
        assert_close(joint.pole.width.unwrap(), apart.pole.width.unwrap(), 2e-3);
        assert_close(
            joint.scattering_length.lower.unwrap(),
            apart.scattering_length.lower.unwrap(),
            2e-3,
        );
    }
}

/// Two bins that share all but a tenth of their variance: the joint χ² has a closed form.
#[test]
fn a_correlation_between_bins_enters_the_chi2() {
    let bins = MassBins::new(&[2.1, 2.15, 2.2]).unwrap();
    let covariance = DMatrix::from_fn(8, 8, |i, j| {
        1e-8 * f64::from(i % 4 == j % 4) * if i == j { 1.0 } else { 0.9 }
    });
    let observables =
        observables::Observables::correlated(&[Some([0.0, 0.2, 0.3, 0.0]); 2], covariance);
    for method in SIGN_METHODS {
        let estimator = method
            .estimator(&Model::default(), &bins, &Default::default())
            .unwrap();
        let objective = estimator
            .objective(Data::Asymmetries(&observables))
            .unwrap();
        let chi2 = |second: f64| objective.value(&[1e-4, second].map(estimator::Phasor::cis));
        assert_close(chi2(-1e-4) / chi2(1e-4), 1.9 / 0.1, 1e-3);
    }
}

#[test]
fn toys_under_a_hypothesis_show_its_phases() {
    let fitter = Fitter::new(&Model::default(), &MassBins::default(), Method::Asymmetry).unwrap();
    let phases = fitter.pole.phases(fitter.pole.point_of(LISTED_POLE));
    let simulator = fitter.estimator().simulator(&phases, &[1e8; 6]).unwrap();
    let toy = simulator(&mut Stream::new(1, Purpose::CellToys, 0));
    let estimates = fitter
        .estimator()
        .objective(toy.data())
        .unwrap()
        .estimates();
    for (estimate, phase) in estimates.into_iter().map(Option::unwrap).zip(phases) {
        assert!(modulo_pi(estimate.value - phase.arg()).abs() < 4.0 * estimate.error);
    }
}

#[test]
fn restarts_find_the_lowest_point_of_a_dense_scan() {
    for method in SIGN_METHODS {
        let fitter = Fitter::new(&Model::default(), &MassBins::default(), method).unwrap();
        let grid = |i: u32| {
            [
                3.1 * (f64::from(i % 60) + 0.5) / 60.0,
                1.5 * f64::from(i / 60) / 40.0,
            ]
        };
        let scan: Vec<_> = (0..2400)
            .map(|i| fitter.pole.phases(levels::pole_at(grid(i))))
            .collect();
        let is_missed = |index: &u64| {
            let objective = fitter
                .estimator()
                .objective(toy_cells(&fitter, 589.0, *index).data())
                .unwrap();
            let best = objective.value(&fitter.pole.phases(fitter.pole.fit(&*objective).point()));
            scan.iter()
                .any(|phases| objective.value(phases) < best - 0.05)
        };
        let missed = (0..500).filter(is_missed).count();

        assert!(missed <= 5, "{method} missed {missed} of 500");
    }
}
