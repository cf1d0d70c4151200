//! `semilep devices`.

use super::options::count;
use super::terminal;
use crate::{Backend, Devices, Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Test each device's random words, rate and samples against the f64 reference
    #[arg(long)]
    check: bool,
    /// Check only this backend: auto, gpu, gpu:N or cpu [default: all]
    #[arg(long, requires = "check")]
    backend: Option<Backend>,
    /// The seed of the checks
    #[arg(long, value_name = "N", default_value = "1", value_parser = count)]
    seed: u64,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut devices = Devices::find();
    if args.check {
        devices = devices.check(args.backend, args.seed)?;
    }
    terminal::print(&devices, args.json)?;
    if !devices.passed() {
        return Err(Error::Device(
            "a device failed its check; do not use it for results".to_owned(),
        ));
    }
    Ok(())
}
