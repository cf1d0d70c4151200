//! A toy as a function of independent standard normal numbers, its *scores*. Each count is the quantile of its
//! Poisson distribution at one score, so any change of the scores' distribution has an exact weight.

use super::toy::{Toy, ToyGenerator};
use statrs::function::erf::erfc;
use std::f64::consts::FRAC_1_SQRT_2;

/// The derivatives of a function of a toy by its counts and by its Gaussian numbers.
pub(crate) struct Gradient {
    pub(crate) counts: Vec<f64>,
    pub(crate) gaussians: Vec<f64>,
}

/// The Poisson count of this `mean` that has the same quantile as a normal `score`.
fn poisson_quantile(mean: f64, score: f64) -> u64 {
    const LEAST_FOR_SERIES: f64 = 60.0;
    if mean >= LEAST_FOR_SERIES {
        // Giles, ACM Trans. Math. Softw. 42, 7.
        let (root, square) = (mean.sqrt(), score * score);
        let third = (-8.0 / 405.0 + square * (7.0 / 810.0 + square / 270.0)) / mean;
        let second = -score * (2.0 + square) / (72.0 * root);
        return (mean + root * score + (2.0 + square) / 6.0 + second + third) as u64;
    }
    let (mut count, mut term) = (0, (-mean).exp());
    let mut left = 0.5 * erfc(-score * FRAC_1_SQRT_2) - term;
    // Rounding can leave more than all further terms add up to.
    while left > 0.0 && (term > 1e-17 || (count as f64) < mean) {
        count += 1;
        term *= mean / count as f64;
        left -= term;
    }
    count
}

impl ToyGenerator {
    /// There is one for each shift of a mean, each count and each Gaussian number, in this order.
    pub(crate) fn score_count(&self) -> usize {
        self.spreads.len() + self.counts.len() + self.gaussians.len()
    }

    pub(crate) fn of_scores(&self, scores: &[f64]) -> Toy {
        let (shifts, others) = scores.split_at(self.spreads.len());
        let (of_counts, of_gaussians) = others.split_at(self.counts.len());
        let count = |(index, &score)| poisson_quantile(self.mean(index, shifts), score);
        let gaussians = of_gaussians.iter().zip(&self.gaussians);
        Toy {
            counts: of_counts.iter().enumerate().map(count).collect(),
            gaussians: gaussians.map(|(score, mean)| mean + score).collect(),
            shifts: shifts.to_vec(),
            truth: self.truth.clone(),
            ..Toy::default()
        }
    }

    /// The derivatives by the scores of a `toy`, with each count taken as continuous.
    pub(crate) fn by_scores(&self, toy: &Toy, gradient: &Gradient) -> Vec<f64> {
        let cells = gradient.counts.iter().enumerate();
        let cells = cells.map(|(index, slope)| (slope, self.mean(index, &toy.shifts)));
        let by_shifts = cells.clone().zip(&self.spreads);
        by_shifts
            .map(|((slope, mean), spread)| slope * mean * spread)
            .chain(cells.map(|(slope, mean)| slope * mean.sqrt()))
            .chain(gradient.gaussians.iter().copied())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use statrs::distribution::{ContinuousCDF, DiscreteCDF, Normal, Poisson};

    /// Scores that lie a fiftieth of a step within a count's range must give that count.
    #[test]
    fn the_quantiles_are_those_of_statrs() {
        for mean in [0.02, 1.0, 17.5, 59.9, 60.0, 3000.0] {
            let law = Poisson::new(mean).unwrap();
            let upper_end = |count| Normal::standard().inverse_cdf(law.cdf(count));
            let mut tried = 0;
            for count in 1..4000 {
                let (low, high) = (upper_end(count - 1), upper_end(count));
                if low > -5.0 && high < 5.0 {
                    for share in [0.02, 0.98] {
                        assert_eq!(poisson_quantile(mean, low + share * (high - low)), count);
                    }
                    tried += 1;
                }
            }
            assert!(tried > 1 && poisson_quantile(mean, 40.0) < 10_000);
        }
    }
}
