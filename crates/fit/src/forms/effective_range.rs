//! The modified and the plain effective-range expansion (Du et al., Eqs. 33 and 32).
//!
//! The parameters are 1/a in 1/fm and cotδ₀ at N − 1 masses. They are linear in the expansion's
//! coefficients, and far less correlated.

use super::form::{Form, LARGEST_COTANGENT, Node};
use nalgebra::{SMatrix, SVector};
use semilep_core::math::interpolation::lagrange;
use semilep_core::math::lanes::Number;
use semilep_physics::Model;
use semilep_physics::constants::HBAR_C;
use semilep_physics::kinematics::Pair;
use std::array::from_fn;

/// In 1/fm: the fits do not tell |a| < 0.001 fm from zero.
pub(crate) const LARGEST_INVERSE_LENGTH: f64 = 1000.0;

/// With three parameters E_π k cotδ₀ is a parabola in E_π; with two, k cotδ₀ is a line in k².
pub(crate) struct Expansion<const N: usize> {
    pair: Pair,
    /// The variable at threshold and at the masses whose phases are parameters.
    anchors: [f64; N],
    /// The polynomial there, for a parameter of one.
    units: [f64; N],
}

impl<const N: usize> Expansion<N> {
    pub(crate) fn new(pair: Pair, (low, high): (f64, f64)) -> Self {
        let shares = if N == 3 { [0.35, 0.85] } else { [0.6; 2] };
        let masses: [f64; N] = from_fn(|j| match j {
            0 => pair.threshold(),
            _ => low + (high - low) * shares[j - 1],
        });
        let momentum = |j: usize| {
            if j == 0 {
                HBAR_C
            } else {
                pair.momentum(masses[j])
            }
        };
        Self {
            pair,
            anchors: masses.map(|mass| Self::variable_and_factor(pair, mass).0),
            units: from_fn(|j| momentum(j) * Self::variable_and_factor(pair, masses[j]).1),
        }
    }

    fn variable_and_factor(pair: Pair, mass: f64) -> (f64, f64) {
        match N {
            3 => (pair.light_energy(mass), pair.light_energy(mass)),
            _ => (pair.momentum(mass).powi(2), 1.0),
        }
    }

    pub(crate) fn coefficients(&self, x: &[f64]) -> Vec<f64> {
        let powers = SMatrix::<f64, N, N>::from_fn(|j, power| self.anchors[j].powi(power as i32));
        let values = SVector::<f64, N>::from_fn(|j, _| x[j] * self.units[j]);
        powers
            .try_inverse()
            .map_or_else(Vec::new, |inverse| (inverse * values).as_slice().to_vec())
    }
}

impl<const N: usize> Form<N> for Expansion<N> {
    /// The derivatives of cotδ₀ by the parameters.
    fn node(&self, mass: f64) -> Node {
        let (variable, factor) = Self::variable_and_factor(self.pair, mass);
        let slope = |j: usize| {
            self.units[j] * lagrange(&self.anchors, j, variable)
                / (factor * self.pair.momentum(mass))
        };
        from_fn(|j| if j < N { slope(j) } else { 0.0 })
    }

    #[inline(always)]
    fn cotangent<T: Number>(node: Node<T>, x: &[T; N]) -> (T, [T; N]) {
        let (mut sum, mut slopes) = (node[0] * x[0], [node[0]; N]);
        for j in 1..N {
            (sum, slopes[j]) = (node[j].times_plus(x[j], sum), node[j]);
        }
        (sum, slopes)
    }

    fn limits(&self) -> [(f64, f64); N] {
        let largest = |j| {
            if j == 0 {
                LARGEST_INVERSE_LENGTH
            } else {
                LARGEST_COTANGENT
            }
        };
        from_fn(|j| (-largest(j), largest(j)))
    }
}

/// δ₀ in degrees for ALICE's a = 0.02 fm with c₀ = c₁ = 0, as in Fig. 5 of Du et al.
pub fn alice_phase_deg(model: &Model, mass: f64) -> f64 {
    const ALICE_LENGTH: f64 = 0.02;
    let pair = model.channel().pair();
    let k_cotangent = HBAR_C / ALICE_LENGTH * pair.light / pair.light_energy(mass);
    pair.momentum(mass).atan2(k_cotangent).to_degrees()
}
