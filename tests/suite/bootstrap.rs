//! `bootstrap`, against the sampling theory of a standard deviation and tests/reference/asymmetries_default.csv.

use crate::support::{assert_close, json, reference, refusal};
use semilep::{Backend, BootstrapOptions, Engine, EventSource, Events, Generator, Model};
use serde_json::Value;

fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn the_error_of_the_bootstrap_error_falls_as_the_root_of_the_replicas() {
    let folder = tempfile::tempdir().unwrap();
    let result = json(&[
        "bootstrap",
        "--events",
        "5e4",
        "--replicas",
        "8192",
        "--backend",
        "cpu",
        "--out",
        folder.path().to_str().unwrap(),
    ]);
    for level in ["event_level", "cell_level"] {
        for statistic in ["asymmetry_errors", "phase_errors", "correlations"] {
            let exponent = number(&result[level][statistic]["exponent"]);
            assert!(
                (exponent + 0.5).abs() < 0.05,
                "{level} {statistic} {exponent}"
            );
        }
        assert_close(
            number(&result[level]["asymmetry_errors"]["coefficient"]),
            0.5_f64.sqrt(),
            0.03,
        );
    }
    let one_percent = result["replicas_needed"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["precision"] == 0.01)
        .unwrap();
    assert_close(number(&one_percent["asymmetry_errors"]), 5001.0, 0.06);

    for (bin, row) in result["bins"]
        .as_array()
        .unwrap()
        .iter()
        .zip(reference("asymmetries_default.csv"))
    {
        let error = |way: &str, i: usize| number(&bin[way]["errors"][i]);
        // The phase is not linear in the asymmetries, so the formula is not the limit of its replicas.
        assert_close(error("event_level", 4), error("cell_level", 4), 0.05);
        for i in 0..4 {
            // 8192 replicas fix an error to 0.8%.
            assert_close(error("event_level", i), error("exact", i), 0.04);
            assert_close(error("cell_level", i), error("exact", i), 0.04);
        }
        assert_close(error("toys", 0), error("exact", 0), 0.05);
        assert_close(
            error("toys", 4),
            row["error_400_events_deg"] * (400.0_f64 / 5e4).sqrt(),
            0.05,
        );
    }
    let from_toys = |at: usize| number(&result["by_events"][at]["from_toys"]["asymmetry_errors"]);
    assert!(from_toys(0) > 3.0 * from_toys(result["by_events"].as_array().unwrap().len() - 1));
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(page.matches("<figure>").count() == 2 && !page.contains("NaN"));
}

#[test]
fn weights_enter_the_errors_and_unit_weights_change_nothing() {
    let engine = Engine::new(Backend::Cpu).unwrap();
    let events = Generator::new(&Model::default(), 3, &engine)
        .unwrap()
        .events(0..20_000)
        .unwrap();
    let run = |events: Events| {
        let result = BootstrapOptions::default()
            .replicas(4096)
            .events(&EventSource::from(events), &engine)
            .unwrap();
        serde_json::to_value(result).unwrap()
    };
    let weighted = |pattern: [f64; 4]| {
        run(events
            .clone()
            .with_weights((0..events.len()).map(|i| pattern[i % 4]).collect())
            .unwrap())
    };
    let (plain, unit, mixed) = (
        run(events.clone()),
        weighted([1.0; 4]),
        weighted([2.0, 1.0, 1.5, -0.5]),
    );
    assert!(mixed["cell_level"].is_null() && !plain["cell_level"].is_null());
    for bin in 0..6 {
        let error = |result: &Value, way: &str| number(&result["bins"][bin][way]["errors"][0]);
        assert_close(
            error(&unit, "event_level"),
            error(&plain, "event_level"),
            1e-6,
        );
        assert_close(error(&mixed, "event_level"), error(&mixed, "exact"), 0.05);
        // √⟨w²⟩/⟨w⟩
        assert_close(
            error(&mixed, "exact") / error(&plain, "exact"),
            1.875_f64.sqrt(),
            0.07,
        );
    }
}

#[test]
fn too_many_draws_and_weights_of_zero_are_refused() {
    let message = refusal(&["bootstrap", "--events", "1e10", "--replicas", "1e6"]);
    assert!(message.contains("1e15 at most"), "{message}");

    let engine = Engine::new(Backend::Cpu).unwrap();
    let generator = Generator::new(&Model::default(), 3, &engine).unwrap();
    for weight in [0.0, -1.0] {
        let events = generator
            .events(0..500)
            .unwrap()
            .with_weights(vec![weight; 500])
            .unwrap();
        let refused = BootstrapOptions::default().events(&events.into(), &engine);
        assert!(matches!(refused, Err(semilep::Error::Input(cause)) if cause.contains("weight")));
    }
}

#[test]
fn impossible_settings_are_refused() {
    for (arguments, cause) in [
        (["--replicas", "10"], "replicas"),
        (["--events", "0"], "no events"),
        (["--events", "1e19"], "--events can be 1e11 at most"),
        (["--precision", "5"], "precision"),
    ] {
        let message = refusal(&[&["bootstrap"], &arguments[..]].concat());
        assert!(message.contains(cause), "{message}");
    }
}
