//! Toys of the cells and constraints.

use super::deviance::Observation;
use super::fit::Fit;
use super::template_model::TemplateModel;
use crate::response::toy::{Toy, ToyGenerator, Truth};
use std::sync::Arc;

/// Toys of the parameters `x`. The templates' own error moves each cell's mean before its count is
/// drawn, and the constraints' centres fluctuate.
pub(super) fn toy_generator(model: &TemplateModel, x: &[f64]) -> ToyGenerator {
    let [means, variances] = model.means_and_variances(x);
    let spread = |(mean, variance): (&f64, f64)| (variance / (mean * mean)).ln_1p().sqrt();
    let (cells, constraints) = (
        means.iter().zip(&model.weights),
        model.parameters.constraints(),
    );
    let is_exact = variances.iter().all(|variance| *variance == 0.0);
    let uncertain = means.iter().zip(variances).filter(|_| !is_exact);
    ToyGenerator {
        spreads: uncertain.map(spread).collect(),
        counts: cells.map(|(mean, weight)| mean / weight).collect(),
        gaussians: constraints
            .map(|(row, constraint)| x[row] / constraint.width)
            .collect(),
        truth: Arc::new(Truth {
            parameters: x.to_vec(),
            scales: model.scales(x),
        }),
        ..ToyGenerator::default()
    }
}

/// Its yields get the same `tilts` as those of the data.
pub(super) fn fit_toy(model: &TemplateModel, toy: &Toy, tilts: &[f64]) -> Fit {
    let cells = toy.counts.iter().zip(&model.weights);
    let mut observed = Observation::new(
        model,
        cells
            .map(|(count, weight)| *count as f64 * weight)
            .collect(),
    );
    for ((row, constraint), drawn) in model.parameters.constraints().zip(&toy.gaussians) {
        if constraint.is_measured {
            observed.centres[row] = drawn * constraint.width;
        }
    }
    observed.tilts.copy_from_slice(tilts);
    Fit::of_toy(model, observed, &toy.truth)
}
