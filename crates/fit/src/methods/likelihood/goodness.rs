//! A goodness of fit: fifteen moments of each mass bin against their fitted values.
//!
//! It is the conditional moment test of Newey (Econometrica 53, 1047), which allows for the fit by
//! taking out of each moment the part that the scores of the bin's own parameters explain.

use crate::response::amplitudes::angles_of;
use crate::response::waves::Parameters;
use crate::response::waves::parameter::{D_SIZE, OWN};
use nalgebra::{SMatrix, SVector};
use semilep_core::events::Event;
use semilep_core::math::lanes::vectorised;

pub(super) const MOMENTS: usize = 15;
const ALL: usize = MOMENTS + OWN;
/// With fewer effective events a bin's statistic is far from a χ².
const FEWEST_EVENTS: f64 = 200.0;

/// The functions are of low enough degree for [`FOR_MOMENTS`](crate::response::integrals::FOR_MOMENTS) to be exact.
fn functions(event: &Event) -> SVector<f64, MOMENTS> {
    let at = angles_of(event);
    let (x, c, q2) = (at.cos_theta, at.cos_l, event.q2 / 5.0 - 1.0);
    let [even, odd] = [at.cos_chi, at.sin_chi].map(|part| part * at.sin_theta * at.sin_l);
    let [x2, c2] = [x, c].map(|cosine| cosine * cosine - 1.0 / 3.0);
    SVector::from([
        x,
        x2,
        x * (x * x - 0.6),
        c,
        c2,
        q2,
        x * q2,
        even,
        odd,
        x * even,
        x * odd,
        c * even,
        c * odd,
        even * even - odd * odd,
        even * odd,
    ])
}

/// Adds the products of all `terms` with the last `N` of them.
fn add_products<const N: usize>(
    sums: &mut SMatrix<f64, ALL, N>,
    factor: f64,
    terms: &SVector<f64, ALL>,
) {
    let [terms] = terms.data.0;
    vectorised!(
        for (column, other) in sums.data.0.iter_mut().zip(&terms[ALL - N..]) {
            for (sum, term) in column.iter_mut().zip(&terms) {
                *sum += factor * other * term;
            }
        }
    );
}

/// The fitted signal's density at an event, and its gradient.
type Signal = (f64, Parameters);

/// The sums of one mass bin.
pub(super) struct MomentTest {
    background: f64,
    residuals: SVector<f64, MOMENTS>,
    /// The moments and the scores times the scores, under the weights.
    with_scores: SMatrix<f64, ALL, OWN>,
    /// All their products, under the squared weights.
    products: SMatrix<f64, ALL, ALL>,
    weights: [f64; 2],
}

impl MomentTest {
    pub(super) fn new(background: f64) -> Self {
        Self {
            background,
            residuals: SVector::zeros(),
            with_scores: SMatrix::zeros(),
            products: SMatrix::zeros(),
            weights: [0.0; 2],
        }
    }

    /// The fitted density, and the moments followed by the scores.
    fn terms(&self, event: &Event, (signal, gradient): &Signal) -> (f64, SVector<f64, ALL>) {
        let density = (signal + self.background).max(1e-60);
        let mut terms = functions(event).fixed_resize::<ALL, 1>(0.0);
        terms
            .fixed_rows_mut::<OWN>(MOMENTS)
            .copy_from(&(gradient.fixed_rows::<OWN>(0) / density));
        (density, terms)
    }

    pub(super) fn add_event(&mut self, event: &Event, weight: f64, signal: &Signal) {
        let (_, terms) = self.terms(event, signal);
        self.residuals += terms.fixed_rows::<MOMENTS>(0) * weight;
        add_products(&mut self.with_scores, weight, &terms);
        add_products(&mut self.products, weight * weight, &terms);
        self.weights[0] += weight;
        self.weights[1] += weight * weight;
    }

    /// A point of the integral, which fluctuates if it is `random`.
    pub(super) fn add_volume(&mut self, event: &Event, volume: f64, signal: &Signal, random: bool) {
        let (density, terms) = self.terms(event, signal);
        self.residuals -= terms.fixed_rows::<MOMENTS>(0) * (volume * density);
        if random {
            add_products(&mut self.products, (volume * density).powi(2), &terms);
        }
    }

    /// `None` if the bin has too few events.
    pub(super) fn chi2(&self, d_wave: bool) -> Option<f64> {
        if self.weights[0].powi(2) < FEWEST_EVENTS * self.weights[1] {
            return None;
        }
        let mut mixed = self.with_scores.fixed_rows::<MOMENTS>(0).into_owned();
        let mut information = self.with_scores.fixed_rows::<OWN>(MOMENTS).into_owned();
        if !d_wave {
            mixed.column_mut(D_SIZE).fill(0.0);
            information.column_mut(D_SIZE).fill(0.0);
            information.row_mut(D_SIZE).fill(0.0);
            information[(D_SIZE, D_SIZE)] = 1.0;
        }
        let mut projection = SMatrix::<f64, MOMENTS, ALL>::identity();
        projection
            .fixed_columns_mut::<OWN>(MOMENTS)
            .copy_from(&(-mixed * information.cholesky()?.inverse()));
        let covariance = projection * self.products * projection.transpose();
        Some(
            covariance
                .cholesky()?
                .solve(&self.residuals)
                .dot(&self.residuals),
        )
    }
}
