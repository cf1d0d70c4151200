//! `semilep generate`.

use super::export::ExportFlags;
use super::options::{EngineOptions, ModelOptions, count};
use super::terminal;
use crate::{Error, Generator, MassBins, Result};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true).args(["output", "count"]))]
pub struct Args {
    /// The number of events
    #[arg(short = 'n', long, value_name = "N", value_parser = count)]
    events: u64,
    /// The index of the first event. Shards of one sample differ only in this
    #[arg(long, value_name = "K", default_value = "0", value_parser = count)]
    first_event: u64,
    /// Count the events by mass bin and sign cell, and write no file
    #[arg(long)]
    count: bool,
    /// The mass bins of --count, as LOW:HIGH:COUNT or as a list of edges
    #[arg(long, default_value = "2.0:2.3:6", conflicts_with = "output")]
    bins: MassBins,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    export: ExportFlags,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub fn run(args: Args) -> Result<()> {
    let end = args
        .first_event
        .checked_add(args.events)
        .filter(|_| args.events > 0);
    let end = end.ok_or_else(|| {
        Error::Input("-n must be at least 1, and with --first-event stay below 2^64".to_owned())
    })?;
    let generator = Generator::new(
        &args.model.load()?,
        args.engine.seed(),
        &args.engine.open()?,
    )?;
    let generated = match args.export.export() {
        Some(export) => generator.export(args.first_event..end, &export),
        None => generator.count(args.first_event..end, &args.bins),
    };
    terminal::print(&generated?, args.json)
}
