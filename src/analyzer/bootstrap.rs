//! The covariance of a user's asymmetries from bootstrap replicas.

use crate::analysis::cell_sums::Cells;
use crate::analysis::{CellSums, cell_replica, replica_covariance};
use crate::error::{Error, Result};
use crate::events::{CELLS_PER_BIN, MassBins, cell_group};
use crate::generator::Engine;
use crate::generator::resample::Grouped;
use crate::ntuple::EventSource;
use nalgebra::Matrix4;

/// Replicas times cells, which are held while weighted events stream past.
const MOST_SUMS: u64 = 50_000_000;

/// Unweighted events are resampled by cell, at a cost that does not grow with their number.
pub(super) fn covariance(
    source: &EventSource,
    (bins, sums): (&MassBins, &CellSums),
    replicas: u64,
    seed: u64,
    engine: &Engine,
) -> Result<Vec<Matrix4<f64>>> {
    if sums.weights != sums.squares {
        return Ok(replica_covariance(of_weighted_events(
            source, bins, replicas, seed, engine,
        )?));
    }
    let goes_on = |done: &u64| {
        !done.is_multiple_of(4096) || engine.observer().step("replicas", *done, replicas).is_ok()
    };
    let drawn = (0..replicas)
        .take_while(goes_on)
        .map(|index| cell_replica(&sums.weights, seed, index));
    let covariance = replica_covariance(drawn);
    engine.observer().step("replicas", replicas, replicas)?;
    Ok(covariance)
}

fn of_weighted_events(
    source: &EventSource,
    bins: &MassBins,
    replicas: u64,
    seed: u64,
    engine: &Engine,
) -> Result<Vec<Vec<Cells>>> {
    let group_count = bins.len() * CELLS_PER_BIN;
    if replicas * group_count as u64 > MOST_SUMS {
        return Err(Error::input(format!(
            "weighted events in {} mass bins can have {} replicas at most",
            bins.len(),
            MOST_SUMS / group_count as u64
        )));
    }
    let mut totals = vec![vec![[0.0; CELLS_PER_BIN]; bins.len()]; replicas as usize];
    let mut first_event = 0;
    source.for_each_chunk(engine.observer(), |events| {
        let groups: Vec<u16> = events
            .iter()
            .map(|event| cell_group(&event, bins))
            .collect();
        let chunk = Grouped {
            groups: &groups,
            group_count,
        };
        let sums = engine.poisson_sums(
            seed,
            first_event,
            chunk,
            events.weights(),
            0..replicas as u32,
        )?;
        let cells = totals.iter_mut().flatten().flatten();
        cells
            .zip(sums.iter().flatten())
            .for_each(|(total, sum)| *total += sum);
        first_event += events.len() as u64;
        Ok(())
    })?;
    Ok(totals)
}
