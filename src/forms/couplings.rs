//! The K matrix of Du et al. (Eq. 30) with g₁, g₂ or both free, in parameters that stay finite.
//!
//! K = E_π u [(1 + γt)²/(α − βt) + g], with α, β, t and the unit u of the two-term K matrix.

use super::form::{Form, PoleForm};
use super::polynomial::{Node, Polynomial, with_line};
use crate::physics::kinematics::Pole;
use crate::physics::poles::{Loop, PoleRule, Root, Sloped};
use num_complex::Complex64;

/// Of γ and g.
const LIMITS: [f64; 2] = [5.0, 50.0];
const STARTS: [f64; 5] = [0.0, -0.5, 0.5, -1.5, 1.5];

pub(crate) struct Couplings {
    pub(crate) two_terms: Polynomial<2>,
    /// Whether g₁ and g₂ are free.
    pub(crate) free: [bool; 2],
}

impl Form<4> for Couplings {
    type Node = Node;

    fn node(&self, mass: f64) -> Node {
        self.two_terms.node(mass)
    }

    fn cotangent(node: &Node, &[alpha, beta, gamma, g]: &[f64; 4]) -> (f64, [f64; 4]) {
        let (distance, coupling) = (alpha - beta * node.t, 1.0 + gamma * node.t);
        let denominator = coupling * coupling + g * distance;
        let slopes = [
            coupling * coupling,
            -node.t * coupling * coupling,
            -2.0 * node.t * coupling * distance,
            -distance * distance,
        ];
        let factor = node.scale / (denominator * denominator);
        (
            node.scale * distance / denominator + node.offset,
            slopes.map(|slope| factor * slope),
        )
    }

    fn limits(&self) -> [(f64, f64); 4] {
        let [alpha, beta] = self.two_terms.limits();
        let [gamma, g] = [0, 1].map(|j| LIMITS[j] * f64::from(self.free[j]));
        [alpha, beta, (-gamma, gamma), (-g, g)]
    }
}

impl PoleForm<4> for Couplings {
    const RULE: PoleRule = PoleRule::LightestState;

    fn loop_function(&self) -> Loop {
        self.two_terms.loop_function()
    }

    fn fraction(&self, &[alpha, beta, gamma, g]: &[f64; 4], s: Complex64) -> [Sloped; 2] {
        let t = s - self.two_terms.centre;
        let (distance, coupling) = (alpha - beta * t, 1.0 + gamma * t);
        [
            [distance, (-beta).into()],
            [
                coupling * coupling + g * distance,
                2.0 * gamma * coupling - g * beta,
            ],
        ]
    }

    fn roots(&self, x: &[f64; 4]) -> impl Iterator<Item = Root> {
        let bare_s = self.two_terms.centre + x[0] / x[1].max(1e-9);
        self.loop_function()
            .roots(|s| self.fraction(x, s), bare_s, 1)
    }

    fn with_pole(&self, pole: Pole, x: &[f64; 4]) -> [f64; 4] {
        let ([s, function], &[.., gamma, g]) = (self.loop_function().at_pole(pole), x);
        let t = s - self.two_terms.centre;
        with_line(x, t, (1.0 + gamma * t).powi(2) / (function.inv() - g))
    }

    fn named(&self, &[alpha, beta, gamma, g]: &[f64; 4]) -> Vec<(&'static str, f64)> {
        let (unit, centre) = (self.loop_function().unit, self.two_terms.centre);
        let size = (unit / beta).sqrt();
        vec![
            ("m_r", (centre + alpha / beta).sqrt()),
            ("g0", size * (1.0 - gamma * centre)),
            ("g1", size * gamma),
            ("g2", unit * g),
        ]
    }

    fn starts(&self) -> Vec<[f64; 4]> {
        let [gammas, gs] = self
            .free
            .map(|free| &STARTS[..if free { STARTS.len() } else { 1 }]);
        let with_gamma = |&gamma| gs.iter().map(move |&g| [0.0, 0.0, gamma, g]);
        gammas.iter().flat_map(with_gamma).collect()
    }
}
