//! `semilep bootstrap`

use super::delivery::ReportOptions;
use super::input::InputFlags;
use super::options::{EngineOptions, ModelOptions, count};
use crate::{BootstrapOptions, Convergence, MassBins, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Files of events; without any, events are generated
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The number of events to generate
    #[arg(short = 'n', long, value_name = "N", default_value = "1e5", value_parser = count, conflicts_with = "files")]
    events: u64,
    /// The number of replicas, and of toys
    #[arg(long, value_name = "R", default_value = "10000", value_parser = count)]
    replicas: u64,
    /// Say how many replicas give an error to this relative precision
    #[arg(long, value_name = "P", default_value_t = 0.01)]
    precision: f64,
    /// Mass bins in GeV, as LOW:HIGH:COUNT or a list of edges [default: 2.0:2.3:6]
    #[arg(long, value_name = "BINS")]
    bins: Option<MassBins>,
    #[command(flatten)]
    output: ReportOptions,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub fn run(args: Args) -> Result<()> {
    let mut options = BootstrapOptions::default()
        .model(args.model.load()?)
        .replicas(args.replicas)
        .precision(args.precision)
        .seed(args.engine.seed());
    if let Some(bins) = args.bins {
        options = options.bins(bins);
    }
    let resample = || match &args.files[..] {
        [] => options.generated(args.events, &args.engine.open()?),
        files => options.events(&args.input.open(files)?, &args.engine.open()?),
    };
    args.output.deliver(resample, Convergence::write_report)
}
