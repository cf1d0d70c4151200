//! What the derived readers of a description share: lists of paths, and errors that name their key.

use super::origin::Place;
use semilep_core::error::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_path_to_error::Segment;
use std::path::PathBuf;
use toml::{Table, Value};

/// One name, or a list of names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written<T>")]
pub struct OneOrMany<T>(pub Vec<T>);

pub type Paths = OneOrMany<PathBuf>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name in quotes, or a list of names")]
enum Written<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> From<Written<T>> for OneOrMany<T> {
    fn from(written: Written<T>) -> Self {
        Self(match written {
            Written::One(name) => vec![name],
            Written::Many(names) => names,
        })
    }
}

impl<T> From<Vec<T>> for OneOrMany<T> {
    fn from(names: Vec<T>) -> Self {
        Self(names)
    }
}

/// Reads the keys that the other fields of a struct have left. serde loses the path to a flattened
/// field, so the key goes before the message, from where [`Mistake::of`] takes it back.
pub(super) fn remaining_keys<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> std::result::Result<T, D::Error> {
    serde_path_to_error::deserialize(Table::deserialize(from)?).map_err(|error| {
        let message = error.inner().message();
        serde::de::Error::custom(match error.path().iter().next() {
            Some(Segment::Map { key }) => format!("`{key}`: {message}"),
            _ => message.to_owned(),
        })
    })
}

/// The keys of a struct's own fields, and of those flattened into it that are always written.
pub(super) fn keys_of<T: Default + Serialize>() -> Vec<String> {
    let fields = serde_json::to_value(T::default()).unwrap_or_default();
    let fields = fields.as_object().into_iter();
    fields.flat_map(|all| all.keys().cloned()).collect()
}

/// Why a table could not be read.
pub(super) struct Mistake {
    /// The keys and indices that lead to the table or list in which it lies.
    pub(super) parents: Vec<String>,
    pub(super) key: String,
    pub(super) message: String,
}

impl Mistake {
    fn of(error: &serde_path_to_error::Error<toml::de::Error>) -> Self {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        };
        let mut parents: Vec<String> = error.path().iter().map(step).collect();
        let message = error.inner().message();
        let named = message.strip_prefix('`');
        let (key, message) = match named.and_then(|rest| rest.split_once("`: ")) {
            Some((key, message)) => (key.to_owned(), message),
            None => (parents.pop().unwrap_or_default(), message),
        };
        Self {
            parents,
            key,
            message: message.to_owned(),
        }
    }
}

pub(super) fn read_table<T: DeserializeOwned>(table: Table) -> std::result::Result<T, Mistake> {
    serde_path_to_error::deserialize(table).map_err(|error| Mistake::of(&error))
}

/// Replaces the values in `into`, and goes key by key through the tables that both have.
pub(super) fn merge(into: &mut Table, change: &Table) {
    for (key, value) in change {
        match (into.get_mut(key), value) {
            (Some(Value::Table(before)), Value::Table(inner)) => merge(before, inner),
            _ => into.extend([(key.clone(), value.clone())]),
        }
    }
}

/// The value of a `key` that a table must have.
pub(super) fn required<'a, T>(value: &'a Option<T>, place: &Place, key: &str) -> Result<&'a T> {
    let missing = || {
        place
            .key(key)
            .error(format!("this table needs the key `{key}`"))
    };
    value.as_ref().ok_or_else(missing)
}

/// Refuses a `name` that is empty, or that one of the tables `before` has too.
pub(super) fn check_name<'a>(
    name: &str,
    mut before: impl Iterator<Item = &'a str>,
    place: &Place,
) -> Result<()> {
    let refuse = |cause: String| Err(place.key("name").error(cause));
    if name.trim().is_empty() {
        refuse("a name cannot be empty".to_owned())
    } else if before.any(|other| other == name) {
        refuse(format!("the name `{name}` is given twice"))
    } else {
        Ok(())
    }
}

/// Refuses a list under `key` of more than `most` tables.
pub(super) fn check_count(count: usize, most: usize, place: &Place, key: &str) -> Result<()> {
    if count > most {
        let first_too_many = place.key(key).key(most);
        return Err(first_too_many.error(format!("there can be {most} of `{key}` at most")));
    }
    Ok(())
}

/// Refuses a stated number unless it is finite and above zero, or else `is_allowed`.
pub(super) fn check_size(
    value: Option<f64>,
    is_allowed: fn(f64) -> bool,
    place: &Place,
    key: &str,
) -> Result<()> {
    match value {
        Some(value) if !(value.is_finite() && value > 0.0 || is_allowed(value)) => Err(place
            .key(key)
            .error(format!("`{key}` must be a positive number, not {value}"))),
        _ => Ok(()),
    }
}
