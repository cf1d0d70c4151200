use crate::support::{assert_close, fixture, json, refusal, semilep};
use semilep::Model;

/// The values are those of the independent implementation behind `tests/reference`.
#[test]
fn the_default_model_has_the_reference_pole_and_scattering_length() {
    let model = json(&["model"]);
    let number = |pointer| model.pointer(pointer).unwrap().as_f64().unwrap();
    assert_close(number("/pole/mass"), 2.10713, 3e-6);
    assert_close(number("/pole/width"), 2.0 * 0.10172, 5e-5);
    assert_close(number("/scattering_length"), 0.3784, 2e-4);
    assert_close(number("/branching_fractions/s_wave"), 0.68e-3, 1e-9);
    assert_close(number("/d_star_width"), 55.3e-6, 1e-3);
}

/// The values are the row at 2.45 GeV of `tests/reference/line_shapes.csv`.
#[test]
fn the_two_phases_differ_above_the_d_eta_threshold() {
    let model = json(&["model", "--set", "mass_min=2.44", "--set", "mass_max=2.46"]);
    let phase = |key| model["phases"][0][key].as_f64().unwrap();
    assert_close(phase("delta0_deg"), 126.7297558, 1e-5);
    assert_close(
        phase("arg_fs_deg"),
        183.9878691_f64.atan2(-159.5774818).to_degrees(),
        1e-5,
    );
}

#[test]
fn the_default_k_matrix_has_the_pdg_pole() {
    let model = json(&["model", "--set", "s_wave.shape=k-matrix"]);
    assert_close(model["pole"]["mass"].as_f64().unwrap(), 2.343, 1e-6);
    assert_close(model["pole"]["width"].as_f64().unwrap(), 0.229, 1e-5);
}

#[test]
fn a_printed_model_reads_back_as_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.toml");
    let settings = [
        "model",
        "--set",
        "channel=D0pi+",
        "--set",
        "s_wave.shape=k-matrix",
        "--set",
        "s_wave.pole_mass=2.2",
        "--set",
        "s_wave.pole_width=.3",
    ];
    let printed = semilep()
        .args(settings)
        .arg("--toml")
        .assert()
        .success()
        .get_output()
        .stdout
        .clone();
    // As Windows PowerShell saves redirected output.
    let text = format!(
        "\u{FEFF}{}",
        String::from_utf8(printed).unwrap().replace('\n', "\r\n")
    );
    std::fs::write(
        &path,
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    assert_eq!(
        json(&["model", "--model", path.to_str().unwrap()]),
        json(&settings)
    );
}

#[test]
fn a_model_file_of_format_1_opens() {
    let stored = Model::from_file(fixture("stored/model_v1.toml"), &[]).unwrap();
    assert_eq!(
        stored,
        Model::default()
            .with(&[("lepton", "mu"), ("d_wave.branching_fraction", "1.68e-3")])
            .unwrap()
    );
}

#[test]
fn a_phase_table_is_found_beside_the_model_file_and_inlined() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.toml");
    std::fs::write(&path, "[s_wave]\nshape = 'table'\ntable = 'phase.csv'\n").unwrap();
    std::fs::write(
        folder.path().join("phase.csv"),
        "M;delta0_deg\r\n2,1;40\r\n2,3;100,5\r\n",
    )
    .unwrap();
    let model = json(&["model", "--model", path.to_str().unwrap()]);
    assert_eq!(
        model["inputs"]["s_wave"]["table"],
        serde_json::json!([[2.1, 40.0], [2.3, 100.5]])
    );

    std::fs::write(
        folder.path().join("phase.csv"),
        "m_dpi,delta0_deg\n2.1,40\n2.05,50\n2.3,100\n",
    )
    .unwrap();
    let message = refusal(&["model", "--model", path.to_str().unwrap()]);
    assert!(message.contains("row 2: the masses must rise"), "{message}");
}

#[test]
fn mistakes_are_refused_by_name_with_a_suggestion() {
    for (setting, expected) in [
        (
            "s_wave.branching_fration=1e-3",
            "did you mean `s_wave.branching_fraction`?",
        ),
        ("g0=20", "did you mean `s_wave.g0`?"),
        (
            "s_wave.lepton=mu",
            "`lepton` belongs above the first [section]",
        ),
        ("lepton=muon", "did you mean `mu`?"),
        ("s_wave.shape=kmatrix", "did you mean `k-matrix`?"),
        ("mass_max=2300", "did you mean 2.3?"),
        ("mass_max=2.005", "`mass_max` = 2.005 must lie"),
        ("q0=nan", "`q0` = nan must be a number from"),
        ("vcb=0,04", "with a decimal point"),
        ("s_wave.g0=20", "`s_wave.shape` = \"k-matrix\""),
        ("p_wave.a=[0.03, 1.2]", "unitarity bound"),
        ("p_wave.d=0.05", "must be a list"),
        ("s_wave.shape=table", "`s_wave.table` has 0 rows"),
    ] {
        let message = refusal(&["model", "--set", setting]);
        assert!(message.contains(expected), "{setting}: {message}");
    }
    assert!(refusal(&["model", "--model", "absent.toml"]).contains("absent.toml"));
}
