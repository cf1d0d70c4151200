//! Small tail probabilities by adaptive importance sampling (Cappé et al., Stat. Comput. 18, 447).
//!
//! Toys are drawn from a mixture of tilted distributions, and weighted by the hypothesis's probability over the
//! mixture's. The statistic's gradients in the toys of one stage show the fluctuations that make its tail. The
//! next stage is tilted along those and between them, and so the toys climb to the threshold.

use super::confidence::significance_of;
use super::splitting::{SMALLEST_PROBABILITY, Tail, Toys};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use semilep_core::error::Result;
use semilep_core::rng::Stream;

const MOST_DIRECTIONS: usize = 96;
/// Every toy is weighed against every tilt, so the tilts times their scores may be this many, within these limits.
const TILTS: (usize, usize, usize) = (1 << 19, 256, 2048);
/// A stage has this many times fewer toys than a batch of the estimate itself, but at least this number.
const STAGE_SIZE: (u64, u64) = (8, 96);
/// The level of the statistic grows from stage to stage by this factor, and by this amount, at most.
const GROWTH: (f64, f64) = (2.2, 16.0);
/// A toy shows a direction if it has reached this share of its stage's level.
const LEAST_SHARE: f64 = 0.35;
const MOST_STAGES: u64 = 12;
/// Batches are drawn until the significance has this error, over the root of a batch's size.
const ERROR: f64 = 1.8;
/// No estimate is trusted unless it is worth so many plain toys beyond the threshold.
const LEAST_WORTH: f64 = 12.0;
/// Beyond this, splitting is about as cheap.
const MOST_BATCHES: u64 = 10;

/// Toys with a statistic that is like a χ². Their *scores* are numbers of mean zero and variance one.
pub(crate) trait TiltedToys: Toys {
    type Tilt: Send + Sync;

    fn scores(&self, toy: &Self::Toy) -> Vec<f64>;
    /// Half the statistic's gradient by the scores, if it can be had.
    fn half_gradient(&self, toy: &Self::Toy) -> Result<Option<Vec<f64>>>;
    /// One that moves the scores' means by about so much.
    fn tilt(&self, moves: &[f64]) -> Self::Tilt;
    fn draw_tilted(&self, tilt: &Self::Tilt, stream: &mut Stream) -> Self::Toy;
    /// The logarithm of the probability of a `toy` under each tilt, over that without.
    fn log_ratios(&self, toy: &Self::Toy, tilts: &[Self::Tilt]) -> Vec<f64>;
}

/// A random move, from `points` on the edge of the tail whose `shares` add up to one. It is one of the points, a
/// normal vector with their covariance, or a blend of the two, so that the directions between them are covered.
fn random_move(points: &DMatrix<f64>, shares: &[f64], stream: &mut Stream) -> DVector<f64> {
    let blend = stream.random::<f64>().powi(2);
    let mut left: f64 = stream.random();
    let chosen = shares.iter().position(|share| {
        left -= share;
        left < 0.0
    });
    let size = |share: &f64| (blend * share).sqrt() * stream.sample::<f64, _>(StandardNormal);
    let mut sizes = DVector::from_vec(shares.iter().map(size).collect());
    sizes[chosen.unwrap_or(0)] += (1.0 - blend).sqrt();
    let moved = points * sizes;
    // The edge's distance is only estimated, so the lengths are spread around it.
    let length = points.column(chosen.unwrap_or(0)).norm() * stream.random_range(0.8..1.2);
    &moved * (length / moved.norm().max(f64::MIN_POSITIVE))
}

/// The toy itself is not kept, since its index gives it again.
struct Weighted {
    index: u64,
    statistic: f64,
    weight: f64,
}

/// The probability of a statistic of `cut` or more, its error, and the number of plain toys beyond the cut that
/// would be as precise.
fn beyond(toys: &[Weighted], cut: f64) -> (f64, f64, f64) {
    let passed = toys.iter().filter(|toy| toy.statistic >= cut);
    let [sum, squares] = [1, 2].map(|power| {
        passed
            .clone()
            .map(|toy| toy.weight.powi(power))
            .sum::<f64>()
    });
    let count = toys.len() as f64;
    (
        sum / count,
        (squares - sum * sum / count).max(0.0).sqrt() / count,
        sum * sum / squares,
    )
}

fn stage_size(toys: u64) -> u64 {
    (toys / STAGE_SIZE.0).max(STAGE_SIZE.1)
}

/// About how many toys [`tail`] fits.
pub(crate) fn expected_toys(threshold: f64, toys: u64) -> u64 {
    2 * toys + stage_size(toys) * (1.0 + threshold.min(50.0) / 14.0) as u64
}

struct Sampler<'a, T: TiltedToys, S> {
    toys: &'a T,
    stream: S,
    /// The first stage has none, and draws plain toys.
    tilts: Vec<T::Tilt>,
}

impl<T: TiltedToys, S: Fn(u64) -> Stream + Sync> Sampler<'_, T, S> {
    fn toy(&self, index: u64) -> T::Toy {
        let mut stream = (self.stream)(index);
        match self.tilts.len() {
            0 => self.toys.draw(&mut stream),
            count => self
                .toys
                .draw_tilted(&self.tilts[stream.random_range(0..count)], &mut stream),
        }
    }

    /// Only those beyond `cut` get their weight.
    fn weighted(&self, first: u64, count: u64, cut: f64) -> Result<Vec<Weighted>> {
        let of_index = |index| {
            let toy = self.toy(index);
            let statistic = self.toys.statistic(&toy)?;
            let ratios = || {
                self.toys
                    .log_ratios(&toy, &self.tilts)
                    .into_iter()
                    .map(f64::exp)
            };
            let weight = match self.tilts.len() {
                0 => 1.0,
                _ if statistic < cut => 0.0,
                count => count as f64 / ratios().sum::<f64>(),
            };
            Ok(Weighted {
                index,
                statistic,
                weight,
            })
        };
        (first..first + count)
            .into_par_iter()
            .map(of_index)
            .collect()
    }

    /// The point along a toy's gradient at which the statistic would reach `level`, and how much it matters.
    fn edge_point(&self, toy: &Weighted, level: f64) -> Result<Option<(DVector<f64>, f64)>> {
        let drawn = self.toy(toy.index);
        let towards_level = |gradient: Vec<f64>| {
            let gradient = DVector::from_vec(gradient);
            let (length, root) = (gradient.norm(), toy.statistic.sqrt());
            let now = gradient.dot(&DVector::from_vec(self.toys.scores(&drawn))) / length;
            // The root of a χ² is linear in the distance.
            let then = now + (level.sqrt() - root) * root / length;
            let then = then.clamp(0.5 * level.sqrt(), 1.2 * level.sqrt());
            // A low power of its share of the tail, which keeps many directions.
            let importance = (toy.weight * (0.5 * (now * now - then * then)).exp()).powf(0.25);
            (importance / length)
                .is_normal()
                .then(|| (gradient * (then / length), importance))
        };
        Ok(self.toys.half_gradient(&drawn)?.and_then(towards_level))
    }

    /// From those of the `toys` that have passed `cut`. There are none without gradients.
    fn tilts_towards(
        &self,
        level: f64,
        toys: &[Weighted],
        cut: f64,
        mut stream: Stream,
    ) -> Result<Vec<T::Tilt>> {
        let passed = Vec::from_iter(
            toys.iter()
                .filter(|toy| toy.statistic > cut)
                .take(MOST_DIRECTIONS),
        );
        let found: Vec<_> = passed
            .into_par_iter()
            .map(|toy| self.edge_point(toy, level))
            .collect::<Result<_>>()?;
        let (points, importances): (Vec<_>, Vec<f64>) = found.into_iter().flatten().unzip();
        let Some(first) = points.first() else {
            return Ok(Vec::new());
        };
        let (count, total) = (
            (TILTS.0 / first.len()).clamp(TILTS.1, TILTS.2),
            importances.iter().sum::<f64>(),
        );
        let (points, shares) = (
            DMatrix::from_columns(&points),
            Vec::from_iter(importances.iter().map(|own| own / total)),
        );
        Ok((0..count)
            .map(|_| {
                self.toys
                    .tilt(random_move(&points, &shares, &mut stream).as_slice())
            })
            .collect())
    }
}

/// The probability of a statistic of `threshold` or more, from batches of so many `toys`. It is `None` if there
/// are no gradients, or if a few weights dominate.
pub(crate) fn tail<T: TiltedToys>(
    toys_of: &T,
    threshold: f64,
    toys: u64,
    stream: impl Fn(u64) -> Stream + Sync,
) -> Result<Option<Tail>> {
    let mut sampler = Sampler {
        toys: toys_of,
        stream,
        tilts: Vec::new(),
    };
    let (mut level, mut survival) = (0.0, Vec::new());
    let mut record = |drawn: &[Weighted], cut: f64| {
        let probability = beyond(drawn, cut).0;
        let falls = |last: &[f64; 2]| cut > last[0] && probability < last[1];
        if probability > 0.0 && survival.last().is_none_or(falls) {
            survival.push([cut, probability]);
        }
        probability
    };
    for stage in 1..=MOST_STAGES {
        let drawn = sampler.weighted(stage << 32, stage_size(toys), LEAST_SHARE * level)?;
        if stage == 1 {
            let mut values = Vec::from_iter(drawn.iter().map(|toy| toy.statistic));
            values.sort_by(f64::total_cmp);
            level = values[3 * values.len() / 4].min(threshold);
        }
        let probability = record(&drawn, level);
        if level >= threshold || probability > 0.0 && probability < SMALLEST_PROBABILITY {
            break;
        }
        let cut = LEAST_SHARE * level;
        level = (GROWTH.0 * level).min(level + GROWTH.1).min(threshold);
        let stream = (sampler.stream)(stage << 32 | u64::from(u32::MAX));
        sampler.tilts = sampler.tilts_towards(level, &drawn, cut, stream)?;
        if sampler.tilts.is_empty() {
            return Ok(None);
        }
        if level >= threshold {
            break;
        }
    }
    let mut drawn = Vec::new();
    for batch in 1..=MOST_BATCHES {
        drawn.extend(sampler.weighted((batch - 1) * toys, toys, level)?);
        let (p_value, error, worth) = beyond(&drawn, level);
        let is_precise = significance_of(p_value.min(1.0))
            - significance_of((p_value + error).min(1.0))
            < ERROR / (toys as f64).sqrt();
        if worth >= LEAST_WORTH && (is_precise || batch == MOST_BATCHES) {
            record(&drawn, level);
            let is_bound = level < threshold;
            let p_value = (p_value + if is_bound { 2.0 * error } else { 0.0 }).min(1.0);
            return Ok(Some(Tail {
                p_value,
                error,
                is_bound,
                survival,
            }));
        }
        // A tail of many separate fluctuations does not improve with more toys.
        if batch > 1 && worth < LEAST_WORTH.min(2.0 * batch as f64) {
            break;
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use semilep_core::rng::Purpose;
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    /// Forty normal numbers, of which so many make a χ².
    struct Chi2(usize);

    impl Toys for Chi2 {
        type Toy = Vec<f64>;

        fn draw(&self, stream: &mut Stream) -> Vec<f64> {
            self.draw_tilted(&vec![0.0; 40], stream)
        }

        fn vary(&self, _: &Vec<f64>, _: f64, stream: &mut Stream) -> Vec<f64> {
            self.draw(stream)
        }

        fn statistic(&self, toy: &Vec<f64>) -> Result<f64> {
            Ok(toy[..self.0].iter().map(|x| x * x).sum())
        }
    }

    impl TiltedToys for Chi2 {
        type Tilt = Vec<f64>;

        fn scores(&self, toy: &Vec<f64>) -> Vec<f64> {
            toy.clone()
        }

        fn half_gradient(&self, toy: &Vec<f64>) -> Result<Option<Vec<f64>>> {
            let mut gradient = toy.clone();
            gradient[self.0..].fill(0.0);
            Ok(Some(gradient))
        }

        fn tilt(&self, moves: &[f64]) -> Vec<f64> {
            moves.to_vec()
        }

        fn draw_tilted(&self, tilt: &Vec<f64>, stream: &mut Stream) -> Vec<f64> {
            tilt.iter()
                .map(|mean| mean + stream.sample::<f64, _>(StandardNormal))
                .collect()
        }

        fn log_ratios(&self, toy: &Vec<f64>, tilts: &[Vec<f64>]) -> Vec<f64> {
            let ratio = |tilt: &Vec<f64>| {
                tilt.iter()
                    .zip(toy)
                    .map(|(mean, x)| mean * (x - 0.5 * mean))
                    .sum()
            };
            tilts.iter().map(ratio).collect()
        }
    }

    fn found(degrees: usize, threshold: f64) -> Tail {
        let stream = |index| Stream::new(1, Purpose::Calibration, index);
        tail(&Chi2(degrees), threshold, 2000, stream)
            .unwrap()
            .unwrap()
    }

    #[test]
    fn the_tail_is_that_of_the_chi2_distribution() {
        for degrees in [1, 3, 10] {
            for threshold in [0.0, 2.0, 9.0, 20.0, 32.0, 36.0] {
                let tail = found(degrees, threshold);
                let exact = ChiSquared::new(degrees as f64).unwrap().sf(threshold);
                assert!(
                    !tail.is_bound && tail.significance_error() < Some(0.041),
                    "{tail:?}"
                );
                assert!(
                    (tail.p_value - exact).abs() <= 4.0 * tail.error,
                    "{tail:?} {exact}"
                );
            }
        }
    }

    #[test]
    fn a_threshold_out_of_reach_gives_a_bound_beyond_six_sigma() {
        let tail = found(3, 1000.0);
        assert!(tail.is_bound && tail.significance() > 6.0);
    }
}
