//! Where a description came from, so that a mistake in it can be named with its file, line and key.

use semilep_core::error::{Error, Result};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The line of each value, by the keys and indices that lead to it, each followed by a dot.
pub type Lines = BTreeMap<String, usize>;

#[derive(Clone, Debug, Default)]
pub enum Origin {
    /// The flags or keywords of `analyze` and of the studies, or Rust's builder.
    #[default]
    Arguments,
    /// The keys of a measurement file, which a program gave.
    Keys,
    File(PathBuf, Arc<Lines>),
}

impl Origin {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path, _) => Some(path),
            _ => None,
        }
    }

    /// Whether it describes a whole measurement, by the keys of a measurement file.
    pub(crate) fn is_measurement(&self) -> bool {
        !matches!(self, Self::Arguments)
    }

    /// The keys above the file's first table.
    pub(super) fn top_keys(&self) -> impl Iterator<Item = &str> {
        let lines = match self {
            Self::File(_, lines) => Some(lines.keys()),
            _ => None,
        };
        let keys = lines.into_iter().flatten();
        keys.filter_map(|place| place.strip_suffix('.').filter(|key| !key.contains('.')))
    }

    /// Whether this setting, if it has a value, has that from a measurement's own keys.
    pub(super) fn states(&self, key: &str) -> bool {
        matches!(self, Self::Keys) || self.top_keys().any(|own| own == key)
    }

    /// The value of this setting no longer comes from the file.
    pub(super) fn forget(&mut self, key: &str) {
        if let Self::File(_, lines) = self {
            Arc::make_mut(lines).remove(&format!("{key}."));
        }
    }

    pub fn top(&self) -> Place {
        Place {
            origin: self.clone(),
            keys: String::new(),
            is_final: false,
        }
    }
}

/// A table or a value of a description.
#[derive(Clone)]
pub struct Place {
    origin: Origin,
    /// The keys and indices that lead to it, each followed by a dot.
    keys: String,
    /// What lies within is not in the file as it stands, so every mistake there is named with this place.
    is_final: bool,
}

impl Place {
    /// The value under a key, or at an index of a list.
    pub fn key(&self, key: impl Display) -> Self {
        let mut inner = self.clone();
        if !self.is_final {
            inner.keys += &format!("{key}.");
        }
        inner
    }

    /// The whole description, unless all mistakes are named with this place.
    pub(super) fn top(&self) -> Self {
        if self.is_final {
            self.clone()
        } else {
            self.origin.top()
        }
    }

    pub(super) fn for_all_within(self) -> Self {
        Self {
            is_final: true,
            ..self
        }
    }

    pub(super) fn is_final(&self) -> bool {
        self.is_final
    }

    /// Names the line of this value, or else of the nearest table around it.
    pub fn error(&self, cause: impl Display) -> Error {
        let (keys, cause) = (&self.keys, cause.to_string());
        Error::Input(match &self.origin {
            Origin::Arguments => cause,
            Origin::Keys if keys.is_empty() => cause,
            Origin::Keys => format!("{}: {cause}", keys.trim_matches('.')),
            Origin::File(path, lines) => {
                let line = keys
                    .rmatch_indices('.')
                    .find_map(|(end, _)| lines.get(&keys[..=end]));
                let line = line.map_or_else(String::new, |line| format!(", line {line}"));
                format!("{}{line}: {cause}", path.display())
            }
        })
    }

    /// Gives an error of input this place.
    pub(super) fn blame<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error {
            Error::Input(cause) => self.error(cause),
            other => other,
        })
    }
}
