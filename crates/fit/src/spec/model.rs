//! A model as a description states it: by a file's name, or by changes to another model.

use super::inputs::{InMemory, Opened};
use super::origin::Place;
use semilep_core::error::Result;
use semilep_physics::Model;
use serde::{Deserialize, Serialize};
use toml::Table;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a model file's name, or a table of its keys"
)]
pub enum ModelSpec {
    Named(String),
    Keys(Table),
}

/// Each key with its section, and its value as text.
fn flatten(prefix: &str, table: &Table, keys: &mut Vec<(String, String)>) {
    for (key, value) in table {
        match value.as_table() {
            Some(inner) => flatten(&format!("{prefix}{key}."), inner, keys),
            None => keys.push((format!("{prefix}{key}"), value.to_string())),
        }
    }
}

impl ModelSpec {
    /// The named model, or else the `base` with these keys changed.
    pub(super) fn resolve(
        &self,
        base: impl FnOnce() -> Model,
        (opened, in_memory): (&mut Opened, &InMemory),
        place: &Place,
    ) -> Result<Model> {
        let mut keys = Vec::new();
        match self {
            Self::Named(name) => return place.blame(opened.model(name, in_memory)),
            Self::Keys(table) => flatten("", table, &mut keys),
        }
        let pairs = keys.iter().map(|(key, value)| (&**key, &**value));
        base().with(&Vec::from_iter(pairs)).or_else(|error| {
            let is_named = |key: &&String| error.to_string().contains(&format!("`{key}`"));
            match keys.iter().map(|(key, _)| key).find(is_named) {
                Some(key) => place.key(key).blame(Err(error)),
                None => place.blame(Err(error)),
            }
        })
    }
}
