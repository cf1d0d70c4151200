//! `semilep study`

use super::delivery::ReportOptions;
use super::options::{EngineOptions, count};
use super::settings::{SettingFlags, TruthFlags};
use crate::{Analyzer, Result, Study, StudyOptions};

#[derive(clap::Args)]
pub struct Args {
    /// The size of the one large sample
    #[arg(short = 'n', long, value_name = "N", default_value = "1e7", value_parser = count)]
    events: u64,
    /// A scenario's luminosity in 1/fb (repeatable) [default: 365, 1137, 2000, 5000, 10000]
    #[arg(
        long,
        value_name = "FB",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    luminosity: Vec<f64>,
    /// The yield for 1/fb [default: the paper's 400/772]
    #[arg(long, value_name = "N")]
    events_per_fb: Option<f64>,
    /// Bootstrap replicas for each scenario
    #[arg(long, value_name = "R", default_value = "10000", value_parser = count)]
    replicas: u64,
    /// Fit the model's exact expectation, and draw no sample
    #[arg(long, conflicts_with_all = ["events", "replicas"])]
    exact: bool,
    /// Also show how the results shift with the form factors, q0, the S-wave fraction, and g1 or g2 free
    #[arg(long)]
    model_uncertainty: bool,
    #[command(flatten)]
    output: ReportOptions,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    truth: TruthFlags,
    #[command(flatten)]
    engine: EngineOptions,
}

fn study(args: &Args) -> Result<Study> {
    let (analyzer, engine) = args
        .truth
        .analyzer(Analyzer::new(), &args.settings, &args.engine)?;
    let mut options = StudyOptions::new(analyzer)
        .events(args.events)
        .replicas(args.replicas)
        .exact(args.exact)
        .model_uncertainty(args.model_uncertainty);
    if !args.luminosity.is_empty() {
        options = options.luminosities(&args.luminosity);
    }
    if let Some(events_per_fb) = args.events_per_fb {
        options = options.events_per_fb(events_per_fb);
    }
    options.run(&engine)
}

pub fn run(args: Args) -> Result<()> {
    args.output.deliver(|| study(&args), Study::write_report)
}
