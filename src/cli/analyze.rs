//! `semilep analyze`

use super::delivery::ReportOptions;
use super::input::InputFlags;
use super::options::{EngineOptions, ModelOptions, count};
use super::samples::{DataFiles, SampleFlags};
use super::settings::SettingFlags;
use crate::analysis::Analysis;
use crate::analyzer::Analyzer;
use semilep_core::error::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Files of events; one table of cell yields, asymmetries or phases; or published likelihoods (.json)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The covariance matrix of the cell yields, asymmetries or phases
    #[arg(long, value_name = "FILE")]
    covariance: Option<PathBuf>,
    /// Take the asymmetries' covariance from R bootstrap replicas, not from their exact limit
    #[arg(long, value_name = "R", value_parser = count)]
    replicas: Option<u64>,
    #[command(flatten)]
    output: ReportOptions,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    samples: SampleFlags,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub fn run(args: Args, line: Vec<String>) -> Result<()> {
    let mut analyzer = args
        .settings
        .fill(Analyzer::new().seed(args.engine.seed()))?;
    analyzer.command = line;
    analyzer.spec.settings.replicas = args.replicas;
    if let Some(model) = args.model.load_with_detector_if_given()? {
        analyzer = analyzer.model(model);
    }
    let data = DataFiles {
        files: args.files,
        covariance: args.covariance,
        reading: args.input.options(),
        in_memory: Default::default(),
    };
    let analyse = || {
        args.samples
            .describe(analyzer, data)?
            .run(&args.engine.open()?)
    };
    args.output.deliver(analyse, Analysis::write_report)
}
