//! The result of a measurement file.

use super::blinding::{Blinded, with_nulls};
use super::systematics::Systematic;
use crate::analysis::Analysis;
use semilep_fit::analysis::groups::GroupComparison;
use semilep_fit::analysis::quantity::Quantities;
use semilep_fit::stats::profile::Interval;
use serde::Serialize;

/// The phases, the pole and the scattering length of a [`MeasurementFile`](crate::MeasurementFile), with
/// their systematic errors.
///
/// It serialises to the JSON of `semilep measure`, and displays as its text. If it is blinded, it does
/// not hold the true values at all.
#[derive(Clone, Debug)]
pub struct Measured(pub(crate) Shown);

#[derive(Clone, Debug)]
pub(crate) enum Shown {
    Open(Box<Open>),
    /// With its JSON.
    Blind(Box<Blinded>, serde_json::Value),
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Open {
    pub(super) blinded: bool,
    #[serde(flatten)]
    pub(crate) analysis: Analysis,
    pub(crate) systematics: Vec<Systematic>,
    pub(crate) systematic_total: Quantities<f64>,
    pub(crate) comparisons: Vec<GroupComparison>,
    /// Of the mass, the width and 1/a, before the shifts that the fit cannot hold are added.
    #[serde(skip)]
    pub(crate) fitted_intervals: [Interval; 3],
}

impl Measured {
    pub(super) fn new(open: Open, phrase: Option<&str>) -> Self {
        let Some(phrase) = phrase else {
            return Self(Shown::Open(open.into()));
        };
        let blinded = Blinded::new(phrase, &open);
        let json = with_nulls(
            &serde_json::to_value(&open).unwrap_or_default(),
            serde_json::to_value(&blinded).ok().as_ref(),
        );
        Self(Shown::Blind(blinded.into(), json))
    }

    /// The fits, unless the result is blinded.
    pub fn analysis(&self) -> Option<&Analysis> {
        match &self.0 {
            Shown::Open(open) => Some(&open.analysis),
            Shown::Blind(..) => None,
        }
    }

    pub(super) fn warnings(&self) -> &[String] {
        match &self.0 {
            Shown::Open(open) => &open.analysis.warnings,
            Shown::Blind(blinded, _) => &blinded.warnings,
        }
    }
}

impl Serialize for Measured {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Shown::Open(open) => open.serialize(out),
            Shown::Blind(_, json) => json.serialize(out),
        }
    }
}
