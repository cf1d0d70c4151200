//! `semilep toys` and `semilep significance`.

use crate::support::{fixture, json, refusal};
use semilep::{Analyzer, Backend, Engine, ToyStudy, Toys};
use serde_json::Value;
use std::path::Path;
use std::process::{Command, Stdio};

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn run(line: &str, paths: &[&Path]) -> Value {
    let paths = paths.iter().map(|path| path.to_str().unwrap());
    json(&words(line).into_iter().chain(paths).collect::<Vec<_>>())
}

fn number(study: &Value, pointer: &str) -> f64 {
    study
        .pointer(pointer)
        .and_then(Value::as_f64)
        .unwrap_or_else(|| panic!("no {pointer}"))
}

#[test]
fn merged_ranges_equal_the_single_run_bit_for_bit() {
    let engine = |threads| {
        Engine::new(Backend::Cpu)
            .unwrap()
            .with_threads(threads)
            .unwrap()
    };
    for cell_level in [false, true] {
        let toys = Toys::new(Analyzer::new().seed(4), 365.0)
            .cell_level(cell_level)
            .keep_results(true);
        let first = 1 << 33;
        let part = |from: u64, to: u64| {
            let sent = toys
                .run(first + from..first + to, &engine(1))
                .unwrap()
                .to_bytes();
            ToyStudy::from_bytes(&sent).unwrap()
        };
        let whole = toys.run(first..first + 300, &engine(3)).unwrap();
        let merged = ToyStudy::merge([part(170, 300), part(0, 1), part(1, 170)]).unwrap();
        assert!(merged.to_bytes() == whole.to_bytes());
        assert_eq!(merged.columns().unwrap()[0].1.len(), 300);
        let cause = |parts: [ToyStudy; 2]| ToyStudy::merge(parts).unwrap_err().to_string();
        assert!(cause([part(0, 5), part(4, 9)]).contains("overlap"));
        assert!(cause([part(0, 5), part(6, 9)]).contains("gap"));
        let other = Toys::new(Analyzer::new().seed(4), 400.0).run(first + 5..first + 9, &engine(1));
        assert!(cause([part(0, 5), other.unwrap()]).contains("luminosity_fb"));
    }
}

#[test]
fn shards_on_disk_merge_to_the_single_run() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b, joined] = ["a.h5", "b.h5", "joined.h5"].map(|name| folder.path().join(name));
    run(
        "toys -n 120 --luminosity 365 --method ratio --backend cpu -o",
        &[&a],
    );
    run(
        "toys -n 80 --first-toy 120 --luminosity 365 --method ratio --backend cpu -o",
        &[&b],
    );
    run("merge -o", &[&joined, &b, &a]);
    let whole = run(
        "toys -n 200 --luminosity 365 --method ratio --backend cpu",
        &[],
    );
    assert_eq!(run("toys --from", &[&joined]), whole);
    assert_eq!(run("toys --from", &[&b, &a]), whole);
}

#[test]
fn a_killed_run_resumes_to_the_same_result() {
    let folder = tempfile::tempdir().unwrap();
    let [killed, whole, checkpoints] =
        ["killed.csv", "whole.csv", "killed.csv.checkpoints"].map(|name| folder.path().join(name));
    let line = "toys -n 9000 --luminosity 5000 --cells --threads 1 --checkpoint-every 0 -o";
    let mut command = Command::new(env!("CARGO_BIN_EXE_semilep"));
    let mut child = command
        .args(words(line))
        .arg(&killed)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !checkpoints.join("toys-from-0.h5").exists() {
        assert!(
            child.try_wait().unwrap().is_none(),
            "the run ended without a checkpoint"
        );
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!killed.exists());

    let other_seed = [&words(line)[..], &[killed.to_str().unwrap(), "--seed", "2"]].concat();
    assert!(refusal(&other_seed).contains("different seeds"));
    assert_eq!(run(line, &[&killed]), run(line, &[&whole]));
    assert!(std::fs::read(killed).unwrap() == std::fs::read(whole).unwrap());
    assert!(!checkpoints.exists());
}

#[test]
fn a_stored_file_of_the_first_format_is_read() {
    let study = run("toys --from", &[&fixture("stored/toys_v1.h5")]);
    assert_eq!(
        (&study["toys"], &study["first_toy"], &study["method"]),
        (&5.into(), &10.into(), &"asymmetry".into())
    );
}

#[test]
fn toys_of_events_and_of_cells_agree_and_few_fits_fail() {
    let [events, cells] = ["--backend cpu", "--cells"]
        .map(|flag| run(&format!("toys -n 4000 --luminosity 2000 {flag}"), &[]));
    // Four times the error of each difference.
    for (key, tolerance) in [
        ("/coverage/pole_68", 0.045),
        ("/coverage/scattering_length_68", 0.045),
        ("/shares/negative_scattering_length", 0.042),
        ("/reference_delta_chi2/median", 1.8),
        ("/events/median", 4.0),
        ("/events/upper", 5.0),
        ("/delta0_deg/2/spread", 1.8),
    ] {
        assert!(
            (number(&events, key) - number(&cells, key)).abs() < tolerance,
            "{key}"
        );
    }
    assert!(number(&events, "/failed") < 40.0);
    assert!(number(&events, "/coverage/pole_68") < 0.6);
}

/// With 50,000 events Wilks' theorem holds.
#[test]
fn nominal_regions_cover_with_many_events() {
    let study = run(
        "toys -n 3000 --luminosity 1e5 --cells --set s_wave.shape=k-matrix --set s_wave.m_r=2.21 --set s_wave.g0=24",
        &[],
    );
    for key in [
        "/coverage/pole_68",
        "/coverage/scattering_length_68",
        "/pole_mass/coverage_68",
        "/pole_width/coverage_68",
    ] {
        assert!(
            (number(&study, key) - 0.683).abs() < 0.03,
            "{key}: {}",
            number(&study, key)
        );
    }
    assert!((number(&study, "/delta0_deg/3/pull_width") - 1.0).abs() < 0.05);
}

#[test]
fn calibrated_regions_cover_with_few_events() {
    for truth in [
        "--luminosity 365",
        "--luminosity 1137 --set s_wave.shape=k-matrix --set s_wave.pole_mass=2.2 --set s_wave.pole_width=0.15",
    ] {
        let study = run(&format!("toys -n 5000 --cells --calibrate {truth}"), &[]);
        for key in ["/coverage/pole_68", "/coverage/scattering_length_68"] {
            let coverage = number(&study, key);
            assert!((coverage - 0.68).abs() < 0.03, "{truth}: {key} {coverage}");
        }
    }
}

#[test]
fn failed_toys_stay_in_the_tally() {
    let study = run("toys -n 300 --luminosity 20 --cells", &[]);
    assert_eq!(study["toys"], 300);
    assert!(number(&study, "/failed") > 200.0);
    assert!(study["warnings"][0].to_string().contains("a fit failed in"));
    assert!(number(&study, "/coverage/pole_68") <= 1.0 - number(&study, "/shares/failed"));
}

#[test]
fn the_split_p_value_is_that_of_plain_toys() {
    let scan = run(
        "significance --luminosity 700 --plain-toys 100000 --no-search",
        &[],
    );
    let beyond = number(&scan, "/scenarios/0/plain/beyond_median");
    let predicted = 100_000.0 * number(&scan, "/scenarios/0/p_value");

    // The splitting has an error of about 8% here.
    assert!(
        beyond > 20.0
            && (beyond - predicted).abs() < 3.5 * (predicted + (0.08 * predicted).powi(2)).sqrt(),
        "{beyond} {predicted}"
    );
}

#[test]
fn impossible_studies_are_refused_by_name() {
    for (line, cause) in [
        ("toys -n 0 --luminosity 365", "1 to"),
        ("toys -n 10 --luminosity -1", "luminosity"),
        (
            "toys -n 10 --luminosity 365 --bins 2.5:2.8:4",
            "two mass bins",
        ),
        ("significance --bins 2:2.3:1", "two mass bins"),
        ("toys --from a.h5 --d-wave yes", "cannot be used with"),
        ("toys -n 10 --luminosity nan", "luminosity"),
        ("toys -n 10 --luminosity 1e12", "at most"),
        (
            "toys -n 10 --luminosity 365 --first-toy 18446744073709551610",
            "2^64",
        ),
        ("toys -n 10 --luminosity 365 --set lepton=tau", "tau"),
        ("toys -n 10 --luminosity 365 -o toys.txt", "must end in"),
        (
            "toys -n 10 --luminosity 365 --calibrate --calibration-toys 5",
            "100 to",
        ),
        ("significance --luminosity 0", "luminosity"),
    ] {
        let message = refusal(&words(line));
        assert!(message.contains(cause), "{line}: {message}");
    }
}
