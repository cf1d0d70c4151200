//! The tables of `tests/reference`, for the library's own tests.

#![allow(clippy::unwrap_used)]

use std::collections::HashMap;

/// The rows of one table. Text cells read as NaN.
pub fn table(name: &str) -> Vec<HashMap<String, f64>> {
    let path = format!(
        "{}/../../tests/reference/{name}",
        env!("CARGO_MANIFEST_DIR")
    );
    let numbers = |row: HashMap<String, String>| {
        row.into_iter()
            .map(|(name, cell)| (name, cell.parse().unwrap_or(f64::NAN)))
            .collect()
    };
    let rows: Vec<_> = csv::Reader::from_path(path)
        .unwrap()
        .deserialize()
        .map(|row| numbers(row.unwrap()))
        .collect();
    assert!(!rows.is_empty(), "{name} has no rows");
    rows
}

#[track_caller]
pub fn assert_close<T: Into<num_complex::Complex64>>(found: T, expected: T, relative: f64) {
    let (found, expected) = (found.into(), expected.into());
    assert!(
        (found - expected).norm() <= relative * expected.norm(),
        "{found} is not within {relative:e} of {expected}"
    );
}
