//! The paths in a measurement file, which are relative to its folder.

use std::path::Path;
use toml::{Table, Value};

/// The keys whose texts are paths, wherever they stand: also in a model's keys and in a systematic's.
const PATHS: [&str; 10] = [
    "data",
    "files",
    "friends",
    "covariance",
    "generated_from",
    "generator_level",
    "model",
    "reference",
    "blind_from",
    "calibration_checkpoints",
];

/// Whether `text` under `key` is one of the words or numbers that may stand in place of a path.
fn is_keyword(key: &str, text: &str) -> bool {
    let is_number = |part: &str| part.trim().parse::<f64>().is_ok();
    match key {
        "reference" => text.eq_ignore_ascii_case("pdg") || text.split(',').all(is_number),
        "generated_from" => text == "phase-space" || text.starts_with("column:"),
        _ => false,
    }
}

/// Applies `change` to every text in `table` that is a path.
pub(super) fn change_paths(table: &mut Table, change: &mut dyn FnMut(&str) -> String) {
    fn visit(parent: &str, key: &str, value: &mut Value, change: &mut dyn FnMut(&str) -> String) {
        match value {
            Value::Table(table) if !["columns", "truth", "reference", "each"].contains(&key) => {
                table
                    .iter_mut()
                    .for_each(|(inner, value)| visit(key, inner, value, change))
            }
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| visit(parent, key, item, change)),
            Value::String(text)
                if (PATHS.contains(&key) || (parent, key) == ("s_wave", "table"))
                    && !is_keyword(key, text) =>
            {
                *text = change(text);
            }
            _ => {}
        }
    }
    table
        .iter_mut()
        .for_each(|(key, value)| visit("", key, value, change));
}

/// `text` as seen from outside `folder`, whose own name is no pattern.
pub(super) fn within(folder: &Path, text: &str) -> String {
    let is_pattern = text.contains(['*', '?', '[']) && !folder.join(text).exists();
    let folder = if is_pattern {
        glob::Pattern::escape(&folder.to_string_lossy()).into()
    } else {
        folder.to_owned()
    };
    folder.join(text).display().to_string()
}
