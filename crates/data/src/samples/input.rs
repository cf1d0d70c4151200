//! A sample whose files are open, before any event is read.

use super::background::Background;
use super::binned::Binned;
use super::simulation::Simulation;
use crate::ntuple::{Discriminant, EventSource, InputOptions};
use crate::published::{self, Likelihood};
use semilep_core::error::{Error, Result};
use semilep_core::events::MassBins;
use semilep_core::spelling::setting;
use semilep_physics::Model;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum DataInput {
    Events(EventSource),
    Binned(Binned),
    Likelihoods(Arc<[Likelihood]>),
}

impl DataInput {
    pub fn events(&self) -> Option<&EventSource> {
        match self {
            Self::Events(source) => Some(source),
            _ => None,
        }
    }

    pub fn likelihoods(&self) -> Option<&Arc<[Likelihood]>> {
        match self {
            Self::Likelihoods(files) => Some(files),
            _ => None,
        }
    }

    /// Published likelihoods, files of events, or one table of cell yields, asymmetries or phases. The columns
    /// tell the last two apart.
    pub fn open(
        paths: &[impl AsRef<Path>],
        options: &InputOptions,
        covariance: Option<&Path>,
        bins: Option<&MassBins>,
    ) -> Result<Self> {
        let all = Vec::from_iter(paths.iter().map(AsRef::as_ref));
        if let Some(path) = all.iter().find(|path| published::is_likelihood(path)) {
            if options.change_anything()
                || covariance.is_some()
                || bins.is_some()
                || !all.iter().all(|path| published::is_likelihood(path))
            {
                return Err(Error::in_file(
                    path,
                    "a published likelihood combines only with others. It has its own mass bins, and takes none of the settings for reading events",
                ));
            }
            return published::open(&all).map(|files| Self::Likelihoods(files.into()));
        }
        let first = paths.first().map(AsRef::as_ref);
        let Some(path) = first.filter(|path| covariance.is_some() || Binned::is_in(path, options))
        else {
            return EventSource::open(paths, options).map(Self::Events);
        };
        if paths.len() > 1 || options.change_anything() {
            return Err(Error::in_file(
                path,
                "a table of mass bins is read alone, and takes none of the settings for reading events",
            ));
        }
        let table = Binned::read(path, covariance)?;
        if bins.is_some() && bins != table.bins.as_ref() {
            return Err(Error::in_file(
                path,
                format!(
                    "has its own mass bins, which differ from {bins}",
                    bins = setting("bins")
                ),
            ));
        }
        Ok(Self::Binned(table))
    }
}

#[derive(Clone, Debug)]
pub struct SampleInput {
    pub name: String,
    pub model: Model,
    /// Without data a sample serves for projections and toys.
    pub data: Option<DataInput>,
    pub simulation: Option<Simulation>,
    pub backgrounds: Vec<Background>,
    pub size: Size,
    pub discriminant: Option<Discriminant>,
    /// The further columns that all its events carry, to be compared with the fit.
    pub plots: Vec<String>,
}

impl SampleInput {
    pub fn is_published(&self) -> bool {
        matches!(self.data, Some(DataInput::Likelihoods(_)))
    }

    /// Those of its data, its backgrounds and its simulation.
    pub fn sources_mut(&mut self) -> impl Iterator<Item = &mut EventSource> {
        let data = self.data.iter_mut().filter_map(|data| match data {
            DataInput::Events(source) => Some(source),
            _ => None,
        });
        let backgrounds = self
            .backgrounds
            .iter_mut()
            .map(|background| &mut background.source);
        let simulated = self
            .simulation
            .iter_mut()
            .flat_map(|simulation| &mut simulation.parts);
        data.chain(backgrounds)
            .chain(simulated.map(|(source, _)| source))
    }
}

/// What a projection scales a sample from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    /// The reconstructed signal within the mass bins.
    pub events: Option<f64>,
    pub luminosity_fb: Option<f64>,
    pub parents: Option<Parents>,
}

/// The B mesons in the data that could have given a sample's signal. Samples with equal ones share the error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parents {
    pub count: f64,
    pub error: f64,
}

impl Size {
    pub fn events_per_fb(self) -> Option<f64> {
        Some(self.events? / self.luminosity_fb?)
    }
}
