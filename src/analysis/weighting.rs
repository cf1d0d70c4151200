//! Gives toys the weights of a user's events, and the background that negative weights subtract.
//!
//! A fit of such events has longer tails than one of as many effective events without weights.

use super::estimator::{Data, Simulator, Toy};
use super::points::check_toy_size;
use crate::error::Result;
use crate::events::{Event, Events, MassBins};
use crate::rng::Stream;
use rand::seq::IndexedRandom;
use rand_distr::weighted::WeightedAliasIndex;
use rand_distr::{Distribution, Poisson};

#[derive(Clone, Default)]
struct BinWeighting {
    positive: Vec<f64>,
    /// They stand for the background, with its shape.
    negative: Vec<(Event, f64)>,
}

impl BinWeighting {
    /// The numbers of signal and of background events among those of positive weight.
    fn yields(&self) -> (f64, f64) {
        let subtracted: f64 = self.negative.iter().map(|(_, weight)| -weight).sum();
        let share = (subtracted / self.positive.iter().sum::<f64>()).min(1.0);
        let events = self.positive.len() as f64;
        ((1.0 - share) * events, share * events)
    }

    fn draw_weight(&self, stream: &mut Stream) -> f64 {
        self.positive.choose(stream).copied().unwrap_or(0.0)
    }
}

pub(crate) struct Weighting {
    bins: MassBins,
    by_bin: Vec<BinWeighting>,
}

impl Weighting {
    /// `None` unless the data are events with weights.
    pub(crate) fn of(data: Data<'_>, bins: &MassBins) -> Result<Option<Self>> {
        if !matches!(data, Data::Source { source, .. } if source.is_weighted()) {
            return Ok(None);
        }
        let (mut by_bin, mut held) = (vec![BinWeighting::default(); bins.len()], 0_u32);
        data.for_each_chunk(|events| {
            for (event, weight) in events.weighted() {
                match bins.index(event.m_dpi) {
                    Some(bin) if weight > 0.0 => by_bin[bin].positive.push(weight),
                    Some(bin) if weight < 0.0 => by_bin[bin].negative.push((event, weight)),
                    _ => continue,
                }
                held += 1;
            }
            check_toy_size(f64::from(held))
        })?;
        let bins = bins.clone();
        Ok(Some(Self { bins, by_bin }))
    }

    /// The mean number of signal events in each bin.
    pub(super) fn signal_yields(&self) -> Vec<f64> {
        self.by_bin.iter().map(|bin| bin.yields().0).collect()
    }

    /// Weights the events of `signal`, and adds `share` of the background and of its subtraction.
    pub(super) fn apply<'a>(&'a self, signal: Simulator<'a>, share: f64) -> Simulator<'a> {
        let background = |bin: &'a BinWeighting| {
            let sizes = bin.negative.iter().map(|(_, weight)| -weight).collect();
            let [present, subtracted] = [bin.yields().1, bin.negative.len() as f64]
                .map(|mean| Poisson::new(share * mean).ok());
            Some((
                bin,
                WeightedAliasIndex::new(sizes).ok()?,
                present?,
                subtracted?,
            ))
        };
        let backgrounds: Vec<_> = self.by_bin.iter().filter_map(background).collect();
        Box::new(move |stream| {
            let signal = match signal(stream) {
                Toy::Events(events) => events,
                cells => return cells,
            };
            let mut all = Vec::with_capacity(signal.len());
            for event in signal.iter() {
                let bin = self.bins.index(event.m_dpi);
                all.extend(bin.map(|bin| (event, self.by_bin[bin].draw_weight(stream))));
            }
            for (bin, pick, present, subtracted) in &backgrounds {
                for _ in 0..present.sample(stream) as usize {
                    all.push((bin.negative[pick.sample(stream)].0, bin.draw_weight(stream)));
                }
                for _ in 0..subtracted.sample(stream) as usize {
                    all.extend(bin.negative.choose(stream));
                }
            }
            Toy::Events(Events::from_weighted(all))
        })
    }
}
