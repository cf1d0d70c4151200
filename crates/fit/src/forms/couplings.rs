//! The K matrix of Du et al. (Eq. 30) with g₁, g₂ or both free, in parameters that stay finite.
//!
//! K = E_π u [(1 + γt)²/(α − βt) + g], with α, β, t and the unit u of the two-term K matrix.

use super::form::{Form, Node, PoleForm};
use super::polynomial::{Polynomial, with_line};
use num_complex::Complex64;
use semilep_core::math::lanes::Number;
use semilep_physics::poles::{Fraction, Loop, PoleRule, Root};

/// Of γ and g.
const LIMITS: [f64; 2] = [5.0, 50.0];
const STARTS: [f64; 5] = [0.0, -0.5, 0.5, -1.5, 1.5];

pub(crate) struct Couplings {
    pub(crate) two_terms: Polynomial<2>,
    /// Whether g₁ and g₂ are free.
    pub(crate) free: [bool; 2],
}

impl Form<4> for Couplings {
    fn node(&self, mass: f64) -> Node {
        self.two_terms.node(mass)
    }

    #[inline(always)]
    fn cotangent<T: Number>(
        [t, scale, offset]: Node<T>,
        &[alpha, beta, gamma, g]: &[T; 4],
    ) -> (T, [T; 4]) {
        let (distance, coupling) = (alpha - beta * t, t.like(1.0) + gamma * t);
        let inverse = t.like(1.0) / (coupling * coupling + g * distance);
        let factor = scale * inverse * inverse;
        let slopes = [
            factor * coupling * coupling,
            -factor * t * coupling * coupling,
            -factor * (t + t) * coupling * distance,
            -factor * distance * distance,
        ];
        (scale * distance * inverse + offset, slopes)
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

    fn fraction(&self, &[alpha, beta, gamma, g]: &[f64; 4]) -> Fraction {
        let numerator = [1.0 + g * alpha, 2.0 * gamma - g * beta, gamma * gamma];
        Fraction::new(self.two_terms.centre, &numerator, &[alpha, -beta])
    }

    fn roots(&self, x: &[f64; 4]) -> impl Iterator<Item = Root> {
        let bare_s = self.two_terms.centre + x[0] / x[1].max(1e-9);
        self.loop_function().roots(&self.fraction(x), bare_s, 1)
    }

    fn with_zero(&self, [s, function]: [Complex64; 2], x: &[f64; 4]) -> [f64; 4] {
        let (t, &[.., gamma, g]) = (s - self.two_terms.centre, x);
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
