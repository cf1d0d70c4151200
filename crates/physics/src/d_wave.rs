//! The D₂*(2460): a Breit–Wigner with a Blatt–Weisskopf barrier.

use super::kinematics::Pair;
use num_complex::Complex64;
use std::f64::consts::PI;

#[derive(Clone, Debug)]
pub struct DWave {
    pub pair: Pair,
    pub q0: f64,
    pub mass: f64,
    pub width: f64,
}

impl DWave {
    fn phase_space_with_barrier(&self, mass: f64) -> f64 {
        let x2 = (self.pair.momentum(mass) / self.q0).powi(2);
        self.pair.phase_space(mass) * x2 * x2 / (9.0 + 3.0 * x2 + x2 * x2)
    }

    /// A₂ before normalisation.
    pub fn line_shape(&self, mass: f64) -> Complex64 {
        let running = self.mass * self.width * self.phase_space_with_barrier(mass)
            / self.phase_space_with_barrier(self.mass);
        (running / PI).sqrt() / Complex64::new(self.mass * self.mass - mass * mass, -running)
    }
}
