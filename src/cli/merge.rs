//! `semilep merge`.

use super::terminal::{self, Terminal};
use crate::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// HDF5 or Parquet shards from `generate` or from `toys`, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The joined file: .h5, .parquet, .csv or .tsv
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Overwrite the output if it exists
    #[arg(long)]
    force: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let merged = crate::merge(&args.files, &args.output, args.force, &Terminal::new())?;
    terminal::print(&merged, args.json)
}
