//! How one set of files is read, and what a simulation or a background inherits from its sample.

use super::keys::{Paths, remaining_keys};
use semilep_data::ntuple::InputOptions;
use serde::{Deserialize, Deserializer, Serialize};
use toml::{Table, Value};

const WEIGHT: &str = "weight";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// It is never inherited, since an sWeight of the data is no efficiency.
    pub weight: Option<String>,
    /// They belong to the rows of these files alone.
    pub(super) friends: Option<Paths>,
    /// Those of the [`InputOptions`] that are stated. A stated default still replaces the sample's value.
    #[serde(flatten, deserialize_with = "stated_options")]
    stated: Table,
}

fn stated_options<'de, D: Deserializer<'de>>(from: D) -> Result<Table, D::Error> {
    let stated = Table::deserialize(from)?;
    remaining_keys::<_, InputOptions>(stated.clone())
        .map_err(|error| serde::de::Error::custom(error.message()))?;
    Ok(stated)
}

impl Reading {
    /// States all that is not at its default in `options`.
    pub fn of(options: &InputOptions) -> Self {
        let mut options = options.clone();
        let friends = std::mem::take(&mut options.friends);
        Self {
            weight: None,
            friends: (!friends.is_empty()).then(|| friends.into()),
            stated: Table::try_from(options).unwrap_or_default(),
        }
    }

    pub(super) fn states(&self, key: &str) -> bool {
        self.stated.contains_key(key) || key == WEIGHT && self.weight.is_some()
    }

    pub(super) fn without(&self, key: &str) -> Self {
        let mut rest = self.clone();
        rest.stated.remove(key);
        rest.weight.take_if(|_| key == WEIGHT);
        rest
    }

    /// Gives `key` this value, unless it has one.
    pub(super) fn state(&mut self, key: &str, value: impl Into<Value>) {
        self.stated.entry(key).or_insert(value.into());
    }

    /// With the `sample`'s value for each key that this leaves open.
    pub(super) fn inheriting(&self, sample: &Self) -> Self {
        let mut stated = sample.stated.clone();
        if let Some(Value::Table(columns)) = stated.get_mut("columns") {
            columns.retain(|ours, _| !ours.eq_ignore_ascii_case(WEIGHT));
        }
        stated.extend(self.stated.clone());
        Self {
            stated,
            ..self.clone()
        }
    }

    /// With the units and the convention of χ that `other` has.
    pub(super) fn with_conventions_of(mut self, other: &Self) -> Self {
        for key in ["chi_convention", "mev", "degrees"] {
            other
                .stated
                .get(key)
                .into_iter()
                .for_each(|value| self.state(key, value.clone()));
        }
        self
    }

    /// States the columns and the discriminant that it would inherit, so that a change to one of them keeps the others.
    pub(super) fn adopt_columns(&mut self, sample: &Self) {
        for key in ["columns", "discriminant"] {
            if let Some(inherited) = self.inheriting(sample).stated.remove(key) {
                self.state(key, inherited);
            }
        }
    }

    pub fn options(&self) -> InputOptions {
        let mut options: InputOptions = self.stated.clone().try_into().unwrap_or_default();
        if let Some(weight) = &self.weight {
            let columns = &mut options.columns.0;
            columns.retain(|(ours, _)| !ours.eq_ignore_ascii_case(WEIGHT));
            columns.push((WEIGHT.to_owned(), weight.clone()));
        }
        options.friends = self.friends.clone().map_or_else(Vec::new, |paths| paths.0);
        options
    }
}
