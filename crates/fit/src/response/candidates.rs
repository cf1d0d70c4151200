//! The simulated events of any response, each with its cause.

use super::amplitudes::Amplitudes;
use super::pool::Pool;
use semilep_core::events::Event;
use semilep_data::samples::Simulated;

/// A candidate whose mass is off by more than this from the D*'s comes from its tail, in GeV.
const PEAK_REACH: f64 = 0.004;

/// What a response holds besides the signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimulatedBackground {
    /// The D* peak, leaking in from below the first bin.
    Peak,
    Unmatched,
    Flat,
    FeedDown,
}

impl SimulatedBackground {
    pub fn name(self) -> &'static str {
        match self {
            Self::Peak => "D* peak",
            Self::Unmatched => "unmatched candidates",
            Self::Flat => "flat background",
            Self::FeedDown => "D*π feed-down",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    /// The true point, and the phase space that it stands for.
    Signal(Event, f64),
    SimulatedBackground(SimulatedBackground),
}

/// An event that is reconstructed within the mass bins.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub(crate) event: Event,
    /// The weight is as simulated, except in the peak, where it is the model's rate times the volume.
    pub(crate) weight: f64,
    pub(crate) cause: Cause,
    /// Its place in the chunk of a simulation, which has its further columns.
    pub(crate) row: usize,
}

pub(super) fn of_simulation<'a>(
    events: &'a [Simulated],
    amplitudes: &'a Amplitudes,
) -> impl Iterator<Item = Candidate> + 'a {
    let (model, channel) = (&amplitudes.model, amplitudes.model.channel());
    let has_peak = channel.d_star_mass() > channel.pair().threshold();
    let peak_end = amplitudes.bins.edges()[0].min(channel.d_star_mass() + PEAK_REACH);
    let within = events.iter().filter(|simulated| {
        simulated.weight != 0.0 && amplitudes.bins.index(simulated.event.m_dpi).is_some()
    });
    within.map(
        move |&Simulated {
                  event,
                  weight,
                  truth,
                  row,
                  ..
              }| {
            let (weight, cause) = match truth {
                Some((truth, density)) if has_peak && truth.m_dpi < peak_end => (
                    model.rate(&truth) * (weight / density),
                    Cause::SimulatedBackground(SimulatedBackground::Peak),
                ),
                Some((truth, density)) => (weight, Cause::Signal(truth, weight / density)),
                None => (
                    weight,
                    Cause::SimulatedBackground(SimulatedBackground::Unmatched),
                ),
            };
            Candidate {
                event,
                weight,
                cause,
                row,
            }
        },
    )
}

pub(super) fn of_pool(pool: &Pool) -> impl Iterator<Item = Candidate> + '_ {
    let points = pool
        .bins
        .iter()
        .flatten()
        .zip(pool.model_shares.iter().flatten());
    let with_causes = points.flat_map(|(point, share)| {
        let flat = pool.background_density * point.volume;
        let signal = if point.volume > 0.0 {
            share - flat
        } else {
            0.0
        };
        [
            (signal, Cause::Signal(point.truth, point.volume)),
            (flat, Cause::SimulatedBackground(SimulatedBackground::Flat)),
            (
                point.feed_down,
                Cause::SimulatedBackground(SimulatedBackground::FeedDown),
            ),
        ]
        .map(|(weight, cause)| Candidate {
            event: point.event,
            weight,
            cause,
            row: 0,
        })
    });
    with_causes.filter(|candidate| candidate.weight > 0.0)
}
