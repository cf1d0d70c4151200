//! Gives toys the weights of a user's events, and the background that negative weights subtract.
//!
//! A fit of such events has longer tails than one of as many effective events without weights. Weights
//! are pooled in classes a quarter of an octave wide, so neither memory nor a toy of cells grows with the events.

use super::pool::cells_of;
use super::toy::DrawEvents;
use rand::seq::IndexedRandom;
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use semilep_core::error::Result;
use semilep_core::events::{CELLS_PER_BIN, Event, Events, MassBins};
use semilep_core::math::poisson::poisson;
use semilep_core::observer::Observer;
use semilep_data::samples::Sample;
use semilep_data::samples::cell_sums::{CellSums, Cells};
use semilep_data::samples::thinned::Thinned;
use semilep_data::samples::weight_sums::WeightSums;
use std::collections::BTreeMap;
use std::sync::Arc;

const MOST_KEPT: usize = 1 << 19;

/// Events of one weight that have the Σw and Σw² of a class.
#[derive(Clone, Copy)]
struct Class {
    weight: f64,
    events: f64,
}

struct BinWeights {
    positive: Vec<Class>,
    negative: Vec<Class>,
    /// Events of negative weight. They stand for the background, with its shape.
    subtracted: Vec<(Event, f64)>,
    /// The background's share of the events of positive weight.
    background: f64,
}

fn events_in(classes: &[Class]) -> f64 {
    classes.iter().map(|class| class.events).sum()
}

fn weight_in(classes: &[Class]) -> f64 {
    classes
        .iter()
        .map(|class| class.events * class.weight.abs())
        .sum()
}

pub(super) struct ToyWeights(Vec<BinWeights>);

impl ToyWeights {
    /// A sample without data has `expected` signal events of weight one in each bin.
    pub(super) fn of(
        sample: &Sample,
        expected: Option<&[f64]>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let count = sample.bins.len();
        let mut bins = vec![
            (
                BTreeMap::<u64, WeightSums>::new(),
                Thinned::new(MOST_KEPT / count)
            );
            count
        ];
        sample.for_each_chunk(observer, |events| {
            for (event, weight) in events
                .weighted()
                .filter(|(_, weight)| weight * weight > 0.0)
            {
                if let Some(bin) = sample.bins.index(event.m_dpi) {
                    // The sign, the exponent and two bits of the mantissa.
                    bins[bin]
                        .0
                        .entry(weight.to_bits() >> 50)
                        .or_default()
                        .add(weight, 1.0);
                    if weight < 0.0 {
                        bins[bin].1.push((event, weight));
                    }
                }
            }
            Ok(())
        })?;
        let of_bin =
            |(bin, (classes, subtracted)): (usize, (BTreeMap<_, WeightSums>, Thinned<_>))| {
                let class = |sums: WeightSums| Class {
                    weight: sums.squares / sums.weights,
                    events: sums.weights.powi(2) / sums.squares,
                };
                let (mut positive, negative): (Vec<_>, Vec<_>) = classes
                    .into_values()
                    .map(class)
                    .partition(|class| class.weight > 0.0);
                positive.extend(expected.map(|signal| Class {
                    weight: 1.0,
                    events: signal[bin] + weight_in(&negative),
                }));
                let background = (weight_in(&negative) / weight_in(&positive)).min(1.0);
                BinWeights {
                    positive,
                    negative,
                    subtracted: subtracted.kept,
                    background,
                }
            };
        Ok(Self(bins.into_iter().enumerate().map(of_bin).collect()))
    }

    /// The mean number of signal events in each bin.
    pub(super) fn signal_yields(&self) -> Vec<f64> {
        self.0
            .iter()
            .map(|bin| (1.0 - bin.background) * events_in(&bin.positive))
            .collect()
    }

    pub(super) fn events(&self) -> f64 {
        self.0
            .iter()
            .map(|bin| events_in(&bin.positive) + events_in(&bin.negative))
            .sum()
    }

    /// Σw² over Σw.
    pub(super) fn variance_factor(&self, bin: usize) -> f64 {
        let classes = || self.0[bin].positive.iter().chain(&self.0[bin].negative);
        let moment = |power| {
            classes()
                .map(|class| class.events * class.weight.powi(power))
                .sum::<f64>()
        };
        (moment(2) / moment(1)).max(1.0)
    }

    /// The mean count in each cell of each class of each bin, if `signal` has the signal's shares of the cells.
    pub(super) fn cell_means(&self, signal: &[Cells]) -> Vec<f64> {
        let mut means = Vec::new();
        for (bin, signal) in self.0.iter().zip(signal) {
            let subtracted = cells_of(
                bin.subtracted
                    .iter()
                    .map(|(event, weight)| (event, *weight)),
            );
            let shape = subtracted.map(|weight| (weight / subtracted.iter().sum::<f64>()).max(0.0));
            for class in bin.positive.iter().chain(&bin.negative) {
                let background = if class.weight > 0.0 {
                    bin.background
                } else {
                    1.0
                };
                let share =
                    |cell: usize| (1.0 - background) * signal[cell] + background * shape[cell];
                means.extend((0..CELLS_PER_BIN).map(|cell| class.events * share(cell)));
            }
        }
        means
    }

    /// The sums of `counts` that were drawn with [`Self::cell_means`].
    pub(super) fn cell_sums(&self, counts: &[u64]) -> CellSums {
        let mut sums = CellSums::new(self.0.len());
        let classes = self.0.iter().enumerate().flat_map(|(bin, of_bin)| {
            of_bin
                .positive
                .iter()
                .chain(&of_bin.negative)
                .map(move |class| (bin, class))
        });
        for ((bin, class), counts) in classes.zip(counts.chunks(CELLS_PER_BIN)) {
            for (cell, &count) in counts.iter().enumerate() {
                sums.add_to_cell(bin, cell, class.weight, count as f64);
            }
        }
        sums
    }

    /// Weights the events of `signal`, and adds the background and its subtraction.
    pub(super) fn apply(self: Arc<Self>, signal: DrawEvents, bins: MassBins) -> DrawEvents {
        let pickers = |bin: &BinWeights| {
            let classes = bin.positive.iter().map(|class| class.events).collect();
            let background = bin.subtracted.iter().map(|(_, weight)| -weight).collect();
            [classes, background].map(|sizes| WeightedAliasIndex::<f64>::new(sizes).ok())
        };
        let pickers: Vec<_> = self.0.iter().map(pickers).collect();
        Box::new(move |share, stream| {
            let weight = |bin: usize, stream: &mut _| {
                pickers[bin][0]
                    .as_ref()
                    .map_or(0.0, |pick| self.0[bin].positive[pick.sample(stream)].weight)
            };
            let mut all = Vec::new();
            for event in signal(share, stream).iter() {
                all.extend(
                    bins.index(event.m_dpi)
                        .map(|bin| (event, weight(bin, stream))),
                );
            }
            for (bin, of_bin) in self.0.iter().enumerate() {
                let Some(pick) = &pickers[bin][1] else {
                    continue;
                };
                for _ in 0..poisson(
                    share * of_bin.background * events_in(&of_bin.positive),
                    stream,
                ) {
                    all.push((
                        of_bin.subtracted[pick.sample(stream)].0,
                        weight(bin, stream),
                    ));
                }
                for _ in 0..poisson(share * events_in(&of_bin.negative), stream) {
                    all.extend(of_bin.subtracted.choose(stream));
                }
            }
            Events::from_weighted(all)
        })
    }
}
