//! `semilep rate`.

use super::input::InputFlags;
use super::options::ModelOptions;
use super::terminal::{self, Terminal};
use crate::{Rates, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Tables of points: HDF5, Parquet, ROOT, HepMC, CSV or TSV
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Copy the table to this file with a column `rate`, instead of printing the rates
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite the output if it exists
    #[arg(long)]
    force: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    input: InputFlags,
}

pub fn run(args: Args) -> Result<()> {
    let source = args.input.open(&args.files)?;
    let model = args
        .model
        .load_from(source.model().or(source.default_model()?.as_ref()))?;
    let rates = match &args.output {
        Some(output) => Rates::write(&model, &source, output, args.force, &Terminal::new()),
        None => Rates::evaluate(&model, &source, &Terminal::new()),
    };
    terminal::print_long(&rates?, args.json)
}
