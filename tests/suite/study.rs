//! `study`, against tests/reference/sensitivity_default.csv from an independent implementation.

use crate::support::{assert_close, json, reference, refusal, semilep};
use serde_json::Value;
use std::collections::HashMap;

fn study(arguments: &[&str]) -> Value {
    json(&[&["study", "--backend", "cpu"], arguments].concat())
}

fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no number"))
}

/// Each scenario with its row of the table, which lists `ratio` and then `asymmetry`.
fn with_reference<'a>(study: &'a Value, method: &str) -> Vec<(&'a Value, HashMap<String, f64>)> {
    let rows = reference("sensitivity_default.csv")
        .into_iter()
        .skip(if method == "ratio" { 0 } else { 5 });
    let pairs: Vec<_> = study["scenarios"]
        .as_array()
        .unwrap()
        .iter()
        .zip(rows)
        .collect();
    assert_eq!((pairs.len(), &study["method"]), (5, &method.into()));
    for (scenario, row) in &pairs {
        assert_eq!(scenario["luminosity_fb"], row["luminosity_fb"]);
    }
    pairs
}

#[test]
fn the_exact_expectation_matches_the_reference() {
    for method in ["ratio", "asymmetry"] {
        let study = study(&["--exact", "--method", method]);
        for (scenario, row) in with_reference(&study, method) {
            let (pole, a) = (&scenario["pole"], &scenario["scattering_length"]);
            for (found, column) in [
                (&scenario["events"], "events"),
                (&pole["mass"], "pole_mass"),
                (&pole["width"], "pole_width"),
                (&scenario["reference"]["delta_chi2"], "delta_chi2_rpp"),
                (&a["value"], "a_fm"),
                (&a["lower_limit_90"], "a_lower_90"),
            ] {
                assert_close(number(found), row[column], 1e-2);
            }
            assert!((number(&a["inverse"]["upper"]) - row["inv_a_hi"]).abs() < 1e-2);
            assert_eq!(
                a["upper"].is_null(),
                row["inv_a_lo"].is_nan() || row["inv_a_lo"] < 0.0
            );
        }
    }
}

#[test]
fn the_default_study_matches_the_reference_within_its_sampling_error() {
    let study = study(&[]);
    assert_eq!(
        (&study["sample_events"], &study["replicas"]),
        (&10_000_000.into(), &10_000.into())
    );
    let pairs = with_reference(&study, "ratio");
    // Four standard deviations of the large sample: the errors at 10/ab, scaled to 10⁷ events.
    let (largest, its_row) = &pairs[4];
    let scale = 4.0 * (its_row["events"] / 1e7).sqrt();
    let error =
        |interval: &Value| 0.5 * scale * (number(&interval["upper"]) - number(&interval["lower"]));
    for (scenario, row) in &pairs {
        let (pole, a) = (&scenario["pole"], &scenario["scattering_length"]);
        for (found, expected, tolerance) in [
            (
                &pole["mass"],
                row["pole_mass"],
                error(&largest["pole"]["mass_interval"]),
            ),
            (
                &pole["width"],
                row["pole_width"],
                error(&largest["pole"]["width_interval"]),
            ),
            (
                &a["inverse"]["value"],
                1.0 / row["a_fm"],
                error(&largest["scattering_length"]["inverse"]),
            ),
        ] {
            assert!(
                (number(found) - expected).abs() < tolerance,
                "{found} is not {expected} ± {tolerance}"
            );
        }
        // 10⁴ replicas fix a variance to 1.4%, and Δχ² rests on about three bins. The sample adds 0.4%.
        let tolerance = 4.0 * (0.014 / 3.0_f64.sqrt()).hypot(0.004);
        assert_close(
            number(&scenario["reference"]["delta_chi2"]),
            row["delta_chi2_rpp"],
            tolerance,
        );
        assert_close(
            number(&a["inverse"]["upper"]),
            row["inv_a_hi"],
            2.0 * tolerance,
        );
        assert_eq!([&pole["converged"], &a["converged"]], [true, true]);
    }
    assert_eq!(pairs[3].0["paper"]["lower_limit_90"], 0.11);
}

#[test]
fn an_injected_pole_comes_back_and_threads_change_nothing() {
    let model = [
        "--set",
        "s_wave.shape=k-matrix",
        "--set",
        "s_wave.pole_mass=2.2",
        "--set",
        "s_wave.pole_width=0.15",
    ];
    let run = |threads| {
        study(
            &[
                &model[..],
                &[
                    "-n",
                    "1e6",
                    "--replicas",
                    "500",
                    "--luminosity",
                    "1e4",
                    "--threads",
                    threads,
                ],
            ]
            .concat(),
        )["scenarios"]
            .clone()
    };
    let scenarios = run("1");
    assert_eq!(scenarios, run("3"));
    let pole = &scenarios[0]["pole"];
    assert!(
        (number(&pole["mass"]) - 2.2).abs() < 0.003
            && (number(&pole["width"]) - 0.15).abs() < 0.006,
        "{pole}"
    );
}

#[test]
fn a_variation_shifts_the_results_as_a_study_of_that_model_does() {
    let common = ["--exact", "--luminosity", "5000"];
    let nominal = study(&[&common[..], &["--model-uncertainty"]].concat());
    let variations = nominal["model_uncertainty"]["variations"]
        .as_array()
        .unwrap();
    let shift = |name: &str, key: &str| {
        number(
            &variations
                .iter()
                .find(|variation| variation["name"] == name)
                .unwrap()[key],
        )
    };
    let delta_chi2 = |study: &Value| number(&study["scenarios"][0]["reference"]["delta_chi2"]);

    // The S wave's size cancels in the bin weights, so here the nominal ones are also the true ones.
    let setting = format!(
        "s_wave.branching_fraction={}",
        0.68e-3 * (1.0 + 0.075 / 0.676)
    );
    let varied = study(&[&common[..], &["--set", &setting]].concat());
    assert_close(
        shift("S-wave fraction × 1.11", "delta_chi2"),
        delta_chi2(&varied) - delta_chi2(&nominal),
        1e-3,
    );
    assert!(shift("S-wave fraction × 1.11", "mass").abs() < 1e-4);
    assert!(shift("D* form factors", "delta_chi2") > 0.01 * delta_chi2(&nominal));
    assert!(shift("g1 free", "delta_chi2") < 0.0 && shift("g2 free", "delta_chi2") < 0.0);
    assert!(
        variations
            .iter()
            .all(|variation| variation["converged"] == true)
    );
}

#[test]
fn the_unbinned_methods_and_the_calibration_reach_the_study() {
    let scenario = |arguments: &[&str]| {
        study(&[&["--exact", "--luminosity", "772"], arguments].concat())["scenarios"][0].clone()
    };
    // The errors of the third bin for 400 events, from an independent calculation of the Fisher information.
    for (method, error) in [("moments", 24.0), ("likelihood", 9.0)] {
        assert_close(
            number(&scenario(&["--method", method])["bins"][2]["delta0_error_deg"]),
            error,
            0.1,
        );
    }
    let calibrated = &scenario(&["--calibrate", "--calibration-toys", "200"])["reference"];
    assert!(
        number(&calibrated["significance"]) < number(&calibrated["nominal_significance"]) - 0.5,
        "{calibrated}"
    );
}

#[test]
fn reports_hold_every_figure_and_number() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("new/study");
    let printed = study(&[
        "-n",
        "2e5",
        "--replicas",
        "200",
        "--out",
        out.to_str().unwrap(),
    ]);
    let read = |name: &str| std::fs::read_to_string(out.join(name)).unwrap();
    let page = read("report.html");
    for figure in ["mass_spectrum", "angles", "asymmetries", "pole", "phase"] {
        let svg = read(&format!("{figure}.svg"));
        assert!(page.contains(&svg) && !svg.contains("NaN"), "{figure}");
    }
    assert!(
        read("phase.svg").contains("ALICE") && !page.contains("src=") && !page.contains("href=")
    );
    // A stored file names a setting, where the command line prints its flag.
    let stored = read("study.json").replace("`calibrate`", "--calibrate");
    let stored: Value = serde_json::from_str(&stored).unwrap();
    assert_eq!(
        (&stored["scenarios"], &stored["format_version"]),
        (&printed["scenarios"], &1.into())
    );
    assert!(read("scenarios.csv").contains(&printed["scenarios"][4]["pole"]["mass"].to_string()));
    assert_eq!(read("bins.csv").lines().count(), 31);
    assert!(refusal(&["study", "--out", out.to_str().unwrap()]).contains("--force"));

    let (events, out) = (
        folder.path().join("events.h5"),
        folder.path().join("analysis"),
    );
    for size in ["3000", "5"] {
        semilep()
            .args(["generate", "--force", "-n", size, "-o"])
            .arg(&events)
            .assert()
            .success();
        semilep()
            .args(["analyze", "--force"])
            .arg(&events)
            .arg("--out")
            .arg(&out)
            .assert()
            .success();
        let page = std::fs::read_to_string(out.join("report.html")).unwrap();
        assert!(page.matches("<figure>").count() == 4 && !page.contains("NaN"));
    }
}

#[test]
fn impossible_studies_are_refused() {
    for (arguments, cause) in [
        (["--luminosity", "-5"], "luminosity -5"),
        (["--luminosity", "nan"], "luminosity NaN"),
        (["--events", "10"], "large sample"),
        (["--replicas", "1"], "replicas"),
        (["--set", "lepton=tau"], "tau"),
    ] {
        let message = refusal(&[&["study"], &arguments[..]].concat());
        assert!(message.contains(cause), "{message}");
    }
}
