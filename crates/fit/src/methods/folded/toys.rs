//! Toys of the cells and constraints.

use super::deviance::Observation;
use super::fit::Fit;
use super::profile::Profile;
use super::template_model::TemplateModel;
use crate::response::binning::Phasor;
use crate::response::tilt::Gradient;
use crate::response::toy::{Toy, ToyGenerator, Truth};
use semilep_core::error::Result;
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
    ToyGenerator {
        spreads: means.iter().zip(variances).map(spread).collect(),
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

/// [`Estimator::gradient`](crate::methods::objective::Estimator::gradient), from the toy's fits at both sets of `phases`.
pub(super) fn gradient(
    model: &Arc<TemplateModel>,
    fit: Fit,
    phases: &[Vec<Phasor>; 2],
) -> Result<Option<Gradient>> {
    let profile = Profile::new(model.clone(), fit)?;
    let [from, to] = phases.each_ref().map(|phases| profile.refit(phases).x);
    let means = model.means(&from).into_iter().zip(model.means(&to));
    let cells = means.zip(&profile.fit.scales).zip(&model.weights);
    let constraints = model.parameters.constraints();
    Ok(Some(Gradient {
        counts: cells
            .map(|(((from, to), scale), weight)| weight * scale * (to / from).ln())
            .collect(),
        gaussians: constraints
            .map(|(row, constraint)| {
                f64::from(constraint.is_measured) * (to[row] - from[row]) / constraint.width
            })
            .collect(),
    }))
}
