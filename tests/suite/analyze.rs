//! `semilep analyze`, and the `Analyzer` behind it.

use crate::support::{assert_close, json, reference, refusal, semilep};
use rand::{RngExt, SeedableRng};
use semilep::{Analyzer, Backend, Engine, Event, EventSource, Events, Generator, Method, Model};
use serde_json::Value;
use std::fmt::Write;

fn engine() -> Engine {
    Engine::new(Backend::Cpu).unwrap()
}

fn nominal() -> Analyzer {
    Analyzer::new().with(&[("nominal", "true")]).unwrap()
}

/// The check takes the weight −1 beside uneven ones for a placeholder.
fn with_sidebands() -> Analyzer {
    nominal().with(&[("allow", "placeholder-weight")]).unwrap()
}

fn sample(model: &Model, count: u64) -> Events {
    Generator::new(model, 3, &engine())
        .unwrap()
        .events(0..count)
        .unwrap()
}

fn analyse(analyzer: &Analyzer, events: Events) -> Value {
    let mut found = serde_json::to_value(
        analyzer
            .events(&EventSource::from(events), &engine())
            .unwrap(),
    )
    .unwrap();
    found["input"].take();
    found["samples"][0]["input"].take();
    found["samples"][0]["read"].take();
    found
}

fn column(analysis: &Value, pointer: &str) -> Vec<f64> {
    let bins = analysis["bins"].as_array().unwrap().iter();
    bins.map(|bin| bin.pointer(pointer).unwrap().as_f64().unwrap())
        .collect()
}

fn csv_file(folder: &tempfile::TempDir, events: &Events) -> String {
    let mut text = "q2,m_dpi,cos_theta,cos_theta_l,chi\n".to_owned();
    for Event {
        q2,
        m_dpi,
        cos_theta,
        cos_theta_l,
        chi,
    } in events.iter()
    {
        writeln!(text, "{q2},{m_dpi},{cos_theta},{cos_theta_l},{chi}").unwrap();
    }
    let path = folder.path().join("events.csv");
    std::fs::write(&path, text).unwrap();
    path.to_str().unwrap().to_owned()
}

/// The 99.9% quantile of χ² with six degrees of freedom.
const CHI2_LIMIT: f64 = 22.46;

#[test]
fn the_phases_of_the_reference_table_come_back_and_mirror_with_chi() {
    let events = sample(&Model::default(), 300_000);
    let mirror = |event: Event| Event {
        chi: (-event.chi).rem_euclid(std::f64::consts::TAU),
        ..event
    };
    for method in [Method::Ratio, Method::Asymmetry] {
        for (sign, events) in [
            (1.0, events.clone()),
            (-1.0, events.iter().map(mirror).collect()),
        ] {
            let found = analyse(&nominal().method(method), events);
            let [delta0, delta1, error] =
                ["/delta0_deg", "/delta1_deg", "/delta0_error_deg"].map(|key| column(&found, key));
            let pull = |(bin, row): (usize, &std::collections::HashMap<String, f64>)| {
                let miss = delta0[bin] - delta1[bin] - sign * row["delta0_minus_delta1_deg"];
                ((miss + 90.0).rem_euclid(180.0) - 90.0) / error[bin]
            };
            let chi2: f64 = reference("asymmetries_default.csv")
                .iter()
                .enumerate()
                .map(|row| pull(row).powi(2))
                .sum();
            assert!(chi2 < CHI2_LIMIT, "{method} {sign}: {chi2}");
        }
    }
}

#[test]
fn an_injected_pole_comes_back_in_either_channel() {
    // The K matrix of the PDG's D0*(2300), whose pole is at 2.343 GeV with a width of 0.229 GeV.
    let pdg = [
        ("s_wave.shape", "k-matrix"),
        ("s_wave.m_r", "2.376356"),
        ("s_wave.g0", "13.02482"),
    ];
    for channel in [&[][..], &[("channel", "D0pi+"), ("mass_min", "2.02")]] {
        let model = Model::default().with(&[&pdg, channel].concat()).unwrap();
        let found = analyse(
            &nominal()
                .model(model.clone())
                .with(&[("reference", "2.343,0.229"), ("form", "k-matrix:2")])
                .unwrap(),
            sample(&model, 300_000),
        );
        assert!(
            found["reference"]["delta_chi2"].as_f64().unwrap() < 13.8,
            "{}",
            found["reference"]
        );
        assert!((found["pole"]["mass"].as_f64().unwrap() - 2.343).abs() < 0.02);
    }
}

#[test]
fn unit_weights_give_the_unweighted_result_and_a_common_factor_changes_no_error() {
    let events = sample(&Model::default(), 3000);
    let weighted = |weight: f64| events.clone().with_weights(vec![weight; 3000]).unwrap();
    for analyzer in [nominal(), nominal().with(&[("replicas", "200")]).unwrap()] {
        assert_eq!(
            analyse(&analyzer, weighted(1.0)),
            analyse(&analyzer, events.clone())
        );
    }
    let errors = |weight| column(&analyse(&nominal(), weighted(weight)), "/delta0_error_deg");
    errors(0.01)
        .into_iter()
        .zip(errors(1.0))
        .for_each(|(scaled, plain)| assert_close(scaled, plain, 1e-6));
}

/// Signal with uneven weights, over an isotropic background that a sideband of weight −1 subtracts.
fn subtracted(signal: &[Event], random: &mut impl rand::Rng) -> Events {
    let mut rows: Vec<(Event, f64)> = signal
        .iter()
        .map(|event| (*event, 0.5 + 0.1 * event.q2))
        .collect();
    for event in &signal[..signal.len() / 2] {
        let (cos_theta_l, chi) = (
            random.random_range(-1.0..1.0),
            random.random_range(0.0..std::f64::consts::TAU),
        );
        rows.push((
            Event {
                cos_theta_l,
                chi,
                ..*event
            },
            if random.random() { 1.0 } else { -1.0 },
        ));
    }
    let (events, weights): (Vec<_>, _) = rows.into_iter().unzip();
    Events::from_iter(events).with_weights(weights).unwrap()
}

#[test]
fn weighted_errors_match_the_spread_over_toys() {
    const TOYS: usize = 150;
    let signal: Vec<Event> = sample(&Model::default(), 20_000 * TOYS as u64)
        .iter()
        .collect();
    let mut random = rand::rngs::SmallRng::seed_from_u64(1);
    let toys: Vec<Value> = signal
        .chunks(20_000)
        .map(|toy| analyse(&with_sidebands(), subtracted(toy, &mut random)))
        .collect();
    for name in [
        "sin_chi",
        "cos_l_cos_chi",
        "cos_chi",
        "cos_l_sin_chi",
        "cos_theta",
    ] {
        let of_toy = |toy| {
            ["asymmetries", "asymmetry_errors"].map(|key| column(toy, &format!("/{key}/{name}")))
        };
        let rows: Vec<_> = toys.iter().map(of_toy).collect();
        let mut squares = 0.0;
        for bin in 0..6 {
            let mean = rows.iter().map(|[values, _]| values[bin]).sum::<f64>() / TOYS as f64;
            squares += rows
                .iter()
                .map(|[values, errors]| ((values[bin] - mean) / errors[bin]).powi(2))
                .sum::<f64>();
        }
        // The width of 900 pulls is known to 2.4%.
        let width = (squares / (6 * (TOYS - 1)) as f64).sqrt();
        println!("pull width of {name}: {width:.3}");
        assert_close(width, 1.0, 0.08);
    }
    // The fit's χ² also tests the correlations. It has 9 degrees of freedom, so its mean is known to 3.8%.
    let mean_chi2 = toys
        .iter()
        .map(|toy| toy["pole"]["chi2"].as_f64().unwrap())
        .sum::<f64>()
        / TOYS as f64;
    println!("mean χ² of the pole fit: {mean_chi2:.2}");
    assert_close(mean_chi2, 9.0, 0.12);
}

#[test]
fn replicas_reproduce_the_exact_errors_with_and_without_weights() {
    let plain = sample(&Model::default(), 6000);
    let weighted = subtracted(
        &plain.iter().collect::<Vec<_>>(),
        &mut rand::rngs::SmallRng::seed_from_u64(2),
    );
    for events in [plain, weighted] {
        let errors = |analyzer| {
            column(
                &analyse(&analyzer, events.clone()),
                "/asymmetry_errors/cos_chi",
            )
        };
        for (drawn, exact) in errors(with_sidebands().with(&[("replicas", "5000")]).unwrap())
            .into_iter()
            .zip(errors(with_sidebands()))
        {
            // Four times the error of an error from 5,000 replicas.
            assert_close(drawn, exact, 0.04);
            assert_ne!(drawn, exact);
        }
    }
}

#[test]
fn the_command_gives_the_promised_keys_and_warns_of_nominal_intervals() {
    let folder = tempfile::tempdir().unwrap();
    let file = csv_file(&folder, &sample(&Model::default(), 1000));
    let nominal = json(&["analyze", &file, "--nominal"]);
    assert_eq!(nominal["events"], 1000);
    let cells = nominal["bins"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|bin| bin["cells"].as_array().unwrap());
    assert_eq!(cells.map(|cell| cell.as_u64().unwrap()).sum::<u64>(), 1000);
    for key in [
        "/pole/mass",
        "/pole/width",
        "/scattering_length/value",
        "/scattering_length/lower_limit_90",
        "/scattering_length/inverse/upper",
    ] {
        assert!(nominal.pointer(key).unwrap().is_number(), "{key}");
    }
    assert!(
        nominal["warnings"][0]
            .as_str()
            .unwrap()
            .contains("undercover")
    );

    let calibrate = |threads| {
        let mut found = json(&[
            "analyze",
            &file,
            "--calibrate",
            "--calibration-toys",
            "200",
            "--threads",
            threads,
        ]);
        found["provenance"]["command"].take();
        found
    };
    let calibrated = calibrate("1");
    assert_eq!(calibrated, calibrate("3"));
    assert_eq!(calibrated["warnings"].as_array().unwrap().len(), 0);
    let number = |analysis: &Value, key: &str| analysis.pointer(key).unwrap().as_f64().unwrap();
    assert!(
        number(&calibrated, "/reference/significance")
            < number(&nominal, "/reference/significance")
    );
    assert!(
        number(&calibrated, "/scattering_length/inverse/upper")
            > number(&nominal, "/scattering_length/inverse/upper")
    );
}

#[test]
fn a_handful_of_events_is_reported_as_such() {
    let folder = tempfile::tempdir().unwrap();
    let file = csv_file(&folder, &sample(&Model::default(), 4));
    for extra in [
        &[][..],
        &["--method", "ratio"],
        &["--free-g1"],
        &["--calibrate", "--calibration-toys", "100"],
    ] {
        let found = json(&[&["analyze", &file], extra].concat());
        assert_eq!(found["pole"]["converged"], false);
        assert!(found["pole"]["mass"].is_null() && found["bins"][0]["delta0_deg"].is_null());
    }
    let run = semilep().args(["analyze", &file]).assert().success();
    let text = String::from_utf8_lossy(&run.get_output().stdout).into_owned();
    assert!(
        text.contains("empty") && text.contains("NOT determined"),
        "{text}"
    );
}

#[test]
fn what_cannot_be_analysed_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let file = csv_file(&folder, &sample(&Model::default(), 50));
    for (flags, cause) in [
        ("--set lepton=tau", "tau"),
        ("--set channel=D0pi+ --bins 2.0:2.3:6", "above the D* peak"),
        ("--bins 1.8,1.9", "below the Dπ threshold"),
        ("--bins 2.35,2.4", "no event lies within"),
        ("--method asymetry", "did you mean `asymmetry`"),
        ("--replicas 1", "replicas"),
        ("--form k-matrix:3 --free-g2", "two terms"),
    ] {
        let arguments: Vec<&str> = ["analyze", &file]
            .into_iter()
            .chain(flags.split(' '))
            .collect();
        let message = refusal(&arguments);
        assert!(message.contains(cause), "{flags}: {message}");
    }
}
