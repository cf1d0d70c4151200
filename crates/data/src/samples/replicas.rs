//! The covariance of the asymmetries from bootstrap replicas.

use super::cell_sums::{CellSums, Cells, asymmetries};
use super::sample::Sample;
use nalgebra::{Matrix4, Vector4};
use semilep_core::error::{Error, Result};
use semilep_core::events::{CELLS_PER_BIN, cell_group};
use semilep_core::math::poisson::poisson;
use semilep_core::rng::{Purpose, Stream};
use semilep_sampler::generator::{Engine, StreamedSums};

/// Independent Poisson numbers of events in all cells.
///
/// It is also a bootstrap replica of unweighted events with these counts: a sum of Poisson weights of
/// mean one over a cell's n events is a Poisson number of mean n.
pub fn poisson_cells(means: &[Cells], stream: &mut Stream) -> Vec<Cells> {
    means
        .iter()
        .map(|bin| bin.map(|mean| poisson(mean, stream) as f64))
        .collect()
}

/// The covariance of each bin's asymmetries over the replicas in which that bin has events.
pub fn replica_covariance(replicas: impl IntoIterator<Item = Vec<Cells>>) -> Vec<Matrix4<f64>> {
    // Welford's update: the count, the mean and the summed products of deviations.
    let mut sums: Vec<(f64, Vector4<f64>, Matrix4<f64>)> = Vec::new();
    for replica in replicas {
        sums.resize(replica.len(), Default::default());
        for ((count, mean, products), cells) in sums.iter_mut().zip(&replica) {
            if let Some(values) = asymmetries(cells) {
                let deviation = Vector4::from(values) - *mean;
                *count += 1.0;
                *mean += deviation / *count;
                *products += deviation * deviation.transpose() * (1.0 - 1.0 / *count);
            }
        }
    }
    sums.into_iter()
        .map(|(count, _, products)| products / (count - 1.0).max(1.0))
        .collect()
}

/// Replicas times cells, which are held while weighted events stream past.
const MOST_SUMS: u64 = 50_000_000;

/// Unweighted events are resampled by cell, at a cost that does not grow with their number.
pub(super) fn covariance(
    sample: &Sample,
    sums: &CellSums,
    replicas: u64,
    seed: u64,
    engine: &Engine,
) -> Result<Vec<Matrix4<f64>>> {
    if sums.weights != sums.squares {
        engine.expect_weights(sums.events, replicas);
        return Ok(replica_covariance(of_weighted_events(
            sample, replicas, seed, engine,
        )?));
    }
    let goes_on = |done: &u64| {
        !done.is_multiple_of(4096) || engine.observer().step("replicas", *done, replicas).is_ok()
    };
    let drawn = (0..replicas).take_while(goes_on).map(|index| {
        poisson_cells(
            &sums.weights,
            &mut Stream::new(seed, Purpose::CellReplicas, index),
        )
    });
    let covariance = replica_covariance(drawn);
    engine.observer().step("replicas", replicas, replicas)?;
    Ok(covariance)
}

fn of_weighted_events(
    sample: &Sample,
    replicas: u64,
    seed: u64,
    engine: &Engine,
) -> Result<Vec<Vec<Cells>>> {
    let bins = &sample.bins;
    let group_count = bins.len() * CELLS_PER_BIN;
    if replicas * group_count as u64 > MOST_SUMS {
        return Err(Error::input(format!(
            "weighted events in {} mass bins can have {} replicas at most",
            bins.len(),
            MOST_SUMS / group_count as u64
        )));
    }
    let mut streamed = StreamedSums::new(engine, seed, group_count, 0..replicas as u32);
    sample.for_each_chunk(engine.observer(), |events| {
        let grouped = |(event, weight)| (cell_group(&event, bins), weight);
        streamed.add(events.weighted().map(grouped))
    })?;
    let by_bin = |sums: &Vec<f64>| sums.as_chunks().0.to_vec();
    Ok(streamed.sums()?.iter().map(by_bin).collect())
}
