//! The two terms of the rate that are odd in χ, for each lepton charge.
//!
//! A missed flip of χ for ℓ⁺ reverses both for that charge, and they then cancel in a mixed sample.

use super::names::CHARGE;
use nalgebra::{Matrix2, Vector2};
use semilep_core::events::Events;
use serde::Serialize;

/// Just above the D*⁺ peak, whose many events have no such terms and would only add noise.
pub(crate) const CHARGE_TEST_FROM: f64 = 2.02;
/// With fewer effective events the errors themselves are too uncertain for a test.
const FEWEST_EVENTS: f64 = 20.0;

#[derive(Clone, Copy, Default)]
struct Sums {
    events: u64,
    all_weights: f64,
    /// Σw, Σw x, Σw², Σw² x and Σw² x xᵀ above [`CHARGE_TEST_FROM`].
    w: f64,
    wx: Vector2<f64>,
    ww: f64,
    wwx: Vector2<f64>,
    wwxx: Matrix2<f64>,
}

impl Sums {
    /// The weighted mean of the two terms, and its covariance.
    fn mean(&self) -> Option<(Vector2<f64>, Matrix2<f64>)> {
        let mean = self.wx / self.w;
        let cross = mean * self.wwx.transpose();
        let scatter = self.wwxx - cross - cross.transpose() + self.ww * mean * mean.transpose();
        // One event has no spread to take an error from.
        (self.w > self.ww.sqrt()).then(|| (mean, scatter / (self.w * self.w)))
    }
}

/// Sums for ℓ⁻ and ℓ⁺.
#[derive(Default)]
pub(super) struct ChargeTally([Sums; 2]);

/// The means of sinθ sinθℓ sinχ and of cosθℓ sinθ sinθℓ sinχ for one charge.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct ChargeTerms {
    pub(crate) lepton_charge: i8,
    pub(crate) events: u64,
    pub(crate) sum_of_weights: f64,
    pub(crate) mean_sin_chi: Option<f64>,
    pub(crate) mean_sin_chi_error: Option<f64>,
    pub(crate) mean_cos_l_sin_chi: Option<f64>,
    pub(crate) mean_cos_l_sin_chi_error: Option<f64>,
}

impl ChargeTally {
    pub(super) fn add(&mut self, events: &Events) {
        for ((event, weight), charge) in events
            .weighted()
            .zip(events.column(CHARGE).unwrap_or_default())
        {
            let sums = &mut self.0[usize::from(*charge > 0.0)];
            sums.events += 1;
            sums.all_weights += weight;
            if event.m_dpi >= CHARGE_TEST_FROM {
                let sines =
                    ((1.0 - event.cos_theta.powi(2)) * (1.0 - event.cos_theta_l.powi(2))).sqrt();
                let x = sines * event.chi.sin() * Vector2::new(1.0, event.cos_theta_l);
                let square = weight * weight;
                sums.w += weight;
                sums.wx += weight * x;
                sums.ww += square;
                sums.wwx += square * x;
                sums.wwxx += square * x * x.transpose();
            }
        }
    }

    /// One entry for each charge that occurred.
    pub(super) fn terms(&self) -> Vec<ChargeTerms> {
        let terms = |(sums, lepton_charge): (&Sums, i8)| {
            let value = |at: usize| sums.mean().map(|(mean, _)| mean[at]);
            let error = |at: usize| {
                sums.mean()
                    .map(|(_, covariance)| covariance[(at, at)].max(0.0).sqrt())
            };
            (sums.events > 0).then(|| ChargeTerms {
                lepton_charge,
                events: sums.events,
                sum_of_weights: sums.all_weights,
                mean_sin_chi: value(0),
                mean_sin_chi_error: error(0),
                mean_cos_l_sin_chi: value(1),
                mean_cos_l_sin_chi_error: error(1),
            })
        };
        self.0.iter().zip([-1, 1]).filter_map(terms).collect()
    }

    /// The χ² of the difference between the charges, for two degrees of freedom.
    pub(super) fn chi2(&self) -> Option<f64> {
        let [minus, plus] = self.0.map(|sums| {
            sums.mean()
                .filter(|_| sums.w * sums.w >= FEWEST_EVENTS * sums.ww)
        });
        let ((minus, minus_covariance), (plus, plus_covariance)) = minus.zip(plus)?;
        let difference = minus - plus;
        Some(
            difference.dot(
                &(minus_covariance + plus_covariance)
                    .cholesky()?
                    .solve(&difference),
            ),
        )
    }
}
