//! Removes the bias that the waves' many parameters give the backgrounds' yields.
//!
//! The rate is the square of an amplitude. An amplitude that is fitted with errors therefore gives, on
//! average, the true rate plus one without interference, and takes that from the backgrounds. The bias does
//! not fall as the sample grows, so it is a large part of the error for a few thousand events or fewer.
//! A constant slope of ln L in the yields cancels its first order (Cox and Snell, J. R. Stat. Soc. B 30, 248).

use super::fit::Fit;
use super::template_model::{Component, TemplateModel};
use nalgebra::{DMatrix, DVector};
use std::collections::BTreeSet;

const DIFFERENCE_STEP: f64 = 1e-3;
/// The largest tilt, over the slope with which −ln L rises at large yields. A share of one would leave no minimum.
const STEEPEST: f64 = 0.5;

/// For each parameter, what is to be added to the derivative of ln L in fits of data like those at `x`.
pub(super) fn tilts(model: &TemplateModel, fit: &Fit, x: &[f64]) -> Vec<f64> {
    let mut tilts = vec![0.0; x.len()];
    let rows = model.components.iter().map(|component| component.row);
    let rows = Vec::from_iter(BTreeSet::from_iter(rows.filter(|row| !fit.held[*row])));
    let found = (!rows.is_empty())
        .then(|| cancelling(model, fit, x, &rows))
        .flatten();
    let scales = model.scales(x);
    let slope = |component: &Component| {
        let cells = scales[model.samples[component.sample].cells.clone()]
            .iter()
            .zip(&component.shape.weights);
        cells.map(|(scale, share)| scale * share).sum::<f64>()
    };
    for (&row, tilt) in rows.iter().zip(found.iter().flatten()) {
        let components = model
            .components
            .iter()
            .filter(|component| component.row == row);
        let steepest = STEEPEST * components.map(slope).sum::<f64>();
        tilts[row] = tilt.min(steepest).max(-steepest);
    }
    tilts
}

/// The tilts in the parameters of `rows` that cancel their bias.
fn cancelling(model: &TemplateModel, fit: &Fit, x: &[f64], rows: &[usize]) -> Option<DVector<f64>> {
    // The systematics' parameters act almost linearly, and so bring no such bias.
    let mut fit = fit.clone();
    fit.held[model.first_alpha..].fill(true);
    let factors = model.factors(x);
    let (signal, means, scales) = (model.signal(x, &factors), model.means(x), model.scales(x));
    let centre = DVector::from_column_slice(x);
    // This is the part of the cells' means that is of second order in a move of the parameters.
    let second_order = |direction: DVector<f64>| {
        let [above, below] = [DIFFERENCE_STEP, -DIFFERENCE_STEP]
            .map(|step| model.signal((&centre + &direction * step).as_slice(), &factors));
        DVector::from_fn(signal.len(), |cell, _| {
            (above[cell] + below[cell] - 2.0 * signal[cell]) / (2.0 * DIFFERENCE_STEP.powi(2))
        })
    };
    let varied = || (0..x.len()).filter(|row| !fit.held[*row]);
    let mut information = fit.whole_information(model, x);
    for row in varied() {
        // Where a wave vanishes so does its information, but the fourth order of ln L still confines it.
        let change = second_order(DVector::from_fn(x.len(), |other, _| {
            f64::from(other == row)
        }));
        let squares =
            (0..means.len()).map(|cell| change[cell].powi(2) * scales[cell] / means[cell]);
        information[(row, row)] += squares.sum::<f64>().sqrt();
    }
    let covariance = information.cholesky()?.inverse();
    let errors = covariance.clone().cholesky()?.unpack();
    let excess = varied()
        .map(|row| second_order(errors.column(row).into_owned()))
        .reduce(|sum, change| sum + change)?;
    let shortfall = &covariance * fit.along_slopes(model, x, excess.as_slice());
    let among_rows = DMatrix::from_fn(rows.len(), rows.len(), |i, j| {
        covariance[(rows[i], rows[j])]
    });
    let tilts = among_rows
        .cholesky()?
        .solve(&DVector::from_fn(rows.len(), |i, _| shortfall[rows[i]]));
    tilts.iter().all(|tilt| tilt.is_finite()).then_some(tilts)
}
