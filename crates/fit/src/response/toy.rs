//! A simulated data set, how it is drawn, and how it is varied on the way into a tail.

use super::count_laws::{CountLaws, OfShare, binomial};
use rand::RngExt;
use rand_distr::StandardNormal;
use semilep_core::events::Events;
use semilep_core::math::poisson::poisson;
use semilep_core::rng::Stream;
use std::sync::Arc;

/// What a toy was drawn from, for a method whose fit starts there.
#[derive(Debug, Default)]
pub struct Truth {
    pub parameters: Vec<f64>,
    /// The factor on each count's Poisson term that gives it its whole variance.
    pub(crate) scales: Vec<f64>,
}

/// One sample of a toy. The method that asked for it knows what its numbers stand for.
#[derive(Clone, Debug, Default)]
pub struct Toy {
    pub counts: Vec<u64>,
    pub events: Events,
    pub gaussians: Vec<f64>,
    /// The standard normal numbers that have moved the means of the counts.
    pub shifts: Vec<f64>,
    pub moved_means: Vec<f64>,
    pub truth: Arc<Truth>,
}

/// Draws a share of a toy's events. They must form a Poisson process.
pub(crate) type DrawEvents = Box<dyn Fn(f64, &mut Stream) -> Events + Send + Sync>;

/// Draws one sample's toys under one hypothesis.
#[derive(Default)]
pub(crate) struct ToyGenerator {
    /// The means of independent Poisson numbers.
    pub(crate) counts: Vec<f64>,
    /// For each of those, or for none: the width of the logarithm of a factor that first moves the mean.
    pub(crate) spreads: Vec<f64>,
    pub(crate) events: Option<DrawEvents>,
    /// The means of independent Gaussian numbers of unit variance.
    pub(crate) gaussians: Vec<f64>,
    pub(crate) laws: CountLaws,
    pub(crate) truth: Arc<Truth>,
}

impl ToyGenerator {
    /// `None` if the means move from toy to toy.
    fn laws(&self, share: f64) -> Option<&OfShare> {
        self.laws
            .of(&self.counts, share)
            .filter(|_| self.spreads.is_empty())
    }

    pub(crate) fn draw(&self, stream: &mut Stream) -> Toy {
        self.part(1.0, &Toy::default(), stream)
    }

    /// Each count's mean for these `shifts`.
    fn moved_means(&self, shifts: &[f64]) -> Vec<f64> {
        let moved = |((mean, spread), shift): ((&f64, &f64), &f64)| {
            mean * (spread * (shift - 0.5 * spread)).exp()
        };
        let cells = self.counts.iter().zip(&self.spreads).zip(shifts);
        cells.map(moved).collect()
    }

    /// The mean of a count in a `toy`.
    fn mean(&self, index: usize, toy: &Toy) -> f64 {
        *toy.moved_means.get(index).unwrap_or(&self.counts[index])
    }

    /// What is new in a toy that keeps all but a `share` of the events and Gaussian variances of `old`.
    fn part(&self, share: f64, old: &Toy, stream: &mut Stream) -> Toy {
        let shift = |index: usize| {
            let kept = old
                .shifts
                .get(index)
                .map_or(0.0, |shift| (1.0 - share).sqrt() * shift);
            kept + share.sqrt() * stream.sample::<f64, _>(StandardNormal)
        };
        let shifts: Vec<f64> = (0..self.spreads.len()).map(shift).collect();
        let moved_means = self.moved_means(&shifts);
        let fresh = |index: usize| {
            let before = self.mean(index, old);
            let now = moved_means.get(index).copied().unwrap_or(before);
            share * now + (1.0 - share) * (now - before).max(0.0)
        };
        Toy {
            counts: match self.laws(share) {
                Some(laws) => laws.fresh(stream),
                None => (0..self.counts.len())
                    .map(|index| poisson(fresh(index), stream))
                    .collect(),
            },
            shifts,
            moved_means,
            truth: self.truth.clone(),
            events: self
                .events
                .as_ref()
                .map(|draw| draw(share, stream))
                .unwrap_or_default(),
            gaussians: self
                .gaussians
                .iter()
                .map(|mean| mean + share.sqrt() * stream.sample::<f64, _>(StandardNormal))
                .collect(),
        }
    }

    /// Removes each event of `old` with the probability `share`, and adds as many fresh ones on average.
    pub(crate) fn vary(&self, old: &Toy, share: f64, stream: &mut Stream) -> Toy {
        let (mut toy, laws) = (self.part(share, old, stream), self.laws(share));
        for (index, &before) in old
            .counts
            .iter()
            .enumerate()
            .filter(|(_, count)| **count > 0)
        {
            let removed = match laws {
                Some(laws) => laws.removed(before, stream),
                None => {
                    // The mean number of survivors is the same in both directions, which makes the move reversible.
                    let fall = (self.mean(index, &toy) / self.mean(index, old)).min(1.0);
                    binomial(before, 1.0 - (1.0 - share) * fall, stream)
                }
            };
            toy.counts[index] += before - removed;
        }
        let survivors = old.events.weighted().filter(|_| !stream.random_bool(share));
        let all = survivors.chain(toy.events.weighted());
        toy.events = match old.events.weights().or(toy.events.weights()) {
            Some(_) => Events::from_weighted(all),
            None => all.map(|(event, _)| event).collect(),
        };
        for ((value, old), mean) in toy
            .gaussians
            .iter_mut()
            .zip(&old.gaussians)
            .zip(&self.gaussians)
        {
            *value += (1.0 - share).sqrt() * (old - mean);
        }
        toy
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::confidence::significance_of;
    use crate::stats::splitting::{self, Tail};
    use semilep_core::error::Result;
    use semilep_core::rng::Purpose;
    use statrs::distribution::{ContinuousCDF, DiscreteCDF, Normal, Poisson};

    /// The statistic is the sum of a toy's numbers, whose tail is known.
    impl splitting::Toys for ToyGenerator {
        type Toy = Toy;

        fn draw(&self, stream: &mut Stream) -> Toy {
            self.draw(stream)
        }

        fn vary(&self, toy: &Toy, share: f64, stream: &mut Stream) -> Toy {
            self.vary(toy, share, stream)
        }

        fn statistic(&self, toy: &Toy) -> Result<f64> {
            Ok(toy.counts.iter().sum::<u64>() as f64 + toy.gaussians.iter().sum::<f64>())
        }
    }

    fn tail(counts: &[f64], gaussians: &[f64], threshold: f64) -> Tail {
        let toy_generator = ToyGenerator {
            counts: counts.into(),
            gaussians: gaussians.into(),
            ..ToyGenerator::default()
        };
        let run = |group| {
            let stream = |index| Stream::branched(1, Purpose::Calibration, index, group);
            splitting::run(&toy_generator, threshold, 4000, stream).unwrap()
        };
        Tail::of_runs(&(0..8).map(run).collect::<Vec<_>>())
    }

    #[test]
    fn known_tails_are_found_down_to_five_sigma() {
        let of_counts = |threshold: u64| {
            (
                tail(&[12.5; 8], &[], threshold as f64),
                Poisson::new(100.0).unwrap().sf(threshold - 1),
            )
        };
        let of_gaussians = (
            tail(&[], &[3.0; 4], 20.0),
            Normal::new(12.0, 2.0).unwrap().sf(20.0),
        );
        for (tail, exact) in [95, 125, 153]
            .map(of_counts)
            .into_iter()
            .chain([of_gaussians])
        {
            assert!(!tail.is_bound && tail.error < 0.1 * exact, "{tail:?}");
            assert!(
                (tail.p_value - exact).abs() < 4.0 * tail.error,
                "{tail:?} {exact}"
            );
        }
    }

    /// Of 200 pulls the width has an error of 5%. The truth is the Poisson distribution's.
    #[test]
    fn the_families_of_one_run_give_its_error() {
        let toy_generator = ToyGenerator {
            counts: vec![12.5; 8],
            ..ToyGenerator::default()
        };
        let exact = significance_of(Poisson::new(100.0).unwrap().sf(152));
        let pull = |seed| {
            let stream = |index| Stream::new(seed, Purpose::Calibration, index);
            let tail =
                Tail::of_runs(&[splitting::run(&toy_generator, 153.0, 750, stream).unwrap()]);
            (tail.significance() - exact) / tail.significance_error().unwrap()
        };
        let pulls = Vec::from_iter((0..200).map(pull));
        let mean = pulls.iter().sum::<f64>() / 200.0;
        let width = (pulls.iter().map(|pull| (pull - mean).powi(2)).sum::<f64>() / 200.0).sqrt();
        assert!(
            mean.abs() < 0.4 && (width - 1.0).abs() < 0.15,
            "{mean}, {width}"
        );
    }

    #[test]
    fn a_threshold_out_of_reach_gives_a_bound() {
        let tail = tail(&[12.5; 8], &[], 300.0);
        assert!(tail.is_bound && tail.significance() > 6.0 && tail.significance_error().is_none());
    }
}
