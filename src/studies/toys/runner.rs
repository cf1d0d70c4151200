//! Runs a range of toys, batch by batch.

use super::checkpoints::{Checkpoints, Destination};
use super::drawing::Drawing;
use super::identity::Identity;
use super::study::ToyStudy;
use crate::analyzer::Analyzer;
use semilep_core::error::{Error, Result};
use semilep_sampler::generator::Engine;

use semilep_fit::spec::projection::{Projection, checked_events, default_events_per_fb};
use semilep_io::shards::joined_runs;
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
            events_per_fb: default_events_per_fb(&analyzer.spec),
            analyzer,
            luminosity_fb,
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
        let observer = engine.observer();
        let projection =
            Projection::new(&self.analyzer.spec.resolve()?, self.events_per_fb, engine)?;
        projection.require_two_bins()?;
        let identity = Identity::new(
            &projection,
            self.luminosity_fb,
            self.events_per_fb,
            self.cell_level,
            observer,
        )?;
        let mut study = ToyStudy::empty(
            identity.clone(),
            identity.description_from(&projection)?,
            self.keep_results,
        );
        study.label.clone_from(&projection.settings.label);
        let (mut next, mut checkpoints) = (toys.start, None);
        if let Some(destination) = &self.destination {
            let (resumed, stored) =
                Checkpoints::resume(destination, &identity, self.checkpoint_interval, &toys)?;
            if let Some(stored) = stored {
                study.add_stored(&stored, observer)?;
                next = study.range().end;
                observer.warning(&format!(
                    "resuming at toy {next} from {}",
                    resumed.folder().display()
                ));
            }
            checkpoints = Some(resumed);
        }
        if next < toys.end {
            let (size, truth) = (
                (self.luminosity_fb, identity.expected_events()),
                study.description.truth.clone(),
            );
            let drawing = Drawing::new(&projection, size, self.cell_level, &truth, engine)?;
            drawing.expect(toys.end - next);
            let outcome = drawing.run(next..toys.end, |run, records| {
                records.iter().for_each(|record| study.add(record));
                study.runs = joined_runs(study.runs.iter().chain([&run]));
                checkpoints
                    .as_mut()
                    .map_or(Ok(()), |file| file.append(&run, &records))?;
                observer.step(
                    "toys",
                    run.first + run.count - toys.start,
                    toys.end - toys.start,
                )
            });
            // Also after Ctrl-C or a lost device, the toys that are finished stay finished.
            outcome.and(checkpoints.as_mut().map_or(Ok(()), Checkpoints::close))?;
        }
        checkpoints.map_or(Ok(()), |file| file.finish(observer))?;
        study
            .warnings()
            .iter()
            .for_each(|warning| observer.warning(warning));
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
        Ok(())
    }
}
