//! Two-body kinematics.

use num_complex::Complex64;
use std::f64::consts::PI;

/// A heavy and a light meson, by their masses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub heavy: f64,
    pub light: f64,
}

impl Pair {
    pub const fn new(heavy: f64, light: f64) -> Self {
        Self { heavy, light }
    }

    pub fn threshold(self) -> f64 {
        self.heavy + self.light
    }

    /// s₊ and s₋: the squared threshold and pseudo-threshold.
    pub(crate) fn branch_points(self) -> (f64, f64) {
        (self.threshold().powi(2), (self.heavy - self.light).powi(2))
    }

    /// k, the momentum of either meson in the pair's frame. Zero below threshold.
    pub fn momentum(self, mass: f64) -> f64 {
        let (sum, difference) = (self.threshold(), self.heavy - self.light);
        // Factored, since the expanded Källén function cancels at threshold.
        let kallen =
            (mass - sum).max(0.0) * (mass + sum) * (mass - difference) * (mass + difference);
        kallen.abs().sqrt() / (2.0 * mass)
    }

    /// ρ = k/(8π√s).
    pub fn phase_space(self, mass: f64) -> f64 {
        self.momentum(mass) / (8.0 * PI * mass)
    }

    /// ρ continued to complex s, with the principal root.
    pub(crate) fn complex_phase_space(self, s: Complex64) -> Complex64 {
        let (above, below) = self.branch_points();
        ((s - above) * (s - below)).sqrt() / (16.0 * PI * s)
    }

    /// The light meson's energy in the pair's frame.
    pub fn light_energy(self, mass: f64) -> f64 {
        self.complex_light_energy((mass * mass).into()).re
    }

    pub fn complex_light_energy(self, s: Complex64) -> Complex64 {
        (s + self.light.powi(2) - self.heavy.powi(2)) / (2.0 * s.sqrt())
    }
}

/// √λ(M_B², M², q²), which is 2 M_B times the Dπ momentum in the B frame. Zero past the end point.
pub fn root_kallen(b_mass: f64, mass: f64, q2: f64) -> f64 {
    (((b_mass - mass).powi(2) - q2).max(0.0) * ((b_mass + mass).powi(2) - q2).max(0.0)).sqrt()
}

/// A second-sheet pole at √s = mass − i·width/2.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Pole {
    pub mass: f64,
    pub width: f64,
}

impl Pole {
    pub(crate) fn from_s(s: Complex64) -> Self {
        let root = s.sqrt();
        Self {
            mass: root.re,
            width: -2.0 * root.im,
        }
    }

    #[inline]
    pub fn s(self) -> Complex64 {
        let root = Complex64::new(self.mass, -0.5 * self.width);
        root * root
    }

    /// The zero of `denominator`(s) in the lower half plane that Newton's method reaches from `self`.
    pub(crate) fn refine(self, denominator: impl Fn(Complex64) -> Complex64) -> Option<Self> {
        let mut s = self.s();
        for _ in 0..100 {
            let nudge = 1e-6 * s.im.abs().clamp(1e-3, 1.0);
            let value = denominator(s);
            let step = -value * nudge / (denominator(s + nudge) - value);
            if !step.is_finite() {
                return None;
            }
            if step.norm() < 1e-12 {
                return Some(Self::from_s(s + step));
            }
            // Short steps that stay below the real axis, where the second sheet is defined.
            let towards_axis = if step.im > 0.0 {
                -0.7 * s.im / step.im
            } else {
                1.0
            };
            s += step * towards_axis.min(0.5 / step.norm()).min(1.0);
        }
        None
    }
}
