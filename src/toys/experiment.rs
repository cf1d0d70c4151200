//! Draws toys, and analyses each as `analyze` would.

use super::record::Record;
use super::settings::Settings;
use crate::analysis::estimator::{Data, Simulator, Toy};
use crate::analysis::fitter::{Fitter, Truth};
use crate::analysis::levels::{Levels, nominal_significance};
use crate::analysis::points::MOST_EVENTS_PER_TOY;
use crate::analysis::replicas::PoissonCells;
use crate::analysis::splitting::Tail;
use crate::analyzer::Analyzer;
use crate::error::{Error, Result};
use crate::generator::Engine;
use crate::generator::Generator;
use crate::rng::{Purpose, Stream};
use rand_distr::{Distribution, Poisson};
use rayon::prelude::*;
use std::ops::Range;

const MOST_TOYS_PER_BATCH: f64 = 2048.0;
/// Bounds the time between checkpoints, and the memory of a batch that holds its events.
const EVENTS_PER_BATCH: [f64; 2] = [1e7, 3e5];

enum Source<'a> {
    Events(Box<Generator>, Poisson<f64>),
    Cells(PoissonCells),
    /// Behind a detector, which the generator does not have.
    Observed(Simulator<'a>),
}

pub(super) struct Experiment<'a> {
    fitter: &'a Fitter,
    truth: &'a Truth,
    engine: &'a Engine,
    source: Source<'a>,
    seed: u64,
    levels: Levels,
    /// The distribution of the test statistic under the listed pole, if calibrated.
    listed: Option<Tail>,
    pub(super) batch: u64,
}

impl<'a> Experiment<'a> {
    /// Runs the calibration, if there is one. Its toys are independent of the study's.
    pub(super) fn new(
        analyzer: &Analyzer,
        settings: &Settings,
        fitter: &'a Fitter,
        truth: &'a Truth,
        engine: &'a Engine,
    ) -> Result<Self> {
        let (events, method) = (settings.expected_events(), fitter.method);
        let holds_events = !method.needs_only_cells();
        if holds_events && settings.cell_level {
            return Err(Error::input(format!(
                "the method {method} needs events, so its toys cannot be drawn as cells"
            )));
        }
        if holds_events && events > MOST_EVENTS_PER_TOY {
            return Err(Error::input(format!(
                "a toy of the method {method} can have {MOST_EVENTS_PER_TOY:e} events at most"
            )));
        }
        let (estimator, yields) = (fitter.estimator(), fitter.expected_yields(events));
        let source =
            if fitter.model.detector().is_some() || analyzer.likelihood.has_accepted_events() {
                Source::Observed(estimator.simulator(estimator.weights().model_phases(), &yields)?)
            } else if settings.cell_level {
                let probabilities = fitter.model.cell_probabilities(&fitter.bins);
                Source::Cells(PoissonCells::new(
                    &probabilities
                        .iter()
                        .map(|bin| bin.map(|share| events * share))
                        .collect::<Vec<_>>(),
                ))
            } else {
                let sizes = Poisson::new(events)
                    .map_err(|_| Error::input(format!("toys cannot have {events} events")))?;
                Source::Events(
                    Box::new(Generator::new(&fitter.model, settings.seed, engine)?),
                    sizes,
                )
            };
        let (mut levels, mut listed) = (Levels::default(), None);
        if let Some(calibration) = analyzer.calibration(fitter, &yields, engine.observer()) {
            let expected = fitter.estimator().objective(Data::Expected(events))?;
            levels = engine.install(|| calibration.levels(&*expected))?;
            listed = Some(engine.install(|| calibration.listed_tail(f64::INFINITY))?);
        }
        let batch = match source {
            Source::Cells(_) => MOST_TOYS_PER_BATCH,
            _ => (EVENTS_PER_BATCH[usize::from(holds_events)] / events)
                .clamp(1.0, MOST_TOYS_PER_BATCH),
        };
        Ok(Self {
            fitter,
            truth,
            engine,
            source,
            seed: settings.seed,
            levels,
            listed,
            batch: batch as u64,
        })
    }

    pub(super) fn run(&self, toys: Range<u64>) -> Result<Vec<Record>> {
        let (generator, sizes) = match &self.source {
            Source::Events(generator, sizes) => (generator, sizes),
            Source::Observed(simulator) => {
                let analyse = |toy| {
                    self.analyse(&simulator(&mut Stream::new(
                        self.seed,
                        Purpose::Detector,
                        toy,
                    )))
                };
                return self
                    .engine
                    .install(|| toys.into_par_iter().map(analyse).collect());
            }
            Source::Cells(cells) => {
                let draw = |toy| {
                    Toy::Cells(cells.draw(&mut Stream::new(self.seed, Purpose::CellToys, toy)))
                };
                return self.engine.install(|| {
                    toys.into_par_iter()
                        .map(|toy| self.analyse(&draw(toy)))
                        .collect()
                });
            }
        };
        let size = |toy| sizes.sample(&mut Stream::new(self.seed, Purpose::ToySizes, toy)) as u32;
        let sizes: Vec<_> = toys.clone().map(size).collect();
        let drawn: Vec<Toy> = if self.fitter.method.needs_only_cells() {
            let counts = generator.toy_cells(toys.start, &sizes, &self.fitter.bins)?;
            counts
                .into_iter()
                .map(|counts| Toy::Cells(counts.cells))
                .collect()
        } else {
            generator
                .toy_events(toys.start, &sizes)?
                .into_iter()
                .map(Toy::Events)
                .collect()
        };
        self.engine
            .install(|| drawn.par_iter().map(|toy| self.analyse(toy)).collect())
    }

    fn analyse(&self, toy: &Toy) -> Result<Record> {
        self.engine.check_stop()?;
        let objective = self.fitter.estimator().objective(toy.data())?;
        let fits = self
            .fitter
            .fit_toy(&*objective, &self.levels, self.truth.point);
        let significance = match &self.listed {
            Some(tail) => tail.significance_at(fits.listed_rise),
            None => (nominal_significance(fits.listed_rise), false),
        };
        let events = match toy {
            Toy::Cells(cells) => cells.as_flattened().iter().sum(),
            Toy::Events(events) => events
                .iter()
                .filter(|event| self.fitter.bins.index(event.m_dpi).is_some())
                .count() as u64,
        };
        Ok(Record::new(events, &fits, significance))
    }
}
