//! The unitarized chiral amplitude for Dπ, Dη and D_s K̄ with isospin ½.
//!
//! Liu, Orginos, Guo, Hanhart and Meißner, arXiv:1208.4535.

use crate::kinematics::{Pair, Pole};
use crate::loops::{sigma0, sigma0_second_sheet};
use nalgebra::{Matrix3, Vector3};
use num_complex::Complex64;
use std::f64::consts::PI;

const DECAY_CONSTANT: f64 = 0.09221;
const MEAN_D_MASS: f64 = 1.9178;
const KAON: f64 = 0.49564;
const ETA: f64 = 0.54786;
const D_S: f64 = 1.96835;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LowEnergyConstants {
    pub(crate) h0: f64,
    pub(crate) h1: f64,
    pub(crate) h24: f64,
    pub(crate) h35: f64,
    pub(crate) h4_prime: f64,
    pub(crate) h5_prime: f64,
    /// a(μ) at μ = 1 GeV.
    pub subtraction: f64,
}

impl Default for LowEnergyConstants {
    fn default() -> Self {
        Self {
            h0: 0.014,
            h1: 0.42,
            h24: -0.10,
            h35: 0.25,
            h4_prime: -0.32,
            h5_prime: -1.88,
            subtraction: -1.88,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Chiral {
    channels: [Pair; 3],
    constants: LowEnergyConstants,
}

impl Chiral {
    pub fn new(d_pi: Pair, constants: LowEnergyConstants) -> Self {
        Self {
            channels: [d_pi, Pair::new(d_pi.heavy, ETA), Pair::new(D_S, KAON)],
            constants,
        }
    }

    pub(crate) fn thresholds(&self) -> [f64; 3] {
        self.channels.map(Pair::threshold)
    }

    /// T₁₁, T₁₂ and T₁₃ of T = −(1 − VG)⁻¹V, in the sign of Du et al.
    pub(crate) fn first_row(&self, mass: f64) -> [Complex64; 3] {
        let (potential, kernel) = self.potential_and_kernel((mass * mass).into(), 0);
        // T is symmetric, so its first column serves.
        let column = kernel.lu().solve(&-potential.column(0));
        column
            .unwrap_or_else(|| Vector3::repeat(f64::NAN.into()))
            .into()
    }

    /// F_S, with the SU(3) production ratios (Du et al., Eq. 10).
    pub fn production_amplitude(&self, mass: f64) -> Complex64 {
        let [pion, eta, kaon] = self.first_row(mass);
        1.5_f64.sqrt() * pion + eta / 6.0_f64.sqrt() + kaon
    }

    /// The pole near `start`, on the sheet reached across the first `open_channels` cuts.
    pub fn pole(&self, open_channels: usize, start: Pole) -> Option<Pole> {
        start.refine(|s| self.potential_and_kernel(s, open_channels).1.determinant())
    }

    /// V and 1 − VG.
    fn potential_and_kernel(
        &self,
        s: Complex64,
        continued: usize,
    ) -> (Matrix3<Complex64>, Matrix3<Complex64>) {
        let light_energies = self.channels.map(|pair| pair.complex_light_energy(s));
        let root_s = s.sqrt();
        let potential =
            Matrix3::from_fn(|i, j| self.potential(i.min(j), i.max(j), root_s, &light_energies));
        let loops = Vector3::from_fn(|i, _| {
            let pair = self.channels[i];
            let sigma = if i < continued {
                sigma0_second_sheet(pair, s)
            } else {
                sigma0(pair, s)
            };
            self.loop_at_threshold(pair) - sigma
        });
        (
            potential,
            Matrix3::identity() - potential * Matrix3::from_diagonal(&loops),
        )
    }

    fn loop_at_threshold(&self, Pair { heavy, light }: Pair) -> f64 {
        let logarithms =
            (heavy * heavy).ln() + 2.0 * light / (heavy + light) * (light / heavy).ln();
        (self.constants.subtraction + logarithms) / (16.0 * PI * PI)
    }

    /// The S-wave projection of the next-to-leading-order potential for channel i → j.
    fn potential(
        &self,
        i: usize,
        j: usize,
        root_s: Complex64,
        light_energies: &[Complex64; 3],
    ) -> Complex64 {
        let (initial, last) = (self.channels[i], self.channels[j]);
        let (e2, e4) = (light_energies[i], light_energies[j]);
        let (e1, e3) = (root_s - e2, root_s - e4);
        let (k2_initial, k2_last) = (
            e2 * e2 - initial.light.powi(2),
            e4 * e4 - last.light.powi(2),
        );
        let u = initial.heavy.powi(2) + last.light.powi(2) - 2.0 * e1 * e4;
        let direct = (e1 * e2 + k2_initial) * (e3 * e4 + k2_last);
        let crossed = e1 * e2 * e3 * e4 + k2_initial * k2_last / 3.0;
        let x = (direct + crossed) / MEAN_D_MASS.powi(2) - 2.0 * e2 * e4;

        let h = &self.constants;
        let h24 = 2.0 * h.h24 * e2 * e4 + h.h4_prime * x;
        let h35 = h.h35 * e2 * e4 + h.h5_prime * x;
        let [leading, c0, c1, c24, c35] = self.coefficients(i, j);
        let contact = 2.0 * c1 * h.h1 - 4.0 * c0 * h.h0;
        (leading * (root_s * root_s - u) / 4.0 + contact - 2.0 * c24 * h24 + 2.0 * c35 * h35)
            / DECAY_CONSTANT.powi(2)
    }

    /// C_LO, C₀, C₁, C₂₄ and C₃₅, for i ≤ j.
    fn coefficients(&self, i: usize, j: usize) -> [f64; 5] {
        let [pion, eta, kaon] = self.channels.map(|pair| pair.light.powi(2));
        let root6 = 6.0_f64.sqrt();
        match (i, j) {
            (0, 0) => [-2.0, pion, -pion, 1.0, 1.0],
            (1, 1) => [0.0, eta, -pion / 3.0, 1.0, 1.0 / 3.0],
            (0, 1) => [0.0, 0.0, -pion, 0.0, 1.0],
            (0, 2) => [
                -root6 / 2.0,
                0.0,
                -root6 * (kaon + pion) / 4.0,
                0.0,
                root6 / 2.0,
            ],
            (1, 2) => [
                -root6 / 2.0,
                0.0,
                (5.0 * kaon - 3.0 * pion) / (2.0 * root6),
                0.0,
                -1.0 / root6,
            ],
            _ => [-1.0, kaon, -kaon, 1.0, 1.0],
        }
    }
}
