//! Measures how the templates' noise is correlated between the cells' means μ and the weights h = ∂μ/v with
//! which a fit adds up their residuals.

use super::assembly::{Samples, Selection};
use super::fit::Fit;
use super::morphing::Morphing;
use super::slopes::{smooth_and_raw_slopes, weighted};
use super::template_model::TemplateModel;
use crate::response::jackknife::PARTS;
use nalgebra::{DMatrix, DVector};
use semilep_core::error::Result;
use std::sync::Arc;

/// A jackknife's sum of products of deviations, times this, is the covariance.
const FACTOR: f64 = (PARTS - 1) as f64 / PARTS as f64;
/// This share of the information's diagonal keeps the correction small where the data determine nothing.
const RIDGE: f64 = 1e-4;

fn inverse_with_ridge(mut information: DMatrix<f64>) -> Option<DMatrix<f64>> {
    information.set_diagonal(&(information.diagonal() * (1.0 + RIDGE)));
    information.cholesky().map(|factor| factor.inverse())
}

/// How far the noise can be corrected.
pub(super) struct Trust {
    /// The part of the information that is only the templates' noise.
    spurious: DMatrix<f64>,
    /// It multiplies the correction. Along a direction in which a share λ of the information is spurious it
    /// is 1/(1 + λ²), since the whole correction would there divide by nearly nothing. Like Fuller's
    /// (Econometrica 45, 939), this change is of higher order than the correction itself.
    factor: DMatrix<f64>,
}

/// The templates, with each part of the simulated and background events left out in turn.
pub(super) struct Jackknife(Vec<TemplateModel>);

impl Jackknife {
    pub(super) fn new(samples: &Samples, morphing: &Arc<Morphing>) -> Result<Self> {
        let without =
            |part| TemplateModel::new(samples, morphing.clone(), Selection::Without(part));
        (0..PARTS).map(without).collect::<Result<_>>().map(Self)
    }

    /// `information` is that of all templates at `x`.
    pub(super) fn trust(&self, fit: &Fit, x: &[f64], information: DMatrix<f64>) -> Option<Trust> {
        let (cells, size) = (fit.scales.len(), x.len());
        let mut products = DMatrix::zeros(size, size);
        let [mut all_weights, mut all_slopes] = [(); 2].map(|()| DMatrix::zeros(cells, size));
        for replica in &self.0 {
            let [smooth, raw] = smooth_and_raw_slopes(replica, x, &fit.held);
            let weights = weighted(replica, x, smooth);
            products += weights.transpose() * &raw;
            all_weights += weights;
            all_slopes += raw;
        }
        let covariance = (products - all_weights.transpose() * all_slopes / PARTS as f64) * FACTOR;
        let spurious = (&covariance + covariance.transpose()) * 0.5;
        let shares = inverse_with_ridge(information)? * &spurious;
        let factor = (DMatrix::identity(size, size) + &shares * &shares).try_inverse()?;
        Some(Trust { spurious, factor })
    }

    /// How far the covariance of the raw means with h lowers each parameter.
    pub(super) fn bias(
        &self,
        fit: &Fit,
        x: &[f64],
        information: DMatrix<f64>,
        trust: &Trust,
    ) -> Option<DVector<f64>> {
        let raw_means = Vec::from_iter(
            self.0
                .iter()
                .map(|replica| DVector::from(replica.raw_means(x))),
        );
        let average = raw_means.iter().sum::<DVector<f64>>() / PARTS as f64;
        let mut covariance = DVector::zeros(x.len());
        for (replica, means) in self.0.iter().zip(raw_means) {
            covariance += fit.along_slopes(replica, x, (means - &average).as_slice()) * FACTOR;
        }
        let bias = &trust.factor * (inverse_with_ridge(information)? * covariance);
        bias.iter().all(|entry| entry.is_finite()).then_some(bias)
    }

    /// The sandwich A⁻¹ B A⁻ᵀ, where B is the covariance of the corrected fit's equations and A their
    /// derivative. With exact templates both would be the information.
    pub(super) fn covariance(&self, model: &TemplateModel, fit: &Fit) -> Option<DMatrix<f64>> {
        let mut spread = fit.whole_information(model, &fit.x);
        let Trust { spurious, factor } = self.trust(fit, &fit.x, spread.clone())?;
        let [smooth, raw] = smooth_and_raw_slopes(model, &fit.x, &fit.held);
        let raw_excess = raw - &smooth;
        let weights = weighted(model, &fit.x, smooth).transpose();
        let derivative = &spread + &weights * raw_excess - spurious * factor;
        let factors = model.factors(&fit.x);
        for (index, component) in model
            .components
            .iter()
            .enumerate()
            .filter(|(_, component)| !component.has_scale)
        {
            // A background's shares add up to one, so their noise has no part in common.
            let [shares, squares] =
                [&component.shape.weights, &component.shape.squares].map(|values| {
                    &weights
                        * DVector::from(model.in_all_cells(
                            index,
                            values,
                            model.yields(&fit.x, &factors, index),
                        ))
                });
            let all_squares = component.shape.squares.iter().sum::<f64>() / component.unit;
            let common =
                (squares - &shares * (0.5 * all_squares)) * shares.transpose() / component.unit;
            spread -= &common + common.transpose();
        }
        let inverse = derivative.try_inverse()?;
        let covariance = &inverse * spread * inverse.transpose();
        let is_valid = |variance: &f64| variance.is_finite() && *variance > 0.0;
        covariance
            .diagonal()
            .iter()
            .all(is_valid)
            .then_some(covariance)
    }
}
