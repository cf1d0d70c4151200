//! Chew–Mandelstam loop functions (Du et al., Eqs. 13–19).

use super::kinematics::Pair;
use num_complex::Complex64;
use std::f64::consts::PI;

/// Σ₀ on the first sheet. A real s means s + i0, where Im Σ₀ = ρ.
pub fn sigma0(pair: Pair, s: Complex64) -> Complex64 {
    let (above, below) = pair.branch_points();
    // Negating the difference turns an imaginary part of +0 into −0, which picks the side of the cut.
    let (u, v) = ((-(s - above)).sqrt(), (-(s - below)).sqrt());
    let logarithm = ((u + v) / (2.0 * (pair.heavy * pair.light).sqrt())).ln();
    let unequal_masses = (pair.heavy.powi(2) - pair.light.powi(2)) * (pair.heavy / pair.light).ln();
    (2.0 * u * v / s * logarithm - (s.inv() - 1.0 / above) * unequal_masses) / (16.0 * PI * PI)
}

/// Σ₀ on the second sheet, for s in the lower half plane.
pub fn sigma0_second_sheet(pair: Pair, s: Complex64) -> Complex64 {
    sigma0(pair, s) + 2.0 * Complex64::I * pair.complex_phase_space(s)
}

/// Σ₁, whose imaginary part is ρ k²/(k² + q₀²).
#[derive(Clone, Debug)]
pub(crate) struct Sigma1 {
    pair: Pair,
    q0: f64,
    /// s₁ and s₂, the poles of the barrier factor (Eq. 18).
    poles: [Complex64; 2],
    residues: [Complex64; 2],
}

impl Sigma1 {
    pub(crate) fn new(pair: Pair, q0: f64) -> Self {
        let (above, below) = pair.branch_points();
        let sum = above + below - 4.0 * q0 * q0;
        let discriminant = sum * sum - 4.0 * above * below;
        // At q₀ = mπ the poles meet and the partial fractions are 0/0, though Σ₁ is smooth there.
        let split = Complex64::from(if discriminant.abs() < 1e-10 {
            -1e-10
        } else {
            discriminant
        })
        .sqrt();
        let poles = [0.5 * (sum + split), 0.5 * (sum - split)];
        let residue = |this: Complex64, other: Complex64| {
            sigma0(pair, this) * (this - below) / (this - other)
        };
        Self {
            pair,
            q0,
            poles,
            residues: [residue(poles[0], poles[1]), residue(poles[1], poles[0])],
        }
    }

    pub(crate) fn at(&self, s: Complex64) -> Complex64 {
        let (above, below) = self.pair.branch_points();
        let [s1, s2] = self.poles;
        let barrier = sigma0(self.pair, s) * (s - below) / ((s - s1) * (s - s2));
        (s - above) * (barrier + self.residues[0] / (s1 - s) + self.residues[1] / (s2 - s))
    }

    /// Im Σ₁ at a real mass, free of the cancellation that [`Self::at`] has at threshold.
    pub(crate) fn imaginary_part(&self, mass: f64) -> f64 {
        let k2 = self.pair.momentum(mass).powi(2);
        self.pair.phase_space(mass) * k2 / (k2 + self.q0 * self.q0)
    }

    pub(crate) fn on_real_axis(&self, mass: f64) -> Complex64 {
        Complex64::new(self.at((mass * mass).into()).re, self.imaginary_part(mass))
    }
}
