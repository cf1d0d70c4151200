//! Draws toys, and analyses each as `analyze` would.

use super::record::Record;
use super::truth::Truth;
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::events::Run;
use semilep_core::math::poisson::poisson;
use semilep_core::rng::{Purpose, Stream};
use semilep_fit::analysis::Fitter;
use semilep_fit::analysis::calibration::Calibration;
use semilep_fit::analysis::critical_values::CriticalValues;
use semilep_fit::methods::{CombinedFit, ToyGenerators};
use semilep_fit::response::toy::Toy;
use semilep_fit::spec::projection::Projection;
use semilep_fit::stats::splitting::Tail;
use semilep_sampler::generator::{Engine, Generator};
use std::ops::Range;
use std::sync::mpsc::{IntoIter, sync_channel};
use std::thread::Scope;

const MOST_TOYS_PER_BATCH: f64 = 2048.0;
/// Bounds the time between checkpoints, and the memory of a batch that holds its events.
const EVENTS_PER_BATCH: [f64; 2] = [1e7, 3e5];

/// The toys that a thread fits before it turns to any sampling that waits for it.
const TOYS_PER_TURN: usize = 256;

enum Source {
    /// Whole events of one ideal sample, from the backend.
    Sampler(Box<Generator>),
    /// The experiment's own toys, drawn on the host.
    Host(ToyGenerators, Purpose),
}

pub(super) struct Drawing<'a> {
    experiment: CombinedFit,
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
    batch: u64,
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
        let holds_events = method.capabilities().draws_events();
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
            generator.expect_events(
                toys as f64 * self.events,
                self.experiment.method.capabilities().draws_events(),
            );
        }
    }

    /// Hands the records of `toys` to `consume`, in order and batch by batch.
    ///
    /// While one batch is consumed, the next is fitted and a third is sampled. So neither the pool nor a card waits.
    pub(super) fn run(
        &self,
        toys: Range<u64>,
        mut consume: impl FnMut(Run, Vec<Record>) -> Result<()>,
    ) -> Result<()> {
        let end = toys.end;
        let batches = toys
            .step_by(self.batch as usize)
            .map(|first| first..end.min(first.saturating_add(self.batch)));
        std::thread::scope(|scope| {
            let fitted = match &self.source {
                Source::Sampler(generator) => {
                    let sample = |batch: Range<u64>| {
                        let toys = self.sample(generator, batch.clone())?;
                        Ok((self.engine.run_of(batch), toys))
                    };
                    let sampled = ahead(scope, batches.map(sample))?;
                    ahead(
                        scope,
                        sampled
                            .map(|batch| batch.and_then(|(run, toys)| Ok((run, self.fit(&toys)?)))),
                    )?
                }
                Source::Host(generators, purpose) => ahead(
                    scope,
                    batches.map(|batch| self.draw_and_fit(generators, *purpose, batch)),
                )?,
            };
            for batch in fitted {
                let (run, records) = batch?;
                consume(run, records)?;
            }
            Ok(())
        })
    }

    fn draw_and_fit(
        &self,
        generators: &ToyGenerators,
        purpose: Purpose,
        batch: Range<u64>,
    ) -> Result<(Run, Vec<Record>)> {
        let analyse =
            |toy| self.analyse(&generators.draw(&mut Stream::new(self.seed, purpose, toy)));
        let run = Run {
            backend: "cpu".to_owned(),
            device: "host".to_owned(),
            ..self.engine.run_of(batch.clone())
        };
        let records: Result<_> = self
            .engine
            .install(|| batch.into_par_iter().map(analyse).collect());
        Ok((run, records?))
    }

    fn fit(&self, toys: &[Toy]) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for turn in toys.chunks(TOYS_PER_TURN * self.engine.threads()) {
            let fitted = || {
                turn.par_chunks(1)
                    .with_max_len(8)
                    .map(|toy| self.analyse(toy))
                    .collect::<Result<Vec<_>>>()
            };
            records.extend(self.engine.install(fitted)?);
        }
        Ok(records)
    }

    fn sample(&self, generator: &Generator, toys: Range<u64>) -> Result<Vec<Toy>> {
        let size = |toy| {
            poisson(
                self.events,
                &mut Stream::new(self.seed, Purpose::ToySizes, toy),
            ) as u32
        };
        let sizes: Vec<_> = toys.clone().map(size).collect();
        Ok(
            if self
                .experiment
                .method
                .capabilities()
                .needs_only_sign_cells()
            {
                let cells = generator.toy_cells(
                    toys.start,
                    &sizes,
                    &self.experiment.first().sample.bins,
                )?;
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
            },
        )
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
            let range = bins.edges()[0]..=bins.edges()[bins.len()];
            let in_bins = part
                .events
                .iter()
                .filter(|event| range.contains(&event.m_dpi));
            part.counts.iter().sum::<u64>() + in_bins.count() as u64
        };
        Ok(Record::new(toy.iter().map(size).sum(), &fits, significance))
    }
}

/// The `items`, each computed on another thread while the one before is in use. They end after an error.
fn ahead<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    items: impl Iterator<Item = Result<T>> + Send + 'scope,
) -> Result<IntoIter<Result<T>>> {
    let (sender, receiver) = sync_channel(0);
    let send_all = move || {
        for item in items {
            let failed = item.is_err();
            if sender.send(item).is_err() || failed {
                break;
            }
        }
    };
    std::thread::Builder::new()
        .spawn_scoped(scope, send_all)
        .map_err(|cause| Error::Computation(format!("cannot start a thread: {cause}")))?;
    Ok(receiver.into_iter())
}
