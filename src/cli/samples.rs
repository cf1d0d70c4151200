//! The short form of a measurement, in which flags give one sample and perhaps a second.
//! Python's keywords of the same names are read into the same struct.

use super::input::{Mappings, mappings};
use crate::analyzer::Analyzer;
use semilep_core::error::{Error, Result};
use semilep_core::spelling::{sample_setting, setting};
use semilep_data::ntuple::{ColumnMap, InputOptions, SampleDensity};
use semilep_data::settings::Settings;
use semilep_fit::spec::{
    BackgroundSpec, GeneratorLevelSpec, InMemory, MeasurementSpec, Reading, SampleSpec, Selection,
    SimulationSpec, Simulations,
};
use semilep_physics::Model;
use semilep_physics::channel::Channel;
use std::path::PathBuf;

/// The data of `analyze`.
pub struct DataFiles {
    pub files: Vec<PathBuf>,
    pub covariance: Option<PathBuf>,
    pub reading: InputOptions,
    /// What stands in place of files, here and in the [`SampleFlags`].
    pub in_memory: InMemory,
}

/// All their files are read with the flags of the data.
#[derive(clap::Args, Default, serde::Deserialize)]
#[command(next_help_heading = "Acceptance, background and the other channel")]
#[serde(default, deny_unknown_fields)]
pub struct SampleFlags {
    /// Simulated events that passed the selection, for the methods likelihood and folded (repeatable)
    #[arg(long, value_name = "FILE")]
    accepted: Vec<PathBuf>,
    /// How they were generated: phase-space, a model file, or column:NAME of their density [default: their file's model]
    #[arg(long, value_name = "HOW")]
    accepted_from: Option<String>,
    /// In place of that: decays of the same generator before the detector and all cuts, from which the density is estimated (repeatable)
    #[arg(long, value_name = "FILE")]
    generator_level: Vec<PathBuf>,

    /// The column that weights them; empty for none [default: weight, if there is one]
    #[arg(long, value_name = "COLUMN")]
    accepted_weight: Option<String>,
    /// Their true values, as in q2=mc_q2,m_dpi=mc_M,… for all five variables or the four-vectors (repeatable)
    #[arg(long, value_name = "OURS=YOURS", value_parser = mappings)]
    accepted_truth: Vec<Mappings>,
    /// A sample of the background, which the method folded fits and the others subtract (repeatable)
    #[arg(long, value_name = "FILE")]
    background: Vec<PathBuf>,
    /// The number of background events in the data that the whole sample stands for [default: free, in the method folded]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    background_yield: Option<f64>,
    /// The error with which the method folded constrains that number [default: it is fixed]
    #[arg(long, value_name = "N")]
    background_yield_error: Option<f64>,
    /// Events of the other channel, to be fitted jointly (repeatable)
    #[arg(long, value_name = "FILE")]
    joint: Vec<PathBuf>,
    /// As --accepted, for the other channel
    #[arg(long, value_name = "FILE")]
    joint_accepted: Vec<PathBuf>,
    /// As --accepted-from, for the other channel
    #[arg(long, value_name = "HOW")]
    joint_accepted_from: Option<String>,
    /// As --background, for the other channel
    #[arg(long, value_name = "FILE")]
    joint_background: Vec<PathBuf>,
    /// As --background-yield, for the other channel
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    joint_background_yield: Option<f64>,
}

/// A background whose yield, as the flags give it, is that of the whole sample.
fn background_of(
    files: &[PathBuf],
    (events, yield_error): (Option<f64>, Option<f64>),
    data: &InputOptions,
) -> Option<BackgroundSpec> {
    let mut reading = Reading::default();
    reading.weight = data.columns.get("weight").map(str::to_owned);
    (!files.is_empty()).then(|| BackgroundSpec {
        name: Some("background".to_owned()),
        files: Some(files.to_vec().into()),
        events,
        yield_error,
        yield_for: Some(Selection {
            all_masses: Some(true),
            ..Selection::default()
        }),
        reading,
        ..BackgroundSpec::default()
    })
}

/// The `model` in the first channel that is not its own.
fn in_other_channel(model: &Model) -> Result<Model> {
    let mut channels = Channel::ALL.into_iter();
    let other = channels.find(|channel| *channel != model.channel());
    model.with(&[("channel", other.unwrap_or(model.channel()).name())])
}

impl SampleFlags {
    /// Refuses a flag that lacks the one to which it belongs.
    fn check_pairs(&self) -> Result<()> {
        let has = |files: &[PathBuf]| !files.is_empty();
        let accepted = ("accepted", has(&self.accepted) || has(&self.joint_accepted));
        let joint = ("joint", has(&self.joint));
        let joint_accepted = ("joint_accepted", has(&self.joint_accepted));
        let joint_background = ("joint_background", has(&self.joint_background));
        let background_yield = ("background_yield", self.background_yield.is_some());
        let pairs = [
            (("accepted_from", self.accepted_from.is_some()), accepted),
            (
                ("accepted_weight", self.accepted_weight.is_some()),
                accepted,
            ),
            (
                ("accepted_truth", !self.accepted_truth.is_empty()),
                accepted,
            ),
            (
                ("generator_level", has(&self.generator_level)),
                ("accepted", has(&self.accepted)),
            ),
            (background_yield, ("background", has(&self.background))),
            (
                (
                    "background_yield_error",
                    self.background_yield_error.is_some(),
                ),
                background_yield,
            ),
            (joint_accepted, joint),
            (
                ("joint_accepted_from", self.joint_accepted_from.is_some()),
                joint_accepted,
            ),
            (joint_background, joint),
            (
                (
                    "joint_background_yield",
                    self.joint_background_yield.is_some(),
                ),
                joint_background,
            ),
        ];
        match pairs
            .iter()
            .find(|((_, is_given), (_, is_there))| *is_given && !is_there)
        {
            Some(((name, _), (needed, _))) => Err(Error::input(format!(
                "{} needs {}",
                setting(name),
                setting(needed)
            ))),
            None => Ok(()),
        }
    }

    /// Refuses what the method or the data's flags leave unclear or unused.
    fn check_use(&self, settings: &Settings, data: &InputOptions) -> Result<()> {
        let (method, refuse) = (settings.method(), |cause: &str| Err(Error::input(cause)));
        let is_simulated = !(self.accepted.is_empty() && self.joint_accepted.is_empty());
        if is_simulated && self.accepted_weight.is_none() && data.columns.get("weight").is_some() {
            return refuse(&format!(
                "{columns} names the data's weight; name that of the accepted events with {accepted_weight}, which is empty for none",
                columns = sample_setting("columns"),
                accepted_weight = sample_setting("accepted_weight")
            ));
        }
        // In the other methods a simulation acts on the toys alone.
        if is_simulated && !method.capabilities().fits_waves() && settings.nominal {
            return refuse(&format!(
                "accepted events need {likelihood} or folded, not {method}",
                likelihood = setting("method").to("likelihood")
            ));
        }
        let lacks_yield = !self.background.is_empty() && self.background_yield.is_none()
            || !self.joint_background.is_empty() && self.joint_background_yield.is_none();
        if lacks_yield && method.capabilities().subtracts_backgrounds() {
            return refuse(&format!(
                "{background} needs {background_yield}, unless {folded} fits it",
                background = sample_setting("background"),
                background_yield = sample_setting("background_yield"),
                folded = setting("method").to("folded")
            ));
        }
        Ok(())
    }

    fn simulation_of(
        &self,
        files: &[PathBuf],
        generated_from: Option<&String>,
        generator_level: &[PathBuf],
    ) -> Option<Simulations> {
        let mut reading = Reading::default();
        reading.weight.clone_from(&self.accepted_weight);
        let truth = Some(self.accepted_truth.concat()).filter(|truth| !truth.is_empty());
        (!files.is_empty()).then(|| {
            SimulationSpec {
                files: Some(files.to_vec().into()),
                generated_from: generated_from.cloned(),
                generator_level: (!generator_level.is_empty()).then(|| GeneratorLevelSpec {
                    files: Some(generator_level.to_vec().into()),
                    ..GeneratorLevelSpec::default()
                }),
                generated: None,
                truth: truth.map(ColumnMap),
                reading,
            }
            .into()
        })
    }

    /// Adds the sample of `--joint` to a `spec` that has the other one.
    fn add_joint(&self, spec: &mut MeasurementSpec, mut reading: InputOptions) -> Result<()> {
        reading.friends.clear();
        // A model that generated the other sample's simulation is of that channel and lepton alone.
        let serves_both =
            |text: &&String| self.accepted.is_empty() || SampleDensity::of_keyword(text).is_some();
        let generated_from = self
            .joint_accepted_from
            .as_ref()
            .or(self.accepted_from.as_ref().filter(serves_both));
        let yields = (self.joint_background_yield, None);
        let sample = SampleSpec {
            data: Some(self.joint.clone().into()),
            reading: Reading::of(&reading),
            simulation: self.simulation_of(&self.joint_accepted, generated_from, &[]),
            backgrounds: Vec::from_iter(background_of(&self.joint_background, yields, &reading)),
            ..SampleSpec::default()
        };
        let other = spec.resolve()?.samples.remove(0).model;
        let model = spec
            .model_of_data(&sample)?
            .map_or_else(|| in_other_channel(&other), Ok)?;
        if (model.channel(), model.lepton()) == (other.channel(), other.lepton()) {
            return Err(Error::input(format!(
                "a joint fit needs another channel or lepton, but both sets are of {}; files of one kind are simply listed together",
                model.channel().name()
            )));
        }
        spec.samples.push(sample);
        spec.set_model(1, model);
        Ok(())
    }

    /// Gives a new `analyzer`, which has its settings and perhaps its model, these samples.
    pub fn describe(&self, mut analyzer: Analyzer, data: DataFiles) -> Result<Analyzer> {
        let spec = &mut analyzer.spec;
        self.check_pairs()?;
        self.check_use(&spec.settings, &data.reading)?;
        data.reading.check()?;
        spec.in_memory.extend(data.in_memory);
        let yields = (self.background_yield, self.background_yield_error);
        spec.samples = vec![SampleSpec {
            data: Some(data.files.into()),
            covariance: data.covariance,
            reading: Reading::of(&data.reading),
            simulation: self.simulation_of(
                &self.accepted,
                self.accepted_from.as_ref(),
                &self.generator_level,
            ),
            backgrounds: Vec::from_iter(background_of(&self.background, yields, &data.reading)),
            ..spec.samples.pop().unwrap_or_default()
        }];
        if !self.joint.is_empty() {
            self.add_joint(spec, data.reading)?;
        }
        Ok(analyzer)
    }
}
