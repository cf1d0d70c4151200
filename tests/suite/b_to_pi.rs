//! `b-to-pi`. Expected values come from independent fits in Python, such as
//! `tests/oracles/luo_rosner.py`, from HFLAV and from Luo and Rosner.

use crate::support::{assert_close, fixture, json, refusal, semilep};
use serde_json::Value;

fn fit(arguments: &[&str]) -> Value {
    json(&[&["b-to-pi"], arguments].concat())
}

#[track_caller]
fn assert_within(found: &Value, expected: f64, tolerance: f64) {
    assert!(
        (found.as_f64().unwrap() - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

/// Errors must agree to 2%.
#[track_caller]
fn assert_estimate(found: &Value, [value, up, down]: [f64; 3], tolerance: f64) {
    assert_within(&found["value"], value, tolerance);
    assert_close(found["up"].as_f64().unwrap(), up, 0.02);
    assert_close(found["down"].as_f64().unwrap(), down, 0.02);
}

#[track_caller]
fn assert_headline(fit: &Value, [vub, vub_error]: [f64; 2], b_tree: f64, chi2: f64, ndf: u64) {
    assert_eq!(
        (&fit["converged"], &fit["ndf"]),
        (&true.into(), &ndf.into())
    );
    assert_within(&fit["vub"], vub, 0.005);
    assert_within(&fit["parameters"][0]["error"], vub_error, 0.02 * vub_error);
    assert_within(&fit["b_tree"], b_tree, 0.01);
    assert_within(&fit["chi2"], chi2, 0.05);
    let sources = fit["sources"].as_array().unwrap().iter();
    assert_within(
        &fit["chi2"],
        sources.map(|source| source["chi2"].as_f64().unwrap()).sum(),
        1e-9,
    );
}

fn printed_inputs(arguments: &[&str]) -> String {
    let run = semilep()
        .args(["b-to-pi", "--toml"])
        .args(arguments)
        .assert()
        .success();
    String::from_utf8(run.get_output().stdout.clone()).unwrap()
}

#[test]
fn present_day_fits_match() {
    let hflav = fit(&["--inputs", "hflav-2021"]);
    assert_headline(&hflav, [3.673, 0.141], 6.355, 12.09, 13);
    assert_within(&hflav["fitted_b_tree"]["error"], 0.301, 0.006);
    assert!(
        hflav["comparison"]["rows"]
            .as_array()
            .unwrap()
            .iter()
            .all(|row| row["reproduced"] == true)
    );
    let flag = fit(&[]);
    assert_headline(&flag, [3.690, 0.208], 6.445, 11.26, 12);
    assert_within(&flag["fitted_b_tree"]["error"], 0.311, 0.006);
    for (fit, coefficients) in [
        (&hflav, [0.4175, -0.4028, -0.5884]),
        (&flag, [0.4219, -0.4641, -0.4485]),
    ] {
        for (n, expected) in coefficients.into_iter().enumerate() {
            assert_within(&fit["parameters"][n + 1]["value"], expected, 0.001);
        }
    }
    let amplitudes = [
        ("t", 2.539, 0.063),
        ("r_pipi", 0.833, 0.052),
        ("p", 0.908, 0.0118),
        ("p_over_t", 0.358, 0.010),
        ("r", 0.1487, 0.0042),
    ];
    for (key, value, error) in amplitudes {
        assert_estimate(&flag["amplitudes"][key], [value, error, error], 0.001);
    }
    assert_within(&fit(&["--a1", "0.913"])["r_pipi"], 1.0, 0.002);
}

#[test]
fn the_librarys_curves_are_those_of_the_fit() {
    let fit = semilep::b_to_pi::Inputs::built_in("flag-2024")
        .unwrap()
        .fit()
        .unwrap();
    // FLAG's point at 22 GeV² has an error of 5%.
    assert_close(fit.form_factor(22.0), 2.0037, 0.05);
    let midpoint_rule: f64 = (0..3000)
        .map(|i| 0.01 * fit.rate(0.01 * f64::from(i) + 0.005))
        .sum();
    assert_close(
        fit.partial_branching_fraction(-1.0, f64::INFINITY),
        midpoint_rule,
        1e-5,
    );
}

#[test]
fn the_fits_of_2003_match() {
    let alone = fit(&["--inputs", "luo-rosner-2003"]);
    assert_headline(&alone, [4.110, 0.610], 5.2215, 2.411, 1);
    assert_within(&alone["parameters"][1]["value"], 0.2025, 0.0005);
    assert_estimate(&alone["parameters"][2], [1.059, 0.814, 0.579], 0.005);
    assert_estimate(&alone["fitted_b_tree"], [5.2215, 1.975, 1.799], 0.01);

    let seven = fit(&["--inputs", "luo-rosner-2003", "--fermilab-points"]);
    assert_headline(&seven, [3.626, 0.413], 5.2235, 7.083, 8);
    assert_within(&seven["parameters"][1]["value"], 0.2295, 0.0005);
    assert_estimate(&seven["parameters"][2], [1.166, 0.726, 0.506], 0.005);
    assert_estimate(&seven["fitted_b_tree"], [5.2235, 1.840, 1.698], 0.01);
    assert!(seven["warnings"].to_string().contains("assumed"));
}

#[test]
fn the_papers_numbers_are_recomputed_and_only_its_global_chi2_is_not_reproduced() {
    let fit = fit(&["--inputs", "luo-rosner-2003"]);
    let rows = fit["comparison"]["rows"].as_array().unwrap();
    let row = |quantity: &str| rows.iter().find(|row| row["quantity"] == quantity).unwrap();
    for (quantity, expected) in [
        ("B(π⁺π⁻) average", [4.553, 0.436, 0.436]),
        ("B(π⁺π⁰) average", [5.259, 0.803, 0.803]),
        ("Inclusive |Vub|", [4.106, 0.607, 0.607]),
        ("|T + C|", [3.134, 0.236, 0.236]),
        ("|T| from π⁺π⁰", [2.548, 0.365, 0.365]),
        ("B_tree there", [5.227, 0.0, 0.0]),
        ("R_ππ", [0.867, 0.118, 0.288]),
        ("|P′|", [4.274, 0.155, 0.155]),
        ("|P|", [0.803, 0.029, 0.029]),
        ("|P/T|", [0.351, 0.021, 0.057]),
        ("r", [0.1505, 0.0243, 0.0091]),
        ("Lower bound on Re C/T", [0.091, 0.0, 0.0]),
        ("χ² of Eq. 5 fitted to CLEO alone", [3.143, 0.0, 0.0]),
    ] {
        assert_estimate(&row(quantity)["ours"], expected, 0.001);
        assert_eq!(row(quantity)["reproduced"], true, "{quantity}");
    }
    let cleo = row("χ² of the CLEO bins at the printed fit");
    assert_within(&cleo["ours"]["value"], 2.497, 0.001);
    assert_eq!(
        [&cleo["reproduced"], &row("This fit: χ²")["reproduced"]],
        [true, false]
    );
}

#[test]
fn every_shape_converges_and_more_terms_fit_no_worse() {
    let chi2 = |shape: &str| {
        let fit = fit(&["--shape", shape]);
        assert_eq!(fit["converged"], true, "{shape}");
        fit["chi2"].as_f64().unwrap()
    };
    assert!(chi2("dipole") <= chi2("luo-rosner").min(chi2("becirevic-kaidalov")) + 1e-6);
    assert!(chi2("bcl-5") < chi2("bcl-2"));
    // Coefficients of three terms constrain a series of four through the form factor.
    assert_within(
        &fit(&["--inputs", "hflav-2021", "--shape", "bcl-4"])["vub"],
        3.673,
        0.141,
    );
}

#[test]
fn printed_inputs_and_lattice_tables_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("inputs.toml");
    for name in ["luo-rosner-2003", "hflav-2021", "flag-2024"] {
        let as_windows_saves_it = format!(
            "\u{feff}{}",
            printed_inputs(&["--inputs", name]).replace('\n', "\r\n")
        );
        std::fs::write(&path, as_windows_saves_it).unwrap();
        assert_eq!(
            fit(&["--inputs", path.to_str().unwrap()]),
            fit(&["--inputs", name])
        );
    }
    let stored = fixture("stored/b_to_pi_inputs_v1.toml");
    assert_within(
        &fit(&["--inputs", stored.to_str().unwrap()])["vub"],
        3.629,
        0.005,
    );

    let table = folder.path().join("points.csv");
    let rows = "17,23;1,13;0,226\n18,27;1,36;0,272\n19,32;1,59;0,318\n20,35;1,72;0,344\n21,39;1,84;0,368\n22,41;1,96;0,392\n23,42;2,1;0,42\n";
    std::fs::write(&table, format!("Q2;F+;Error\n{rows}")).unwrap();
    assert_within(
        &fit(&[
            "--inputs",
            "luo-rosner-2003",
            "--lattice",
            table.to_str().unwrap(),
        ])["chi2"],
        7.083,
        0.005,
    );
    std::fs::write(
        &table,
        "form_factor,q2,value,error\nf+,19,1.2,0.1\nf0,19,0.46,0.06\n",
    )
    .unwrap();
    assert!(refusal(&["b-to-pi", "--lattice", table.to_str().unwrap()]).contains("f0"));
}

#[test]
fn bad_inputs_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("inputs.toml");
    let base = printed_inputs(&[]);
    let source = |name: &str, rest: &str| format!("{base}\n[[source]]\nname = \"{name}\"\n{rest}");
    let points = |rest: &str| {
        source(
            "mine",
            &format!("kind = \"lattice\"\nvalues = [1.1, 2.0]\n{rest}"),
        )
    };
    let spectrum = |rest: &str| {
        source(
            "mine",
            &format!("kind = \"spectrum\"\nerrors = [1, 1]\n{rest}"),
        )
    };
    for (text, cause) in [
        (
            points("q2 = [18, 22]\ncovariance = [[1, 1.001], [1.001, 1]]"),
            "`mine`: the covariance is not positive definite",
        ),
        (
            points("q2 = [18, 22]\ncovariance = [[1, 0.5], [0.1, 1]]"),
            "not symmetric",
        ),
        (
            points("q2 = [18, 22]\ncovariance = [[1, 0.5], [0.5]]"),
            "row 2 of `covariance` has 1 entries",
        ),
        (
            points("q2 = [18]\nerrors = [1, 1]"),
            "`q2` has 1 entries, but `values` has 2",
        ),
        (
            points("q2 = [18, 22]\nerror = [1, 1]"),
            "unknown field `error`",
        ),
        (
            spectrum("values = [20, 20]\nq2_bins = [[0, 4], [3, 8]]"),
            "[0.0, 4.0] and [3.0, 8.0] overlap",
        ),
        (
            spectrum("values = [2e-5, 2e-5]\nq2_bins = [[0, 4], [4, 8]]"),
            "units of 1e-6",
        ),
        (
            source(
                "RBC/UKQCD 2015",
                "kind = \"lattice\"\nq2 = [19]\nvalues = [1.21]\nerrors = [0.13]",
            ),
            "its members",
        ),
        (
            base.replace("m_b = 5.27972", "m_b = 5279.72"),
            "constants.m_b",
        ),
        (
            base.replace("format_version = 1", "format_version = 2"),
            "format_version",
        ),
    ] {
        std::fs::write(&path, text).unwrap();
        let message = refusal(&["b-to-pi", "--inputs", path.to_str().unwrap()]);
        assert!(
            message.contains(cause) && message.contains("inputs.toml"),
            "{message}"
        );
    }
    assert!(refusal(&["b-to-pi", "--inputs", "flag2024"]).contains("did you mean `flag-2024`"));
    assert!(
        refusal(&["b-to-pi", "--inputs", "luo-rosner-2003", "--shape", "bcl-4"])
            .contains("only 4 data points")
    );
}

#[test]
fn the_report_has_three_figures_and_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let out = ["--out", folder.path().to_str().unwrap()];
    fit(&out);
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert_eq!(page.matches("<figure>").count(), 3);
    assert!(page.contains("factorization"));
    assert!(refusal(&["b-to-pi", out[0], out[1]]).contains("--force"));
    fit(&[out[0], out[1], "--force"]);
}
