//! The decay that a file's particle codes show, for files that have them.

use semilep_core::error::{Error, Result};
use semilep_core::input::table::Table;
use semilep_core::spelling::sample_setting;
use semilep_io::hepmc;
use semilep_physics::Model;
use semilep_physics::channel::Lepton;
use std::fmt;
use std::path::PathBuf;

#[derive(Clone)]
pub(super) struct RecordedDecay {
    path: PathBuf,
    channel: String,
    tau: bool,
}

impl RecordedDecay {
    pub(super) fn of(table: &Table) -> Option<Self> {
        Some(Self {
            path: table.path().to_owned(),
            channel: table.attributes().get(hepmc::CHANNEL)?.to_string(),
            tau: table.attributes().contains_key(hepmc::TAU),
        })
    }

    pub(super) fn default_model(&self) -> Result<Model> {
        let lepton = if self.tau {
            Lepton::Tau
        } else {
            Lepton::Massless
        };
        Model::default().with(&[("channel", &self.channel), ("lepton", lepton.name())])
    }

    pub(super) fn check_pooling(&self, other: &Self) -> Result<()> {
        if (&self.channel, self.tau) == (&other.channel, other.tau) {
            return Ok(());
        }
        Err(Error::input(format!(
            "{self} and {other}; they cannot be pooled"
        )))
    }

    pub(super) fn check(&self, model: &Model) -> Result<()> {
        let (channel, lepton) = (model.channel().name(), model.lepton());
        if (self.channel.as_str(), self.tau) == (channel, lepton == Lepton::Tau) {
            return Ok(());
        }
        Err(Error::input(format!(
            "{self}, but the model has the channel {channel} and the lepton {}; change these model keys, or read other decays with {table}",
            lepton.name(),
            table = sample_setting("table")
        )))
    }
}

impl fmt::Display for RecordedDecay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lepton = if self.tau { "a τ" } else { "a light lepton" };
        write!(
            f,
            "{} holds {} with {lepton}",
            self.path.display(),
            self.channel
        )
    }
}
