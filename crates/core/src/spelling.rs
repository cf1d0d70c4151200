//! A setting as a message names it: as a flag, a Python keyword or a key of a measurement file.
//!
//! A message holds a [`Setting`], which writes itself as the caller would type it. No finished text is
//! searched or rewritten, so what users wrote stays as it is.

use std::cell::Cell;
use std::fmt;

/// How the caller gives settings. Like a locale it belongs to a thread, and an engine's threads inherit it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// Those of a measurement file, which are also the names in Rust.
    #[default]
    Keys,
    Flags,
    Keywords,
    /// Flags beside a measurement file, in which the samples have keys.
    FlagsAndKeys,
    KeywordsAndKeys,
}

thread_local! {
    static CURRENT: Cell<Spelling> = const { Cell::new(Spelling::Keys) };
}

impl Spelling {
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// For the rest of this thread, or of the [`Self::within`] that it is in.
    pub fn adopt(self) {
        CURRENT.set(self);
    }

    pub fn within<T>(self, work: impl FnOnce() -> T) -> T {
        let before = CURRENT.replace(self);
        let outcome = work();
        CURRENT.set(before);
        outcome
    }
}

/// A setting, perhaps with the value that a message advises.
#[derive(Clone, Debug)]
pub struct Setting<'a> {
    /// Its keyword in Python.
    name: &'a str,
    is_of_sample: bool,
    /// For a setting that is a map, such as `columns`.
    key: Option<&'a str>,
    value: Option<String>,
}

/// A setting of a whole run.
pub fn setting(name: &str) -> Setting<'_> {
    Setting {
        name,
        is_of_sample: false,
        key: None,
        value: None,
    }
}

/// A setting that each sample of a measurement file has for itself.
pub fn sample_setting(name: &str) -> Setting<'_> {
    Setting {
        is_of_sample: true,
        ..setting(name)
    }
}

impl<'a> Setting<'a> {
    pub fn to(self, value: impl fmt::Display) -> Self {
        Self {
            value: Some(value.to_string()),
            ..self
        }
    }

    pub fn entry(self, key: &'a str, value: impl fmt::Display) -> Self {
        Self {
            key: Some(key),
            ..self.to(value)
        }
    }

    /// The value in a language with these words for yes and no, and this quotation mark.
    fn literal(&self, [yes, no]: [&str; 2], quote: char) -> Option<String> {
        Some(match self.value.as_deref()? {
            "yes" if self.key.is_none() => yes.to_owned(),
            "no" if self.key.is_none() => no.to_owned(),
            number if self.key.is_none() && number.parse::<f64>().is_ok() => number.to_owned(),
            text => format!("{quote}{text}{quote}"),
        })
    }

    fn as_flag(&self) -> String {
        let flag = match self.name {
            "columns" => "column".to_owned(),
            "friends" => "friend".to_owned(),
            "luminosities" => "luminosity".to_owned(),
            "overwrite" => "force".to_owned(),
            name => name.replace('_', "-"),
        };
        let key = self.key.map_or_else(String::new, |key| format!("{key}="));
        match &self.value {
            Some(value) if value.contains(' ') => format!("--{flag} '{key}{value}'"),
            Some(value) => format!("--{flag} {key}{value}"),
            None => format!("--{flag}"),
        }
    }

    fn as_keyword(&self) -> String {
        match (self.name, self.key, self.literal(["True", "False"], '\'')) {
            ("overwrite", ..) => "`force=True`".to_owned(),
            ("luminosities", ..) => "`luminosity`".to_owned(),
            ("from_set", ..) => "`from_model=Model(key=value)`".to_owned(),
            ("set", Some(key), Some(value)) => format!("`model=Model({key}={value})`"),
            (name, Some(key), Some(value)) => format!("`{name}={{'{key}': {value}}}`"),
            (name, None, Some(value)) => format!("`{name}={value}`"),
            (name, _, None) => format!("`{name}`"),
        }
    }

    fn as_key(&self) -> String {
        let name = match (self.name, self.key) {
            ("accepted_from", _) => "generated_from".to_owned(),
            ("accepted_truth", _) => "truth".to_owned(),
            ("accepted_weight", _) | ("columns", Some("weight")) => "weight".to_owned(),
            (name, Some(key)) => format!("{name}.{key}"),
            (name, None) => name.to_owned(),
        };
        match self.literal(["true", "false"], '"') {
            Some(value) => format!("`{name} = {value}`"),
            None => format!("`{name}`"),
        }
    }
}

impl fmt::Display for Setting<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match (Spelling::current(), self.is_of_sample) {
            (Spelling::Flags, _) | (Spelling::FlagsAndKeys, false) => self.as_flag(),
            (Spelling::Keywords, _) | (Spelling::KeywordsAndKeys, false) => self.as_keyword(),
            _ => self.as_key(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_written_as_its_caller_would_type_it() {
        let advice = || {
            let weight = sample_setting("columns").entry("weight", "w");
            format!("{} {weight}", setting("d_wave").to("yes"))
        };
        for (spelling, text) in [
            (Spelling::Keys, "`d_wave = true` `weight = \"w\"`"),
            (Spelling::Flags, "--d-wave yes --column weight=w"),
            (Spelling::FlagsAndKeys, "--d-wave yes `weight = \"w\"`"),
            (
                Spelling::Keywords,
                "`d_wave=True` `columns={'weight': 'w'}`",
            ),
        ] {
            assert_eq!(spelling.within(advice), text);
        }
    }
}
