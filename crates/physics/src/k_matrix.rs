//! The K matrix with an Adler zero (Du et al., Eqs. 29 and 30).

use super::kinematics::{Pair, Pole};
use super::loops::{sigma0, sigma0_second_sheet};
use super::poles::{Fraction, Loop, PoleRule};
use num_complex::Complex64;

/// K = E_π [(g₀ + g₁s)²/(M_R² − s) + g₂] and T = K/(1 − Σ₀K).
///
/// Eq. 30 prints s − M_R², which with Im Σ₀ = +ρ would make the phase fall.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KMatrix {
    pub m_r: f64,
    pub g0: f64,
    pub g1: f64,
    pub g2: f64,
}

impl KMatrix {
    /// α and β of 1/K = (α − βs)/E_π that give `pole`. The pole condition is linear in them.
    pub(crate) fn inverse_form(pair: Pair, pole: Pole) -> (f64, f64) {
        let s = pole.s();
        let target = pair.complex_light_energy(s) * sigma0_second_sheet(pair, s);
        let beta = -target.im / s.im;
        (target.re + beta * s.re, beta)
    }

    /// The K matrix with g₁ = g₂ = 0 that has `pole`, if there is one with real M_R and g₀.
    pub fn with_pole(pair: Pair, pole: Pole) -> Option<Self> {
        let (alpha, beta) = Self::inverse_form(pair, pole);
        (alpha > 0.0 && beta > 0.0).then(|| Self {
            m_r: (alpha / beta).sqrt(),
            g0: beta.sqrt().recip(),
            g1: 0.0,
            g2: 0.0,
        })
    }

    /// K as a numerator and a denominator, which stay finite at s = M_R².
    fn fraction(&self, pair: Pair, s: Complex64) -> (Complex64, Complex64) {
        let distance = self.m_r * self.m_r - s;
        let coupling = (self.g0 + self.g1 * s).powi(2) + self.g2 * distance;
        (pair.complex_light_energy(s) * coupling, distance)
    }

    pub(crate) fn amplitude(&self, pair: Pair, mass: f64) -> Complex64 {
        let s = Complex64::from(mass * mass);
        let (numerator, denominator) = self.fraction(pair, s);
        numerator / (denominator - sigma0(pair, s) * numerator)
    }

    /// The zero of 1 − Σ₀K that a fit with this `rule` would report.
    pub fn pole(&self, pair: Pair, rule: PoleRule) -> Option<Pole> {
        let (bare_s, Self { g0, g1, g2, .. }) = (self.m_r * self.m_r, *self);
        let coupling = g0 + g1 * bare_s;
        let numerator = [coupling * coupling, 2.0 * g1 * coupling - g2, g1 * g1];
        let fraction = Fraction::new(bare_s, &numerator, &[0.0, -1.0]);
        let function = Loop {
            pair,
            unit: 1.0,
            dispersive: true,
        };
        rule.choose(function.roots(&fraction, bare_s, 1))
            .map(|root| root.pole)
    }
}
