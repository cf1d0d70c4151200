//! Spells the settings that the library's messages name as flags.

use crate::error::respell_settings;
use crate::measure::with_keys;
use crate::settings::Settings;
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

fn has_flag(name: &str) -> bool {
    let of_commands = [
        "overwrite",
        "luminosities",
        "events_per_fb",
        "plain_toys",
        "exact",
    ];
    !USES_KEYS.load(Relaxed)
        || of_commands.contains(&name)
        || Settings::names().iter().any(|own| own == name)
}

/// `text` with each setting spelt as its flag.
pub fn with_flags(text: &str) -> String {
    respell_settings(text, |name, value| {
        if !has_flag(name) {
            // The text may be JSON, which double quotes would break.
            return with_keys(
                &value.map_or_else(|| format!("‹{name}›"), |value| format!("‹{name}={value}›")),
            )
            .replace('"', "'");
        }
        let renamed = RENAMED.iter().find(|(setting, _)| *setting == name);
        let flag = renamed.map_or(name, |(_, flag)| flag).replace('_', "-");
        value.map_or_else(|| format!("--{flag}"), |value| format!("--{flag} {value}"))
    })
}
