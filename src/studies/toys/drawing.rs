//! Draws toys, and analyses each as `analyze` would.

use super::record::Record;
use super::truth::Truth;
use crate::error::{Error, Result};
use crate::fit::Fitter;
use crate::fit::calibration::Calibration;
use crate::fit::critical_values::CriticalValues;
use crate::generator::{Engine, Generator};
use crate::methods::{Experiment, Simulators};
use crate::response::toy::Toy;
use crate::rng::{Purpose, Stream};
use crate::stats::poisson::poisson;
use crate::stats::splitting::Tail;
use crate::studies::projection::Projection;
use rayon::prelude::*;
use std::ops::Range;

const MOST_TOYS_PER_BATCH: f64 = 2048.0;
/// Bounds the time between checkpoints, and the memory of a batch that holds its events.
const EVENTS_PER_BATCH: [f64; 2] = [1e7, 3e5];

enum Source {
    /// Whole events of one ideal sample, from the backend.
    Sampler(Box<Generator>),
    /// The experiment's own toys, drawn on the host.
    Host(Simulators, Purpose),
}

pub(super) struct Drawing<'a> {
    experiment: Experiment,
    fitter: &'a Fitter,
    truth: &'a Truth,
    engine: &'a Engine,
    source: Source,
    /// The mean number of events in the model's mass range.
    events: f64,
    seed: u64,
    critical: CriticalValues,
    /// The distribution of the test statistic under the reference, if calibrated.
    tail: Option<Tail>,
    pub(super) batch: u64,
}

impl<'a> Drawing<'a> {
    /// Runs the calibration, if there is one. Its toys are independent of the study's.
    pub(super) fn new(
        projection: &'a Projection,
        (luminosity_fb, events): (f64, f64),
        cell_level: bool,
        truth: &'a Truth,
        engine: &'a Engine,
    ) -> Result<Self> {
        let (settings, fitter) = (&projection.settings, &projection.fitter);
        let (method, seed) = (settings.method(), settings.seed());
        let holds_events = method.draws_events();
        if holds_events && cell_level {
            return Err(Error::input(format!(
                "the method {method} needs events, so its toys cannot be drawn as cells"
            )));
        }
        let experiment = projection.at(luminosity_fb, engine.observer())?;
        experiment
            .datasets
            .iter()
            .filter(|_| holds_events)
            .try_for_each(|dataset| dataset.check_toy_size())?;
        let is_plain = projection.is_plain();
        let source = if is_plain && !cell_level {
            Source::Sampler(Box::new(Generator::new(projection.model(), seed, engine)?))
        } else {
            let purpose = if is_plain {
                Purpose::CellToys
            } else {
                Purpose::Detector
            };
            Source::Host(experiment.toys(fitter.binning.model_phases())?, purpose)
        };
        let calibrate = || {
            let calibration = Calibration::new(&experiment, fitter, settings, engine.observer())?;
            calibration.map(|toys| toys.run(f64::INFINITY)).transpose()
        };
        let (critical, tail) = engine.install(calibrate)?.unzip();
        let batch = match source {
            Source::Host(..) if !holds_events => MOST_TOYS_PER_BATCH,
            _ => (EVENTS_PER_BATCH[usize::from(holds_events)] / events)
                .clamp(1.0, MOST_TOYS_PER_BATCH),
        };
        Ok(Self {
            experiment,
            fitter,
            truth,
            engine,
            source,
            events,
            seed,
            critical: critical.unwrap_or_default(),
            tail,
            batch: batch as u64,
        })
    }

    /// Lets `auto` choose its backend for the whole run.
    pub(super) fn expect(&self, toys: u64) {
        if let Source::Sampler(generator) = &self.source {
            generator.expect_events(toys as f64 * self.events);
        }
    }

    /// The backend and the device that drew the toys.
    pub(super) fn origin(&self) -> (&'static str, String) {
        match self.source {
            Source::Sampler(_) => (self.engine.backend_name(), self.engine.device()),
            Source::Host(..) => ("cpu", "host".to_owned()),
        }
    }

    pub(super) fn run(&self, toys: Range<u64>) -> Result<Vec<Record>> {
        let generator = match &self.source {
            Source::Sampler(generator) => generator,
            Source::Host(simulators, purpose) => {
                let analyse = |toy| {
                    self.analyse(&simulators.draw(&mut Stream::new(self.seed, *purpose, toy)))
                };
                return self
                    .engine
                    .install(|| toys.into_par_iter().map(analyse).collect());
            }
        };
        let size = |toy| {
            poisson(
                self.events,
                &mut Stream::new(self.seed, Purpose::ToySizes, toy),
            ) as u32
        };
        let sizes: Vec<_> = toys.clone().map(size).collect();
        let drawn: Vec<Toy> = if self.experiment.method.needs_only_cells() {
            let cells =
                generator.toy_cells(toys.start, &sizes, &self.experiment.first().sample.bins)?;
            cells
                .into_iter()
                .map(|counts| Toy {
                    counts: counts.cells.into_flattened(),
                    ..Toy::default()
                })
                .collect()
        } else {
            generator
                .toy_events(toys.start, &sizes)?
                .into_iter()
                .map(|events| Toy {
                    events,
                    ..Toy::default()
                })
                .collect()
        };
        self.engine
            .install(|| drawn.par_chunks(1).map(|toy| self.analyse(toy)).collect())
    }

    fn analyse(&self, toy: &[Toy]) -> Result<Record> {
        self.engine.check_stop()?;
        let fits = self.fitter.fit_toy(
            &*self.experiment.of_toy(toy)?,
            &self.critical,
            self.truth.point,
        );
        let significance = match &self.tail {
            Some(tail) => tail.significance_at(fits.reference_delta_chi2),
            None => (
                self.fitter.nominal_significance(fits.reference_delta_chi2),
                false,
            ),
        };
        let bins = &self.experiment.first().sample.bins;
        let size = |part: &Toy| {
            let in_bins = part
                .events
                .iter()
                .filter(|event| bins.index(event.m_dpi).is_some());
            part.counts.iter().sum::<u64>() + in_bins.count() as u64
        };
        Ok(Record::new(toy.iter().map(size).sum(), &fits, significance))
    }
}
