//! `semilep reweight`.

use super::input::InputFlags;
use super::options::{ModelOptions, load_model, setting};
use super::terminal::{self, Terminal};
use crate::{Backend, Engine, Model, Result, Reweighting, SampleDensity};
use std::path::PathBuf;

const SAMPLE: &str = "How the sample was made (default: the model in its file)";

#[derive(clap::Args)]
pub struct Args {
    /// The sample: HDF5, Parquet, ROOT, HepMC, CSV or TSV
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The sample with weights for the model of --model, or else the sample's with the keys of --set changed: .h5, .parquet, .csv or .tsv
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Add weights for ±1σ along each eigenvector of the form-factor covariance
    #[arg(long)]
    form_factor_variations: bool,
    /// Use the plain ratio of rates, so that the yield follows the branching fraction
    #[arg(long)]
    keep_luminosity: bool,
    /// CPU threads; no result depends on them [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Overwrite the output if it exists
    #[arg(long)]
    force: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// With the model in this file
    #[arg(long, value_name = "FILE", help_heading = SAMPLE)]
    from_model: Option<PathBuf>,
    /// With this key changed in --from-model, or in the default model (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting, help_heading = SAMPLE)]
    from_set: Vec<(String, String)>,
    /// With the default model
    #[arg(long, help_heading = SAMPLE, conflicts_with = "from_model")]
    from_default: bool,
    /// With flat four-body phase space
    #[arg(long, help_heading = SAMPLE, conflicts_with_all = ["from_model", "from_set", "from_default", "from_density"])]
    from_phase_space: bool,
    /// With the probability density in the five variables that this column holds
    #[arg(long, value_name = "COLUMN", help_heading = SAMPLE, conflicts_with_all = ["from_model", "from_set", "from_default"])]
    from_density: Option<String>,
    /// With the density that is estimated from this sample of the generator alone, which may be the sample itself (repeatable)
    #[arg(long, value_name = "FILE", help_heading = SAMPLE, conflicts_with_all = ["from_model", "from_set", "from_default", "from_phase_space", "from_density"])]
    from_generator_level: Vec<PathBuf>,

    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    input: InputFlags,
}

pub fn run(args: Args) -> Result<()> {
    let from = if let Some(column) = args.from_density {
        SampleDensity::Column(column)
    } else if args.from_phase_space {
        SampleDensity::PhaseSpace
    } else if args.from_default || args.from_model.is_some() || !args.from_set.is_empty() {
        SampleDensity::Model(load_model(args.from_model.as_deref(), &args.from_set)?)
    } else {
        SampleDensity::Stored
    };
    let mut engine = Engine::new(Backend::Cpu)?.with_observer(Terminal::new());
    if let Some(threads) = args.threads {
        engine = engine.with_threads(threads)?;
    }
    let source = args.input.open(&args.files)?;
    // A stated model with nothing changed would give weights of one.
    let of_sample = match &from {
        SampleDensity::Model(stated) if args.model.is_given() => Some(stated.clone()),
        _ => source.model().cloned().or(source.default_model()?),
    };
    // Leaving out the interference is a way to generate, and no property of the decay.
    let interfering = |model: Model| model.with(&[("interference", "true")]);
    let of_sample = of_sample.map(interfering).transpose()?;
    let to = args.model.load_from(of_sample.as_ref())?;
    let from = match &args.from_generator_level[..] {
        [] => from,
        files => SampleDensity::of_generator_level(files, (&args.files, &source), &to)?,
    };
    let reweighted = Reweighting::new(from, &to)
        .form_factor_variations(args.form_factor_variations)
        .keep_luminosity(args.keep_luminosity)
        .write(&source, &args.output, args.force, &engine)?;
    terminal::print(&reweighted, args.json)
}
