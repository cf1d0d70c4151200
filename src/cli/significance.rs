//! `semilep significance`

use super::delivery::ReportOptions;
use super::options::{EngineOptions, count};
use super::settings::{SettingFlags, TruthFlags};
use crate::{Analyzer, Result, SignificanceScan, Significances};

// A scan always calibrates, so the flag is on and hidden.
#[derive(clap::Args)]
#[command(mut_arg("calibrate", |flag| flag.default_value("true").hide(true)))]
#[command(mut_arg("nominal", |flag| flag.hide(true)))]
pub struct Args {
    /// A luminosity in 1/fb (repeatable) [default: the paper's five]
    #[arg(
        long,
        value_name = "FB",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    luminosity: Vec<f64>,
    /// The mean number of events for 1/fb [default: the paper's 400/772]
    #[arg(long, value_name = "N")]
    events_per_fb: Option<f64>,
    /// Check each p-value with this many plain toys
    #[arg(long, value_name = "N", value_parser = count, default_value = "0")]
    plain_toys: u64,
    /// Skip the search for the luminosities of 3σ and 5σ
    #[arg(long)]
    no_search: bool,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    truth: TruthFlags,
    #[command(flatten)]
    engine: EngineOptions,
}

fn scan(args: &Args) -> Result<Significances> {
    let (analyzer, engine) = args
        .truth
        .analyzer(Analyzer::new(), &args.settings, &args.engine)?;
    let mut scan = SignificanceScan::new(analyzer)
        .plain_toys(args.plain_toys)
        .search(!args.no_search);
    if !args.luminosity.is_empty() {
        scan = scan.luminosities(&args.luminosity);
    }
    if let Some(events) = args.events_per_fb {
        scan = scan.events_per_fb(events);
    }
    scan.run(&engine)
}

pub fn run(args: Args) -> Result<()> {
    args.report
        .deliver(|| scan(&args), Significances::write_report)
}
