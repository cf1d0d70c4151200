//! What the tests share: running the program and Python, and reading reference tables.

use assert_cmd::Command;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub fn semilep() -> Command {
    Command::new(env!("CARGO_BIN_EXE_semilep"))
}

/// Runs the program with `--json`, expects success, and returns the document.
pub fn json(arguments: &[&str]) -> serde_json::Value {
    let run = semilep().args(arguments).arg("--json").assert().success();
    serde_json::from_slice(&run.get_output().stdout).unwrap()
}

/// Runs the program, expects it to refuse its input, and returns the message.
pub fn refusal(arguments: &[&str]) -> String {
    let run = semilep().args(arguments).assert().code(2).stdout("");
    String::from_utf8_lossy(&run.get_output().stderr).into_owned()
}

/// A path below `tests/`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(name)
}

/// The rows of a table in `tests/reference`. Text cells read as NaN.
pub fn reference(name: &str) -> Vec<HashMap<String, f64>> {
    let mut reader = csv::Reader::from_path(fixture("reference").join(name)).unwrap();
    let numbers = |row: HashMap<String, String>| {
        row.into_iter()
            .map(|(name, cell)| (name, cell.parse().unwrap_or(f64::NAN)))
            .collect()
    };
    let rows: Vec<_> = reader
        .deserialize()
        .map(|row| numbers(row.unwrap()))
        .collect();
    assert!(!rows.is_empty(), "{name} has no rows");
    rows
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!(
        (found - expected).abs() <= relative * expected.abs(),
        "{found} is not within {relative:e} of {expected}"
    );
}
