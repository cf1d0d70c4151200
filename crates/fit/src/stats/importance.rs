//! Small tail probabilities by adaptive importance sampling (Cappé et al., Stat. Comput. 18, 447).
//!
//! Toys are drawn from a mixture of tilted distributions, and weighted by the hypothesis's probability over the
//! mixture's. Each tilt follows the statistic's gradient in a toy of the stage before, so the toys themselves
//! find the fluctuations that make the tail, and climb to the threshold in a few stages.

use super::splitting::{SMALLEST_PROBABILITY, Tail};
use rand::RngExt;
use rayon::prelude::*;
use semilep_core::error::Result;
use semilep_core::rng::Stream;

const COMPONENTS: usize = 64;
/// A stage has this many times fewer toys than the estimate itself, but at least as many as the components.
const FEWER_IN_STAGE: u64 = 8;
/// The statistic grows from stage to stage by this factor, and by this amount, at most.
const GROWTH: (f64, f64) = (2.2, 16.0);
const MOST_STAGES: u64 = 12;
/// The components aim at these shares of the level's root in turn, since a tilt can overshoot.
const AIMS: [f64; 2] = [1.0, 0.85];
/// An estimate is not trusted unless its toys beyond the threshold are worth this share of all, and this number.
const LEAST_WORTH: (f64, f64) = (0.02, 8.0);

/// The toys of one hypothesis, with a statistic that is like a χ².
pub(crate) trait TiltedToys: Sync {
    type Toy: Send + Sync;
    type Tilt: Send + Sync;

    fn draw(&self, tilt: Option<&Self::Tilt>, stream: &mut Stream) -> Self::Toy;
    fn statistic(&self, toy: &Self::Toy) -> Result<f64>;
    /// `factor` times half the statistic's gradient at a `toy`. With a factor of one its toys are like that one.
    fn tilt(&self, toy: &Self::Toy, factor: f64) -> Result<Option<Self::Tilt>>;
    /// The logarithm of the probability of a `toy` under each tilt, over that without.
    fn log_ratios(&self, toy: &Self::Toy, tilts: &[Self::Tilt]) -> Vec<f64>;
}

struct Weighted<Toy> {
    statistic: f64,
    weight: f64,
    toy: Option<Toy>,
}

fn stage_size(toys: u64) -> u64 {
    (toys / FEWER_IN_STAGE).max(COMPONENTS as u64)
}

/// About how many toys [`tail`] fits.
pub(crate) fn expected_toys(threshold: f64, toys: u64) -> u64 {
    toys + stage_size(toys) * (1.0 + threshold.min(50.0) / 14.0) as u64
}

/// The components take turns, so `count` is raised to a multiple of theirs.
fn weighted<T: TiltedToys>(
    toys_of: &T,
    tilts: &[T::Tilt],
    count: u64,
    keeps_toys: bool,
    stream: impl Fn(u64) -> Stream + Sync,
) -> Result<Vec<Weighted<T::Toy>>> {
    let components = tilts.len().max(1);
    let of_toy = |index: usize| {
        let toy = toys_of.draw(tilts.get(index % components), &mut stream(index as u64));
        let ratios: f64 = toys_of
            .log_ratios(&toy, tilts)
            .into_iter()
            .map(f64::exp)
            .sum();
        Ok(Weighted {
            statistic: toys_of.statistic(&toy)?,
            weight: if tilts.is_empty() {
                1.0
            } else {
                components as f64 / ratios
            },
            toy: keeps_toys.then_some(toy),
        })
    };
    (0..(count as usize).next_multiple_of(components))
        .into_par_iter()
        .map(of_toy)
        .collect()
}

/// The probability of a statistic of `cut` or more, and its error.
fn beyond<Toy>(toys: &[Weighted<Toy>], cut: f64) -> (f64, f64) {
    let (weights, count) = (
        toys.iter()
            .filter(|toy| toy.statistic >= cut)
            .map(|toy| toy.weight),
        toys.len() as f64,
    );
    let mean = weights.clone().sum::<f64>() / count;
    let variance = weights.map(|weight| weight * weight).sum::<f64>() / count - mean * mean;
    (mean, (variance.max(0.0) / count).sqrt())
}

/// Tilts towards `level`, along the `toys` that have passed `cut`. `None` if there can be none.
fn tilts<T: TiltedToys>(
    toys_of: &T,
    toys: &[Weighted<T::Toy>],
    cut: f64,
    level: f64,
    stream: &mut Stream,
) -> Result<Option<Vec<T::Tilt>>> {
    // Without the fall of a χ², a weight tells how much its direction matters. The root keeps many directions.
    let importance =
        |toy: &Weighted<T::Toy>| (toy.weight.ln() / 2.0 + toy.statistic.min(level) / 4.0).exp();
    let passed = Vec::from_iter(toys.iter().filter(|toy| toy.statistic > cut));
    let step = passed.iter().map(|toy| importance(toy)).sum::<f64>() / COMPONENTS as f64;
    // Systematic resampling.
    let (mut chosen, mut left) = (Vec::new(), step * stream.random::<f64>());
    for toy in passed.into_iter().filter(|_| step.is_normal()) {
        left -= importance(toy);
        while left < 0.0 && chosen.len() < COMPONENTS {
            chosen.extend(toy.toy.as_ref().map(|drawn| {
                (
                    drawn,
                    (level / toy.statistic).sqrt() * AIMS[chosen.len() % AIMS.len()],
                )
            }));
            left += step;
        }
    }
    let tilts: Vec<_> = chosen
        .into_par_iter()
        .map(|(toy, factor)| toys_of.tilt(toy, factor))
        .collect::<Result<_>>()?;
    Ok(tilts
        .into_iter()
        .collect::<Option<Vec<_>>>()
        .filter(|tilts| !tilts.is_empty()))
}

/// The probability of a statistic of `threshold` or more, from so many `toys` after those of the stages. It is
/// `None` if the toys cannot be tilted, or if a few weights dominate.
pub(crate) fn tail<T: TiltedToys>(
    toys_of: &T,
    threshold: f64,
    toys: u64,
    stream: impl Fn(u64) -> Stream + Sync,
) -> Result<Option<Tail>> {
    let (mut mixture, mut level, mut survival) = (Vec::new(), 0.0, Vec::new());
    let mut record = |drawn: &[Weighted<T::Toy>], cut: f64| {
        let probability = beyond(drawn, cut).0;
        if probability > 0.0
            && survival
                .last()
                .is_none_or(|last: &[f64; 2]| cut > last[0] && probability < last[1])
        {
            survival.push([cut, probability]);
        }
        probability
    };
    for stage in 1..=MOST_STAGES {
        let mut drawn = weighted(toys_of, &mixture, stage_size(toys), true, |index| {
            stream(stage << 32 | index)
        })?;
        drawn.sort_by(|a, b| a.statistic.total_cmp(&b.statistic));
        if stage == 1 {
            level = drawn[3 * drawn.len() / 4].statistic.min(threshold);
        }
        if record(&drawn, level) < SMALLEST_PROBABILITY && stage > 1 || level >= threshold {
            break;
        }
        let cut = 0.6 * level;
        level = (GROWTH.0 * level).min(level + GROWTH.1).min(threshold);
        let Some(next) = tilts(
            toys_of,
            &drawn,
            cut,
            level,
            &mut stream(stage << 32 | u64::from(u32::MAX)),
        )?
        else {
            return Ok(None);
        };
        mixture = next;
        if level >= threshold {
            break;
        }
    }
    let drawn = weighted(toys_of, &mixture, toys, false, stream)?;
    let ((p_value, error), is_bound) = (beyond(&drawn, level), level < threshold);
    record(&drawn, level);
    let worth = p_value.powi(2) / (error.powi(2) + p_value.powi(2) / drawn.len() as f64);
    Ok(
        (worth >= (LEAST_WORTH.0 * toys as f64).max(LEAST_WORTH.1)).then_some(Tail {
            p_value: if is_bound {
                p_value + 2.0 * error
            } else {
                p_value
            },
            error,
            is_bound,
            survival,
        }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand_distr::StandardNormal;
    use semilep_core::rng::Purpose;
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    /// Ten normal numbers, of which the first three make a χ².
    struct Normals;

    impl TiltedToys for Normals {
        type Toy = [f64; 10];
        type Tilt = [f64; 10];

        fn draw(&self, tilt: Option<&[f64; 10]>, stream: &mut Stream) -> [f64; 10] {
            tilt.copied()
                .unwrap_or_default()
                .map(|mean| mean + stream.sample::<f64, _>(StandardNormal))
        }

        fn statistic(&self, toy: &[f64; 10]) -> Result<f64> {
            Ok(toy[..3].iter().map(|x| x * x).sum())
        }

        fn tilt(&self, toy: &[f64; 10], factor: f64) -> Result<Option<[f64; 10]>> {
            Ok(Some(std::array::from_fn(|at| {
                f64::from(at < 3) * factor * toy[at]
            })))
        }

        fn log_ratios(&self, toy: &[f64; 10], tilts: &[[f64; 10]]) -> Vec<f64> {
            let ratio = |tilt: &[f64; 10]| {
                tilt.iter()
                    .zip(toy)
                    .map(|(mean, x)| mean * (x - 0.5 * mean))
                    .sum()
            };
            tilts.iter().map(ratio).collect()
        }
    }

    fn found(threshold: f64) -> Tail {
        tail(&Normals, threshold, 2000, |index| {
            Stream::new(1, Purpose::Calibration, index)
        })
        .unwrap()
        .unwrap()
    }

    #[test]
    fn the_tail_is_that_of_the_chi2_distribution() {
        for threshold in [0.0, 2.0, 9.0, 20.0, 32.0, 42.0] {
            let (tail, exact) = (
                found(threshold),
                ChiSquared::new(3.0).unwrap().sf(threshold),
            );
            assert!(!tail.is_bound && tail.error < 0.1 * exact, "{tail:?}");
            assert!(
                (tail.p_value - exact).abs() <= 4.0 * tail.error,
                "{tail:?} {exact}"
            );
        }
    }

    #[test]
    fn a_threshold_out_of_reach_gives_a_bound_beyond_six_sigma() {
        let tail = found(1000.0);
        assert!(tail.is_bound && tail.significance() > 6.0);
    }
}
