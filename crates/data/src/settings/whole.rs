//! All settings of an analysis that do not name its data.

use super::choices::{Extra, FormName, Freedom, Method, Shard};
use super::reference::{PDG_POLE, Reference};
use crate::checks::Allowed;
use semilep_core::error::{Error, Result};
use semilep_core::events::MassBins;
use semilep_core::spelling::setting;
use semilep_core::table::Table;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The number of toys for each hypothesis that places a 68% region to about 1% in coverage.
pub const CALIBRATION_TOYS: u64 = 2000;
pub const FEWEST_CALIBRATION_TOYS: u64 = 100;
const MOST_REPLICAS: u64 = 1_000_000;
/// What fits above a figure.
const LONGEST_LABEL: usize = 60;

/// A field's name is its keyword in Python, its key in a measurement file, and its flag.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Each command has a default of its own.
    pub method: Option<Method>,
    pub bins: Option<MassBins>,
    pub form: Option<FormName>,
    pub free_g1: bool,
    pub free_g2: bool,
    pub reference: Option<Reference>,
    pub form_factors: Freedom,
    pub s_wave_slope: Freedom,
    pub d_wave: Option<bool>,
    pub ignore_detector: bool,
    pub allow: Allowed,
    #[serde(with = "super::count")]
    pub replicas: Option<u64>,
    /// No toys: intervals end at a fixed Δχ².
    pub nominal: bool,
    /// The precise calibration, in place of the quick one.
    pub calibrate: bool,
    #[serde(with = "super::count")]
    pub calibration_toys: Option<u64>,
    /// A folder that keeps the finished parts of a calibration.
    pub calibration_checkpoints: Option<PathBuf>,
    pub calibration_shard: Option<Shard>,
    #[serde(with = "super::count")]
    pub seed: Option<u64>,
    /// The experiment's name, for the figures.
    pub label: Option<String>,
    pub hide: Vec<Extra>,
}

/// The settings that change only how a result looks.
#[derive(Clone, Debug, Default)]
pub struct Style {
    pub label: Option<String>,
    hidden: Vec<Extra>,
}

impl Style {
    /// `table` without the columns that are hidden.
    pub fn applied_to(&self, table: Table) -> Table {
        let hidden = [Extra::Model, Extra::Paper]
            .into_iter()
            .filter(|extra| !self.shows(*extra));
        hidden.fold(table, |table, extra| table.without(&extra.to_string()))
    }

    pub fn without(mut self, extra: Extra) -> Self {
        self.hidden.push(extra);
        self
    }

    pub fn shows(&self, extra: Extra) -> bool {
        !self.hidden.contains(&extra)
    }
}

/// The settings of the methods that fit the waves themselves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WaveSettings {
    pub form_factors: Freedom,
    pub s_wave_slope: Freedom,
    pub d_wave: Option<bool>,
    pub ignore_detector: bool,
}

impl WaveSettings {
    /// Of the constraints on the two form-factor ratios and on the S wave's slope.
    pub fn precisions(&self) -> Result<[f64; 3]> {
        let ratios = self.form_factors.precision(3.0)?;
        Ok([ratios, ratios, self.s_wave_slope.precision(100.0)?])
    }
}

impl Settings {
    pub fn names() -> Vec<String> {
        serde_json::to_value(Self::default())
            .unwrap_or_default()
            .as_object()
            .into_iter()
            .flat_map(|all| all.keys().cloned())
            .collect()
    }

    /// Names with values that are JSON or plain text, as the JSON object that [`Self::changed`] takes.
    pub fn from_texts(settings: &[(&str, &str)]) -> serde_json::Value {
        let entry = |&(name, text): &(&str, &str)| {
            (
                name.to_owned(),
                serde_json::from_str::<serde_json::Value>(text).unwrap_or(text.into()),
            )
        };
        settings.iter().map(entry).collect()
    }

    /// These settings, with those in the JSON object `changes` replaced. Null changes nothing,
    /// and a check that is allowed stays so.
    pub fn changed(&self, changes: serde_json::Value) -> Result<Self> {
        // A choice of calibration replaces the earlier one.
        let before = match (changes["nominal"] == true, changes["calibrate"] == true) {
            (true, _) => self.without_calibration(),
            (_, precise) => Self {
                nominal: self.nominal && !precise,
                ..self.clone()
            },
        };
        let mut all = serde_json::to_value(before).unwrap_or_default();
        for (name, value) in changes
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            // Each is read alone first, so that an error can name it.
            Self::deserialize(serde_json::json!({ name: value }))
                .map_err(|cause| Error::input(format!("{name}: {cause}", name = setting(name))))?;
            all[name] = value.clone();
        }
        let mut changed =
            Self::deserialize(all).map_err(|cause| Error::input(cause.to_string()))?;
        changed.allow = changed.allow.and(&self.allow);
        Ok(changed)
    }

    pub fn method(&self) -> Method {
        self.method.unwrap_or_default()
    }

    /// Two terms are too stiff to be the default, but the free couplings belong to them.
    pub fn form(&self) -> FormName {
        let has_couplings = self.free_couplings().contains(&true);
        let terms = if has_couplings { 2 } else { 3 };
        self.form.unwrap_or(FormName::KMatrix(terms))
    }

    pub fn reference(&self) -> Reference {
        self.reference.clone().unwrap_or_default()
    }

    /// With the method, the form and the reference of Du et al. wherever none is chosen.
    pub fn or_papers_choices(self) -> Self {
        Self {
            method: self.method.or(Some(Method::Ratio)),
            form: self.form.or(Some(FormName::TWO_TERMS)),
            reference: self.reference.or(Some(Reference::Pole(PDG_POLE))),
            ..self
        }
    }

    pub fn without_calibration(&self) -> Self {
        Self {
            nominal: true,
            calibrate: false,
            calibration_toys: None,
            calibration_checkpoints: None,
            calibration_shard: None,
            ..self.clone()
        }
    }

    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(1)
    }

    pub fn style(&self) -> Style {
        Style {
            label: self.label.clone(),
            hidden: self.hide.clone(),
        }
    }

    pub fn free_couplings(&self) -> [bool; 2] {
        [self.free_g1, self.free_g2]
    }

    pub fn waves(&self) -> WaveSettings {
        let Self {
            form_factors,
            s_wave_slope,
            d_wave,
            ignore_detector,
            ..
        } = *self;
        WaveSettings {
            form_factors,
            s_wave_slope,
            d_wave,
            ignore_detector,
        }
    }

    /// The toys for each hypothesis, if the calibration is the precise one.
    pub fn toys(&self) -> Option<u64> {
        self.calibrate
            .then(|| self.calibration_toys.unwrap_or(CALIBRATION_TOYS))
    }

    /// Refuses values that are out of range, or that lack the setting to which they belong.
    pub fn check(&self) -> Result<()> {
        let refuse = |cause: String| Err(Error::Input(cause));
        if let Some(toys) = self
            .calibration_toys
            .filter(|toys| !(FEWEST_CALIBRATION_TOYS..=10_000_000).contains(toys))
        {
            return refuse(format!(
                "a calibration takes {FEWEST_CALIBRATION_TOYS} to 1e7 toys for each hypothesis, not {toys}"
            ));
        }
        if let Some(replicas) = self
            .replicas
            .filter(|replicas| !(10..=MOST_REPLICAS).contains(replicas))
        {
            return refuse(format!(
                "a covariance takes 10 to {MOST_REPLICAS} replicas, not {replicas}"
            ));
        }
        if self
            .label
            .as_ref()
            .is_some_and(|label| label.chars().count() > LONGEST_LABEL)
        {
            return refuse(format!(
                "{label} can have {LONGEST_LABEL} characters at most",
                label = setting("label")
            ));
        }
        if self.nominal && self.calibrate {
            return refuse(format!(
                "{nominal} and {calibrate} exclude each other",
                nominal = setting("nominal"),
                calibrate = setting("calibrate")
            ));
        }
        let stored = self.calibration_checkpoints.is_some();
        for (given, name, present, needed) in [
            (
                self.calibration_toys.is_some(),
                "calibration_toys",
                !self.nominal,
                "calibrate",
            ),
            (
                stored,
                "calibration_checkpoints",
                self.calibrate,
                "calibrate",
            ),
            (
                self.calibration_shard.is_some(),
                "calibration_shard",
                stored,
                "calibration_checkpoints",
            ),
        ] {
            if given && !present {
                return refuse(format!("{} needs {}", setting(name), setting(needed)));
            }
        }
        self.waves().precisions().map(drop)
    }
}
