//! `semilep inspect`.

use super::terminal::{self, Terminal};
use crate::{Inspection, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A ROOT, HDF5, Parquet or text file
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Only this ROOT tree, or HDF5 group or dataset
    #[arg(long, alias = "tree", value_name = "NAME")]
    table: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let inspection = Inspection::read(&args.file, args.table.as_deref(), &Terminal::new())?;
    terminal::print(&inspection, args.json)
}
