//! The result of a sensitivity study.

use super::histograms::Projections;
use super::paper::Published;
use super::uncertainty::ModelUncertainty;
use crate::analysis::Analysis;
use semilep_data::settings::{Method, Style};
use semilep_physics::Model;
use semilep_physics::kinematics::Pole;
use serde::Serialize;

/// The luminosity of the paper's Fig. 5.
const FEATURED_FB: f64 = 5000.0;

/// The result of [`StudyOptions::run`](crate::StudyOptions::run). It prints as text and serialises to the JSON of `semilep study`.
#[derive(Clone, Debug, Serialize)]
pub struct Study {
    pub(crate) method: Method,
    pub(crate) seed: u64,
    pub(crate) device: String,
    pub(crate) sample_events: Option<u64>,
    /// `None` if the fits are to the exact expectation.
    pub(crate) replicas: Option<u64>,
    pub(crate) events_per_fb: f64,
    pub(crate) calibrated: bool,
    pub(crate) truth: Truth,
    pub(crate) scenarios: Vec<Scenario>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) model_uncertainty: Option<ModelUncertainty>,
    pub(crate) warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) model: Model,
    #[serde(skip)]
    pub(crate) projections: Projections,
    #[serde(skip)]
    pub(crate) style: Style,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Truth {
    pub(crate) pole: Option<Pole>,
    pub(crate) scattering_length: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Scenario {
    pub(crate) name: String,
    pub(crate) luminosity_fb: f64,
    #[serde(flatten)]
    pub(crate) analysis: Analysis,
    pub(crate) paper: Option<Published>,
}

impl Study {
    /// Each scenario's luminosity in 1/fb, and its result.
    pub fn scenarios(&self) -> impl ExactSizeIterator<Item = (f64, &Analysis)> {
        self.scenarios
            .iter()
            .map(|scenario| (scenario.luminosity_fb, &scenario.analysis))
    }

    /// The scenario shown where there is room for only one.
    pub(crate) fn featured(&self) -> Option<&Scenario> {
        let distance = |scenario: &Scenario| (scenario.luminosity_fb / FEATURED_FB).ln().abs();
        self.scenarios
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}
