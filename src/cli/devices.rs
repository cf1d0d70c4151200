//! `semilep devices`.

use super::options::{count, open_engine};
use super::terminal;
use crate::{Backend, Benchmark, Devices, Error, Model, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("checking").multiple(true).args(["check", "out"]))]
pub struct Args {
    /// Test each device's random words, rate and samples against the f64 reference
    #[arg(long)]
    check: bool,
    /// Check and time each device, and write the results into this folder: all that a report on a card needs
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Overwrite an existing report
    #[arg(long, requires = "out")]
    force: bool,
    /// How long to time each kernel
    #[arg(long, default_value = "0.5", requires = "out")]
    seconds: f64,
    /// Check only this backend: auto, gpu, gpu:N or cpu [default: all]
    #[arg(long, requires = "checking")]
    backend: Option<Backend>,
    /// The seed of the checks
    #[arg(long, value_name = "N", default_value = "1", value_parser = count)]
    seed: u64,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    if let Some(folder) = &args.out {
        crate::check_report_folder(folder, args.force)?;
        Benchmark::check_seconds(args.seconds)?;
    }
    let mut devices = Devices::find();
    if args.check || args.out.is_some() {
        devices = devices.check(args.backend, args.seed)?;
    }
    terminal::print(&devices, args.json)?;
    let mut timings = Vec::new();
    if let Some(folder) = &args.out {
        for backend in devices.sound_backends() {
            match time(backend, args.seconds) {
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                timing => timings.push(timing),
            }
        }
        crate::report::write_device_report(&devices, args.seed, &timings, folder, args.force)?;
        terminal::note(&format!("wrote {}", folder.join("report.html").display()));
    }
    if !devices.passed() {
        return Err(Error::Device(
            "a device failed its check; do not use it for results".to_owned(),
        ));
    }
    timings.into_iter().try_for_each(|timing| timing.map(drop))
}

fn time(backend: Backend, seconds: f64) -> Result<Benchmark> {
    let engines = [open_engine(backend, None)?];
    Benchmark::run(&Model::default(), &engines, seconds, &std::env::temp_dir())
}
