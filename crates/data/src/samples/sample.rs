//! A sample that has been read and checked.

use super::background::Background;
use super::binned::Phases;
use super::cell_sums::{CellSums, Cells};
use super::input::Size;
use super::observables::Observables;
use super::simulation::Simulation;
use crate::checks::Alarm;
use crate::ntuple::{Discriminant, EventSource, InputSummary};
use crate::settings::{Capabilities, WaveSettings};
use semilep_core::error::Result;
use semilep_core::events::{Events, MassBins};
use semilep_core::observer::Observer;
use semilep_physics::Model;
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct Sample {
    pub name: String,
    pub model: Model,
    pub bins: MassBins,
    pub waves: WaveSettings,
    pub data: Data,
    pub counts: Counts,
    pub simulation: Option<Simulation>,
    pub backgrounds: Vec<Background>,
    /// Those of the method that it was read for.
    pub capabilities: Capabilities,
    pub size: Size,
    pub discriminant: Option<Discriminant>,
    pub plots: Vec<String>,
    /// The files of binned data, or of likelihoods.
    pub tables: Vec<std::path::PathBuf>,
    /// What speaks against its model. The sources of its events keep what they show by themselves.
    pub alarms: Vec<Alarm>,
}

#[derive(Clone, Debug)]
pub enum Data {
    /// They can be streamed again.
    Events(EventSource, Box<InputSummary>),
    /// Nothing but the [`Counts`].
    Asymmetries,
    Phases(Phases),
    Likelihoods(std::sync::Arc<[crate::published::Likelihood]>),
    /// The model's expectation, free of fluctuations, for this many signal events in its mass range.
    Expected(f64),
}

/// What the signs of the angles show, whatever the method.
#[derive(Clone, Debug)]
pub struct Counts {
    /// Within the mass bins.
    pub events: Option<f64>,
    pub cells: Option<Vec<Cells>>,
    pub sums: Option<CellSums>,
    pub asymmetries: Observables,
    /// Where the covariance of the asymmetries comes from, in words.
    pub errors: String,
}

impl Counts {
    pub fn of(sums: CellSums, events: f64, errors: &str) -> Self {
        Self {
            events: Some(events),
            cells: Some(sums.weights.clone()),
            asymmetries: sums.observables(),
            sums: Some(sums),
            errors: errors.to_owned(),
        }
    }

    pub(crate) fn given(asymmetries: Observables) -> Self {
        Self {
            events: None,
            cells: None,
            sums: None,
            asymmetries,
            errors: "covariance as given".to_owned(),
        }
    }
}

impl Sample {
    pub fn input(&self) -> Option<&InputSummary> {
        match &self.data {
            Data::Events(_, summary) => Some(summary),
            _ => None,
        }
    }

    pub fn likelihoods(&self) -> Option<&[crate::published::Likelihood]> {
        match &self.data {
            Data::Likelihoods(files) => Some(files),
            _ => None,
        }
    }

    pub fn has_data(&self) -> bool {
        !matches!(self.data, Data::Expected(_))
    }

    pub fn is_weighted(&self) -> bool {
        matches!(&self.data, Data::Events(source, _) if source.is_weighted())
            || self.capabilities.subtracts_backgrounds() && !self.backgrounds.is_empty()
    }

    /// Streams the data's events, if there are any, and then the backgrounds' with the negative weights
    /// that subtract them.
    pub fn for_each_chunk(
        &self,
        observer: &dyn Observer,
        mut each: impl FnMut(&Events) -> Result<()>,
    ) -> Result<()> {
        if let Data::Events(source, _) = &self.data {
            source.for_each_chunk(observer, &mut each)?;
        }
        self.backgrounds
            .iter()
            .filter(|_| self.capabilities.subtracts_backgrounds())
            .try_for_each(|background| background.subtract(observer, &mut each))
    }
}

/// A number of events or a sum of weights, written as an integer when it is one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count(pub f64);

impl Serialize for Count {
    fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 && self.0.abs() < 9e15 {
            out.serialize_i64(self.0 as i64)
        } else {
            out.serialize_f64(self.0)
        }
    }
}
