//! A user's accepted events as the unbinned fit and the toys of events need them, in flat memory.

use super::amplitudes::Amplitudes;
use super::pool::Point;
use super::waves::NormalisationIntegrals;
use semilep_data::samples::Simulated;
use semilep_data::samples::thinned::Thinned;

pub(crate) struct SimulatedBin {
    /// The integrals over all events, also those that are not kept.
    pub(crate) norm: NormalisationIntegrals,
    pub(crate) points: Thinned<Point>,
    /// The lowest and the highest mass.
    pub(crate) reach: (f64, f64),
}

/// The signal events that lie within the bins and the model's mass range, where the data end.
pub(crate) fn points_of<'a>(
    events: &'a [Simulated],
    amplitudes: &'a Amplitudes,
) -> impl Iterator<Item = (usize, Point)> + 'a {
    events
        .iter()
        .filter(|simulated| amplitudes.covers(simulated.event.m_dpi))
        .filter_map(
            move |&Simulated {
                      event,
                      truth,
                      weight,
                      ..
                  }| {
                let (bin, (truth, density)) = amplitudes.bins.index(event.m_dpi).zip(truth)?;
                Some((
                    bin,
                    Point {
                        event,
                        truth,
                        volume: weight / density,
                        feed_down: 0.0,
                    },
                ))
            },
        )
}

impl SimulatedBin {
    /// It keeps `kept` events at most.
    pub(super) fn new(kept: usize) -> Self {
        Self {
            norm: NormalisationIntegrals::default(),
            points: Thinned::new(kept),
            reach: (f64::INFINITY, 0.0),
        }
    }

    pub(super) fn add_all(bins: &mut [Self], events: &[Simulated], amplitudes: &Amplitudes) {
        for (bin, point) in points_of(events, amplitudes) {
            let (of_bin, mass) = (&mut bins[bin], point.event.m_dpi);
            of_bin.norm.add(
                point.volume,
                &amplitudes.waves(bin, &point.event)[..amplitudes.count()],
            );
            of_bin.reach = (of_bin.reach.0.min(mass), of_bin.reach.1.max(mass));
            of_bin.points.push(point);
        }
    }
}
