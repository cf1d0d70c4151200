//! Toys whose distribution is tilted, with their exact probability over that of untilted ones.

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
    /// It multiplies the toys' probability by about the exponential of `factor` times the `gradient`'s function.
    pub(crate) fn tilt(&self, gradient: &Gradient, factor: f64) -> Tilt {
        let logarithms = Vec::from_iter(
            gradient
                .counts
                .iter()
                .map(|slope| (factor * slope).clamp(-STEEPEST, STEEPEST)),
        );
        let growths = Vec::from_iter(logarithms.iter().map(|logarithm| logarithm.exp_m1()));
        let of_shifts = self
            .spreads
            .iter()
            .zip(&self.counts)
            .zip(&growths)
            .map(|((spread, mean), growth)| spread * mean * growth);
        let moves =
            Vec::from_iter(of_shifts.chain(gradient.gaussians.iter().map(|slope| factor * slope)));
        Tilt {
            half_square: 0.5 * dot(&moves, &moves),
            logarithms,
            growths,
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
        let tilt = generator.tilt(
            &Gradient {
                counts: vec![0.3, -0.1],
                gaussians: vec![0.5],
            },
            1.0,
        );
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
