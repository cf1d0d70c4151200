//! Small tail probabilities by adaptive importance sampling, for a statistic of many standard normal numbers.
//!
//! The statistic's gradients in the toys of one stage show the fluctuations that make its tail. The next stage is
//! drawn wider along those (Uribe et al., SIAM/ASA J. Uncertain. Quantif. 9, 818), and so the toys climb to the
//! threshold. A wider distribution covers the directions between the known ones too, and bounds every weight.

use super::splitting::{SMALLEST_PROBABILITY, Tail};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use semilep_core::error::Result;
use semilep_core::rng::Stream;

const MOST_DIRECTIONS: usize = 96;
/// A stage has this many times fewer toys than a batch of the estimate itself, but at least this number.
const STAGE_SIZE: (u64, u64) = (8, 96);
/// The level of the statistic grows from stage to stage by this factor, and by this amount, at most.
const GROWTH: (f64, f64) = (2.2, 16.0);
/// A toy shows a direction if it has reached this share of its stage's level.
const LEAST_SHARE: f64 = 0.35;
const MOST_STAGES: u64 = 12;
/// Batches are drawn until the toys beyond the threshold are worth this share of a batch, and this number.
const WORTH: (f64, f64) = (0.025, 12.0);
/// Beyond this, splitting is about as cheap.
const MOST_BATCHES: u64 = 16;

/// A statistic that is like a χ², as a function of independent standard normal numbers.
pub(crate) trait OfNormals: Sync {
    fn dimension(&self) -> usize;
    fn statistic(&self, normals: &[f64]) -> Result<f64>;
    /// Half the statistic's gradient, if it can be had.
    fn half_gradient(&self, normals: &[f64]) -> Result<Option<Vec<f64>>>;
}

/// A mixture of two kinds of normal distributions, both made of a few points on the edge of the tail. Half of the
/// toys are moved to one of the points. The others are centred, and widened by the mean of the points' outer products.
struct Proposal {
    /// One in each column.
    points: DMatrix<f64>,
    /// Of the points, adding up to one.
    shares: Vec<f64>,
    half_squares: Vec<f64>,
    /// With P the points and S the shares, this is L⁻¹√S for L Lᵀ = 1 + √S PᵀP √S.
    whitening: DMatrix<f64>,
    /// Of the determinant of L.
    logarithm: f64,
}

impl Proposal {
    fn new(points: DMatrix<f64>, shares: Vec<f64>) -> Option<Self> {
        let products = points.tr_mul(&points);
        let roots = DMatrix::from_diagonal(&DVector::from_column_slice(&shares).map(f64::sqrt));
        let widened = DMatrix::identity(shares.len(), shares.len()) + &roots * &products * &roots;
        let factor = widened.cholesky()?.unpack();
        Some(Self {
            half_squares: products
                .diagonal()
                .iter()
                .map(|square| 0.5 * square)
                .collect(),
            whitening: factor.solve_lower_triangular(&roots)?,
            logarithm: factor.diagonal().map(f64::ln).sum(),
            points,
            shares,
        })
    }

    fn add_move(&self, normals: &mut DVector<f64>, stream: &mut Stream) {
        if stream.random() {
            let mut left: f64 = stream.random();
            let chosen = self.shares.iter().position(|share| {
                left -= share;
                left < 0.0
            });
            *normals += self.points.column(chosen.unwrap_or(0));
        } else {
            let size = |share: &f64| share.sqrt() * stream.sample::<f64, _>(StandardNormal);
            let sizes = DVector::from_vec(self.shares.iter().map(size).collect());
            normals.gemv(1.0, &self.points, &sizes, 1.0);
        }
    }

    /// The standard normal density over this one.
    fn weight(&self, normals: &DVector<f64>) -> f64 {
        let along = self.points.tr_mul(normals);
        let widened = (0.5 * (&self.whitening * &along).norm_squared() - self.logarithm).exp();
        let of_point = |at: usize| self.shares[at] * (along[at] - self.half_squares[at]).exp();
        let moved: f64 = (0..along.len()).map(of_point).sum();
        2.0 / (moved + widened)
    }
}

/// A toy's numbers are not kept, since its index gives them again.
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

struct Sampler<'a, T, S> {
    statistic: &'a T,
    stream: S,
    /// The first stage has none, and draws plain toys.
    proposal: Option<Proposal>,
}

impl<T: OfNormals, S: Fn(u64) -> Stream + Sync> Sampler<'_, T, S> {
    fn normals(&self, index: u64) -> DVector<f64> {
        let mut stream = (self.stream)(index);
        let mut normals = DVector::from_fn(self.statistic.dimension(), |_, _| {
            stream.sample(StandardNormal)
        });
        if let Some(proposal) = &self.proposal {
            proposal.add_move(&mut normals, &mut stream);
        }
        normals
    }

    fn toys(&self, first: u64, count: u64) -> Result<Vec<Weighted>> {
        let of_index = |index| {
            let normals = self.normals(index);
            Ok(Weighted {
                index,
                statistic: self.statistic.statistic(normals.as_slice())?,
                weight: self
                    .proposal
                    .as_ref()
                    .map_or(1.0, |proposal| proposal.weight(&normals)),
            })
        };
        (first..first + count)
            .into_par_iter()
            .map(of_index)
            .collect()
    }

    /// The point along a toy's gradient at which the statistic would reach `level`, and how much it matters.
    fn edge_point(&self, toy: &Weighted, level: f64) -> Result<Option<(DVector<f64>, f64)>> {
        let normals = self.normals(toy.index);
        let towards_level = |gradient: Vec<f64>| {
            let gradient = DVector::from_vec(gradient);
            let (length, root) = (gradient.norm(), toy.statistic.sqrt());
            let now = gradient.dot(&normals) / length;
            // The root of a χ² is linear in the distance.
            let then = now + (level.sqrt() - root) * root / length;
            let then = then.clamp(0.5 * level.sqrt(), 1.2 * level.sqrt());
            // A low power of its share of the tail, which keeps many directions.
            let importance = (toy.weight * (0.5 * (now * now - then * then)).exp()).powf(0.25);
            (importance / length)
                .is_normal()
                .then(|| (gradient * (then / length), importance))
        };
        Ok(self
            .statistic
            .half_gradient(normals.as_slice())?
            .and_then(towards_level))
    }

    /// From those of the `toys` that have passed `cut`.
    fn aimed_at(&self, level: f64, toys: &[Weighted], cut: f64) -> Result<Option<Proposal>> {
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
        let total: f64 = importances.iter().sum();
        let shares = Vec::from_iter(importances.iter().map(|own| own / total));
        Ok(points
            .first()
            .and_then(|_| Proposal::new(DMatrix::from_columns(&points), shares)))
    }
}

/// The probability of a statistic of `threshold` or more, from batches of so many `toys`. It is `None` if there
/// are no gradients, or if a few weights dominate.
pub(crate) fn tail<T: OfNormals>(
    statistic: &T,
    threshold: f64,
    toys: u64,
    stream: impl Fn(u64) -> Stream + Sync,
) -> Result<Option<Tail>> {
    let mut sampler = Sampler {
        statistic,
        stream,
        proposal: None,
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
        let drawn = sampler.toys(stage << 32, stage_size(toys))?;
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
        sampler.proposal = sampler.aimed_at(level, &drawn, cut)?;
        if sampler.proposal.is_none() {
            return Ok(None);
        }
        if level >= threshold {
            break;
        }
    }
    let (mut drawn, wanted) = (Vec::new(), (WORTH.0 * toys as f64).max(WORTH.1));
    for batch in 0..MOST_BATCHES {
        drawn.extend(sampler.toys(batch * toys, toys)?);
        let (p_value, error, worth) = beyond(&drawn, level);
        if worth >= wanted {
            record(&drawn, level);
            let is_bound = level < threshold;
            let p_value = p_value + if is_bound { 2.0 * error } else { 0.0 };
            return Ok(Some(Tail {
                p_value,
                error,
                is_bound,
                survival,
            }));
        }
        // At this rate all batches would not be enough.
        if batch >= 3 && 2.0 * worth * (MOST_BATCHES as f64) < wanted * (batch + 1) as f64 {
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

    impl OfNormals for Chi2 {
        fn dimension(&self) -> usize {
            40
        }

        fn statistic(&self, normals: &[f64]) -> Result<f64> {
            Ok(normals[..self.0].iter().map(|x| x * x).sum())
        }

        fn half_gradient(&self, normals: &[f64]) -> Result<Option<Vec<f64>>> {
            let mut gradient = normals.to_vec();
            gradient[self.0..].fill(0.0);
            Ok(Some(gradient))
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
                assert!(!tail.is_bound && tail.error < 0.15 * exact, "{tail:?}");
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
