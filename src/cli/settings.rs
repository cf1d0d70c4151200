//! The flags of every command that fits. Each fills the setting of its name.

use super::options::{EngineOptions, ModelOptions, count};
use crate::analyzer::Analyzer;
use crate::{Engine, MeasurementFile};
use semilep_core::error::Result;
use semilep_core::events::MassBins;
use semilep_data::checks::Check;
use semilep_data::settings::{Extra, FormName, Freedom, Method, Reference, Shard};
use serde::Serialize;
use std::ops::Not;
use std::path::{Path, PathBuf};

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Analysis")]
pub struct SettingFlags {
    /// How the phases are taken from the events: ratio, asymmetry, moments, likelihood or folded [default: asymmetry; for a measurement file folded; in the paper's study ratio]
    #[arg(long, value_name = "M")]
    method: Option<Method>,
    /// Mass bins in GeV, as LOW:HIGH:COUNT or a list of edges [default: 2.0:2.3:6]
    #[arg(long, value_name = "BINS")]
    bins: Option<MassBins>,
    /// The form whose pole is fitted: k-matrix:N with 2 to 5 terms, or breit-wigner [default: k-matrix:3; in the paper's study k-matrix:2]
    #[arg(long, value_name = "FORM")]
    form: Option<FormName>,
    /// Free g1 of the K matrix of two terms
    #[arg(long)]
    #[serde(skip_serializing_if = "Not::not")]
    free_g1: bool,
    /// Free g2 of the K matrix of two terms
    #[arg(long)]
    #[serde(skip_serializing_if = "Not::not")]
    free_g2: bool,
    /// The hypothesis to test: pdg for the PDG's Breit-Wigner, a pole as MASS,WIDTH in GeV, or a model file's whole phase [default: pdg; in the paper's study 2.343,0.229]
    #[arg(long, value_name = "pdg|POLE|FILE")]
    reference: Option<Reference>,
    /// Draw no toys, and end the intervals at a fixed Δχ². In small samples they are then too short [default: in `toys` and `study`]
    #[arg(long, conflicts_with = "calibrate", help_heading = "Calibration")]
    #[serde(skip_serializing_if = "Not::not")]
    nominal: bool,
    /// Calibrate precisely: with more toys, and the shape of the pole's regions and small p-values too
    #[arg(long, help_heading = "Calibration")]
    #[serde(skip_serializing_if = "Not::not")]
    calibrate: bool,
    /// Toys for each hypothesis of the calibration [default: 300 or 1000, by their cost; with --calibrate 2000]
    #[arg(long, value_name = "N", value_parser = count, help_heading = "Calibration")]
    calibration_toys: Option<u64>,
    /// Keep the finished parts of the calibration in this folder, and reuse those that are there
    #[arg(long, value_name = "DIR", help_heading = "Calibration")]
    calibration_checkpoints: Option<PathBuf>,
    /// Compute only part K of N, counted from 0. A last run without this flag merges the parts
    #[arg(long, value_name = "K/N", help_heading = "Calibration")]
    calibration_shard: Option<Shard>,
    /// The P wave's form-factor ratios: free, fixed, or the relative width of a constraint [default: free]
    #[arg(long, value_name = "HOW", help_heading = "Fits of the waves")]
    form_factors: Option<Freedom>,
    /// The S wave's slope in z: free, fixed, or the width of a constraint [default: free]
    #[arg(long, value_name = "HOW", help_heading = "Fits of the waves")]
    s_wave_slope: Option<Freedom>,
    /// Fit a D wave [default: yes for real data; for generated events if the model has one, or the bins pass 2.3 GeV]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, help_heading = "Fits of the waves")]
    d_wave: Option<bool>,
    /// Fit as if the detector were ideal, although toys pass through the model's
    #[arg(long, help_heading = "Fits of the waves")]
    #[serde(skip_serializing_if = "Not::not")]
    ignore_detector: bool,
    /// Accept what the named check refuses, and record that in the result (repeatable)
    #[arg(long, value_name = "CHECK", value_delimiter = ',')]
    allow: Option<Vec<Check>>,
    /// The experiment's label, for every figure
    #[arg(long, value_name = "TEXT", help_heading = "Report")]
    label: Option<String>,
    /// Leave out of figures and tables: any of model, alice and paper
    #[arg(
        long,
        value_name = "WHAT",
        value_delimiter = ',',
        help_heading = "Report"
    )]
    hide: Option<Vec<Extra>>,
}

/// What toys and projections are made of: a model, or a user's measurement.
#[derive(clap::Args)]
pub struct TruthFlags {
    /// Make toys of this measurement file's samples, with their simulation and backgrounds
    #[arg(long, value_name = "FILE.toml", conflicts_with_all = ["model", "set"], help_heading = "Model")]
    pub measurement: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOptions,
}

impl TruthFlags {
    /// `default` has the command's own method.
    pub fn analyzer(
        &self,
        default: Analyzer,
        settings: &SettingFlags,
        options: &EngineOptions,
    ) -> Result<(Analyzer, Engine)> {
        let Some(path) = &self.measurement else {
            let analyzer = settings
                .fill(default)?
                .seed(options.seed())
                .model(self.model.load_with_detector()?);
            return Ok((analyzer, options.open()?));
        };
        let (file, engine) = (settings.measurement(path, options)?, options.open()?);
        Ok((file.expected(&engine)?, engine))
    }
}

impl SettingFlags {
    /// The measurement file at `path`, with the keys replaced whose flags were given.
    pub fn measurement(&self, path: &Path, engine: &EngineOptions) -> Result<MeasurementFile> {
        crate::Spelling::FlagsAndKeys.adopt();
        let mut changes = serde_json::to_value(self).unwrap_or_default();
        changes["seed"] = engine.seed.into();
        let mut file = MeasurementFile::open(path)?;
        file.spec.change_settings(changes)?;
        Ok(file)
    }

    /// `analyzer` with the settings replaced whose flags were given.
    pub fn fill(&self, mut analyzer: Analyzer) -> Result<Analyzer> {
        let changes = serde_json::to_value(self).unwrap_or_default();
        analyzer.spec.change_settings(changes)?;
        Ok(analyzer)
    }
}
