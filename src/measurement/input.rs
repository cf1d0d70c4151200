//! A sample as a user describes it, before anything is read.

use super::background::Background;
use super::binned::Binned;
use super::simulation::Simulation;
use crate::ntuple::EventSource;
use crate::physics::Model;
use crate::settings::WaveSettings;

#[derive(Clone, Debug)]
pub(crate) enum DataInput {
    Events(EventSource),
    Binned(Binned),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SampleInput {
    /// The default is that of the channel.
    pub(crate) name: Option<String>,
    /// For data that do not bring their own. The default for a later sample is the first one's model
    /// in the other channel.
    pub(crate) model: Option<Model>,
    /// Without data a sample serves for projections and toys.
    pub(crate) data: Option<DataInput>,
    pub(crate) simulation: Option<Simulation>,
    pub(crate) backgrounds: Vec<Background>,
    /// In place of those of the analysis.
    pub(crate) waves: Option<WaveSettings>,
}
