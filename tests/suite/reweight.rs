//! `reweight`. The expectation is always a sample generated directly with the new model.

use crate::scratch::{Scratch, read_events};
use crate::support::{assert_close, json, refusal};
use semilep::{
    Backend, Engine, Event, EventSource, Events, InputOptions, Model, Reweighting, SampleDensity,
};
use std::f64::consts::TAU;

/// The χ² per cell between two samples' shares, in 24 cells of mass, q² and the signs of two angles.
fn distance(a: &Events, b: &Events) -> f64 {
    let shares = |events: &Events| {
        let (mut cells, mut total) = ([(0.0, 0.0); 24], 0.0);
        for (at, event) in events.iter().enumerate() {
            let weight = events.weights().map_or(1.0, |weights| weights[at]);
            let mass = usize::from(event.m_dpi > 2.08) + usize::from(event.m_dpi > 2.2);
            let signs = [
                event.q2 > 4.0,
                event.cos_theta_l > 0.0,
                event.chi.sin() > 0.0,
            ];
            let cell = &mut cells[signs
                .into_iter()
                .fold(mass, |cell, sign| 2 * cell + usize::from(sign))];
            *cell = (cell.0 + weight, cell.1 + weight * weight);
            total += weight;
        }
        cells.map(|(sum, squares)| (sum / total, squares / (total * total)))
    };
    shares(a)
        .into_iter()
        .zip(shares(b))
        .map(|(a, b)| (a.0 - b.0).powi(2) / (a.1 + b.1))
        .sum::<f64>()
        / 23.0
}

/// The 99.9% point of χ²/n for 23 degrees of freedom.
const AGREE: f64 = 2.16;

#[track_caller]
fn assert_mean_is_one(weights: &[f64]) {
    let mean =
        |power| weights.iter().map(|weight| weight.powi(power)).sum::<f64>() / weights.len() as f64;
    let error = ((mean(2) - mean(1).powi(2)) / weights.len() as f64).sqrt();
    assert!(
        (mean(1) - 1.0).abs() < 4.0 * error && error < 0.01,
        "{} ± {error}",
        mean(1)
    );
}

#[test]
fn a_reweighted_sample_agrees_with_a_direct_one() {
    let folder = Scratch::new();
    let (options, new_model) = (
        InputOptions::default(),
        ["--set", "s_wave.shape=breit-wigner"],
    );
    let old = folder.generate("old.h5", &["-n", "1e5", "--seed", "1"]);
    let direct = read_events(
        &folder.generate(
            "new.h5",
            &[&["-n", "1e5", "--seed", "2"], &new_model[..]].concat(),
        ),
        &options,
    );
    let (there, back) = (folder.path("there.h5"), folder.path("back.parquet"));
    let summary = json(&[&["reweight", &old, "-o", &there], &new_model[..]].concat());
    let reweighted = read_events(&there, &options);
    assert!(distance(&reweighted, &direct) < AGREE);
    assert!(distance(&read_events(&old, &options), &direct) > 10.0 * AGREE);
    let weights = reweighted.weights().unwrap();
    assert_mean_is_one(weights);
    let effective = weights.iter().sum::<f64>().powi(2)
        / weights.iter().map(|weight| weight * weight).sum::<f64>();
    assert_close(
        summary["effective_events"].as_f64().unwrap(),
        effective,
        1e-9,
    );

    json(&[
        "reweight",
        &there,
        "-o",
        &back,
        "--set",
        "s_wave.shape=uchpt",
    ]);
    let returned = read_events(&back, &options.carry("input_weight"));
    assert!(
        returned
            .weights()
            .unwrap()
            .iter()
            .all(|weight| (weight - 1.0).abs() < 1e-12)
    );
    assert_eq!(returned.column("input_weight"), Some(weights));
}

/// Uniform in a box round the physical region, each with a further uniform number.
fn box_points(count: usize) -> impl Iterator<Item = (Event, f64)> {
    // Weyl sequences: the fractional parts of multiples of square roots of primes.
    (1..=count).map(|at| {
        let [a, b, c, d, e, f] =
            [2.0, 3.0, 5.0, 7.0, 11.0, 13.0].map(|prime: f64| (at as f64 * prime.sqrt()).fract());
        let event = Event {
            q2: 11.0 * a,
            m_dpi: 2.0 + 0.3 * b,
            cos_theta: 2.0 * c - 1.0,
            cos_theta_l: 2.0 * d - 1.0,
            chi: TAU * e,
        };
        (event, f)
    })
}

#[test]
fn phase_space_and_a_density_column_lead_to_the_model() {
    let folder = Scratch::new();
    let direct = read_events(
        &folder.generate("a.h5", &["-n", "1e5"]),
        &InputOptions::default(),
    );
    let reweighted = |events: Events, from| {
        let found = Reweighting::new(from, &Model::default())
            .compute(
                &EventSource::from(events.clone()),
                &Engine::new(Backend::Cpu).unwrap(),
            )
            .unwrap();
        events
            .with_weights(found.weights().next().unwrap().1.to_vec())
            .unwrap()
    };
    // The product of the three break-up momenta, as in Raubold and Lynch's method, with dq² = 2√q² d√q².
    let momentum = |m: f64, a: f64, b: f64| {
        ((m * m - (a + b).powi(2)).max(0.0) * (m * m - (a - b).powi(2))).sqrt() / (2.0 * m)
    };
    let phase_space = |event: &Event| {
        momentum(5.27941, event.m_dpi, event.q2.sqrt()) * momentum(event.m_dpi, 1.86966, 0.13957039)
    };
    let flat = box_points(300_000).filter(|(event, height)| phase_space(event) > 0.9 * height);
    let flat = reweighted(
        flat.map(|point| point.0).collect(),
        SampleDensity::PhaseSpace,
    );
    assert_mean_is_one(flat.weights().unwrap());
    assert!(distance(&flat, &direct) < AGREE);

    let inside: Events = box_points(100_000)
        .map(|point| point.0)
        .filter(|event| phase_space(event) > 0.0)
        .collect();
    let density = vec![100_000.0 / (inside.len() as f64 * 11.0 * 0.3 * 4.0 * TAU); inside.len()];
    let uniform = reweighted(
        inside.with_column("p", density).unwrap(),
        SampleDensity::Column("p".to_owned()),
    );
    assert_mean_is_one(uniform.weights().unwrap());
    assert!(distance(&uniform, &direct) < AGREE);
}

#[test]
fn form_factor_variations_lie_on_both_sides_of_the_model() {
    let folder = Scratch::new();
    let (sample, output) = (
        folder.generate("a.h5", &["-n", "5000"]),
        folder.path("b.h5"),
    );
    let summary = json(&[
        "reweight",
        &sample,
        "-o",
        &output,
        "--form-factor-variations",
    ]);
    let names: Vec<&str> = summary["columns"].as_array().unwrap()[1..]
        .iter()
        .map(|name| name.as_str().unwrap())
        .collect();
    // Twelve BGL coefficients, less the one that a constraint fixes.
    assert_eq!(names.len(), 22);
    let events = read_events(
        &output,
        &names
            .iter()
            .fold(InputOptions::default(), |options, name| options.carry(name)),
    );
    assert!(
        events
            .weights()
            .unwrap()
            .iter()
            .all(|weight| (weight - 1.0).abs() < 1e-12)
    );
    for pair in names.chunks(2) {
        let [up, down] = [0, 1].map(|side| events.column(pair[side]).unwrap());
        assert_mean_is_one(up);
        assert!(
            up.iter()
                .zip(down)
                .map(|(up, down)| (up - 1.0) * (down - 1.0))
                .sum::<f64>()
                < 0.0,
            "{pair:?}"
        );
    }
}

#[test]
fn the_yield_follows_the_branching_fraction_only_on_request() {
    let folder = Scratch::new();
    let (sample, output) = (
        folder.generate("a.h5", &["-n", "20000"]),
        folder.path("b.h5"),
    );
    let setting = ("s_wave.branching_fraction", "1.36e-3");
    let ratio = Model::default()
        .with(&[setting])
        .unwrap()
        .branching_fraction()
        / Model::default().branching_fraction();
    let summary = json(&[
        "reweight",
        &sample,
        "-o",
        &output,
        "--keep-luminosity",
        "--set",
        &format!("{}={}", setting.0, setting.1),
    ]);
    assert_close(
        summary["sum_of_weights"].as_f64().unwrap(),
        20000.0 * ratio,
        0.01,
    );
}

#[test]
fn what_weights_cannot_do_is_refused() {
    let folder = Scratch::new();
    let (sample, output) = (folder.generate("a.h5", &["-n", "10"]), folder.path("b.h5"));
    let foreign = folder.write(
        "c.csv",
        "q2,m_dpi,cos_theta,cos_theta_l,chi,p\n1,2.1,0,0,1,0\n",
    );
    for (flags, cause) in [
        (&[&sample, "--set", "channel=D0pi+"][..], "channel"),
        (&[&sample, "--set", "lepton=tau"], "lepton"),
        (&[&foreign], "--from-model"),
        (&[&foreign, "--from-density", "p"], "density 0"),
    ] {
        let message = refusal(&[&["reweight", "-o", &output], flags].concat());
        assert!(message.contains(cause), "{message}");
    }
    assert!(!std::path::Path::new(&output).exists());
}
