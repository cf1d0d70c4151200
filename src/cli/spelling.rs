//! Spells the settings that the library's messages name as flags.

use crate::error::respell_settings;

/// Flags that are not their setting's name with hyphens.
const RENAMED: [(&str, &str); 4] = [
    ("columns", "column"),
    ("friends", "friend"),
    ("luminosities", "luminosity"),
    ("overwrite", "force"),
];

/// `text` with each setting spelt as its flag.
pub fn with_flags(text: &str) -> String {
    respell_settings(text, |name, value| {
        let renamed = RENAMED.iter().find(|(setting, _)| *setting == name);
        let flag = renamed.map_or(name, |(_, flag)| flag).replace('_', "-");
        value.map_or_else(|| format!("--{flag}"), |value| format!("--{flag} {value}"))
    })
}
