//! `semilep toys`

use super::delivery::ReportOptions;
use super::options::{EngineOptions, count};
use super::settings::{SettingFlags, TruthFlags};
use super::terminal::Terminal;
use crate::{Analyzer, Error, Result, ToyStudy, Toys};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// The number of toys
    #[arg(short = 'n', long = "toys", value_name = "N", value_parser = count, required_unless_present = "from")]
    toys: Option<u64>,
    /// The luminosity of each toy, in 1/fb [default: that of a measurement's first sample]
    #[arg(
        long,
        value_name = "FB",
        allow_negative_numbers = true, required_unless_present_any = ["from", "measurement"]
    )]
    luminosity: Option<f64>,
    /// The mean number of events for 1/fb [default: the paper's 400/772]
    #[arg(long, value_name = "N")]
    events_per_fb: Option<f64>,
    /// The index of the first toy, for shards of one study
    #[arg(long, value_name = "K", value_parser = count, default_value = "0")]
    first_toy: u64,
    /// Draw the counts of the sign cells, not events: faster, and the same for ratio and asymmetry
    #[arg(long)]
    cells: bool,
    /// Write each toy's results (.h5 or .parquet; or .csv, which --from and merge cannot read). A killed run resumes when it is repeated
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The time between checkpoints [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "output")]
    checkpoint_every: Option<Duration>,
    /// Run nothing, and summarise the toys in these files
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = [
        "toys", "luminosity", "events_per_fb", "first_toy", "cells", "output", "method", "bins", "calibrate", "model", "set", "seed",
        "form", "free_g1", "free_g2", "reference", "form_factors", "s_wave_slope", "d_wave", "ignore_detector", "measurement"
    ])]
    from: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    truth: TruthFlags,
    #[command(flatten)]
    engine: EngineOptions,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let parsed = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    parsed.ok_or("expected a number of seconds that is not negative")
}

fn study(args: &Args) -> Result<ToyStudy> {
    let Some(count) = args.toys else {
        return ToyStudy::read(&args.from, &Terminal::new());
    };
    let end = args
        .first_toy
        .checked_add(count)
        .ok_or_else(|| Error::Input("toy indices must stay below 2^64".to_owned()))?;
    let (analyzer, engine) = args
        .truth
        .analyzer(Analyzer::new(), &args.settings, &args.engine)?;
    let luminosity = args
        .luminosity
        .or(analyzer
            .spec
            .samples
            .iter()
            .find_map(|sample| sample.luminosity_fb))
        .unwrap_or_default();
    let mut toys = Toys::new(analyzer, luminosity).cell_level(args.cells);
    if let Some(events) = args.events_per_fb {
        toys = toys.events_per_fb(events);
    }
    if let Some(path) = &args.output {
        toys = toys.output(path, args.report.force);
    }
    if let Some(interval) = args.checkpoint_every {
        toys = toys.checkpoint_every(interval);
    }
    toys.run(args.first_toy..end, &engine)
}

pub fn run(args: Args) -> Result<()> {
    args.report.deliver(|| study(&args), ToyStudy::write_report)
}
