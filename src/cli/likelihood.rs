//! The flags of the unbinned fit, and of what a real measurement adds to its events.

use super::input::InputFlags;
use super::options::load_model;
use super::terminal::Terminal;
use crate::{Analyzer, Freedom, LikelihoodOptions, Result, SampleDensity};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "The method likelihood")]
pub struct LikelihoodFlags {
    /// The P wave's form-factor ratios: free, fixed, or the relative width of a constraint
    #[arg(long, value_name = "HOW", default_value = "free")]
    form_factors: Freedom,
    /// The S wave's slope in z: free, fixed, or the width of a constraint
    #[arg(long, value_name = "HOW", default_value = "free")]
    s_wave_slope: Freedom,
    /// Fit a D wave [default: if the model has one, or the bins pass 2.3 GeV]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    d_wave: Option<bool>,
    /// Fit as if the detector were ideal, although toys pass through the model's
    #[arg(long)]
    ignore_detector: bool,
}

impl LikelihoodFlags {
    pub fn options(&self) -> LikelihoodOptions {
        let options = LikelihoodOptions::default()
            .form_factors(self.form_factors)
            .s_wave_slope(self.s_wave_slope)
            .ignore_detector(self.ignore_detector);
        match self.d_wave {
            Some(fit) => options.d_wave(fit),
            None => options,
        }
    }
}

/// All their files are read with the flags of the data.
#[derive(clap::Args)]
#[command(next_help_heading = "Acceptance, background and the other channel")]
#[command(group = clap::ArgGroup::new("any_accepted").args(["accepted", "joint_accepted"]).multiple(true))]
pub struct MeasurementFlags {
    /// Simulated events that passed the selection, to normalise the likelihood (repeatable)
    #[arg(long, value_name = "FILE")]
    accepted: Vec<PathBuf>,
    /// How they were generated: phase-space, a model file, or column:NAME of their density [default: their file's model]
    #[arg(long, value_name = "HOW", requires = "any_accepted")]
    accepted_from: Option<String>,
    /// The column that weights them; empty for none [default: weight, if there is one]
    #[arg(long, value_name = "COLUMN", requires = "any_accepted")]
    accepted_weight: Option<String>,
    /// A sample of the background, to be subtracted (repeatable)
    #[arg(long, value_name = "FILE", requires = "background_yield")]
    background: Vec<PathBuf>,
    /// The number of background events in the data that the whole sample stands for
    #[arg(
        long,
        value_name = "N",
        requires = "background",
        allow_negative_numbers = true
    )]
    background_yield: Option<f64>,
    /// Events of the other channel, to be fitted jointly (repeatable)
    #[arg(long, value_name = "FILE")]
    joint: Vec<PathBuf>,
    /// As --accepted, for the other channel
    #[arg(long, value_name = "FILE", requires = "joint")]
    joint_accepted: Vec<PathBuf>,
    /// As --background, for the other channel
    #[arg(long, value_name = "FILE", requires_all = ["joint", "joint_background_yield"])]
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

impl MeasurementFlags {
    pub fn apply(
        &self,
        analyzer: Analyzer,
        flags: &LikelihoodFlags,
        input: &InputFlags,
    ) -> Result<Analyzer> {
        let of_channel = |mut analyzer: Analyzer,
                          accepted: &[PathBuf],
                          background: &[PathBuf],
                          events: Option<f64>|
         -> Result<Analyzer> {
            let mut options = flags.options();
            if !accepted.is_empty() {
                let source = input.open_accepted(accepted, self.accepted_weight.as_deref())?;
                options = options.accepted(&source, self.density()?, &Terminal::new())?;
            }
            if let Some(events) = events {
                analyzer = analyzer.background(input.open(background)?, events);
            }
            Ok(analyzer.likelihood(options))
        };
        let analyzer = of_channel(
            analyzer,
            &self.accepted,
            &self.background,
            self.background_yield,
        )?;
        if self.joint.is_empty() {
            return Ok(analyzer);
        }
        let other = of_channel(
            Analyzer::new(),
            &self.joint_accepted,
            &self.joint_background,
            self.joint_background_yield,
        )?;
        Ok(analyzer.joint(input.open(&self.joint)?, other))
    }

    fn density(&self) -> Result<SampleDensity> {
        Ok(match self.accepted_from.as_deref() {
            None => SampleDensity::Stored,
            Some("phase-space") => SampleDensity::PhaseSpace,
            Some(text) => match text.strip_prefix("column:") {
                Some(name) => SampleDensity::Column(name.to_owned()),
                None => SampleDensity::Model(load_model(Some(Path::new(text)), &[])?),
            },
        })
    }
}
