//! A sample whose files are open, before any event is read.

use super::background::Background;
use super::binned::Binned;
use super::simulation::Simulation;
use crate::error::{Error, Result};
use crate::events::MassBins;
use crate::ntuple::{EventSource, InputOptions};
use crate::physics::Model;
use crate::spelling::setting;
use std::path::Path;

#[derive(Clone, Debug)]
pub(crate) enum DataInput {
    Events(EventSource),
    Binned(Binned),
}

impl DataInput {
    pub(crate) fn events(&self) -> Option<&EventSource> {
        match self {
            Self::Events(source) => Some(source),
            Self::Binned(_) => None,
        }
    }

    /// Files of events, or one table of cell yields, asymmetries or phases. The columns tell them apart.
    pub(crate) fn open(
        paths: &[impl AsRef<Path>],
        options: &InputOptions,
        covariance: Option<&Path>,
        bins: Option<&MassBins>,
    ) -> Result<Self> {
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
pub(crate) struct SampleInput {
    pub(crate) name: String,
    pub(crate) model: Model,
    /// Without data a sample serves for projections and toys.
    pub(crate) data: Option<DataInput>,
    pub(crate) simulation: Option<Simulation>,
    pub(crate) backgrounds: Vec<Background>,
    pub(crate) size: Size,
}

/// What a projection scales a sample from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Size {
    /// The reconstructed signal within the mass bins.
    pub(crate) events: Option<f64>,
    pub(crate) luminosity_fb: Option<f64>,
}

impl Size {
    pub(crate) fn events_per_fb(self) -> Option<f64> {
        Some(self.events? / self.luminosity_fb?)
    }
}
