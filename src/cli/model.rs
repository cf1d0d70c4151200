//! `semilep model`.

use super::options::ModelOptions;
use super::terminal;
use crate::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelOptions,
    /// Print the model as a file that --model reads
    #[arg(long, conflicts_with = "json")]
    toml: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.load_with_detector()?;
    if args.toml {
        return terminal::print_text(&model.to_toml());
    }
    terminal::print(&model, args.json)
}
