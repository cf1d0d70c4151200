//! `semilep spectrum`.

use super::delivery::ReportOptions;
use super::options::ModelOptions;
use super::terminal;
use crate::{Error, Result, Spectrum, SpectrumFit, SpectrumOptions};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A table with the columns lo, hi, value and error [default: Belle's spectrum of the charged B]
    #[arg(requires = "total")]
    file: Option<PathBuf>,
    /// The branching fraction of the whole spectrum [default for Belle's: 3.78e-3]
    #[arg(long, value_name = "BF", allow_negative_numbers = true)]
    total: Option<f64>,
    /// The values are bin contents of any sum, not densities with unit area
    #[arg(long, requires = "file")]
    yields: bool,
    /// Keep the D wave at the model's value
    #[arg(long)]
    fix_d_wave: bool,
    /// A number of observed events to extrapolate down to threshold
    #[arg(long, value_name = "N")]
    observed: Option<f64>,
    /// Its error [default: its square root]
    #[arg(long, value_name = "N", requires = "observed")]
    observed_error: Option<f64>,
    /// The masses that it covers, in GeV [default: the spectrum's first edge to 2.3]
    #[arg(long, value_name = "LOW:HIGH", value_parser = range)]
    observed_range: Option<(f64, f64)>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    model: ModelOptions,
}

fn range(text: &str) -> std::result::Result<(f64, f64), &'static str> {
    let ends = || {
        text.split_once(':')
            .and_then(|(low, high)| low.trim().parse().ok().zip(high.trim().parse().ok()))
    };
    ends().ok_or("expected LOW:HIGH, such as 2.05:2.3")
}

pub fn run(args: Args) -> Result<()> {
    let spectrum = match (&args.file, args.total) {
        (None, total) => Spectrum::belle_2022(total),
        (Some(file), Some(total)) => Spectrum::read(file, total, args.yields),
        (Some(_), None) => Err(Error::Input("a file needs --total".to_owned())),
    }?;
    let mut options = SpectrumOptions::default().fix_d_wave(args.fix_d_wave);
    if let Some(events) = args.observed {
        options = options.observed(events, args.observed_error);
    }
    if let Some((low, high)) = args.observed_range {
        options = options.observed_range(low, high);
    }
    let fit = || {
        let fit = spectrum.fit(&args.model.load()?, &options)?;
        for warning in fit.warnings() {
            terminal::note(&format!("warning: {warning}"));
        }
        Ok(fit)
    };
    args.report.deliver(fit, SpectrumFit::write_report)
}
