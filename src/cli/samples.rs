//! The flags that add a simulation, a background and a second sample to the events.

use super::input::{InputFlags, Mappings, mappings};
use crate::analyzer::Analyzer;
use crate::error::Result;
use crate::measurement::{DataInput, SampleInput};
use crate::ntuple::{EventSource, SampleDensity};
use std::path::PathBuf;

/// All their files are read with the flags of the data.
#[derive(clap::Args)]
#[command(next_help_heading = "Acceptance, background and the other channel")]
#[command(group = clap::ArgGroup::new("any_accepted").args(["accepted", "joint_accepted"]).multiple(true))]
pub struct SampleFlags {
    /// Simulated events that passed the selection, for the methods likelihood and folded (repeatable)
    #[arg(long, value_name = "FILE")]
    accepted: Vec<PathBuf>,
    /// How they were generated: phase-space, a model file, or column:NAME of their density [default: their file's model]
    #[arg(long, value_name = "HOW", requires = "any_accepted")]
    accepted_from: Option<SampleDensity>,
    /// The column that weights them; empty for none [default: weight, if there is one]
    #[arg(long, value_name = "COLUMN", requires = "any_accepted")]
    accepted_weight: Option<String>,
    /// Their true values, as in q2=mc_q2,m_dpi=mc_M,… for all five variables or the four-vectors (repeatable)
    #[arg(long, value_name = "OURS=YOURS", value_parser = mappings, requires = "any_accepted")]
    accepted_truth: Vec<Mappings>,
    /// A sample of the background, which the method folded fits and the others subtract (repeatable)
    #[arg(long, value_name = "FILE")]
    background: Vec<PathBuf>,
    /// The number of background events in the data that the whole sample stands for [default: free, in the method folded]
    #[arg(
        long,
        value_name = "N",
        requires = "background",
        allow_negative_numbers = true
    )]
    background_yield: Option<f64>,
    /// The error with which the method folded constrains that number [default: it is fixed]
    #[arg(long, value_name = "N", requires = "background_yield")]
    background_yield_error: Option<f64>,
    /// Events of the other channel, to be fitted jointly (repeatable)
    #[arg(long, value_name = "FILE")]
    joint: Vec<PathBuf>,
    /// As --accepted, for the other channel
    #[arg(long, value_name = "FILE", requires = "joint")]
    joint_accepted: Vec<PathBuf>,
    /// As --accepted-from, for the other channel
    #[arg(long, value_name = "HOW", requires = "joint_accepted")]
    joint_accepted_from: Option<SampleDensity>,
    /// As --background, for the other channel
    #[arg(long, value_name = "FILE", requires = "joint")]
    joint_background: Vec<PathBuf>,
    /// As --background-yield, for the other channel
    #[arg(
        long,
        value_name = "N",
        requires = "joint_background",
        allow_negative_numbers = true
    )]
    joint_background_yield: Option<f64>,
}

impl SampleFlags {
    pub fn add_to(&self, analyzer: Analyzer, input: &InputFlags) -> Result<Analyzer> {
        let options = input.without_friends();
        let attach = |analyzer: Analyzer,
                      accepted: &[PathBuf],
                      density: Option<&SampleDensity>,
                      background: &[PathBuf],
                      (events, error)| {
            let simulated = || {
                let options = options
                    .clone()
                    .for_simulation(self.accepted_weight.as_deref())?;
                EventSource::open(
                    accepted,
                    &self
                        .accepted_truth
                        .concat()
                        .iter()
                        .fold(options, |all, (ours, yours)| all.truth(ours, yours)),
                )
            };
            let accepted = (!accepted.is_empty()).then(simulated).transpose()?;
            let density = density.filter(|_| accepted.is_some()).cloned();
            analyzer.attach(
                (accepted, density),
                (
                    (!background.is_empty())
                        .then(|| EventSource::open(background, &options))
                        .transpose()?,
                    events,
                    error,
                ),
            )
        };
        let mut analyzer = attach(
            analyzer,
            &self.accepted,
            self.accepted_from.as_ref(),
            &self.background,
            (self.background_yield, self.background_yield_error),
        )?;
        if !self.joint.is_empty() {
            // A model that generated the first sample's simulation is of that channel and lepton alone.
            let suits_both = |density: &&_| {
                self.accepted.is_empty() || !matches!(density, SampleDensity::Model(_))
            };
            let density = self
                .joint_accepted_from
                .as_ref()
                .or(self.accepted_from.as_ref().filter(suits_both));
            let other = attach(
                Analyzer::new().method(analyzer.settings.method()),
                &self.joint_accepted,
                density,
                &self.joint_background,
                (self.joint_background_yield, None),
            )?;
            analyzer.others.push(SampleInput {
                data: Some(DataInput::Events(EventSource::open(&self.joint, &options)?)),
                ..other.first
            });
        }
        Ok(analyzer)
    }
}
