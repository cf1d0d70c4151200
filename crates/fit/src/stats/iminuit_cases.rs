//! The minimiser against iminuit's answers, stored by `tests/oracles/minimiser.py`.

use super::cost::{Cost, LeastSquares, Whitener};
use super::minimiser::{Minimiser, Minimum, Status};
use super::profile::Rays;
use nalgebra::DMatrix;

const COUNTS: [f64; 8] = [31.0, 17.0, 15.0, 6.0, 7.0, 2.0, 4.0, 3.0];
const RISE_68_OF_TWO: f64 = 2.295_748_9;

#[derive(serde::Deserialize)]
struct Case {
    start: Vec<f64>,
    x: Vec<f64>,
    value: f64,
    covariance: Vec<Vec<f64>>,
    minos: Vec<[Option<f64>; 2]>,
    contour: Vec<[f64; 2]>,
}

fn case(name: &str) -> Case {
    let text = include_str!("../../../../tests/reference/iminuit_cases.json");
    let cases: serde_json::Value = serde_json::from_str(text).unwrap();
    serde_json::from_value(cases[name].clone()).unwrap()
}

fn decay(x: &[f64], point: usize) -> f64 {
    x[0] * (-x[1] * 0.5 * point as f64).exp() + x[2]
}

fn correlated() -> impl Cost {
    let covariance = DMatrix::from_fn(8, 8, |i, j| 4.0 * 0.5_f64.powi(i.abs_diff(j) as i32));
    let whitener = Whitener::new(covariance).unwrap();
    LeastSquares(move |x: &[f64]| {
        let mut residuals: Vec<f64> = (0..8).map(|i| decay(x, i) - COUNTS[i]).collect();
        whitener.apply(&mut residuals);
        residuals
    })
}

fn poisson(x: &[f64]) -> f64 {
    let term = |i: usize| decay(x, i) - COUNTS[i] + COUNTS[i] * (COUNTS[i] / decay(x, i)).ln();
    2.0 * (0..8).map(term).sum::<f64>()
}

fn rosenbrock(x: &[f64]) -> f64 {
    10.0 * (1.0 - x[0]).powi(2) + 100.0 * (x[1] - x[0] * x[0]).powi(2)
}

/// Minuit places an end to 1% in Δχ², which is 0.5% of its distance.
#[track_caller]
fn assert_same_ends(found: [Option<f64>; 2], expected: [Option<f64>; 2], best: f64) {
    for (found, expected) in found.into_iter().zip(expected) {
        assert_eq!(found.is_some(), expected.is_some());
        if let Some((found, expected)) = found.zip(expected) {
            let error = (expected - best).abs();
            assert!(
                (found - expected).abs() < 5e-3 * error,
                "{found} {expected}"
            );
        }
    }
}

fn check_minimum_and_minos(minimiser: &Minimiser, cost: &impl Cost, case: &Case) -> Minimum {
    let minimum = minimiser.minimise(cost, &case.start);
    assert_eq!(minimum.status, Status::Converged);
    assert!((minimum.value - case.value).abs() < 1e-6);
    for (i, &best) in case.x.iter().enumerate() {
        assert!(
            (minimum.x[i] - best).abs() < 1e-3,
            "{} {best}",
            minimum.x[i]
        );
        let interval = minimiser.minos(cost, &minimum, i, 1.0);
        assert_same_ends([interval.lower, interval.upper], case.minos[i], best);
    }
    minimum
}

fn check_everything(cost: &impl Cost, case: &Case) {
    let minimiser = Minimiser::new(case.x.len());
    let minimum = check_minimum_and_minos(&minimiser, cost, case);
    let covariance = minimiser.hesse(cost, &minimum).unwrap();
    let error = |i: usize| case.covariance[i][i].sqrt();
    for (i, row) in case.covariance.iter().enumerate() {
        for (j, expected) in row.iter().enumerate() {
            assert!((covariance[(i, j)] - expected).abs() < 5e-3 * error(i) * error(j));
        }
    }
    let ellipse = covariance.fixed_view::<2, 2>(0, 0) * RISE_68_OF_TWO;
    let rays = Rays {
        centre: [minimum.x[0], minimum.x[1]],
        axes: ellipse.cholesky().unwrap().unpack(),
        limits: [(0.0, 100.0); 2],
    };
    let share = |[x, y]: [f64; 2]| {
        let profiled = minimiser
            .clone()
            .fixed(0, x)
            .fixed(1, y)
            .minimise(cost, minimum.x.as_slice());
        (profiled.value - minimum.value) / RISE_68_OF_TWO
    };
    let angles = (0..3000).map(|ray| std::f64::consts::TAU * f64::from(ray) / 3000.0);
    let contour = Vec::from_iter(angles.map(|angle| rays.edge(angle, 0.7, share).1));
    for [x, y] in &case.contour {
        let distance =
            |point: &[f64; 2]| ((point[0] - x) / error(0)).hypot((point[1] - y) / error(1));
        let nearest = contour.iter().map(distance).fold(f64::INFINITY, f64::min);
        assert!(
            nearest < 0.02,
            "({x}, {y}) is {nearest} errors from the contour"
        );
    }
}

#[test]
fn least_squares_with_a_covariance_agrees_with_iminuit() {
    check_everything(&correlated(), &case("correlated"));
}

#[test]
fn a_poisson_likelihood_agrees_with_iminuit() {
    check_everything(&poisson, &case("poisson"));
}

#[test]
fn a_curved_valley_agrees_with_iminuit() {
    check_minimum_and_minos(&Minimiser::new(2), &rosenbrock, &case("rosenbrock"));
}

#[test]
fn a_minimum_on_a_bound_agrees_with_iminuit() {
    let minimiser = Minimiser::new(3).bounded(2, 3.5, f64::INFINITY);
    let minimum = check_minimum_and_minos(&minimiser, &correlated(), &case("bounded"));
    assert!(minimiser.is_at_bound(minimum.x.as_slice(), 2));
}

#[test]
fn the_interval_of_a_derived_quantity_is_that_of_iminuit_with_it_as_a_parameter() {
    let (minimiser, cost, expected) = (Minimiser::new(3), correlated(), case("by_area"));
    let minimum = minimiser.minimise(&cost, &case("correlated").start);
    let area = minimiser.interval_of(&cost, &minimum, &|x: &[f64]| x[0] / x[1], |_| 1.0);
    assert_same_ends([area.lower, area.upper], expected.minos[0], expected.x[0]);
}

#[test]
fn doubtful_fits_say_so() {
    let minimiser = Minimiser::new(2);
    let ignores_one = |x: &[f64]| (x[0] - 1.0).powi(2);
    let flat = minimiser.minimise(&ignores_one, &[0.0, 0.0]);
    assert_eq!(flat.status, Status::Flat);
    assert!(flat.value < 1e-8 && minimiser.hesse(&ignores_one, &flat).is_none());
    assert_eq!(minimiser.minos(&ignores_one, &flat, 1, 1.0).upper, None);
    assert_eq!(
        minimiser
            .minimise(&|_: &[f64]| f64::NAN, &[0.0, 0.0])
            .status,
        Status::Stalled
    );
    assert!(
        !minimiser
            .minimise(&|x: &[f64]| x[0] + x[1], &[0.0, 0.0])
            .converged()
    );
}
