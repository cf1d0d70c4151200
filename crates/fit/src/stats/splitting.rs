//! Small tail probabilities by importance splitting (Au and Beck, Probab. Eng. Mech. 16, 263).
//!
//! Of a set of toys the quarter with the largest statistic is kept and multiplied, again and again,
//! until the threshold is reached; the probability is the product of the shares kept. Copies are
//! made to differ by removing each event with some probability and adding as many fresh ones on
//! average. That move is reversible for a Poisson process, so accepting it whenever the statistic
//! stays above the last cut samples the hypothesis exactly, given that cut. Unlike a tilted
//! distribution, it needs no guess of which fluctuations make the tail.
//!
//! The descendants of one first toy are a family. Families are independent, so the shares that they have
//! of the last toys give the error (Chan and Lai, Ann. Statist. 41, 2877).

use super::confidence::significance_of;
use rand::RngExt;
use rayon::prelude::*;
use semilep_core::error::Result;
use semilep_core::rng::Stream;
use serde::{Deserialize, Serialize};

const KEPT_ONE_IN: usize = 4;
/// If fewer moves are accepted, those of the next stage replace less.
const LEAST_ACCEPTANCE: f64 = 0.4;
/// The shares of the events that a move may replace.
pub(crate) const SHARES: [f64; 7] = [0.5, 0.35, 0.24, 0.16, 0.1, 0.06, 0.03];
/// The search ends here, beyond 6σ.
pub(super) const SMALLEST_PROBABILITY: f64 = 5e-10;

#[derive(Clone, Debug)]
pub struct Tail {
    pub p_value: f64,
    /// The Monte Carlo error of the p-value.
    pub error: f64,
    /// The toys did not reach the threshold, and the p-value is an upper bound.
    pub is_bound: bool,
    /// Cuts on the way, each with the probability to exceed it.
    pub survival: Vec<[f64; 2]>,
    /// The statistics of the toys with which the splitting began.
    pub plain: Vec<f64>,
}

/// What one run has found. The fields are those of a [`Tail`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    p_value: f64,
    is_bound: bool,
    survival: Vec<[f64; 2]>,
    plain: Vec<f64>,
    /// The sum of the squares of the families' parts of the p-value.
    squares: f64,
}

impl Tail {
    /// The mean of independent runs of one size.
    pub(crate) fn of_runs(runs: &[Run]) -> Self {
        // Of a p-value that comes from a single family.
        const LARGEST_RELATIVE_VARIANCE: f64 = 100.0;
        let (groups, plain) = (
            runs.len() as f64,
            Vec::from_iter(runs.iter().flat_map(|run| run.plain.iter().copied())),
        );
        let mean = runs.iter().map(|run| run.p_value).sum::<f64>() / groups;
        let related = runs.iter().map(|run| run.squares).sum::<f64>() / (groups * mean).powi(2);
        // Pairs of different families give the square of the p-value without bias.
        let variance = (related - (plain.len() as f64).recip()) / (1.0 - related).max(0.0);
        let error = mean * variance.clamp(0.0, LARGEST_RELATIVE_VARIANCE).sqrt();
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
            plain,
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
            plain: Vec::new(),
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

    /// The p-value is a product of many factors, so it scatters as a log-normal number.
    pub fn significance_error(&self) -> Option<f64> {
        let of_logarithm = (self.error / self.p_value).powi(2).ln_1p().sqrt();
        let lowered = significance_of(self.p_value * (-of_logarithm).exp());
        (!self.is_bound).then(|| lowered - self.significance())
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

/// About how many toys a run of this `size` fits to reach `threshold`, if the statistic is a χ².
pub(crate) fn expected_toys(threshold: f64, size: u64) -> u64 {
    let stages = (0.5 * threshold).min(-SMALLEST_PROBABILITY.ln()) / (KEPT_ONE_IN as f64).ln();
    size * (1 + stages as u64)
}

#[derive(Clone)]
struct Scored<Toy> {
    toy: Toy,
    statistic: f64,
    family: u64,
}

/// One run for the probability of a statistic of `threshold` or more, with `size` toys in each stage.
pub(crate) fn run<T: Toys>(
    toys_of: &T,
    threshold: f64,
    size: u64,
    stream: impl Fn(u64) -> Stream + Sync,
) -> Result<Run> {
    let first = |family| {
        let toy = toys_of.draw(&mut stream(family));
        Ok(Scored {
            statistic: toys_of.statistic(&toy)?,
            toy,
            family,
        })
    };
    let mut toys = (0..size)
        .into_par_iter()
        .map(first)
        .collect::<Result<Vec<_>>>()?;
    let mut run = Run {
        p_value: 1.0,
        is_bound: false,
        survival: Vec::new(),
        plain: toys.iter().map(|toy| toy.statistic).collect(),
        squares: 0.0,
    };
    let mut boldness = 0;
    for stage in 1_u64.. {
        toys.sort_by(|a, b| b.statistic.total_cmp(&a.statistic));
        let mut cut = toys[toys.len() / KEPT_ONE_IN].statistic;
        let mut kept = toys.partition_point(|toy| toy.statistic > cut);
        // The best toys are copies of one, so all move on above the last cut, in smaller steps.
        let is_stuck = kept == 0 && cut < threshold && boldness + 1 < SHARES.len();
        if let Some([last, _]) = run.survival.pop_if(|_| is_stuck) {
            (cut, kept, boldness) = (last, toys.len(), boldness + 1);
        }
        if cut >= threshold || kept == 0 || run.p_value < SMALLEST_PROBABILITY {
            break;
        }
        run.p_value *= kept as f64 / size as f64;
        run.survival.push([cut, run.p_value]);
        toys.truncate(kept);
        // Each toy has the same mean number of copies, whatever its rank.
        let offset = stream(stage << 32 | size).random_range(0..kept);
        let copies_before = |index: usize| (index * size as usize + offset) / kept;
        let descend = |(index, start): (usize, Scored<T::Toy>)| {
            chain(
                toys_of,
                start,
                copies_before(index + 1) - copies_before(index),
                cut,
                SHARES[boldness],
                &mut stream(stage << 32 | index as u64),
            )
        };
        let chains = toys
            .into_par_iter()
            .enumerate()
            .map(descend)
            .collect::<Result<Vec<_>>>()?;
        let accepted = chains.iter().map(|chain| chain.1).sum::<usize>() as f64;
        if accepted < LEAST_ACCEPTANCE * size as f64 {
            boldness = (boldness + 1).min(SHARES.len() - 1);
        }
        toys = chains.into_iter().flat_map(|chain| chain.0).collect();
    }
    let beyond = toys.iter().filter(|toy| toy.statistic >= threshold);
    let mut families = vec![0.0; size as usize];
    beyond.for_each(|toy| families[toy.family as usize] += run.p_value / size as f64);
    run.is_bound = families.iter().all(|part| *part == 0.0);
    run.squares = families.iter().map(|part| part * part).sum();
    run.p_value = match run.is_bound {
        // With none beyond the threshold, three would be the upper limit at 95%.
        true => 3.0 * run.p_value / size as f64,
        false => families.iter().sum(),
    };
    Ok(run)
}

/// So many `copies` above `cut`, each one move after the last, and the number of moves accepted.
fn chain<T: Toys>(
    toys_of: &T,
    mut current: Scored<T::Toy>,
    copies: usize,
    cut: f64,
    share: f64,
    stream: &mut Stream,
) -> Result<(Vec<Scored<T::Toy>>, usize)> {
    let (mut chain, mut accepted) = (Vec::with_capacity(copies), 0);
    for _ in 0..copies {
        let moved = toys_of.vary(&current.toy, share, stream);
        let statistic = toys_of.statistic(&moved)?;
        if statistic > cut {
            (current.toy, current.statistic) = (moved, statistic);
            accepted += 1;
        }
        chain.push(current.clone());
    }
    Ok((chain, accepted))
}
