//! The flags of the methods `moments` and `likelihood`, and the model's detector.

use crate::scratch::Scratch;
use crate::support::{json, refusal, semilep};
use serde_json::Value;

const UNBINNED: [&str; 3] = ["--method", "likelihood", "--nominal"];
const EFFICIENCY: [&str; 4] = [
    "--set",
    "detector.pion_momentum=0.2",
    "--set",
    "detector.lepton_momentum=1",
];

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// The largest distance of a bin's phase from the model's, in degrees and in its errors.
fn worst_miss(analysis: &Value) -> (f64, f64) {
    analysis["bins"]
        .as_array()
        .unwrap()
        .iter()
        .fold((0.0, 0.0), |worst, bin| {
            let miss = (number(&bin["delta0_deg"]) - number(&bin["model_delta0_deg"])).abs();
            (
                miss.max(worst.0),
                (miss / number(&bin["delta0_error_deg"])).max(worst.1),
            )
        })
}

#[test]
fn data_that_are_read_again_in_another_role_are_refused() {
    let scratch = Scratch::new();
    let data = scratch.generate("data.h5", &["-n", "3000", "--seed", "1"]);
    let respelled = scratch.path("./data.h5");
    for (flags, role) in [
        (
            &["--background", &respelled, "--background-yield", "300"][..],
            "background",
        ),
        (&["--accepted", &data], "simulation"),
    ] {
        let message = refusal(&[&["analyze", &data][..], &UNBINNED, flags].concat());
        assert!(
            message.contains(&format!("in both the data and the {role}")),
            "{message}"
        );
    }
}

#[test]
fn a_file_is_fitted_with_accepted_events_a_background_and_the_other_channel() {
    let scratch = Scratch::new();
    let data = scratch.generate("data.h5", &["-n", "5000", "--seed", "1"]);
    let simulated = scratch.generate(
        "mc.h5",
        &["-n", "50000", "--seed", "2", "--set", "lepton=mu"],
    );
    let sidebands = scratch.generate("sidebands.h5", &["-n", "2000", "--seed", "3"]);
    let neutral = scratch.generate(
        "neutral.h5",
        &[
            "-n",
            "5000",
            "--set",
            "channel=D0pi+",
            "--set",
            "mass_min=2.02",
        ],
    );
    let fit = |flags: &[&str]| json(&[&["analyze", &data][..], &UNBINNED, flags].concat());
    let error = |analysis: &Value| number(&analysis["bins"][3]["delta0_error_deg"]);

    let plain = fit(&[]);
    let accepted = fit(&["--accepted", &simulated]);
    let subtracted = fit(&["--background", &sidebands, "--background-yield", "1500"]);
    let joint = fit(&["--joint", &neutral]);
    for analysis in [&plain, &accepted, &subtracted, &joint] {
        assert!(worst_miss(analysis).1 < 4.0, "{analysis}");
        assert_eq!(analysis["events"], 5000);
    }
    assert!(error(&joint) < 0.8 * error(&plain) && error(&subtracted) > 1.3 * error(&plain));
    assert_eq!(joint["second_channel"]["channel"], "D0pi+");
    assert_eq!(
        accepted["likelihood"]["normalisation"],
        "50000 accepted events"
    );

    let held = fit(&["--form-factors", "fixed", "--s-wave-slope", "0.1"]);
    assert!(held["likelihood"]["g_ratio"]["error"].is_null());
    assert!((number(&held["likelihood"]["g_ratio"]["value"]) - 1.0).abs() < 1e-9);
    assert!((0.09..0.1).contains(&number(&held["likelihood"]["s_wave_slope"]["error"])));

    for (flags, cause) in [
        (
            &["--accepted", &simulated, "--nominal"][..],
            "need --method likelihood",
        ),
        (&["--joint", &sidebands], "both sets are of D+pi-"),
        (
            &["--background", &sidebands, "--background-yield", "6000"],
            "background yield",
        ),
        (
            &["--method", "likelihood", "--form-factors", "0"],
            "width of a constraint",
        ),
        (
            &["--method", "likelihood", "--ignore-detector"],
            "no [detector]",
        ),
    ] {
        let message = refusal(&[&["analyze", &data], flags].concat());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_command_that_does_not_apply_the_detector_says_so() {
    let scratch = Scratch::new();
    let path = scratch.path("events.csv");
    let run = semilep()
        .args(["generate", "--backend", "cpu", "-n", "10", "-o", &path])
        .args(EFFICIENCY)
        .assert()
        .success();
    assert!(
        String::from_utf8_lossy(&run.get_output().stderr)
            .contains("does not apply the model's [detector]")
    );
    assert!(!std::fs::read_to_string(path).unwrap().contains("detector"));
}

#[test]
fn the_models_efficiency_biases_a_study_only_if_it_is_ignored() {
    let study = |flags: &[&str]| {
        let found = json(
            &[
                &["study", "--luminosity", "10000", "--backend", "cpu"][..],
                &UNBINNED,
                &EFFICIENCY,
                flags,
            ]
            .concat(),
        );
        worst_miss(&found["scenarios"][0]).0
    };
    assert!(study(&[]) < 0.05);
    assert!(study(&["--ignore-detector"]) > 3.0);
}

#[test]
fn toys_pass_through_the_detector() {
    for method in ["asymmetry", "moments", "likelihood"] {
        let scratch = Scratch::new();
        let path = scratch.path("toys.csv");
        let flags = [
            "toys",
            "-n",
            "20",
            "--luminosity",
            "1000",
            "--events-per-fb",
            "1",
            "--backend",
            "cpu",
            "-o",
            &path,
        ];
        json(
            &[
                &flags[..],
                &[
                    "--method",
                    method,
                    "--set",
                    "detector.background_fraction=0.5",
                ],
            ]
            .concat(),
        );
        let mut rows = csv::ReaderBuilder::new()
            .comment(Some(b'#'))
            .from_path(path)
            .unwrap();
        let column = rows
            .headers()
            .unwrap()
            .iter()
            .position(|name| name == "events")
            .unwrap();
        let total: f64 = rows
            .records()
            .map(|row| row.unwrap()[column].parse::<f64>().unwrap())
            .sum();
        // As many background events as signal, with a Poisson error of 200 on the total.
        assert!((total - 40_000.0).abs() < 800.0, "{method} {total}");
    }
}

#[test]
fn a_joint_fit_allows_for_the_second_files_mass_range() {
    let scratch = Scratch::new();
    let data = scratch.generate("data.h5", &["-n", "2e5"]);
    let cut = ["--set", "channel=D0pi+", "--set", "mass_min=2.02"];
    let neutral = scratch.generate(
        "neutral.h5",
        &[&["-n", "2e5", "--seed", "2"][..], &cut].concat(),
    );
    let joint = json(&[&["analyze", &data, "--joint", &neutral][..], &UNBINNED].concat());
    assert!(worst_miss(&joint).1 < 3.5, "{joint}");
}

#[test]
fn accepted_events_must_suit_the_data() {
    let scratch = Scratch::new();
    let data = scratch.generate("data.h5", &["-n", "5000"]);
    for (name, setting, cause) in [
        ("narrow.h5", "mass_min=2.04", "only reach from 2.04"),
        ("tau.h5", "lepton=tau", "channel or lepton"),
        ("neutral.h5", "channel=D0pi+", "channel or lepton"),
    ] {
        let accepted = scratch.generate(name, &["-n", "50000", "--set", setting]);
        let message =
            refusal(&[&["analyze", &data, "--accepted", &accepted][..], &UNBINNED].concat());
        assert!(message.contains(cause), "{message}");
    }

    // Simulated events below the data's mass range do not count.
    let cut = scratch.generate("cut.h5", &["-n", "50000", "--set", "mass_min=2.04"]);
    let whole = scratch.generate("whole.h5", &["-n", "5e5", "--seed", "2"]);
    let fit = json(&[&["analyze", &cut, "--accepted", &whole][..], &UNBINNED].concat());
    assert!(worst_miss(&fit).1 < 3.5, "{fit}");
}

#[test]
fn the_datas_conventions_are_not_misapplied_to_other_files() {
    let scratch = Scratch::new();
    let generated = scratch.generate("generated.h5", &["-n", "20000", "--four-vectors"]);
    let message = refusal(&["analyze", &generated, "--chi-convention", "basf2"]);
    assert!(message.contains("our convention"), "{message}");

    // Any positive column serves as a weight.
    let weighted = [
        "analyze",
        &generated,
        "--column",
        "weight=D_E",
        "--accepted",
        &generated,
        "--allow=shared-events",
    ];
    let message = refusal(&[&weighted[..], &UNBINNED].concat());
    assert!(message.contains("--accepted-weight"), "{message}");
    let [with, without] = ["--accepted-weight=D_E", "--accepted-weight="]
        .map(|flag| json(&[&weighted[..], &UNBINNED, &[flag]].concat()));
    assert_ne!(with["pole"]["mass"], without["pole"]["mass"]);

    let reweighted = scratch.path("reweighted.h5");
    json(&["reweight", &generated, "-o", &reweighted, "--set", "q0=0.3"]);
    let message = refusal(&["analyze", &reweighted, "--column", "weight=D_E"]);
    assert!(message.contains("undoes that"), "{message}");
}

#[test]
fn stored_toys_have_the_truth_of_their_run() {
    let scratch = Scratch::new();
    let path = scratch.path("toys.h5");
    let model = [
        "--set",
        "s_wave.shape=table",
        "--set",
        "s_wave.table=[[2.05, 18], [2.15, 66], [2.3, 102]]",
    ];
    let toys = [
        "toys",
        "-n",
        "4",
        "--luminosity",
        "2000",
        "--ignore-detector",
        "-o",
        &path,
    ];
    let run = json(&[&toys[..], &UNBINNED, &EFFICIENCY, &model].concat());
    assert_eq!(run, json(&["toys", "--from", &path]));
}

/// By Wilks' theorem a Δχ² of 50 at the true pole has a probability of 10⁻¹¹. In this toy the
/// second-order elimination of the shared parameters overshoots far from the truth.
#[test]
fn the_profile_has_no_hole_far_from_the_minimum() {
    let toy = [
        "toys",
        "-n",
        "1",
        "--first-toy",
        "59631",
        "--luminosity",
        "1137",
        "--backend",
        "cpu",
    ];
    let found = json(&[&toy[..], &UNBINNED, &["--set", "s_wave.shape=k-matrix"]].concat());
    assert!(
        number(&found["reference_delta_chi2"]["median"]) < 50.0,
        "{found}"
    );
}
