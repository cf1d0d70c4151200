//! `semilep b-to-pi`

use super::delivery::ReportOptions;
use super::terminal;
use crate::Result;
use crate::b_to_pi::{Inputs, Shape};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// luo-rosner-2003, hflav-2021, flag-2024, or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = "flag-2024")]
    inputs: PathBuf,
    /// Replace the lattice input with a table of q2, f_plus and error (repeatable)
    #[arg(long, value_name = "FILE")]
    lattice: Vec<PathBuf>,
    /// Replace the lattice input with 7 of Luo and Rosner's 26 points, with assumed errors
    #[arg(long, conflicts_with = "lattice")]
    fermilab_points: bool,
    /// The form factor: becirevic-kaidalov, dipole, luo-rosner or bcl-N [default: the input set's]
    #[arg(long)]
    shape: Option<Shape>,
    /// The QCD correction to factorization [default: the input set's]
    #[arg(long, value_name = "VALUE")]
    a1: Option<f64>,
    /// Print the inputs as a TOML file to edit, and do not fit
    #[arg(long, conflicts_with_all = ["json", "out"])]
    toml: bool,
    #[command(flatten)]
    output: ReportOptions,
}

pub fn run(args: Args) -> Result<()> {
    let mut inputs = Inputs::load(&args.inputs)?;
    if !args.lattice.is_empty() {
        inputs = inputs.with_lattice_files(&args.lattice)?;
    }
    if args.fermilab_points {
        inputs = inputs.with_fermilab_points()?;
    }
    if let Some(shape) = args.shape {
        inputs = inputs.with_shape(shape);
    }
    if let Some(a1) = args.a1 {
        inputs = inputs.with_a1(a1)?;
    }
    if args.toml {
        return terminal::print_text(&inputs.to_toml());
    }
    args.output
        .deliver(|| inputs.fit(), crate::b_to_pi::Fit::write_report)
}
