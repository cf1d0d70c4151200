//! The `semilep` command line: one module for each subcommand, on the library's public API.

mod b_to_pi;
mod model;
mod options;
mod report;
mod terminal;

use clap::{Parser, Subcommand};
use semilep::{Error, Result};
use std::process::ExitCode;

/// Samples B → Dπℓν, and extracts the Dπ phase shift, the D0* pole and the scattering length
#[derive(Parser)]
#[command(name = "semilep", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fit B → πℓν for |Vub| and the tree amplitude of B0 → π+π-
    BToPi(b_to_pi::Arguments),
    /// Show the model: inputs, branching fractions, pole and scattering length
    Model(model::Args),
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::BToPi(arguments) => b_to_pi::run(arguments),
        Command::Model(args) => model::run(args),
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let Err(error) = run(cli.command) else {
        return ExitCode::SUCCESS;
    };
    terminal::note(&format!("error: {error}"));
    ExitCode::from(if matches!(error, Error::Input(_)) {
        2
    } else {
        1
    })
}
