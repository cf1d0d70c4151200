//! The flat events that a toy with negative weights adds to its own, made once for all toys.
//!
//! They outnumber a toy's events by far. Being a quadrature of a smooth function, they need only f32.

use super::packets::{Packets, Precision};
use crate::response::Response;
use std::sync::{Arc, OnceLock};

/// With a heavier floor, the rounding of its −ln L would reach the fit's tolerance.
const HEAVIEST: f64 = 128.0;
/// The squares of such densities are well within the range of f32.
const DENSITIES: std::ops::Range<f64> = 1e-6..1e12;

/// For each bin the points of the pool, with their volumes as weights of mean one.
#[derive(Default)]
pub(super) struct Floors(OnceLock<Vec<Arc<Packets<f32>>>>);

/// The first `count` points of a bin, each with `scale` times its weight.
#[derive(Clone, Debug)]
pub(super) struct Floor {
    pub(super) points: Arc<Packets<f32>>,
    pub(super) count: usize,
    pub(super) scale: f64,
}

impl Floors {
    /// At least `count` points that share the `weight`, if f32 serves for it and for its `density`.
    pub(super) fn floor(
        &self,
        response: &Response,
        bin: usize,
        count: usize,
        weight: f64,
        density: f64,
    ) -> Option<Floor> {
        if weight > HEAVIEST || !DENSITIES.contains(&density) {
            return None;
        }
        let of_bin = |bin: usize| {
            let (amplitudes, points) = (response.amplitudes(), &response.pool().bins[bin]);
            let mean = points.iter().map(|point| point.volume).sum::<f64>() / points.len() as f64;
            let mut packets = Packets::new(amplitudes.count());
            for point in points {
                packets.push(&amplitudes.waves(bin, &point.event), point.volume / mean);
            }
            Arc::new(packets)
        };
        let points = &self
            .0
            .get_or_init(|| (0..response.bins.len()).map(of_bin).collect())[bin];
        let count = count
            .next_multiple_of(f32::PER_COLUMN)
            .min(points.weights().len());
        let mut floor = Floor {
            points: points.clone(),
            count,
            scale: 1.0,
        };
        floor.scale = weight / floor.weights().sum::<f64>();
        Some(floor)
    }
}

impl Floor {
    pub(super) fn weights(&self) -> impl Iterator<Item = f64> {
        self.points.weights()[..self.count]
            .iter()
            .map(|weight| self.scale * f64::from(*weight))
    }
}
