//! The S wave's form factors: P, which enters H₀, and P₀, which enters H_t.

use super::bound::{Bound, Map};
use crate::bgl::{self, AXIAL};
use num_complex::Complex64;
use semilep_core::math::interpolation::{PolynomialFit, polynomial};

/// Above the end point of every channel, in GeV².
const HIGHEST_Q2: f64 = 11.0;
/// ln Bφ is so smooth in z that these reproduce it to 1e-9.
const TERMS: usize = 7;

#[derive(Clone, Debug)]
pub enum FormFactors {
    /// P = P₀ = (1 + p₁z + p₂z²)/(1 − q²/m²), with m the lightest axial B_c state.
    Pole([f64; 2]),
    Series(Box<ZExpansion>),
}

/// P = Σ aₙzⁿ/(Bφ) and P₀ = Σ bₙzⁿ/(B₀φ₀).
#[derive(Clone, Debug)]
pub struct ZExpansion {
    map: Map,
    /// aₙ and bₙ, for the line shape before its normalisation.
    series: [Vec<f64>; 2],
    /// ln Bφ and ln B₀φ₀ as polynomials in z, since each value of φ is an integral.
    log_denominators: [[f64; TERMS]; 2],
}

impl FormFactors {
    /// `a` starts at a₀ and `b` at b₁, in any common scale.
    pub(crate) fn series(bound: &Bound, a: &[f64], b: &[f64]) -> Self {
        let (map, z0) = (bound.map, bound.map.z(0.0));
        let fit = PolynomialFit::<TERMS>::on(map.z(HIGHEST_Q2), z0);
        let at_nodes = fit.nodes.map(|z| bound.denominators(map.q2(z)));
        let [vector, scalar] = bound.denominators(0.0);
        // From P₀(0) = P(0).
        let b0 = polynomial(a, z0) * scalar / vector - z0 * polynomial(b, z0);
        // This keeps P of order one, as the pole form is.
        let largest = a.iter().fold(0.0, |largest, term| term.abs().max(largest));
        let scaled = |term: &f64| term / largest * vector;
        Self::Series(Box::new(ZExpansion {
            map,
            series: [
                a.iter().map(scaled).collect(),
                [b0].iter().chain(b).map(scaled).collect(),
            ],
            log_denominators: [0, 1].map(|i| fit.through(at_nodes.map(|both| both[i].ln()))),
        }))
    }

    /// P and P₀.
    pub fn at(&self, q2: f64) -> [f64; 2] {
        match self {
            Self::Pole([p1, p2]) => {
                let z = bgl::z(q2);
                [(1.0 + z * (p1 + z * p2)) / pole_denominator(q2); 2]
            }
            Self::Series(own) => {
                let z = own.map.z(q2);
                [0, 1].map(|i| {
                    polynomial(&own.series[i], z) * (-polynomial(&own.log_denominators[i], z)).exp()
                })
            }
        }
    }

    /// aₙ and bₙ for a line shape with the normalisation `size`. The pole form has no finite series.
    pub fn coefficients(&self, size: f64) -> Option<[Vec<f64>; 2]> {
        let Self::Series(own) = self else {
            return None;
        };
        let scaled = |series: &Vec<f64>| series.iter().map(|term| size.abs() * term).collect();
        Some(own.series.each_ref().map(scaled))
    }

    /// Σaₙ² and Σbₙ² for a line shape with the normalisation `size`, whose bound is `bound`.
    pub(crate) fn unitarity_sums(&self, size: f64, bound: impl FnOnce() -> Bound) -> [f64; 2] {
        match self {
            Self::Pole([p1, p2]) => bound().shares(|t| {
                let z: Complex64 = bgl::continued_z(t);
                [((1.0 + z * (p1 + z * p2)) / pole_denominator(t)).norm_sqr(); 2]
            }),
            Self::Series(own) => own
                .series
                .each_ref()
                .map(|series| size * size * bgl::sum_of_squares(series)),
        }
    }
}

fn pole_denominator(q2: f64) -> f64 {
    1.0 - q2 / AXIAL.poles[0].powi(2)
}
