//! The study's one large sample, and the replicas drawn from it.

use super::histograms::Projections;
use nalgebra::Matrix4;
use semilep_core::error::Result;
use semilep_core::events::{CELLS_PER_BIN, CellCounts, MassBins, cell_group};
use semilep_data::samples::Counts;
use semilep_data::samples::cell_sums::{CellSums, Cells};
use semilep_data::samples::replicas::replica_covariance;
use semilep_sampler::generator::Generator;
use semilep_sampler::generator::resample::{Grouped, MAX_POOL, replica_batches};

pub(super) struct LargeSample<'a> {
    generator: &'a Generator,
    /// Of all events.
    sums: CellSums,
    pub(super) projections: Projections,
    /// The cell of each of the first events. Stopping at [`MAX_POOL`] keeps memory flat, and fixes
    /// a covariance to about 0.1%.
    pool: Vec<u16>,
    pool_counts: CellCounts,
}

impl<'a> LargeSample<'a> {
    pub(super) fn draw(generator: &'a Generator, bins: &MassBins, events: u64) -> Result<Self> {
        generator.expect_events(events as f64, false);
        let pooled = events.min(MAX_POOL as u64);
        let mut pool = Vec::with_capacity(pooled as usize);
        let mut pool_counts = CellCounts::zero(bins.len());
        let mut projections = Projections::new(generator.model());
        generator.stream(0..pooled, |block| {
            let count = || {
                for event in block.iter() {
                    let group = cell_group(&event, bins);
                    pool.push(group);
                    let (bin, cell) = (
                        usize::from(group) / CELLS_PER_BIN,
                        usize::from(group) % CELLS_PER_BIN,
                    );
                    if bin < bins.len() {
                        pool_counts.cells[bin][cell] += 1;
                        pool_counts.forward[bin] += u64::from(event.cos_theta >= 0.0);
                    }
                }
            };
            generator
                .engine()
                .install(|| rayon::join(count, || projections.add(block.iter())));
            Ok(())
        })?;
        let mut counts = pool_counts.clone();
        if events > pooled
            && let Some(rest) = generator.count(pooled..events, bins)?.counts()
        {
            let totals = counts.cells.iter_mut().flatten().chain(&mut counts.forward);
            totals
                .zip(rest.cells.iter().flatten().chain(&rest.forward))
                .for_each(|(total, more)| *total += more);
        }
        Ok(Self {
            generator,
            sums: CellSums::from(&counts),
            projections,
            pool,
            pool_counts,
        })
    }

    /// This sample's asymmetries, with the errors of `events` events, `in_bins` of them within the mass bins.
    pub(super) fn counts(&self, events: f64, in_bins: f64, replicas: u32) -> Result<Counts> {
        let sums = self.sums.scaled(in_bins / self.sums.events as f64);
        let mut counts = Counts::of(sums, in_bins, "covariance from bootstrap replicas");
        counts
            .asymmetries
            .set_covariances(&self.covariance(events, replicas)?);
        Ok(counts)
    }

    /// The covariance of each bin's asymmetries in a sample of `events` events.
    fn covariance(&self, events: f64, replicas: u32) -> Result<Vec<Matrix4<f64>>> {
        let engine = self.generator.engine();
        let means = CellSums::from(&self.pool_counts)
            .scaled(events / self.pool.len() as f64)
            .weights;
        let pool = Grouped {
            groups: &self.pool,
            group_count: CELLS_PER_BIN * means.len(),
        };
        // A scenario's replicas do not depend on which other scenarios there are.
        let label = (events as f32).to_bits();
        let mut outcome = Ok(());
        let batches = replica_batches(replicas, pool.group_count).map_while(|batch| {
            let counts = engine
                .observer()
                .step("replicas", batch.start.into(), replicas.into())
                .and_then(|()| {
                    engine.pick_counts(self.generator.seed(), label, pool, events, batch)
                });
            counts.map_err(|error| outcome = Err(error)).ok()
        });
        let linear = |counts: Vec<f64>| {
            counts
                .as_chunks()
                .0
                .iter()
                .zip(&means)
                .map(|(counts, means)| linearised(counts, means))
                .collect()
        };
        let covariance = replica_covariance(batches.flatten().map(linear));
        outcome?;
        engine
            .observer()
            .step("replicas", replicas.into(), replicas.into())?;
        Ok(covariance)
    }
}

/// Yields whose asymmetries are those of `counts`, to first order about `means`.
///
/// The exact ratios of a bin with n events would have a variance larger by 1/n, which is no part of
/// errors that are propagated at the large sample's values.
fn linearised(counts: &Cells, means: &Cells) -> Cells {
    let excess = counts.iter().sum::<f64>() / means.iter().sum::<f64>() - 1.0;
    std::array::from_fn(|cell| counts[cell] - excess * means[cell])
}
