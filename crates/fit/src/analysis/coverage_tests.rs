//! Samples are analysed as real data under the default model, each with toys of its own.
//!
//! If toys are faithful, a sample's Δχ² of the truth has a uniform rank among theirs, however few they are.
//! The ignored tests take minutes; docs/calibration.md quotes what they print.

use super::calibration::Calibration;
use super::fitter::Fitter;
use super::quantity::Quantity;
use crate::methods::CombinedFit;
use crate::spec::projection::EVENTS_PER_FB;
use crate::testing::Setup;
use crate::testing::*;
use nalgebra::{Matrix2, Vector2};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use semilep_core::events::Events;
use semilep_core::math::poisson::poisson;
use semilep_core::observer::Silent;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::settings::{FormName, Method, Settings};
use semilep_physics::Model;

/// With the sample they make 25 ranks, of which 17 are 68%.
const TOYS: u64 = 24;

fn k_matrix(mass: &str, width: &str) -> Model {
    model(&[
        ("s_wave.shape", "k-matrix"),
        ("s_wave.pole_mass", mass),
        ("s_wave.pole_width", width),
    ])
}

fn samples(truth: &Model, luminosity_fb: f64, count: u64) -> Vec<Events> {
    let size = |index| {
        let mut stream = Stream::new(21, Purpose::ToySizes, index);
        poisson(luminosity_fb * EVENTS_PER_FB, &mut stream) as u32
    };
    let sizes: Vec<_> = (0..count).map(size).collect();
    generator(truth, 21).toy_events(0, &sizes).unwrap()
}

/// What `measure` finds in each sample, given a calibration of `toys` for each hypothesis.
fn calibrated<T: Send>(
    setup: &Setup,
    samples: &[Events],
    toys: u64,
    measure: impl Fn(&CombinedFit, &Fitter, &Calibration<'_>) -> T + Sync,
) -> Vec<T> {
    let (setup, engine) = (setup.clone().calibrating(100), engine());
    let of_sample = |(index, events): (usize, &Events)| {
        let experiment = observing(&setup, events);
        let settings = Settings {
            calibration_toys: Some(toys),
            seed: Some(index as u64),
            ..setup.spec.settings.clone()
        };
        let model = &experiment.first().sample.model;
        let fitter = Fitter::new(&settings, model, experiment.binning()).unwrap();
        let calibration = Calibration::new(&experiment, &fitter, &settings, &Silent);
        measure(&experiment, &fitter, &calibration.unwrap().unwrap())
    };
    engine.install(|| samples.par_iter().enumerate().map(of_sample).collect())
}

/// The calibrated p-value of the true pole in each sample.
fn p_values(setup: &Setup, truth: &Model, samples: &[Events], toys: u64) -> Vec<f64> {
    calibrated(setup, samples, toys, |experiment, fitter, calibration| {
        let pole = truth.s_wave().pole_by(fitter.pole_rule).unwrap();
        let point = fitter.pole.point_of(pole);
        let (phases, own) = fitter.pole.fit(&*experiment.observed).held_at(point);
        let toys = calibration.under_pole(point, &phases, 0).unwrap();
        let beyond = toys.iter().filter(|value| **value >= own).count();
        (beyond + 1) as f64 / (toys.len() + 1) as f64
    })
}

fn share_up_to(p_values: &[f64], level: f64) -> f64 {
    let within = p_values.iter().filter(|p| **p <= level + 1e-9).count();
    within as f64 / p_values.len() as f64
}

fn binomial_error(share: f64, count: usize) -> f64 {
    (share * (1.0 - share) / count as f64).sqrt()
}

/// Prints a coverage, and says whether it is 68% within three of its errors.
fn covers(what: &str, share: f64, count: usize) -> bool {
    let error = binomial_error(0.68, count);
    println!("{what}: {:.1} ± {:.1}%", 100.0 * share, 100.0 * error);
    (share - 0.68).abs() < 3.0 * error
}

fn pole_is_covered(setup: &Setup, truth: &Model, luminosity_fb: f64, count: u64) -> bool {
    let samples = samples(truth, luminosity_fb, count);
    let excluded = share_up_to(&p_values(setup, truth, &samples, TOYS), 0.32);
    let what = format!(
        "{}, pole at {luminosity_fb}/fb",
        setup.spec.settings.method()
    );
    covers(&what, 1.0 - excluded, samples.len())
}

/// Whether the default intervals of the mass, the width and 1/a each hold the truth in 68% of samples.
fn intervals_cover(method: Method, truth: &Model, luminosity_fb: f64, count: u64) -> [bool; 3] {
    let s_wave = truth.s_wave();
    let (pole, length) = (s_wave.pole().unwrap(), s_wave.scattering_length().unwrap());
    let holds = |(index, events): (usize, Events)| {
        let setup = Setup::default().method(method).seed(index as u64);
        let setup = setup
            .with(&[("nominal", "false"), ("calibration_toys", "100")])
            .unwrap();
        let found = setup.clone().data(&events).run().unwrap();
        [
            found.pole.mass_interval.contains(pole.mass),
            found.pole.width_interval.contains(pole.width),
            found
                .scattering_length
                .inverse
                .interval
                .contains(length.recip()),
        ]
    };
    let samples = samples(truth, luminosity_fb, count).into_iter();
    let held: Vec<_> = samples.enumerate().map(holds).collect();
    Quantity::ALL.map(|quantity| {
        let share = held.iter().filter(|all| all[quantity as usize]).count() as f64 / count as f64;
        let what = format!("{method}, {} at {luminosity_fb}/fb", quantity.name());
        covers(&what, share, held.len())
    })
}

#[test]
#[ignore = "minutes"]
fn precise_regions_cover_in_a_small_sample() {
    let truth = Model::default();
    let pole = truth.s_wave().pole().unwrap();
    let holds = |(index, events): (usize, &Events)| {
        let settings = [("calibrate", "true"), ("calibration_toys", "200")];
        let setup = Setup::default().seed(index as u64).with(&settings).unwrap();
        let found = setup.data(events).run().unwrap().pole;
        let is_inside = |contour: &super::result::Contour| {
            let sides = contour
                .points
                .iter()
                .zip(contour.points.iter().cycle().skip(1));
            let crosses = |(a, b): &(&[f64; 2], &[f64; 2])| {
                (a[0] > pole.mass) != (b[0] > pole.mass)
                    && pole.width < a[1] + (b[1] - a[1]) * (pole.mass - a[0]) / (b[0] - a[0])
            };
            sides.filter(crosses).count() % 2 == 1
        };
        found
            .contours
            .first()
            .zip(found.contours.get(1))
            .map(|(inner, outer)| [inner, outer].map(is_inside))
    };
    let held: Vec<_> = samples(&truth, 2000.0, 300)
        .par_iter()
        .enumerate()
        .filter_map(holds)
        .collect();
    let [inner, outer] =
        [0, 1].map(|level| held.iter().filter(|all| all[level]).count() as f64 / held.len() as f64);
    println!(
        "{} samples have regions, and the wider one holds the pole in {outer:.3}",
        held.len()
    );
    assert!(
        covers("the region", inner, held.len())
            && (outer - 0.954).abs() < 3.0 * binomial_error(0.954, held.len())
    );
}

/// Nominal intervals cover 30% here, and the extent of the pole's region 87%.
#[test]
fn default_intervals_cover_in_a_small_sample() {
    let covered = intervals_cover(Method::Asymmetry, &Model::default(), 1137.0, 120);
    assert_eq!(covered, [true; 3]);
}

#[test]
fn the_region_covers_a_pole_unlike_the_models() {
    let truth = k_matrix("2.2", "0.15");
    assert!(pole_is_covered(&Setup::default(), &truth, 2000.0, 400));
}

#[test]
#[ignore = "minutes"]
fn other_poles_and_their_scattering_lengths_are_covered() {
    let covered = [k_matrix("2.2", "0.15"), k_matrix("2.15", "0.3")].map(|truth| {
        [
            pole_is_covered(&Setup::default(), &truth, 2000.0, 2000),
            intervals_cover(Method::Asymmetry, &truth, 2000.0, 500) == [true; 3],
        ]
    });
    assert_eq!(covered, [[true; 2]; 2]);
}

#[test]
#[ignore = "minutes"]
fn three_terms_cover_the_chiral_pole() {
    let mut setup = Setup::default().method(Method::Likelihood);
    setup.spec.settings.form = Some(FormName::KMatrix(3));
    let covered = [1137.0, 2000.0, 5000.0, 10_000.0]
        .map(|fb| pole_is_covered(&setup, &Model::default(), fb, 1000));
    assert_eq!(covered, [true; 4]);
}

/// Half as much flat background, and the sWeights of a variable that is normal for the signal and
/// uniform within ±5 for the background (Pivk and Le Diberder, NIM A 555, 356, Eqs. 14 and 15).
fn with_s_weights(signal: &Events, stream: &mut Stream) -> Events {
    let yields = Vector2::new(signal.len() as f64, 0.5 * signal.len() as f64);
    let background = flat_events(poisson(yields[1], stream) as usize, stream);
    let densities: Vec<Vector2<f64>> = (0..signal.len() + background.len())
        .map(|row| {
            let y: f64 = if row < signal.len() {
                stream.sample(StandardNormal)
            } else {
                stream.random_range(-5.0..5.0)
            };
            let own = Vector2::new((-0.5 * y * y).exp() / std::f64::consts::TAU.sqrt(), 0.1);
            own / own.dot(&yields)
        })
        .collect();
    let information: Matrix2<f64> = densities.iter().map(|own| own * own.transpose()).sum();
    let covariance = information.try_inverse().unwrap();
    let weights = densities.iter().map(|own| (covariance * own)[0]);
    Events::from_weighted(signal.iter().chain(background).zip(weights))
}

/// Behind the efficiency of examples/detector.toml.
fn with_inverse_efficiencies(signal: &Events, stream: &mut Stream) -> Events {
    thread_local! {
        static SEEN: Model = model(&[("detector.pion_momentum", "0.1"), ("detector.lepton_momentum", "0.6")]);
    }
    SEEN.with(|seen| {
        Events::from_weighted(signal.iter().filter_map(|event| {
            let efficiency = seen.detector().unwrap().efficiency(seen, &event);
            stream
                .random_bool(efficiency)
                .then(|| (event, efficiency.recip()))
        }))
    })
}

fn with_a_heavy_weight(signal: &Events, _: &mut Stream) -> Events {
    let weights = std::iter::once(1000.0).chain(std::iter::repeat(1.0));
    Events::from_weighted(signal.iter().zip(weights))
}

/// Whether the true pole is excluded no more often than it should be, to three errors.
fn weights_are_safe(method: Method, count: u64, toys: u64) -> bool {
    type Weighting = fn(&Events, &mut Stream) -> Events;
    let truth = model(&[("s_wave.shape", "k-matrix")]);
    let signals = samples(&truth, 5000.0, count);
    let kinds: [(&str, Weighting); 3] = [
        ("sWeights", with_s_weights),
        ("1/ε", with_inverse_efficiencies),
        ("one heavy weight", with_a_heavy_weight),
    ];
    // A Poisson fit refuses negative weights.
    let safe = kinds
        .into_iter()
        .skip(usize::from(method == Method::Folded))
        .map(|(name, weighting)| {
            let mut stream = Stream::new(22, Purpose::Detector, 0);
            let weighted: Vec<_> = signals
                .iter()
                .map(|signal| weighting(signal, &mut stream))
                .collect();
            let found = p_values(&Setup::default().method(method), &truth, &weighted, toys);
            [0.32, 0.04].map(|level| {
                let (share, error) = (
                    share_up_to(&found, level),
                    binomial_error(level, found.len()),
                );
                println!("{method}, {name}: p ≤ {level:.3} in {share:.3} ± {error:.3}");
                share < level + 3.0 * error
            })
        });
    // Collected first, so that one failure does not hide the other kinds' figures.
    Vec::from_iter(safe)
        .iter()
        .all(|levels| *levels == [true; 2])
}

#[test]
fn weights_do_not_fool_the_sign_asymmetries() {
    let safe = [Method::Ratio, Method::Asymmetry].map(|method| weights_are_safe(method, 100, 99));
    assert_eq!(safe, [true; 2]);
}

#[test]
#[ignore = "minutes"]
fn weights_do_not_fool_any_method() {
    let safe = Method::ALL.map(|method| weights_are_safe(method, 1000, TOYS));
    assert_eq!(safe, Method::ALL.map(|_| true));
}
