//! How the S wave varies within each mass bin, where that is not as in the model.
//!
//! A bin has one size and one phase, so a fit through a detector is unbiased only if the rest is right.

use super::binning::Binning;
use num_complex::Complex64;
use semilep_core::math::angles::unit;
use semilep_physics::Model;

/// The table's step in √(M − threshold), in which phases are smooth. The table ends 0.64 GeV above threshold.
const STEP: f64 = 0.002;
const STEPS: usize = 400;

/// The default is the model's own.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// The amplitude over the model's.
    ratios: Vec<Complex64>,
    /// What takes each bin's mean size and phase out of them.
    means: Vec<Complex64>,
}

impl Shape {
    /// The shape of an elastic amplitude with this δ₀(M), in radians.
    pub fn new(model: &Model, binning: &Binning, delta0: impl Fn(f64) -> f64) -> Self {
        let pair = binning.pair;
        let ratio = |mass: f64| {
            let elastic =
                Complex64::from_polar(delta0(mass).sin() / pair.phase_space(mass), delta0(mass));
            Some(elastic / model.s_wave().production_amplitude(mass))
                .filter(|ratio| ratio.is_finite())
                .unwrap_or(Complex64::ONE)
        };
        let shown = binning.phases_of(&binning.masses().map(&delta0).collect::<Vec<_>>());
        let mean = |bin: usize| {
            let size = ratio(binning.mean_mass(bin)).norm().max(f64::MIN_POSITIVE);
            unit(binning.model_phases()[bin] * shown[bin].conj()) / size
        };
        Self {
            ratios: (0..STEPS)
                .map(|step| ratio(pair.threshold() + ((step as f64 + 0.5) * STEP).powi(2)))
                .collect(),
            means: (0..binning.bins()).map(mean).collect(),
        }
    }

    /// What multiplies the model's S wave in `bin`, at `excess` GeV above threshold.
    pub(crate) fn factor(&self, bin: usize, excess: f64) -> Complex64 {
        let Some(mean) = self.means.get(bin) else {
            return Complex64::ONE;
        };
        let position = (excess.max(0.0).sqrt() / STEP - 0.5).clamp(0.0, STEPS as f64 - 1.001);
        let (below, share) = (position as usize, position.fract());
        mean * (self.ratios[below] * (1.0 - share) + self.ratios[below + 1] * share)
    }
}
