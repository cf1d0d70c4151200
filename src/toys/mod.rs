//! Toy experiments: bias, pulls, coverage and median significances. `docs/toys.md` has the methods.

mod checkpoints;
pub(crate) mod distribution;
mod experiment;
mod record;
mod settings;
pub(crate) mod significance;
mod study;
pub(crate) mod summary;
mod tally;

pub use significance::{SignificanceScan, Significances};
pub use study::ToyStudy;

use crate::analysis::EVENTS_PER_FB;
use crate::analyzer::Analyzer;
use crate::error::{Error, Result};
use crate::generator::Engine;
use crate::io::provenance::Run;
use crate::io::shards::joined_runs;
use checkpoints::{Checkpoints, Destination};
use experiment::Experiment;
use settings::{Settings, checked_events};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

const MOST_TOYS: u64 = 1_000_000_000;
const MOST_KEPT_TOYS: u64 = 10_000_000;

/// Pseudo-experiments, each with a Poisson number of events, analysed as an [`Analyzer`] would.
///
/// On one backend, toy t depends only on the settings and t. So ranges of toys can run anywhere, and
/// [`ToyStudy::merge`] joins them.
///
/// ```
/// use semilep::{Analyzer, Backend, Engine, ToyStudy, Toys};
/// let engine = Engine::new(Backend::Cpu)?;
/// let toys = Toys::new(Analyzer::new().seed(7), 2000.0);
/// let halves = [toys.run(0..50, &engine)?, toys.run(50..100, &engine)?];
/// assert_eq!(ToyStudy::merge(halves)?, toys.run(0..100, &engine)?);
/// # Ok::<(), semilep::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Toys {
    analyzer: Analyzer,
    luminosity_fb: f64,
    events_per_fb: f64,
    cell_level: bool,
    keep_results: bool,
    destination: Option<Destination>,
    checkpoint_interval: Duration,
}

impl Toys {
    /// The analyzer's model is the truth, and its seed that of the toys.
    pub fn new(analyzer: Analyzer, luminosity_fb: f64) -> Self {
        Self {
            analyzer,
            luminosity_fb,
            events_per_fb: EVENTS_PER_FB,
            cell_level: false,
            keep_results: false,
            destination: None,
            checkpoint_interval: Duration::from_secs(60),
        }
    }

    /// The mean yield in the model's mass range. The default is the paper's 400 events for 772/fb.
    pub fn events_per_fb(mut self, events: f64) -> Self {
        self.events_per_fb = events;
        self
    }

    /// Draws the counts of the sign cells from their exact probabilities, instead of drawing events.
    pub fn cell_level(mut self, cell_level: bool) -> Self {
        self.cell_level = cell_level;
        self
    }

    /// Keeps each toy's results in memory, for [`ToyStudy::columns`]; of 10⁷ toys at most.
    pub fn keep_results(mut self, keep: bool) -> Self {
        self.keep_results = keep;
        self
    }

    /// Writes each toy's results to a file, through checkpoints in the folder `<path>.checkpoints`.
    /// A run that finds its own checkpoints there resumes from them.
    pub fn output(mut self, path: impl Into<PathBuf>, overwrite: bool) -> Self {
        self.destination = Some(Destination {
            path: path.into(),
            overwrite,
        });
        self
    }

    /// The time between checkpoints. The default is a minute.
    pub fn checkpoint_every(mut self, interval: Duration) -> Self {
        self.checkpoint_interval = interval;
        self
    }

    /// Runs the toys with these indices, 10⁹ at most.
    pub fn run(&self, toys: Range<u64>, engine: &Engine) -> Result<ToyStudy> {
        self.check(&toys)?;
        let (analyzer, observer) = (&self.analyzer, engine.observer());
        let fitter = analyzer.fitter(&analyzer.own_model())?;
        let settings = Settings {
            model: fitter.model.to_toml(),
            seed: analyzer.seed,
            method: fitter.method.to_string(),
            bin_edges: fitter.bins.edges().to_vec(),
            luminosity_fb: self.luminosity_fb,
            events_per_fb: self.events_per_fb,
            cell_level: self.cell_level,
            calibration_toys: analyzer.calibration_toys.unwrap_or(0),
            likelihood: analyzer.likelihood.describe(),
        };
        fitter.require_two_bins()?;
        let truth = settings.truth()?;
        let mut study = ToyStudy::empty(settings.clone(), truth.clone(), self.keep_results);
        let mut run = self.run_of(&toys, engine);
        let mut checkpoints = None;
        if let Some(destination) = &self.destination {
            let (resumed, stored) =
                Checkpoints::resume(destination, &settings, self.checkpoint_interval, &run)?;
            if let Some(stored) = stored {
                study.add_stored(&stored, observer)?;
                (run.first, run.count) = (study.range().end, toys.end - study.range().end);
                observer.warning(&format!(
                    "resuming at toy {} from {}",
                    run.first,
                    resumed.folder().display()
                ));
            }
            checkpoints = Some(resumed);
        }
        if run.count > 0 {
            let experiment = Experiment::new(analyzer, &settings, &fitter, &truth, engine)?;
            let outcome = (run.first..toys.end)
                .step_by(experiment.batch as usize)
                .try_for_each(|first| {
                    let end = toys.end.min(first.saturating_add(experiment.batch));
                    let records = experiment.run(first..end)?;
                    records.iter().for_each(|record| study.add(record));
                    checkpoints
                        .as_mut()
                        .map_or(Ok(()), |file| file.append(&records))?;
                    observer.step("toys", end - toys.start, toys.end - toys.start)
                });
            // Also after Ctrl-C or a lost device, the toys that are finished stay finished.
            outcome.and(checkpoints.as_mut().map_or(Ok(()), Checkpoints::close))?;
            study.runs = joined_runs(study.runs.iter().chain([&run]));
        }
        checkpoints.map_or(Ok(()), |file| file.finish(observer))?;
        for warning in study.warnings() {
            observer.warning(&warning);
        }
        Ok(study)
    }

    fn check(&self, toys: &Range<u64>) -> Result<()> {
        checked_events(self.luminosity_fb, self.events_per_fb)?;
        let most = if self.keep_results {
            MOST_KEPT_TOYS
        } else {
            MOST_TOYS
        };
        let count = toys.end.saturating_sub(toys.start);
        if !(1..=most).contains(&count) {
            return Err(Error::input(format!(
                "a run must have 1 to {most} toys, not {count}"
            )));
        }
        self.analyzer.refuse_extras("toys")
    }

    fn run_of(&self, toys: &Range<u64>, engine: &Engine) -> Run {
        // Cells are drawn on the host, whatever the backend.
        let (backend, device) = if self.cell_level {
            ("cpu", "host".to_owned())
        } else {
            (engine.backend_name(), engine.device())
        };
        Run {
            first: toys.start,
            count: toys.end - toys.start,
            backend: backend.to_owned(),
            device,
            program_version: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }
}
