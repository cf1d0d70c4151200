//! The flags that add a simulation, a background and a second sample to the events.

use super::input::{InputFlags, Mappings, mappings};
use crate::analyzer::{Analyzer, Attached};
use crate::error::Result;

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
        let open = |files: &[PathBuf]| {
            (!files.is_empty())
                .then(|| EventSource::open(files, &options))
                .transpose()
        };
        let open_simulated = |files: &[PathBuf]| {
            let open = || {
                let (options, truth) = (
                    options
                        .clone()
                        .for_simulation(self.accepted_weight.as_deref())?,
                    self.accepted_truth.concat(),
                );
                EventSource::open(
                    files,
                    &truth
                        .iter()
                        .fold(options, |all, (ours, yours)| all.truth(ours, yours)),
                )
            };
            (!files.is_empty()).then(open).transpose()
        };
        let first = Attached {
            accepted: open_simulated(&self.accepted)?,
            accepted_from: self.accepted_from.clone(),
            background: open(&self.background)?,
            background_yield: self.background_yield,
            background_yield_error: self.background_yield_error,
        };
        let other = Attached {
            accepted: open_simulated(&self.joint_accepted)?,
            accepted_from: self.joint_accepted_from.clone(),
            background: open(&self.joint_background)?,
            background_yield: self.joint_background_yield,
            background_yield_error: None,
        };
        analyzer.attach(first, open(&self.joint)?.map(|data| (data, other)))
    }
}
