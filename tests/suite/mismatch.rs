use crate::support::{json, refusal, semilep};
use ::semilep::{Analyzer, Backend, Engine, EventSource, InputOptions};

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
fn a_table_of_tau_events_is_refused_unless_that_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let path = table_of("lepton=tau", &folder);
    let source = EventSource::open(&[path], &InputOptions::default()).unwrap();
    let engine = Engine::new(Backend::Cpu).unwrap();
    let analyzer = Analyzer::new().with(&[("nominal", "true")]).unwrap();
    let message = analyzer.events(&source, &engine).unwrap_err().to_string();
    assert!(message.contains("`tau-lepton` failed"), "{message}");
    let allowing = analyzer.with(&[("allow", "tau-lepton")]).unwrap();
    let found = serde_json::to_value(allowing.events(&source, &engine).unwrap()).unwrap();
    assert_eq!(found["allowed_checks"][0]["check"], "tau-lepton");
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
