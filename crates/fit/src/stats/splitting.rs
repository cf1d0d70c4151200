//! Small tail probabilities by importance splitting (Au and Beck, Probab. Eng. Mech. 16, 263).
//!
//! Of a set of toys the quarter with the largest statistic is kept and multiplied, again and again,
//! until the threshold is reached; the probability is the product of the shares kept. Copies are
//! made to differ by removing each event with some probability and adding as many fresh ones on
//! average. That move is reversible for a Poisson process, so accepting it whenever the statistic
//! stays above the last cut samples the hypothesis exactly, given that cut. Unlike a tilted
//! distribution, it needs no guess of which fluctuations make the tail.

use super::confidence::significance_of;
use rayon::prelude::*;
use semilep_core::error::Result;
use semilep_core::rng::Stream;
use serde::{Deserialize, Serialize};

/// Independent runs, whose spread gives the error.
pub(crate) const GROUPS: u32 = 8;
const KEPT_ONE_IN: usize = 4;
const MOVES_PER_COPY: usize = 2;
/// The shares of the events that a move may replace.
pub(crate) const SHARES: [f64; 7] = [0.5, 0.35, 0.24, 0.16, 0.1, 0.06, 0.03];
/// The search ends here, beyond 6σ.
pub(super) const SMALLEST_PROBABILITY: f64 = 5e-10;
/// Bounds the memory of toys that hold events.
const MOST_TOYS_PER_GROUP: u64 = 20_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tail {
    pub p_value: f64,
    /// The Monte Carlo error of the p-value.
    pub error: f64,
    /// The toys did not reach the threshold, and the p-value is an upper bound.
    pub is_bound: bool,
    /// Cuts on the way, each with the probability to exceed it.
    pub survival: Vec<[f64; 2]>,
}

impl Tail {
    /// The mean of independent runs of one size.
    pub(crate) fn of_runs(runs: &[Self]) -> Self {
        let groups = runs.len() as f64;
        let mean = runs.iter().map(|run| run.p_value).sum::<f64>() / groups;
        let squares: f64 = runs.iter().map(|run| (run.p_value - mean).powi(2)).sum();
        let error = (squares / (groups * (groups - 1.0))).sqrt();
        let unresolved: f64 = runs
            .iter()
            .filter(|run| run.is_bound)
            .map(|run| run.p_value / groups)
            .sum();
        let is_bound = unresolved > 0.1 * mean;
        let stages = runs.iter().map(|run| run.survival.len()).min().unwrap_or(0);
        let mean_stage = |stage: usize| {
            [0, 1].map(|part| {
                runs.iter()
                    .map(|run| run.survival[stage][part])
                    .sum::<f64>()
                    / groups
            })
        };
        Self {
            p_value: if is_bound {
                (mean + 2.0 * error).min(1.0)
            } else {
                mean
            },
            error,
            is_bound,
            survival: (0..stages).map(mean_stage).collect(),
        }
    }

    /// From plain `toys`, of which some lie `beyond` the threshold. The data count as one more, which makes
    /// the p-value safe (Phipson and Smyth, Stat. Appl. Genet. Mol. Biol. 9, 39).
    pub(crate) fn counted(beyond: u64, toys: u64) -> Self {
        // With fewer, only a bound is known.
        const FEWEST: u64 = 3;
        let p_value = ((beyond + 1).max(FEWEST) as f64 / (toys + 1) as f64).min(1.0);
        Self {
            p_value,
            error: (p_value * (1.0 - p_value) / toys as f64).sqrt(),
            is_bound: beyond < FEWEST,
            survival: Vec::new(),
        }
    }

    pub fn significance(&self) -> f64 {
        significance_of(self.p_value)
    }

    /// The significance of any statistic, from the cuts on the way, and whether it is only a bound.
    pub fn significance_at(&self, statistic: f64) -> (f64, bool) {
        let passed = self.survival.partition_point(|[cut, _]| *cut <= statistic);
        let [low, above_low] = passed
            .checked_sub(1)
            .map_or([0.0, 1.0], |last| self.survival[last]);
        let Some([high, above_high]) = self.survival.get(passed) else {
            return (significance_of(above_low), true);
        };
        let share = (statistic - low) / (high - low);
        (
            significance_of(above_low * (above_high / above_low).powf(share)),
            false,
        )
    }

    pub fn significance_error(&self) -> Option<f64> {
        (!self.is_bound).then(|| self.significance() - significance_of(self.p_value + self.error))
    }
}

/// The toys of one hypothesis, and the statistic whose tail is wanted.
pub trait Toys: Sync {
    type Toy: Clone + Send + Sync;

    fn draw(&self, stream: &mut Stream) -> Self::Toy;

    /// `toy` with a `share` of it drawn anew, by a reversible move.
    fn vary(&self, toy: &Self::Toy, share: f64, stream: &mut Stream) -> Self::Toy;

    fn statistic(&self, toy: &Self::Toy) -> Result<f64>;
}

fn group_size(toys: u64) -> u64 {
    toys.div_ceil(GROUPS.into()).min(MOST_TOYS_PER_GROUP)
}

/// About how many toys all runs fit to reach `threshold`, if the statistic is a χ².
pub(crate) fn expected_toys(threshold: f64, toys: u64) -> u64 {
    let stages = (0.5 * threshold).min(-SMALLEST_PROBABILITY.ln()) / (KEPT_ONE_IN as f64).ln();
    u64::from(GROUPS) * group_size(toys) * (1 + MOVES_PER_COPY as u64 * stages as u64)
}

/// One run for the probability of a statistic of `threshold` or more. All runs together have `toys`
/// toys in each stage.
pub fn run<T: Toys>(
    toys_of: &T,
    threshold: f64,
    toys: u64,
    stream: impl Fn(u64) -> Stream + Sync,
) -> Result<Tail> {
    let size = group_size(toys);
    let first = |index| {
        let toy = toys_of.draw(&mut stream(index));
        Ok((toys_of.statistic(&toy)?, toy))
    };
    let mut toys = (0..size)
        .into_par_iter()
        .map(first)
        .collect::<Result<Vec<_>>>()?;
    let mut tail = Tail {
        p_value: 1.0,
        error: 0.0,
        is_bound: false,
        survival: Vec::new(),
    };
    let mut boldness = 0;
    for stage in 1_u64.. {
        toys.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (all, mut cut) = (toys.len() as f64, toys[toys.len() / KEPT_ONE_IN].0);
        let beyond = toys.partition_point(|toy| toy.0 >= threshold);
        let mut kept = toys.partition_point(|toy| toy.0 > cut);
        // The best toys are copies of one, so all move on above the last cut, in smaller steps.
        let is_stuck = kept == 0 && cut < threshold && boldness + 1 < SHARES.len();
        if let Some([last, _]) = tail.survival.pop_if(|_| is_stuck) {
            (cut, kept, boldness) = (last, toys.len(), boldness + 1);
        }
        if cut >= threshold || kept == 0 || tail.p_value < SMALLEST_PROBABILITY {
            // With none beyond the threshold, three would be the upper limit at 95%.
            tail.is_bound = beyond == 0;
            tail.p_value *= if tail.is_bound { 3.0 } else { beyond as f64 } / all;
            break;
        }
        tail.p_value *= kept as f64 / all;
        tail.survival.push([cut, tail.p_value]);
        let copies = (size as usize).div_ceil(kept);
        let descend = |(index, start): (usize, &(f64, T::Toy))| {
            chain(
                toys_of,
                start,
                copies,
                cut,
                SHARES[boldness],
                &mut stream(stage << 32 | index as u64),
            )
        };
        let chains = toys[..kept]
            .par_iter()
            .enumerate()
            .map(descend)
            .collect::<Result<Vec<_>>>()?;
        let accepted = chains.iter().map(|chain| chain.1).sum::<usize>() as f64;
        if accepted < 0.3 * (kept * copies * MOVES_PER_COPY) as f64 {
            boldness = (boldness + 1).min(SHARES.len() - 1);
        }
        toys = chains.into_iter().flat_map(|chain| chain.0).collect();
    }
    Ok(tail)
}

type Scored<T> = (f64, <T as Toys>::Toy);

/// `copies` toys above `cut` that descend from `start`, and the number of moves accepted.
fn chain<T: Toys>(
    toys_of: &T,
    start: &Scored<T>,
    copies: usize,
    cut: f64,
    share: f64,
    stream: &mut Stream,
) -> Result<(Vec<Scored<T>>, usize)> {
    let (mut current, mut accepted) = (start.clone(), 0);
    let mut chain = Vec::with_capacity(copies);
    for _ in 0..copies {
        for _ in 0..MOVES_PER_COPY {
            let moved = toys_of.vary(&current.1, share, stream);
            let statistic = toys_of.statistic(&moved)?;
            if statistic > cut {
                (current, accepted) = ((statistic, moved), accepted + 1);
            }
        }
        chain.push(current.clone());
    }
    Ok((chain, accepted))
}
