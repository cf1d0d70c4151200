//! A user's accepted events, summed in one pass and in flat memory.

use super::amplitudes::Amplitudes;
use super::pool::Point;
use super::waves::Norm;
use crate::error::Result;
use crate::measurement::Simulation;
use crate::observer::Observer;
use crate::stats::thinned::Thinned;

/// So many events of all bins are kept for toys: about 100 MB.
const MOST_KEPT: usize = 1 << 20;

pub(crate) struct SimulatedBin {
    /// Over all events.
    pub(crate) norm: Norm,
    pub(crate) points: Thinned<Point>,
    /// The lowest and the highest mass.
    pub(crate) reach: (f64, f64),
}

/// Streams the events that lie within the bins and the model's mass range, where the data end.
pub(crate) fn for_each_point(
    simulation: &Simulation,
    amplitudes: &Amplitudes,
    observer: &dyn Observer,
    mut each: impl FnMut(usize, Point),
) -> Result<u64> {
    let threshold = amplitudes.model.channel().pair().threshold();
    simulation.for_each(&amplitudes.model, observer, |&event, volume| {
        let holds = |bin: &usize| {
            let (low, high) = amplitudes.masses(*bin);
            (low..=high).contains(&event.m_dpi.max(threshold))
        };
        if let Some(bin) = amplitudes.bins.index(event.m_dpi).filter(holds) {
            each(
                bin,
                Point {
                    event,
                    truth: event,
                    volume,
                },
            );
        }
    })
}

/// With the number of all simulated events.
pub(super) fn summed(
    simulation: &Simulation,
    amplitudes: &Amplitudes,
    observer: &dyn Observer,
) -> Result<(Vec<SimulatedBin>, u64)> {
    let count = amplitudes.bins.len();
    let empty = |_| SimulatedBin {
        norm: Norm::default(),
        points: Thinned::new(MOST_KEPT / count),
        reach: (f64::INFINITY, 0.0),
    };
    let mut bins: Vec<_> = (0..count).map(empty).collect();
    let rows = for_each_point(simulation, amplitudes, observer, |bin, point| {
        let (own, mass) = (&mut bins[bin], point.event.m_dpi);
        own.norm.add(
            point.volume,
            &amplitudes.waves(bin, &point.event)[..amplitudes.count()],
        );
        own.reach = (own.reach.0.min(mass), own.reach.1.max(mass));
        own.points.push(point);
    })?;
    Ok((bins, rows))
}
