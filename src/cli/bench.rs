//! `semilep bench`.

use super::options::{ModelOptions, open_engine};
use super::terminal;
use crate::{Backend, Benchmark, Devices, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Time only this backend: auto, gpu, gpu:N or cpu [default: all]
    #[arg(long)]
    backend: Option<Backend>,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// How long to run each kernel
    #[arg(long, default_value = "0.5")]
    seconds: f64,
    /// Where the export benchmark writes its files, of up to 1.2 GB each, and removes them [default: the temporary folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.load()?;
    let backends = args
        .backend
        .map_or_else(|| Devices::find().backends(), |backend| vec![backend]);
    let engines: Vec<_> = backends
        .into_iter()
        .map(|backend| open_engine(backend, args.threads))
        .collect::<Result<_>>()?;
    let scratch = args.scratch.unwrap_or_else(std::env::temp_dir);
    terminal::print(
        &Benchmark::run(&model, &engines, args.seconds, &scratch)?,
        args.json,
    )
}
