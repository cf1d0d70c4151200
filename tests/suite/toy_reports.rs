//! `toys --out` and `significance --out`.

use crate::support::json;

fn check_report(arguments: &[&str], name: &str, figures: [&str; 3]) -> serde_json::Value {
    let folder = tempfile::tempdir().unwrap();
    let mut printed = json(
        &[
            arguments,
            &["--backend", "cpu", "--out", folder.path().to_str().unwrap()],
        ]
        .concat(),
    );
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    for figure in figures {
        let svg = read(&format!("{figure}.svg"));
        assert!(
            read("report.html").contains(&svg) && !svg.contains("NaN"),
            "{figure}"
        );
    }
    printed["format_version"] = 1.into();
    assert_eq!(
        read(&format!("{name}.json"))
            .parse::<serde_json::Value>()
            .unwrap(),
        printed
    );
    printed
}

#[test]
fn toys_have_figures_even_when_every_fit_fails() {
    // Two events on average cannot fill the three bins that a fit needs, and a thousand always do.
    for (luminosity, failed) in [("2000", 0..5), ("4", 50..51)] {
        let study = check_report(
            &["toys", "-n", "50", "--cells", "--luminosity", luminosity],
            "toys",
            ["coverage", "pulls", "test_statistic"],
        );
        assert!(
            failed.contains(&study["failed"].as_u64().unwrap()),
            "{study}"
        );
    }
}

#[test]
fn a_scan_of_the_significance_has_figures() {
    let arguments = [
        "significance",
        "--luminosity",
        "365,1137",
        "--no-search",
        "--calibrate",
        "--calibration-toys",
        "200",
    ];
    check_report(
        &arguments,
        "significance",
        ["significance", "test_statistic", "tail"],
    );
}
