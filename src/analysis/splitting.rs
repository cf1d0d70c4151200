//! Small tail probabilities by importance splitting (Au and Beck, Probab. Eng. Mech. 16, 263).
//!
//! Of a set of toys the quarter with the largest statistic is kept and multiplied, again and again,
//! until the threshold is reached; the probability is the product of the shares kept. Copies are
//! made to differ by removing each event with some probability and adding as many fresh ones on
//! average. That move is reversible for a Poisson process, so accepting it whenever the statistic
//! stays above the last cut samples the hypothesis exactly, given that cut. Unlike a tilted
//! distribution, it needs no guess of which fluctuations make the tail.

use super::estimator::{Simulator, Toy};
use super::levels::significance_of;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::observer::Observer;
use crate::rng::Stream;
use rand::RngExt;
use rand_distr::{Binomial, Distribution};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering};

/// Independent runs, whose spread gives the error.
const GROUPS: u32 = 8;
const KEPT_ONE_IN: usize = 4;
const MOVES_PER_COPY: usize = 2;
/// The shares of the events that a move may replace.
const SHARES: [f64; 7] = [0.5, 0.35, 0.24, 0.16, 0.1, 0.06, 0.03];
/// The search ends here, beyond 6σ.
const SMALLEST_PROBABILITY: f64 = 5e-10;
/// Bounds the memory of toys that hold events.
const MOST_TOYS_PER_GROUP: u64 = 20_000;

#[derive(Clone, Debug)]
pub(crate) struct Tail {
    pub(crate) p_value: f64,
    /// The Monte Carlo error of the p-value.
    pub(crate) error: f64,
    /// The toys did not reach the threshold, and the p-value is an upper bound.
    pub(crate) is_bound: bool,
    /// Cuts on the way, each with the probability to exceed it.
    pub(crate) survival: Vec<[f64; 2]>,
}

impl Tail {
    pub(crate) fn significance(&self) -> f64 {
        significance_of(self.p_value)
    }

    /// The significance of any statistic, from the cuts on the way, and whether it is only a bound.
    pub(crate) fn significance_at(&self, statistic: f64) -> (f64, bool) {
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

    pub(crate) fn significance_error(&self) -> Option<f64> {
        (!self.is_bound).then(|| self.significance() - significance_of(self.p_value + self.error))
    }
}

pub(super) struct Splitting<'a> {
    whole: Simulator<'a>,
    parts: Vec<Simulator<'a>>,
    statistic: &'a (dyn Fn(&Toy) -> Result<f64> + Sync),
    /// The stream of an index within a group.
    stream: &'a (dyn Fn(u64, u32) -> Stream + Sync),
    observer: &'a dyn Observer,
    stages_done: AtomicU64,
}

impl<'a> Splitting<'a> {
    /// `simulator` makes toys with a share of the experiment's events.
    pub(super) fn new(
        simulator: impl Fn(f64) -> Result<Simulator<'a>>,
        statistic: &'a (dyn Fn(&Toy) -> Result<f64> + Sync),
        stream: &'a (dyn Fn(u64, u32) -> Stream + Sync),
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let parts = SHARES.into_iter().map(&simulator).collect::<Result<_>>()?;
        Ok(Self {
            whole: simulator(1.0)?,
            parts,
            statistic,
            stream,
            observer,
            stages_done: AtomicU64::new(0),
        })
    }

    /// The probability of a statistic of `threshold` or more, with `toys` toys in each stage.
    pub(super) fn tail(&self, threshold: f64, toys: u64) -> Result<Tail> {
        let size = toys.div_ceil(GROUPS.into()).min(MOST_TOYS_PER_GROUP);
        let run = |group| self.run(threshold, size, group);
        let runs = (0..GROUPS)
            .into_par_iter()
            .map(run)
            .collect::<Result<Vec<Tail>>>()?;
        self.observer.step("toys of the listed pole", 1, 1)?;
        let groups = f64::from(GROUPS);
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
        Ok(Tail {
            p_value: if is_bound {
                (mean + 2.0 * error).min(1.0)
            } else {
                mean
            },
            error,
            is_bound,
            survival: (0..stages).map(mean_stage).collect(),
        })
    }

    fn scored(&self, toy: Toy) -> Result<(f64, Toy)> {
        if self.observer.should_stop() {
            return Err(Error::Interrupted);
        }
        Ok(((self.statistic)(&toy)?, toy))
    }

    fn run(&self, threshold: f64, size: u64, group: u32) -> Result<Tail> {
        let first = |index| self.scored((self.whole)(&mut (self.stream)(index, group)));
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
            let (all, cut) = (toys.len() as f64, toys[toys.len() / KEPT_ONE_IN].0);
            let beyond = toys.partition_point(|toy| toy.0 >= threshold);
            let kept = toys.partition_point(|toy| toy.0 > cut);
            if cut >= threshold || kept == 0 || tail.p_value < SMALLEST_PROBABILITY {
                // With none beyond the threshold, three would be the upper limit at 95%.
                tail.is_bound = beyond == 0;
                tail.p_value *= if tail.is_bound { 3.0 } else { beyond as f64 } / all;
                break;
            }
            tail.p_value *= kept as f64 / all;
            tail.survival.push([cut, tail.p_value]);
            let copies = (size as usize).div_ceil(kept);
            let chain = |(index, start): (usize, &(f64, Toy))| {
                self.chain(
                    start,
                    copies,
                    cut,
                    boldness,
                    &mut (self.stream)(stage << 32 | index as u64, group),
                )
            };
            let chains = toys[..kept]
                .par_iter()
                .enumerate()
                .map(chain)
                .collect::<Result<Vec<_>>>()?;
            let accepted = chains.iter().map(|chain| chain.1).sum::<usize>() as f64;
            if accepted < 0.3 * (kept * copies * MOVES_PER_COPY) as f64 {
                boldness = (boldness + 1).min(SHARES.len() - 1);
            }
            toys = chains.into_iter().flat_map(|chain| chain.0).collect();
            self.report_stage(threshold)?;
        }
        Ok(tail)
    }

    fn report_stage(&self, threshold: f64) -> Result<()> {
        let depth = (0.5 * threshold).min(-SMALLEST_PROBABILITY.ln()) / (KEPT_ONE_IN as f64).ln();
        let done = self.stages_done.fetch_add(1, Ordering::Relaxed) + 1;
        let expected = u64::from(GROUPS) * depth.ceil() as u64;
        self.observer
            .step("toys of the listed pole", done, expected.max(done + 1))
    }

    /// `copies` toys above `cut` that descend from `start`, and the number of moves accepted.
    fn chain(
        &self,
        start: &(f64, Toy),
        copies: usize,
        cut: f64,
        share: usize,
        stream: &mut Stream,
    ) -> Result<(Vec<(f64, Toy)>, usize)> {
        let (mut current, mut accepted) = (start.clone(), 0);
        let mut chain = Vec::with_capacity(copies);
        for _ in 0..copies {
            for _ in 0..MOVES_PER_COPY {
                let fresh = self.parts[share](stream);
                let moved = self.scored(refreshed(&current.1, SHARES[share], fresh, stream)?)?;
                if moved.0 > cut {
                    (current, accepted) = (moved, accepted + 1);
                }
            }
            chain.push(current.clone());
        }
        Ok((chain, accepted))
    }
}

/// `fresh`, joined by the events of `toy` that survive a removal with probability `share`.
fn refreshed(toy: &Toy, share: f64, fresh: Toy, stream: &mut Stream) -> Result<Toy> {
    match (toy, fresh) {
        (Toy::Cells(old), Toy::Cells(mut cells)) => {
            for (count, &old) in cells.iter_mut().flatten().zip(old.iter().flatten()) {
                *count +=
                    old - Binomial::new(old, share).map_or(0, |removed| removed.sample(stream));
            }
            Ok(Toy::Cells(cells))
        }
        (Toy::Events(old), Toy::Events(fresh)) => {
            let survivors = old.weighted().filter(|_| !stream.random_bool(share));
            let all = survivors.chain(fresh.weighted());
            let weighted = old.weights().or(fresh.weights()).is_some();
            Ok(Toy::Events(if weighted {
                Events::from_weighted(all)
            } else {
                all.map(|(event, _)| event).collect()
            }))
        }
        _ => Err(Error::Computation(
            "a method's toys mix cells and events".to_owned(),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::replicas::PoissonCells;
    use crate::observer::Silent;
    use crate::rng::Purpose;
    use statrs::distribution::{DiscreteCDF, Poisson};

    /// The statistic is the total count, whose tail is that of one Poisson number.
    fn tail_of_total(threshold: f64) -> Tail {
        let simulator = |share: f64| -> Result<Simulator<'_>> {
            let cells = PoissonCells::new(&[[12.5 * share; 8]]);
            Ok(Box::new(move |stream| Toy::Cells(cells.draw(stream))))
        };
        let statistic = |toy: &Toy| match toy {
            Toy::Cells(cells) => Ok(cells[0].iter().sum::<u64>() as f64),
            Toy::Events(_) => unreachable!(),
        };
        let stream = |index, group| Stream::branched(1, Purpose::Calibration, index, group);
        Splitting::new(simulator, &statistic, &stream, &Silent)
            .unwrap()
            .tail(threshold, 16_000)
            .unwrap()
    }

    #[test]
    fn the_tail_of_a_poisson_number_is_found_down_to_five_sigma() {
        for threshold in [95, 125, 153] {
            let exact = Poisson::new(100.0).unwrap().sf(threshold - 1);
            let tail = tail_of_total(threshold as f64);
            assert!(!tail.is_bound && tail.error < 0.1 * exact, "{tail:?}");
            assert!(
                (tail.p_value - exact).abs() < 4.0 * tail.error,
                "{tail:?} {exact}"
            );
        }
    }

    #[test]
    fn a_threshold_out_of_reach_gives_a_bound() {
        let tail = tail_of_total(300.0);
        assert!(tail.is_bound && tail.significance() > 6.0 && tail.significance_error().is_none());
    }
}
