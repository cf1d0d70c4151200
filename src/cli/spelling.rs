//! Spells the settings that the library's messages name as flags.

use crate::error::respell_settings;
use crate::spec::with_sample_keys;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Flags that are not their setting's name with hyphens.
const RENAMED: [(&str, &str); 4] = [
    ("columns", "column"),
    ("friends", "friend"),
    ("luminosities", "luminosity"),
    ("overwrite", "force"),
];

static USES_KEYS: AtomicBool = AtomicBool::new(false);

/// From now on the settings of samples are a measurement file's keys, for which there are no flags.
pub fn use_keys() {
    USES_KEYS.store(true, Relaxed);
}

/// `text` with each setting spelt as its flag.
pub fn with_flags(text: &str) -> String {
    let with_keys = USES_KEYS.load(Relaxed).then(|| with_sample_keys(text));
    respell_settings(with_keys.as_deref().unwrap_or(text), |name, value| {
        let renamed = RENAMED.iter().find(|(setting, _)| *setting == name);
        let flag = renamed.map_or(name, |(_, flag)| flag).replace('_', "-");
        value.map_or_else(|| format!("--{flag}"), |value| format!("--{flag} {value}"))
    })
}
