use crate::support::{json, refusal, semilep};

fn table_of(setting: &str, folder: &tempfile::TempDir) -> String {
    let path = folder
        .path()
        .join("events.csv")
        .to_str()
        .unwrap()
        .to_owned();
    semilep()
        .args(["generate", "-n", "20000", "--set", setting, "-o", &path])
        .assert()
        .success();
    path
}

#[test]
fn a_table_of_the_other_channel_is_refused_until_it_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = table_of("channel=D0pi+", &folder);
    assert!(refusal(&["analyze", &path]).contains("channel=D0pi+"));
    assert_eq!(
        json(&["analyze", &path, "--set", "channel=D0pi+"])["bins"][0]["m_lo"],
        2.02
    );
}

#[test]
fn a_table_of_tau_events_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let run = semilep()
        .args(["analyze", &table_of("lepton=tau", &folder)])
        .assert()
        .success();
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("if the lepton is a τ"));
}

#[test]
fn one_mass_bin_gives_no_significance() {
    let folder = tempfile::tempdir().unwrap();
    let result = json(&[
        "analyze",
        &table_of("lepton=e", &folder),
        "--bins",
        "2:2.3:1",
    ]);
    assert_eq!(
        result["reference"].get("significance"),
        Some(&serde_json::Value::Null)
    );
}
