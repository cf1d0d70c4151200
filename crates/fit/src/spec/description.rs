//! The types of a measurement's description. A field's name is its key in a measurement file.

use super::inputs::{InMemory, Opened};
use super::keys::{OneOrMany, Paths, remaining_keys};
use super::model::ModelSpec;
use super::origin::Origin;
use super::reading::Reading;
use super::simulation::Simulations;
use crate::analysis::groups::Grouping;
use semilep_core::events::MassBins;
use semilep_data::settings::Settings;
use serde::{Deserialize, Deserializer, Serialize};
use std::path::PathBuf;
use toml::Table;

/// What the user stated, without defaults. Wherever a file is named, so can be something in memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MeasurementSpec {
    pub(super) format_version: Option<i64>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub settings: Settings,
    pub blind: Option<Phrase>,
    /// Another measurement file, which holds the phrase.
    pub blind_from: Option<PathBuf>,
    /// Leaves out the stated systematics and the built-in ones.
    pub no_systematics: Option<bool>,
    /// Further columns in which the data are compared with the fit.
    pub(super) plots: Vec<String>,
    pub compare: Vec<Grouping>,
    /// The model of every sample, before the sample's changes to it.
    pub(super) model: Option<ModelSpec>,
    #[serde(rename = "sample")]
    pub samples: Vec<SampleSpec>,
    #[serde(rename = "systematic")]
    pub(super) systematics: Vec<SystematicSpec>,
    #[serde(skip)]
    pub(super) is_variation: bool,
    #[serde(skip)]
    pub origin: Origin,
    #[serde(skip)]
    pub in_memory: InMemory,
    #[serde(skip)]
    pub(super) opened: Opened,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct SampleSpec {
    pub name: Option<String>,
    pub channel: Option<String>,
    pub lepton: Option<String>,
    pub model: Option<ModelSpec>,
    /// Files of events, or one table of mass bins.
    pub data: Option<Paths>,
    pub covariance: Option<PathBuf>,
    /// In place of data: the reconstructed signal within the mass bins.
    pub events: Option<f64>,
    /// The mass bins that `events` counts, if they are not those that are fitted.
    pub events_bins: Option<MassBins>,
    pub luminosity_fb: Option<f64>,
    /// The B mesons of this kind in the data, times the D's branching fraction.
    pub parents: Option<f64>,
    pub parents_error: Option<f64>,
    /// The data are simulated, and so are never blinded.
    pub mock: Option<bool>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub reading: Reading,
    pub simulation: Option<Simulations>,
    #[serde(rename = "background")]
    pub backgrounds: Vec<BackgroundSpec>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct BackgroundSpec {
    pub name: Option<String>,
    pub files: Option<Paths>,
    /// The background's events in the data. Without it the fit finds them.
    #[serde(rename = "yield")]
    pub events: Option<f64>,
    /// The width of the yield's constraint. If it is infinite, the yield is free and only toys use it.
    pub yield_error: Option<f64>,
    pub yield_for: Option<Selection>,
    /// In place of the yield: its ratio to the sum of the weights.
    pub scale: Option<f64>,
    pub scale_error: Option<f64>,
    /// Backgrounds that name one parameter move together.
    pub parameter: Option<String>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub reading: Reading,
}

/// The events that a yield counts, as far as they are not those that are fitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Selection {
    pub bins: Option<MassBins>,
    /// The yield also counts the events outside the mass bins.
    pub all_masses: Option<bool>,
    pub cut: Option<String>,
    /// Zero stands for both charges.
    pub only_charge: Option<i8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct SystematicSpec {
    pub(super) name: Option<String>,
    /// The names of the samples that change. Without it all do.
    pub(super) sample: Option<OneOrMany<String>>,
    /// Lists of values, each of which takes the place of its key in braces.
    pub(super) each: Option<Table>,
    /// The keys that change, which may be any of the settings and of a sample.
    pub(super) up: Option<Table>,
    pub(super) down: Option<Table>,
}

/// The blinding phrase, which no message and no debug output shows.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Phrase(pub String);

impl<'de> Deserialize<'de> for Phrase {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let phrase = String::deserialize(from).ok();
        let phrase = phrase.filter(|text| !text.trim().is_empty()).map(Self);
        phrase.ok_or_else(|| serde::de::Error::custom("must be a phrase in quotes, and not empty"))
    }
}

impl std::fmt::Debug for Phrase {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Phrase")
    }
}
