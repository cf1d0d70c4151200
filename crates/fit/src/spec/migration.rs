//! The versions of a measurement file, and the migration of those that the first release stored.

use super::origin::Place;
use semilep_core::error::Result;
use toml::{Table, Value};

pub(super) const FORMAT_VERSION: i64 = 2;

/// The first release wrote all of these into the file of every report. Nobody types them all.
const ALWAYS_STORED: [&str; 10] = [
    "method",
    "form",
    "free_g1",
    "free_g2",
    "reference",
    "form_factors",
    "s_wave_slope",
    "ignore_detector",
    "calibrate",
    "hide",
];

/// Refuses an unknown version, and spells out what a stored file of version 1 meant.
///
/// A file that a user wrote is left as it is, whatever its version: only they know their χ's convention.
pub(super) fn migrate(file: &mut Table, top: &Place) -> Result<()> {
    match file.get("format_version") {
        Some(Value::Integer(1)) if ALWAYS_STORED.iter().all(|key| file.contains_key(*key)) => {
            spell_out_version_1(file);
            Ok(())
        }
        None | Some(Value::Integer(1..=FORMAT_VERSION)) => Ok(()),
        Some(version) => Err(top.key("format_version").error(format!(
            "`format_version` = {version} is unknown; this release reads versions 1 to {FORMAT_VERSION}"
        ))),
    }
}

/// Version 1 drew no toys unless it was asked to, and took χ to be in our convention.
fn spell_out_version_1(file: &mut Table) {
    if file.get("calibrate") == Some(&false.into()) {
        file.entry("nominal").or_insert(true.into());
    }
    let samples = file.get_mut("sample").and_then(Value::as_array_mut);
    for sample in samples
        .into_iter()
        .flatten()
        .filter_map(Value::as_table_mut)
    {
        sample.entry("chi_convention").or_insert("semilep".into());
    }
}
