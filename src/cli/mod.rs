//! The `semilep` command line: one module for each subcommand. `main.rs` and Python call it.

mod analyze;
mod b_to_pi;
mod bench;
mod bootstrap;
mod delivery;
mod devices;
mod export;
mod generate;
mod input;
mod inspect;
mod measure;
mod merge;
mod model;
mod options;
mod progress_log;
mod rate;
mod reweight;
mod samples;
mod settings;
mod signals;
mod significance;
mod spectrum;
mod study;
mod terminal;
mod toys;

pub use progress_log::ProgressLog;
pub use samples::{DataFiles, SampleFlags};

use crate::{Error, Result};
use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;

/// Samples B → Dπℓν, and extracts the Dπ phase shift, the D0* pole and the scattering length
#[derive(Parser)]
#[command(name = "semilep", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// One value is made, once, so its size does not matter.
#[allow(clippy::large_enum_variant)]
#[derive(Subcommand)]
enum Command {
    /// Run the sensitivity study of Du et al., and print our results beside theirs
    #[command(after_help = "Example:\n  semilep study --exact --out study")]
    Study(study::Args),
    /// Sample events from the five-fold rate
    #[command(after_help = "Example:\n  semilep generate -n 1e4 -o events.h5")]
    Generate(generate::Args),
    /// Turn events into phases, the pole and the scattering length
    #[command(after_help = "Example:\n  semilep analyze events.h5 --out analysis")]
    Analyze(analyze::Args),
    /// Measure the pole from a file that describes the samples, backgrounds and systematic errors
    #[command(
        after_help = "Example:\n  semilep measure --example mock\n  semilep measure mock/measurement.toml --out result"
    )]
    Measure(measure::Args),
    /// List a file's tables and columns, with each column's range and mean
    #[command(after_help = "Example:\n  semilep inspect events.h5")]
    Inspect(inspect::Args),
    /// Run toy experiments: bias, pulls and coverage
    #[command(after_help = "Example:\n  semilep toys --luminosity 2000 -n 1000")]
    Toys(toys::Args),
    /// Median significances against the D0*(2300) or another hypothesis, and the luminosity for 3σ and 5σ
    #[command(after_help = "Example:\n  semilep significance --luminosity 2000 --no-search")]
    Significance(significance::Args),
    /// Show how the bootstrap converges with replicas and with events
    #[command(after_help = "Example:\n  semilep bootstrap events.h5 --replicas 1000")]
    Bootstrap(bootstrap::Args),
    /// Show the model: inputs, branching fractions, pole and scattering length
    #[command(after_help = "Example:\n  semilep model --set lepton=mu")]
    Model(model::Args),
    /// Evaluate the five-fold rate at the points of a table
    #[command(after_help = "Example:\n  semilep rate events.h5 -o rates.parquet")]
    Rate(rate::Args),
    /// Weight a sample so that it follows another model
    #[command(
        after_help = "Example:\n  semilep reweight events.h5 --set s_wave.shape=breit-wigner -o reweighted.h5"
    )]
    Reweight(reweight::Args),
    /// Fit the S- and D-wave branching fractions to a binned mass spectrum
    #[command(after_help = "Example:\n  semilep spectrum --out spectrum")]
    Spectrum(spectrum::Args),
    /// Join shards of events or toys
    #[command(
        after_help = "Example:\n  semilep generate -n 1e4 --first-event 1e4 -o more.h5\n  semilep merge events.h5 more.h5 -o all.h5"
    )]
    Merge(merge::Args),
    /// Fit B → πℓν for |Vub| and the tree amplitude of B0 → π+π-
    #[command(after_help = "Example:\n  semilep b-to-pi --out b-to-pi")]
    BToPi(b_to_pi::Args),
    /// List the CPU and the GPU adapters, and check them against the f64 reference
    #[command(after_help = "Example:\n  semilep devices --check")]
    Devices(devices::Args),
    /// Time the kernels on each backend
    #[command(after_help = "Example:\n  semilep bench --backend cpu")]
    Bench(bench::Args),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

fn run(command: Command, line: Vec<String>) -> Result<()> {
    match command {
        Command::Study(args) => study::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Analyze(args) => analyze::run(args, line),
        Command::Measure(args) => measure::run(args, line),
        Command::Inspect(args) => inspect::run(args),
        Command::Toys(args) => toys::run(args),
        Command::Significance(args) => significance::run(args),
        Command::Bootstrap(args) => bootstrap::run(args),
        Command::Model(args) => model::run(args),
        Command::Rate(args) => rate::run(args),
        Command::Reweight(args) => reweight::run(args),
        Command::Spectrum(args) => spectrum::run(args),
        Command::Merge(args) => merge::run(args),
        Command::BToPi(args) => b_to_pi::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "semilep", &mut script);
            terminal::print_text(&String::from_utf8_lossy(&script))
        }
    }
}

/// Runs a command line that starts with the program's name, and returns its exit status.
pub fn execute(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    crate::Spelling::Flags.within(|| status_of(arguments))
}

fn status_of(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    semilep_core::error::hide_caught_panics();
    let arguments = Vec::from_iter(arguments);
    let line = arguments
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let command = Cli::parse_from(arguments).command;
    let Err(error) = semilep_core::files::inputs::protected(|| run(command, line)) else {
        return 0;
    };
    if let Error::ShardFinished = error {
        terminal::note(&error.to_string());
        return 0;
    }
    terminal::note(&format!("error: {error}"));
    if matches!(error, Error::Input(_)) {
        2
    } else {
        1
    }
}
