//! The D* line shape, with Chew–Mandelstam self-energies (Du et al., Eqs. 12, 20 and 21).

use super::channel::Channel;
use super::loops::Sigma1;
use num_complex::Complex64;
use semilep_core::math::quadrature::PiecewiseRule;
use std::f64::consts::PI;

/// B(D*⁺ → D⁰π⁺) and B(D*⁰ → D⁰π⁰).
const CHARGED_PION_FRACTION: f64 = 0.677;
const NEUTRAL_PION_FRACTION: f64 = 0.647;

#[derive(Clone, Debug)]
pub struct PWave {
    channel: Channel,
    charged_pion: Sigma1,
    neutral_pion: Sigma1,
    /// g*².
    pub(crate) coupling_squared: f64,
    /// Re Π(M*²). Eq. 20 subtracts one channel's; subtracting both puts the peak at M*.
    mass_shift: f64,
}

impl PWave {
    /// `charged_width` is Γ(D*⁺), which fixes the coupling in all channels.
    pub fn new(channel: Channel, q0: f64, charged_width: f64) -> Self {
        let charged = Channel::DZeroPiPlus;
        let peak = charged.d_star_mass();
        let mut wave = Self {
            channel,
            charged_pion: Sigma1::new(channel.charged_pion_pair(), q0),
            neutral_pion: Sigma1::new(channel.neutral_pion_pair(), q0),
            coupling_squared: peak * CHARGED_PION_FRACTION * charged_width
                / Sigma1::new(charged.pair(), q0).imaginary_part(peak),
            mass_shift: 0.0,
        };
        wave.mass_shift = wave.self_energy(channel.d_star_mass()).re;
        wave
    }

    fn self_energy(&self, mass: f64) -> Complex64 {
        self.coupling_squared
            * (self.charged_pion.on_real_axis(mass) + 0.5 * self.neutral_pion.on_real_axis(mass))
    }

    fn denominator(&self, mass: f64) -> Complex64 {
        let peak = self.channel.d_star_mass();
        let bare = Complex64::new(
            (peak - mass) * (peak + mass),
            -peak * self.channel.d_star_radiative_width(),
        );
        bare - (self.self_energy(mass) - self.mass_shift)
    }

    /// The total width of the D* at its peak.
    pub fn width(&self) -> f64 {
        let peak = self.channel.d_star_mass();
        -self.denominator(peak).im / peak
    }

    /// δ₁ = arg A₁, in radians.
    pub fn phase(&self, mass: f64) -> f64 {
        -self.denominator(mass).arg()
    }

    /// A₁ before normalisation.
    pub fn line_shape(&self, mass: f64) -> Complex64 {
        let share = if self.channel.has_neutral_pion() {
            0.5 * self.neutral_pion.imaginary_part(mass)
        } else {
            self.charged_pion.imaginary_part(mass)
        };
        (self.coupling_squared * share / PI).sqrt() / self.denominator(mass)
    }

    pub fn landmarks(&self) -> [f64; 3] {
        [
            self.channel.charged_pion_pair().threshold(),
            self.channel.neutral_pion_pair().threshold(),
            self.channel.d_star_mass(),
        ]
    }

    /// N_P, which gives the D*'s main decay its measured share of the narrow-width rate (Eq. 21).
    ///
    /// `narrow_rate` is the rate for a stable vector meson of the given mass.
    pub(crate) fn normalisation(&self, narrow_rate: impl Fn(f64) -> f64) -> f64 {
        let (main_decay, pair, isospin, fraction) = self.channel.pick(
            (
                &self.neutral_pion,
                self.channel.neutral_pion_pair(),
                0.5,
                NEUTRAL_PION_FRACTION,
            ),
            (
                &self.charged_pion,
                self.channel.charged_pion_pair(),
                1.0,
                CHARGED_PION_FRACTION,
            ),
        );
        let spectrum = |mass: f64| {
            2.0 * mass * isospin * self.coupling_squared * main_decay.imaginary_part(mass)
                / (PI * self.denominator(mass).norm_sqr())
        };
        let (low, high) = (pair.threshold(), self.channel.b_mass());
        let nodes =
            PiecewiseRule::adapted_to(|mass| [spectrum(mass)], low, high, &self.landmarks())
                .on(low, high);
        let total: f64 = nodes
            .iter()
            .map(|&(mass, weight)| weight * spectrum(mass) * narrow_rate(mass))
            .sum();
        (fraction * narrow_rate(self.channel.d_star_mass()) / total).sqrt()
    }
}
