//! The covariance of all fitted parameters, for weighted events and a finite normalisation sample.
//!
//! It is H⁻¹ C H⁻¹, where H is the curvature of −ln L and C the covariance of its gradient
//! (Huber 1967; for event weights, Langenbruch, arXiv:1911.01303).

use super::fit::{Fit, Problem};
use super::sample::{Curvature, OWN, PHASE, Parameters, Sample, density_at};
use crate::analysis::waves::Waves;
use nalgebra::DMatrix;

/// Σ w s sᵀ and Σ w² s sᵀ, where s is an event's gradient of ln q.
fn score_products(sample: &Sample, x: &Parameters) -> [Curvature; 2] {
    let density = density_at(x);
    let mut sums = [Curvature::zeros(); 2];
    for (index, weight) in sample.weights().iter().enumerate() {
        let (signal, gradient) = density(&sample.waves(index));
        let score = gradient / (signal + sample.background).max(1e-60);
        let product = score * *weight * score.transpose();
        sums[0] += product;
        sums[1] += product * *weight;
    }
    sums
}

/// The covariance of the gradient of ∫q, if it is a sum over these random events.
pub(super) fn integral_noise(
    x: &Parameters,
    events: impl Iterator<Item = (f64, [Waves; 2])>,
) -> Curvature {
    let density = density_at(x);
    let gradients = events.map(|(volume, waves)| density(&waves).1 * volume);
    gradients
        .map(|gradient| gradient * gradient.transpose())
        .sum()
}

pub(super) struct Covariance {
    /// Each sample's own parameters in turn, then the shared ones.
    matrix: DMatrix<f64>,
    /// For each sample, the factor on −ln L that gives its phase this variance.
    pub(super) scales: Vec<f64>,
}

fn row_of(samples: usize, sample: usize, parameter: usize) -> usize {
    if parameter < OWN {
        OWN * sample + parameter
    } else {
        OWN * samples + parameter - OWN
    }
}

fn assemble(problem: &Problem<'_>, blocks: &[Curvature]) -> DMatrix<f64> {
    let size = OWN * blocks.len() + 3;
    let mut matrix = DMatrix::zeros(size, size);
    for (sample, block) in blocks.iter().enumerate() {
        let row = |parameter| row_of(blocks.len(), sample, parameter);
        let fitted = (0..7).filter(|parameter| problem.d_wave || *parameter != 2);
        for i in fitted.clone() {
            fitted
                .clone()
                .for_each(|j| matrix[(row(i), row(j))] += block[(i, j)]);
        }
        if !problem.d_wave {
            matrix[(row(2), row(2))] = super::fit::FIXED;
        }
    }
    for (i, precision) in problem.precisions.iter().enumerate() {
        matrix[(size - 3 + i, size - 3 + i)] += precision;
    }
    matrix
}

impl Covariance {
    /// `noise` is each sample's [`integral_noise`]. `None` if the curvature is not positive.
    pub(super) fn new(
        problem: &Problem<'_>,
        fit: &Fit,
        noise: impl Fn(usize) -> Curvature,
    ) -> Option<Self> {
        let count = problem.samples.len();
        let (mut curvatures, mut spreads) = (Vec::new(), Vec::new());
        for (index, sample) in problem.samples.iter().enumerate() {
            let [information, spread] = score_products(sample, &fit.points[index]);
            // The information makes equal weights give the unweighted errors exactly, but with
            // negative weights it is a difference of large numbers.
            let subtracted = sample.weights().iter().any(|weight| *weight < 0.0);
            curvatures.push(if subtracted {
                fit.expansions[index].curvature
            } else {
                information
            });
            spreads.push(spread + noise(index));
        }
        let nominal = assemble(problem, &curvatures).cholesky()?.inverse();
        let matrix = &nominal * assemble(problem, &spreads) * &nominal;
        let phases = (0..count).map(|sample| row_of(count, sample, PHASE));
        Some(Self {
            scales: phases
                .map(|row| nominal[(row, row)] / matrix[(row, row)])
                .collect(),
            matrix,
        })
    }

    /// Of a function of one sample's parameters that has this gradient.
    pub(super) fn error(&self, sample: usize, gradient: &Parameters) -> f64 {
        let row = |parameter| row_of(self.scales.len(), sample, parameter);
        let block = Curvature::from_fn(|i, j| self.matrix[(row(i), row(j))]);
        (block * gradient).dot(gradient).max(0.0).sqrt()
    }
}
