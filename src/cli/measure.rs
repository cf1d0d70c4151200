//! `semilep measure`

use super::delivery::ReportOptions;
use super::options::EngineOptions;
use super::settings::SettingFlags;
use super::terminal;
use crate::{Measured, MeasurementFile, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The measurement file. The flags under "Analysis" and below replace its keys
    #[arg(value_name = "FILE.toml", required_unless_present = "example")]
    file: Option<PathBuf>,
    /// Write a complete mock measurement into this folder, as measurement.toml and its ntuples
    #[arg(long, value_name = "DIR", conflicts_with_all = ["file", "out", "json", "unblind", "calibrate", "method"])]
    example: Option<PathBuf>,
    /// Show the true result, although the file has a blinding phrase
    #[arg(long)]
    unblind: bool,
    /// Leave out the file's systematics and the built-in ones, for a quick look
    #[arg(long)]
    no_systematics: bool,
    #[command(flatten)]
    output: ReportOptions,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    engine: EngineOptions,
}

pub fn run(args: Args, line: Vec<String>) -> Result<()> {
    let Some(path) = &args.file else {
        let folder = args.example.unwrap_or_default();
        let path = MeasurementFile::write_example(
            &folder,
            args.engine.seed(),
            args.output.force,
            &args.engine.open()?,
        )?;
        return terminal::print_text(&format!(
            "Wrote {0} and its files. Next: semilep measure {0} --out result",
            path.display()
        ));
    };
    let mut file = args
        .settings
        .measurement(path, &args.engine)?
        .unblind(args.unblind)
        .systematics(!args.no_systematics);
    file.command = line;
    args.output
        .deliver(|| file.run(&args.engine.open()?), Measured::write_report)
}
