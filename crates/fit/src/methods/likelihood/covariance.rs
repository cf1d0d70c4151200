//! The covariance of all fitted parameters, for weighted events and a finite normalisation bin.
//!
//! It is H⁻¹ C H⁻¹, where H is the curvature of −ln L and C the covariance of its gradient
//! (Huber 1967; for event weights, Langenbruch, arXiv:1911.01303).

use super::events::Curvature;
use super::fit::{Fit, Problem};
use crate::response::waves::Parameters;
use crate::response::waves::parameter::*;
use nalgebra::DMatrix;
use semilep_data::settings::Freedom;

pub(super) struct Covariance {
    /// Each bin's own parameters in turn, then the shared ones.
    matrix: DMatrix<f64>,
    /// For each bin, the factor on −ln L that gives its phase this variance.
    pub(super) scales: Vec<f64>,
}

fn row_of(bins: usize, bin: usize, parameter: usize) -> usize {
    if parameter < OWN {
        OWN * bin + parameter
    } else {
        OWN * bins + parameter - OWN
    }
}

fn assemble(problem: &Problem<'_>, blocks: &[Curvature]) -> DMatrix<f64> {
    let size = OWN * blocks.len() + SHARED;
    let mut matrix = DMatrix::zeros(size, size);
    for (bin, block) in blocks.iter().enumerate() {
        let row = |parameter| row_of(blocks.len(), bin, parameter);
        let fitted = (0..COUNT).filter(|parameter| problem.d_wave || *parameter != D_SIZE);
        for i in fitted.clone() {
            fitted
                .clone()
                .for_each(|j| matrix[(row(i), row(j))] += block[(i, j)]);
        }
        if !problem.d_wave {
            matrix[(row(D_SIZE), row(D_SIZE))] = Freedom::FIXED;
        }
    }
    for (i, precision) in problem.precisions.iter().enumerate() {
        matrix[(size - SHARED + i, size - SHARED + i)] += precision;
    }
    matrix
}

impl Covariance {
    /// `noise` is each bin's covariance of the gradient of ∫q, if that is a sum over random events. `None` if the curvature is not positive.
    pub(super) fn new(
        problem: &Problem<'_>,
        fit: &Fit,
        noise: impl Fn(usize) -> Curvature,
    ) -> Option<Self> {
        let count = problem.bins.len();
        let (mut curvatures, mut spreads) = (Vec::new(), Vec::new());
        for (index, bin) in problem.bins.iter().enumerate() {
            let [information, spread] = bin.score_products(&fit.points[index]);
            // The information makes equal weights give the unweighted errors exactly, but with
            // negative weights it is a difference of large numbers.
            let subtracted = bin.weights().iter().any(|weight| *weight < 0.0);
            curvatures.push(if subtracted {
                fit.expansions[index].curvature
            } else {
                information
            });
            // A fit moves until the scores of its heaviest events vanish, and they then show no spread.
            let weights = bin.weight_sums();
            let unseen = weights.dominance() * weights.squares / weights.weights;
            spreads.push(spread + noise(index) + curvatures[index] * unseen);
        }
        let nominal = assemble(problem, &curvatures).cholesky()?.inverse();
        let matrix = &nominal * assemble(problem, &spreads) * &nominal;
        let phases = (0..count).map(|bin| row_of(count, bin, PHASE));
        Some(Self {
            scales: phases
                .map(|row| nominal[(row, row)] / matrix[(row, row)])
                .collect(),
            matrix,
        })
    }

    /// The error of a function of one bin's parameters that has this gradient.
    pub(super) fn error(&self, bin: usize, gradient: &Parameters) -> f64 {
        let row = |parameter| row_of(self.scales.len(), bin, parameter);
        let block = Curvature::from_fn(|i, j| self.matrix[(row(i), row(j))]);
        (block * gradient).dot(gradient).max(0.0).sqrt()
    }
}
