//! The types of a measurement's description. A field's name is its key in a measurement file.

use super::inputs::{InMemory, Opened};
use super::keys::{Paths, remaining_keys};
use super::model::ModelSpec;
use super::origin::Origin;
use super::reading::Reading;
use crate::events::MassBins;
use crate::ntuple::ColumnMap;
use crate::settings::Settings;
use serde::{Deserialize, Deserializer, Serialize};
use std::path::PathBuf;
use toml::Table;

/// What the user stated, without defaults. Wherever a file is named, so can be something in memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MeasurementSpec {
    pub(super) format_version: Option<i64>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub(crate) settings: Settings,
    pub(crate) blind: Option<Phrase>,
    /// Another measurement file, which holds the phrase.
    pub(crate) blind_from: Option<PathBuf>,
    /// The model of every sample, before the sample's changes to it.
    pub(super) model: Option<ModelSpec>,
    #[serde(rename = "sample")]
    pub(crate) samples: Vec<SampleSpec>,
    #[serde(rename = "systematic")]
    pub(super) systematics: Vec<SystematicSpec>,
    #[serde(skip)]
    pub(crate) origin: Origin,
    #[serde(skip)]
    pub(crate) in_memory: InMemory,
    #[serde(skip)]
    pub(super) opened: Opened,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a table")]
pub(crate) struct SampleSpec {
    pub(crate) name: Option<String>,
    pub(crate) channel: Option<String>,
    pub(crate) lepton: Option<String>,
    pub(crate) model: Option<ModelSpec>,
    /// Files of events, or one table of mass bins.
    pub(crate) data: Option<Paths>,
    pub(crate) covariance: Option<PathBuf>,
    /// In place of data: the reconstructed signal within the mass bins.
    pub(crate) events: Option<f64>,
    /// The mass bins that `events` counts, if they are not those that are fitted.
    pub(crate) events_bins: Option<MassBins>,
    pub(crate) luminosity_fb: Option<f64>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub(crate) reading: Reading,
    pub(crate) simulation: Option<SimulationSpec>,
    #[serde(rename = "background")]
    pub(crate) backgrounds: Vec<BackgroundSpec>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "one table")]
pub(crate) struct SimulationSpec {
    pub(crate) files: Option<Paths>,
    /// A model file, `phase-space` or `column:NAME`.
    pub(crate) generated_from: Option<String>,
    pub(crate) truth: Option<ColumnMap>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub(crate) reading: Reading,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a table")]
pub(crate) struct BackgroundSpec {
    pub(crate) name: Option<String>,
    pub(crate) files: Option<Paths>,
    /// The background's events in the data. Without it the fit finds them.
    #[serde(rename = "yield")]
    pub(crate) events: Option<f64>,
    /// The width of the yield's constraint. If it is infinite, the yield is free and only toys use it.
    pub(crate) yield_error: Option<f64>,
    pub(crate) yield_for: Option<Selection>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub(crate) reading: Reading,
}

/// The events that a yield counts, as far as they are not those that are fitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Selection {
    pub(crate) bins: Option<MassBins>,
    /// The yield also counts the events outside the mass bins.
    pub(crate) all_masses: Option<bool>,
    pub(crate) cut: Option<String>,
    /// Zero stands for both charges.
    pub(crate) only_charge: Option<i8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct SystematicSpec {
    pub(super) name: Option<String>,
    /// The name of the one sample that changes. Without it all do.
    pub(super) sample: Option<String>,
    /// The keys that change, which may be any of the settings and of a sample.
    pub(super) up: Option<Table>,
    pub(super) down: Option<Table>,
}

/// The blinding phrase, which no message and no debug output shows.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub(crate) struct Phrase(pub(crate) String);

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
