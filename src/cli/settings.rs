//! The flags of every command that fits. Each fills the setting of its name.

use super::options::count;
use crate::analyzer::Analyzer;
use crate::error::Result;
use crate::events::MassBins;
use crate::settings::{FormName, Freedom, Method, Reference, Shard};
use serde::Serialize;
use std::ops::Not;
use std::path::PathBuf;

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Analysis")]
pub struct SettingFlags {
    /// How the phases are taken from the events: ratio, asymmetry, moments or likelihood
    #[arg(long, value_name = "M")]
    method: Option<Method>,
    /// Mass bins in GeV, as LOW:HIGH:COUNT or a list of edges [default: 2.0:2.3:6]
    #[arg(long, value_name = "BINS")]
    bins: Option<MassBins>,
    /// The form whose pole is fitted: k-matrix:N with 2 to 5 terms, or breit-wigner [default: k-matrix:2]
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
    /// The hypothesis to test: a pole as MASS,WIDTH in GeV, or a model file's whole phase [default: the PDG's D0*(2300)]
    #[arg(long, value_name = "POLE|FILE")]
    reference: Option<Reference>,
    /// Calibrate intervals and the significance with toys (Feldman-Cousins)
    #[arg(long, help_heading = "Calibration")]
    #[serde(skip_serializing_if = "Not::not")]
    calibrate: bool,
    /// Toys for each hypothesis of the calibration [default: 2000]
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
    /// Fit a D wave [default: if the model has one, or the bins pass 2.3 GeV]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, help_heading = "Fits of the waves")]
    d_wave: Option<bool>,
    /// Fit as if the detector were ideal, although toys pass through the model's
    #[arg(long, help_heading = "Fits of the waves")]
    #[serde(skip_serializing_if = "Not::not")]
    ignore_detector: bool,
}

impl SettingFlags {
    /// `analyzer` with the settings replaced whose flags were given.
    pub fn fill(&self, mut analyzer: Analyzer) -> Result<Analyzer> {
        analyzer.settings = analyzer
            .settings
            .changed(serde_json::to_value(self).unwrap_or_default())?;
        Ok(analyzer)
    }
}
