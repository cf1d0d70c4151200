//! The passes over the events, and the draws of replicas and toys.

use super::centre::Centre;
use super::ladder::Ladder;
use super::result::{BinErrors, Convergence, Resampling, SampleSize};
use super::spread::{Covariance, Deviations, Spread};
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::events::{CELLS_PER_BIN, Events, cell_group};
use semilep_core::rng::{Purpose, Stream};
use semilep_data::samples::cell_sums::{CellSums, Cells};
use semilep_data::samples::replicas::poisson_cells;
use semilep_fit::response::Response;
use semilep_sampler::generator::resample::replica_batches;
use semilep_sampler::generator::{Engine, StreamedSums};
use std::ops::Range;
use std::time::{Duration, Instant};

/// Events × replicas. That many take one core five days.
const MOST_DRAWS: f64 = 1e15;

pub(super) fn check_size(events: u64, replicas: u64) -> Result<()> {
    if events as f64 * replicas as f64 > MOST_DRAWS {
        return Err(Error::input(format!(
            "{events} events and {replicas} replicas are too many: their product can be {MOST_DRAWS:e} at most"
        )));
    }
    Ok(())
}

/// Takes the events of a sample, chunk by chunk.
pub(super) type Consumer<'a> = &'a mut dyn FnMut(&Events) -> Result<()>;

pub(super) struct Run<'a> {
    pub(super) replicas: u64,
    pub(super) precision: f64,
    pub(super) seed: u64,
    pub(super) response: &'a Response,
    pub(super) engine: &'a Engine,
    /// Gives the same events each time.
    pub(super) stream: &'a dyn Fn(Consumer) -> Result<()>,
    pub(super) weighted: bool,
    /// Whether toys of the response's model show the true spread.
    pub(super) follows_model: bool,
}

/// The sample's first `events` events, those outside the bins included.
struct Prefix {
    events: u64,
    centre: Centre,
}

/// The sizes of the prefixes: 200, 500, 1000, 2000, 5000, and then powers of ten.
fn next_prefix(after: u64) -> u64 {
    let mut sizes = [200, 500, 1000, 2000, 5000]
        .into_iter()
        .chain((4..20).map(|power| 10_u64.pow(power)));
    sizes.find(|size| *size > after).unwrap_or(u64::MAX)
}

fn by_bin(replicas: &[Vec<f64>]) -> Vec<Vec<Cells>> {
    replicas
        .iter()
        .map(|sums| sums.as_chunks().0.to_vec())
        .collect()
}

fn covariances(spreads: &[Spread]) -> Vec<Covariance> {
    spreads.iter().map(Spread::covariance).collect()
}

impl<'a> Run<'a> {
    pub(super) fn finish(&self) -> Result<Convergence> {
        let prefixes = self.prefixes()?;
        let Some(Prefix {
            centre: whole,
            events,
        }) = prefixes.last().filter(|whole| whole.centre.sums.events > 0)
        else {
            return Err(Error::input("there are no events within the mass bins"));
        };
        if whole.observables.bins.iter().all(Option::is_none) {
            return Err(Error::input(
                "no mass bin has a positive sum of weights, so there is nothing to resample; are all weights zero?",
            ));
        }
        check_size(*events, self.replicas)?;
        self.engine.expect_weights(*events, self.replicas);
        let exact = whole.exact();
        let (event_level, by_prefix) = self.event_level(&prefixes, whole, &exact)?;
        let cell_level = (!self.weighted)
            .then(|| self.cell_level(whole, &exact))
            .transpose()?;
        let mut by_events = Vec::new();
        let mut toys = None;
        for (Prefix { centre, .. }, found) in prefixes.iter().zip(&by_prefix) {
            toys = self
                .follows_model
                .then(|| self.toys(centre.sums.events))
                .transpose()?;
            by_events.push(SampleSize {
                events: centre.sums.events,
                from_exact: Deviations::between(found, &centre.exact()),
                from_toys: toys.as_ref().map(|toys| Deviations::between(found, toys)),
            });
        }
        let of_bin = |(bin, (m_lo, m_hi)): (usize, (f64, f64))| BinErrors {
            m_lo,
            m_hi,
            exact: (&exact[bin]).into(),
            event_level: (&by_prefix[prefixes.len() - 1][bin]).into(),
            cell_level: cell_level.as_ref().map(|(_, found)| (&found[bin]).into()),
            toys: toys.as_ref().map(|toys| (&toys[bin]).into()),
        };
        let mut precisions = vec![0.1, 0.03, 0.01, self.precision];
        precisions.sort_by(|a, b| b.total_cmp(a));
        precisions.dedup();
        Ok(Convergence {
            events: whole.sums.events,
            weighted: self.weighted,
            replicas: self.replicas,
            seed: self.seed,
            device: self.engine.to_string(),
            bins: self
                .response
                .bins
                .ranges()
                .enumerate()
                .map(of_bin)
                .collect(),
            replicas_needed: precisions
                .into_iter()
                .map(|precision| event_level.replicas_for(precision))
                .collect(),
            event_level,
            cell_level: cell_level.map(|(level, _)| level),
            by_events,
            input: None,
            model: self.follows_model.then(|| self.response.model.clone()),
        })
    }

    /// Streams the events in pieces that end where a prefix does, each with its range of indices.
    fn in_pieces(&self, mut each: impl FnMut(&Events, Range<u64>) -> Result<()>) -> Result<()> {
        let mut start = 0;
        (self.stream)(&mut |chunk| {
            let (first, last) = (start, start + chunk.len() as u64);
            while start < last {
                let end = next_prefix(start).min(last);
                let rows = (start - first) as usize..(end - first) as usize;
                let piece: Events = chunk.as_slice()[rows.clone()].iter().copied().collect();
                match chunk.weights() {
                    Some(weights) => {
                        each(&piece.with_weights(weights[rows].to_vec())?, start..end)?
                    }
                    None => each(&piece, start..end)?,
                }
                start = end;
            }
            Ok(())
        })
    }

    /// The last is the whole sample.
    fn prefixes(&self) -> Result<Vec<Prefix>> {
        let (mut sums, mut ends) = (CellSums::new(self.response.bins.len()), Vec::new());
        self.in_pieces(|events, indices| {
            sums.add(events, &self.response.bins);
            ends.pop_if(|(end, _)| *end != next_prefix(*end - 1));
            ends.push((indices.end, sums.clone()));
            Ok(())
        })?;
        let prefix = |(events, sums)| {
            Ok(Prefix {
                events,
                centre: Centre::new(sums),
            })
        };
        ends.into_iter().map(prefix).collect()
    }

    fn batches(&self) -> impl Iterator<Item = Range<u32>> {
        replica_batches(
            self.replicas as u32,
            CELLS_PER_BIN * self.response.bins.len(),
        )
    }

    /// The replicas of the whole sample hold those of every prefix on the way.
    fn event_level(
        &self,
        prefixes: &[Prefix],
        whole: &Centre,
        exact: &[Covariance],
    ) -> Result<(Resampling, Vec<Vec<Covariance>>)> {
        let (bins, replicas) = (&self.response.bins, self.replicas);
        let total = prefixes.last().map_or(0, |prefix| prefix.events);
        let mut spreads = vec![vec![Spread::default(); bins.len()]; prefixes.len()];
        let (mut ladder, mut drawing) = (Ladder::new(exact), Duration::ZERO);
        for batch in self.batches() {
            let mut sums = StreamedSums::new(
                self.engine,
                self.seed,
                CELLS_PER_BIN * bins.len(),
                batch.clone(),
            );
            self.in_pieces(|events, indices| {
                let done = u64::from(batch.start) + batch.len() as u64 * indices.start / total;
                self.engine.observer().step("replicas", done, replicas)?;
                sums.add(
                    events
                        .weighted()
                        .map(|(event, weight)| (cell_group(&event, bins), weight)),
                )?;
                match prefixes
                    .iter()
                    .position(|prefix| prefix.events == indices.end)
                {
                    Some(at) => self.add_spreads(
                        &prefixes[at].centre,
                        &by_bin(sums.sums()?),
                        &mut spreads[at],
                    ),
                    None => Ok(()),
                }
            })?;
            drawing += sums.drawing;
            self.deviations(whole, &by_bin(sums.sums()?))?
                .into_iter()
                .for_each(|replica| ladder.add(replica.into_iter()));
        }
        self.engine
            .observer()
            .step("replicas", replicas, replicas)?;
        Ok((
            Resampling::new(ladder.rungs(), drawing.as_secs_f64()),
            spreads.iter().map(|spreads| covariances(spreads)).collect(),
        ))
    }

    fn cell_level(
        &self,
        whole: &Centre,
        exact: &[Covariance],
    ) -> Result<(Resampling, Vec<Covariance>)> {
        let (mut ladder, mut drawing) = (Ladder::new(exact), Duration::ZERO);
        for batch in self.batches() {
            let started = Instant::now();
            let replicas = self.poisson_cells(&whole.sums.weights, Purpose::CellReplicas, batch)?;
            drawing += started.elapsed();
            self.deviations(whole, &replicas)?
                .into_iter()
                .for_each(|replica| ladder.add(replica.into_iter()));
        }
        Ok((
            Resampling::new(ladder.rungs(), drawing.as_secs_f64()),
            ladder.covariances(),
        ))
    }

    /// The spread over independent samples of the model with a mean of `events` within the bins.
    fn toys(&self, events: u64) -> Result<Vec<Covariance>> {
        let shares = self.response.expected();
        let expected =
            shares.scaled(events as f64 / shares.weights.as_flattened().iter().sum::<f64>());
        let centre = Centre::new(expected);
        let mut spreads = vec![Spread::default(); self.response.bins.len()];
        for batch in self.batches() {
            self.add_spreads(
                &centre,
                &self.poisson_cells(&centre.sums.weights, Purpose::CellToys, batch)?,
                &mut spreads,
            )?;
        }
        Ok(covariances(&spreads))
    }

    fn poisson_cells(
        &self,
        means: &[Cells],
        purpose: Purpose,
        indices: Range<u32>,
    ) -> Result<Vec<Vec<Cells>>> {
        self.engine.check_stop()?;
        let seed = self.seed;
        let draw = |index: u32| poisson_cells(means, &mut Stream::new(seed, purpose, index.into()));
        Ok(self
            .engine
            .install(|| indices.into_par_iter().map(draw).collect()))
    }

    fn deviations(
        &self,
        centre: &Centre,
        replicas: &[Vec<Cells>],
    ) -> Result<Vec<Vec<Option<super::spread::Observables>>>> {
        self.engine.install(|| {
            replicas
                .par_iter()
                .map(|replica| Ok(centre.deviations(replica)))
                .collect()
        })
    }

    fn add_spreads(
        &self,
        centre: &Centre,
        replicas: &[Vec<Cells>],
        spreads: &mut [Spread],
    ) -> Result<()> {
        for replica in self.deviations(centre, replicas)? {
            for (spread, deviations) in spreads.iter_mut().zip(replica) {
                deviations
                    .iter()
                    .for_each(|deviations| spread.add(deviations));
            }
        }
        Ok(())
    }
}
