//! Toys whose distribution is tilted, with their exact probability over that of untilted ones.
//!
//! A tilt is a move of a toy's *scores*: the deviations of its shifts, counts and Gaussian numbers, in this order
//! and each in units of its spread.

use super::toy::{Toy, ToyGenerator};
use rand::RngExt;
use rand_distr::StandardNormal;
use semilep_core::math::poisson::poisson;
use semilep_core::rng::Stream;

/// No mean is multiplied by more than e to this power.
const STEEPEST: f64 = 2.0;

/// The derivatives of a function of a toy by its counts and by its Gaussian numbers.
pub(crate) struct Gradient {
    pub(crate) counts: Vec<f64>,
    pub(crate) gaussians: Vec<f64>,
}

pub(crate) struct Tilt {
    /// The logarithm of the factor on each count's mean, and that factor less one.
    logarithms: Vec<f64>,
    growths: Vec<f64>,
    /// What is added to the means of the shifts, and after those to the means of the Gaussian numbers.
    moves: Vec<f64>,
    half_square: f64,
}

/// Four sums side by side do not wait for each other.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    nalgebra::DVectorView::from(left).dot(&nalgebra::DVectorView::from(right))
}

impl ToyGenerator {
    pub(crate) fn score_count(&self) -> usize {
        self.spreads.len() + self.counts.len() + self.gaussians.len()
    }

    pub(crate) fn scores(&self, toy: &Toy) -> Vec<f64> {
        let of_count = |(index, &count): (usize, &u64)| {
            let mean = self.mean(index, &toy.shifts);
            (count as f64 - mean) / mean.max(f64::MIN_POSITIVE).sqrt()
        };
        let gaussians = toy.gaussians.iter().zip(&self.gaussians);
        (toy.shifts.iter().copied())
            .chain(toy.counts.iter().enumerate().map(of_count))
            .chain(gaussians.map(|(value, mean)| value - mean))
            .collect()
    }

    /// The `gradient` by the scores.
    pub(crate) fn by_scores(&self, gradient: &Gradient) -> Vec<f64> {
        let cells = gradient.counts.iter().zip(&self.counts);
        (cells.clone().zip(&self.spreads))
            .map(|((slope, mean), spread)| slope * mean * spread)
            .chain(cells.map(|(slope, mean)| slope * mean.sqrt()))
            .chain(gradient.gaussians.iter().copied())
            .collect()
    }

    /// It moves the means of the scores by about `moves`.
    pub(crate) fn tilt(&self, moves: &[f64]) -> Tilt {
        let (of_shifts, others) = moves.split_at(self.spreads.len());
        let (of_counts, of_gaussians) = others.split_at(self.counts.len());
        let logarithm = |(moved, mean): (&f64, &f64)| {
            (moved / mean.max(f64::MIN_POSITIVE).sqrt()).clamp(-STEEPEST, STEEPEST)
        };
        let logarithms = Vec::from_iter(of_counts.iter().zip(&self.counts).map(logarithm));
        let moves = [of_shifts, of_gaussians].concat();
        Tilt {
            half_square: 0.5 * dot(&moves, &moves),
            growths: logarithms
                .iter()
                .map(|logarithm| logarithm.exp_m1())
                .collect(),
            logarithms,
            moves,
        }
    }

    pub(crate) fn draw_tilted(&self, tilt: &Tilt, stream: &mut Stream) -> Toy {
        let mut shifts = Vec::from_iter(
            tilt.moves
                .iter()
                .map(|moved| moved + stream.sample::<f64, _>(StandardNormal)),
        );
        let gaussians = shifts
            .split_off(self.spreads.len())
            .into_iter()
            .zip(&self.gaussians);
        let count = |(index, growth): (usize, &f64)| {
            poisson(self.mean(index, &shifts) * (1.0 + growth), stream)
        };
        Toy {
            counts: tilt.growths.iter().enumerate().map(count).collect(),
            gaussians: gaussians
                .map(|(deviation, mean)| mean + deviation)
                .collect(),
            truth: self.truth.clone(),
            shifts,
            ..Toy::default()
        }
    }

    /// The logarithm of the probability of a `toy` under each of the `tilts`, over that without.
    pub(crate) fn log_ratios<'a>(
        &self,
        toy: &Toy,
        tilts: impl Iterator<Item = &'a Tilt>,
    ) -> impl Iterator<Item = f64> {
        let counts = Vec::from_iter(toy.counts.iter().map(|count| *count as f64));
        let means = Vec::from_iter((0..counts.len()).map(|index| self.mean(index, &toy.shifts)));
        let deviations = toy
            .gaussians
            .iter()
            .zip(&self.gaussians)
            .map(|(value, mean)| value - mean);
        let normals = Vec::from_iter(toy.shifts.iter().copied().chain(deviations));
        tilts.map(move |tilt| {
            dot(&counts, &tilt.logarithms) - dot(&means, &tilt.growths) + dot(&normals, &tilt.moves)
                - tilt.half_square
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use semilep_core::rng::Purpose;

    /// Weighted back, tilted toys must have the moments of the generator's own definition.
    #[test]
    fn weights_undo_the_tilt() {
        let generator = ToyGenerator {
            counts: vec![3.0, 20.0],
            spreads: vec![0.3, 0.1],
            gaussians: vec![1.0],
            ..ToyGenerator::default()
        };
        let tilt = generator.tilt(&[0.3, -0.2, 0.5, -0.4, 0.5]);
        let (mut sums, toys) = ([0.0; 5], 200_000);
        for index in 0..toys {
            let toy =
                generator.draw_tilted(&tilt, &mut Stream::new(1, Purpose::Calibration, index));
            let weight =
                (-generator.log_ratios(&toy, [&tilt].into_iter()).sum::<f64>()).exp() / toys as f64;
            let [first, second] = [0, 1].map(|at| toy.counts[at] as f64);
            let terms = [1.0, first, second, toy.gaussians[0], first * (first - 1.0)];
            sums.iter_mut()
                .zip(terms)
                .for_each(|(sum, term)| *sum += weight * term);
        }
        for (sum, expected) in sums
            .into_iter()
            .zip([1.0, 3.0, 20.0, 1.0, 9.0 * 0.09_f64.exp()])
        {
            assert!((sum / expected - 1.0).abs() < 0.02, "{sums:?}");
        }
    }
}
