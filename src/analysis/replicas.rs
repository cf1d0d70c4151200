//! Poisson draws on the sign cells, and the covariance of bootstrap replicas.

use super::cell_sums::{Cells, asymmetries};
use crate::events::CELLS_PER_BIN;
use crate::rng::{Purpose, Stream};
use nalgebra::{Matrix4, Vector4};
use rand_distr::{Distribution, Poisson};

/// Independent Poisson numbers of events in all cells.
#[derive(Clone, Debug)]
pub(crate) struct PoissonCells(Vec<[Option<Poisson<f64>>; CELLS_PER_BIN]>);

impl PoissonCells {
    /// A cell whose mean is not positive stays empty.
    pub(crate) fn new(means: &[Cells]) -> Self {
        Self(
            means
                .iter()
                .map(|bin| bin.map(|mean| Poisson::new(mean).ok()))
                .collect(),
        )
    }

    pub(crate) fn draw(&self, stream: &mut Stream) -> Vec<[u64; CELLS_PER_BIN]> {
        let mut count = |cell: &Option<Poisson<f64>>| {
            cell.as_ref().map_or(0, |cell| cell.sample(stream) as u64)
        };
        self.0
            .iter()
            .map(|bin| bin.each_ref().map(&mut count))
            .collect()
    }
}

/// A bootstrap replica of unweighted events with these counts, drawn without the events.
///
/// A sum of Poisson weights of mean one over a cell's n events is a Poisson number of mean n.
pub(crate) fn cell_replica(counts: &[Cells], seed: u64, index: u64) -> Vec<Cells> {
    let drawn =
        PoissonCells::new(counts).draw(&mut Stream::new(seed, Purpose::CellReplicas, index));
    drawn
        .into_iter()
        .map(|bin| bin.map(|count| count as f64))
        .collect()
}

/// The covariance of each bin's asymmetries over the replicas in which that bin has events.
pub(crate) fn replica_covariance(
    replicas: impl IntoIterator<Item = Vec<Cells>>,
) -> Vec<Matrix4<f64>> {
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
