//! `semilep analyze`

use super::delivery::ReportOptions;
use super::input::InputFlags;
use super::likelihood::{LikelihoodFlags, MeasurementFlags};
use super::options::{EngineOptions, ModelOptions, count};

use crate::{Analysis, Analyzer, MassBins, Method, Result};
use std::path::PathBuf;

/// The flags of every command that fits.
#[derive(clap::Args)]
#[command(next_help_heading = "Analysis")]
pub struct AnalysisOptions {
    /// How the phases are taken from the events: ratio, asymmetry, moments or likelihood
    #[arg(long, value_name = "M")]
    pub method: Option<Method>,
    /// Mass bins in GeV, as LOW:HIGH:COUNT or a list of edges [default: 2.0:2.3:6]
    #[arg(long, value_name = "BINS")]
    bins: Option<MassBins>,
    /// Calibrate intervals and the significance with toys (Feldman-Cousins)
    #[arg(long)]
    calibrate: bool,
    /// Toys for each hypothesis of the calibration
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Analyzer::CALIBRATION_TOYS, requires = "calibrate")]
    calibration_toys: u64,
    #[command(flatten)]
    likelihood: LikelihoodFlags,
}

impl AnalysisOptions {
    pub fn analyzer(&self, default_method: Method) -> Analyzer {
        let mut analyzer = Analyzer::new()
            .method(self.method.unwrap_or(default_method))
            .likelihood(self.likelihood.options());
        if let Some(bins) = &self.bins {
            analyzer = analyzer.bins(bins.clone());
        }
        if self.calibrate {
            analyzer = analyzer.calibrate(self.calibration_toys);
        }
        analyzer
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Analysis")]
pub struct CouplingOptions {
    /// Free g1 of the K matrix
    #[arg(long)]
    free_g1: bool,
    /// Free g2 of the K matrix
    #[arg(long)]
    free_g2: bool,
}

impl CouplingOptions {
    pub fn apply(&self, analyzer: Analyzer) -> Analyzer {
        analyzer.free_g1(self.free_g1).free_g2(self.free_g2)
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// Files of events, or one table of cell yields or asymmetries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The covariance matrix of the cell yields or asymmetries
    #[arg(long, value_name = "FILE")]
    covariance: Option<PathBuf>,
    /// Take the asymmetries' covariance from R bootstrap replicas, not from their exact limit
    #[arg(long, value_name = "R", value_parser = count)]
    replicas: Option<u64>,
    #[command(flatten)]
    output: ReportOptions,
    #[command(flatten)]
    analysis: AnalysisOptions,
    #[command(flatten)]
    couplings: CouplingOptions,
    #[command(flatten)]
    measurement: MeasurementFlags,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub fn run(args: Args) -> Result<()> {
    let mut analyzer = args.couplings.apply(
        args.analysis
            .analyzer(Method::default())
            .seed(args.engine.seed),
    );
    if let Some(model) = args.model.load_with_detector_if_given()? {
        analyzer = analyzer.model(model);
    }
    if let Some(replicas) = args.replicas {
        analyzer = analyzer.replicas(replicas);
    }
    let analyse = || {
        args.measurement
            .apply(analyzer, &args.analysis.likelihood, &args.input)?
            .files(
                &args.files,
                &args.input.options(),
                args.covariance.as_deref(),
                &args.engine.open()?,
            )
    };
    args.output.deliver(analyse, Analysis::write_report)
}
