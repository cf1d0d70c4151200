//! The S wave: its line shapes and its form factors.

mod bound;
mod chiral;
mod form_factors;
mod table;

pub(crate) use bound::Bound;
pub(crate) use chiral::{Chiral, LowEnergyConstants};
pub use form_factors::FormFactors;
pub(crate) use table::PhaseTable;

use super::constants::{HBAR_C, PDG_MASS, PDG_WIDTH};
use super::k_matrix::KMatrix;
use super::kinematics::{Pair, Pole};
use super::poles::PoleRule;
use num_complex::Complex64;
use std::f64::consts::PI;

#[derive(Clone, Debug)]
pub enum Shape {
    Chiral(Chiral),
    KMatrix(KMatrix),
    BreitWigner { mass: f64, width: f64 },
    Table(PhaseTable),
}

#[derive(Clone, Debug)]
pub struct SWave {
    pub pair: Pair,
    pub shape: Shape,
}

impl SWave {
    /// The D₀*(2300) as the Particle Data Group lists it.
    pub fn pdg_breit_wigner(pair: Pair) -> Self {
        let (mass, width) = (PDG_MASS, PDG_WIDTH);
        Self {
            pair,
            shape: Shape::BreitWigner { mass, width },
        }
    }

    /// T₁₁, which is e^{iδ₀} sinδ₀/ρ where scattering is elastic.
    pub(crate) fn scattering_amplitude(&self, mass: f64) -> Complex64 {
        match &self.shape {
            Shape::Chiral(chiral) => chiral.first_row(mass)[0],
            Shape::KMatrix(k_matrix) => k_matrix.amplitude(self.pair, mass),
            Shape::BreitWigner { mass: peak, width } => {
                let coupling = peak * width / self.pair.phase_space(*peak);
                coupling
                    / Complex64::new(
                        peak * peak - mass * mass,
                        -coupling * self.pair.phase_space(mass),
                    )
            }
            Shape::Table(table) => table.scattering_amplitude(mass),
        }
    }

    /// F_S, the line shape that a decay sees, up to a positive constant.
    pub fn production_amplitude(&self, mass: f64) -> Complex64 {
        match &self.shape {
            Shape::Chiral(chiral) => chiral.production_amplitude(mass),
            Shape::Table(table) => table.production_amplitude(mass),
            Shape::KMatrix(_) | Shape::BreitWigner { .. } => self.scattering_amplitude(mass),
        }
    }

    /// A₀ = √ρ F_S, before normalisation.
    pub fn line_shape(&self, mass: f64) -> Complex64 {
        self.pair.phase_space(mass).sqrt() * self.production_amplitude(mass)
    }

    /// S₁₁ = 1 + 2iρT₁₁. Its modulus is the inelasticity.
    pub(crate) fn s_matrix(&self, mass: f64) -> Complex64 {
        1.0 + 2.0 * Complex64::I * self.pair.phase_space(mass) * self.scattering_amplitude(mass)
    }

    /// δ₀ = ½ arg S₁₁ in radians, on the branch from −22.5° to 157.5°.
    ///
    /// Above the Dη threshold a decay measures arg F_S, which differs from it.
    pub(crate) fn scattering_phase(&self, mass: f64) -> f64 {
        (0.5 * self.s_matrix(mass).arg() + PI / 8.0).rem_euclid(PI) - PI / 8.0
    }

    /// In fm, positive for attraction. A table does not determine it.
    pub fn scattering_length(&self) -> Option<f64> {
        let threshold = self.pair.threshold();
        let known = !matches!(self.shape, Shape::Table(_));
        known.then(|| self.scattering_amplitude(threshold).re / (8.0 * PI * threshold) * HBAR_C)
    }

    /// The lightest pole, if the shape has one.
    pub fn pole(&self) -> Option<Pole> {
        self.pole_by(PoleRule::LightestState)
    }

    pub fn pole_by(&self, rule: PoleRule) -> Option<Pole> {
        match &self.shape {
            Shape::Chiral(chiral) => chiral.pole(
                1,
                Pole {
                    mass: 2.1,
                    width: 0.2,
                },
            ),
            Shape::KMatrix(k_matrix) => k_matrix.pole(self.pair, rule),
            &Shape::BreitWigner { mass, width } => {
                let coupling = Complex64::I * mass * width / self.pair.phase_space(mass);
                Pole { mass, width }
                    .refine(|s| mass * mass - s - coupling * self.pair.complex_phase_space(s))
            }
            Shape::Table(_) => None,
        }
    }

    /// Masses at which the line shape has a cusp, a kink or a peak.
    pub fn landmarks(&self) -> Vec<f64> {
        match &self.shape {
            Shape::Chiral(chiral) => chiral.thresholds().to_vec(),
            Shape::KMatrix(k_matrix) => vec![k_matrix.m_r],
            Shape::BreitWigner { mass, .. } => vec![*mass],
            Shape::Table(table) => table.masses().to_vec(),
        }
    }
}
