//! The rate integrated over all angles, where the waves do not interfere.

use super::assembly::{Model, Parts};
use semilep_core::math::quadrature::{Rule, cut_points};
use std::f64::consts::PI;
use std::sync::LazyLock;

impl Model {
    /// The branching fraction within the model's mass range.
    pub fn branching_fraction(&self) -> f64 {
        let (low, high) = self.mass_range();
        self.branching_fractions(low, high).iter().sum()
    }

    /// Of the S, P and D wave between two masses, whatever the model's mass range.
    #[doc(hidden)]
    pub fn branching_fractions(&self, low: f64, high: f64) -> [f64; 3] {
        self.0.branching_fractions(low, high, self.lepton().mass())
    }

    /// dB/dM of the S, P and D wave.
    #[doc(hidden)]
    pub fn mass_spectrum(&self, mass: f64) -> [f64; 3] {
        self.0.mass_spectrum(mass, self.lepton().mass())
    }

    /// Positions and weights that integrate the line shapes to about 1e-9, peaks and cusps included.
    #[doc(hidden)]
    pub fn mass_nodes(&self, low: f64, high: f64) -> Vec<(f64, f64)> {
        self.0.mass_nodes(low, high)
    }

    /// Positions and weights for an integral over all q² at one mass.
    #[doc(hidden)]
    pub fn q2_nodes(&self, mass: f64) -> Vec<(f64, f64)> {
        self.q2_nodes_within(mass, (0.0, f64::INFINITY))
    }

    pub(crate) fn q2_nodes_within(&self, mass: f64, (low, high): (f64, f64)) -> Vec<(f64, f64)> {
        let (q2_min, q2_max) = self.q2_range(mass);
        q2_nodes(low.max(q2_min), high.min(q2_max), q2_min)
    }

    /// Masses at which a line shape has a cusp, a kink or a peak.
    #[doc(hidden)]
    pub fn landmarks(&self) -> Vec<f64> {
        [
            &self.s_wave().landmarks()[..],
            &self.p_wave().landmarks(),
            &[self.d_wave().mass],
        ]
        .concat()
    }
}

impl Parts {
    fn mass_nodes(&self, low: f64, high: f64) -> Vec<(f64, f64)> {
        let channel = self.config.channel;
        self.mass_rule.on(
            low.max(channel.pair().threshold()),
            high.min(channel.b_mass()),
        )
    }

    /// The branching fraction of each wave, if its line shape were a δ function in s at `mass`.
    pub(super) fn narrow_rates(&self, mass: f64, lepton_mass: f64) -> [f64; 3] {
        let (q2_min, q2_max) = (
            lepton_mass * lepton_mass,
            (self.config.channel.b_mass() - mass).powi(2),
        );
        let mut sums = [0.0; 3];
        for (q2, step) in q2_nodes(q2_min, q2_max, q2_min) {
            let [non_flip, flip] = self.rate_factors(q2, mass, lepton_mass);
            for (sum, h) in sums.iter_mut().zip(self.helicities(q2, mass)) {
                let spin_one = h.zero * h.zero + h.plus * h.plus + h.minus * h.minus;
                *sum +=
                    step * (non_flip * spin_one + flip * (0.5 * spin_one + 1.5 * h.time * h.time));
            }
        }
        sums.map(|sum| sum * 32.0 * PI / 3.0 / (2.0 * mass))
    }

    fn mass_spectrum(&self, mass: f64, lepton_mass: f64) -> [f64; 3] {
        let (shapes, rates) = (self.line_shapes(mass), self.narrow_rates(mass, lepton_mass));
        std::array::from_fn(|wave| 2.0 * mass * shapes[wave].norm_sqr() * rates[wave])
    }

    pub(super) fn branching_fractions(&self, low: f64, high: f64, lepton_mass: f64) -> [f64; 3] {
        self.mass_nodes(low, high)
            .into_iter()
            .fold([0.0; 3], |sums, (mass, step)| {
                let spectrum = self.mass_spectrum(mass, lepton_mass);
                std::array::from_fn(|wave| sums[wave] + step * spectrum[wave])
            })
    }
}

/// The rate goes as a square root at both ends of q², and varies on the scale of mℓ² above mℓ².
fn q2_nodes(low: f64, high: f64, lepton_mass_squared: f64) -> Vec<(f64, f64)> {
    static RULE: LazyLock<Rule> = LazyLock::new(|| Rule::new(20));
    let pieces = cut_points(
        low,
        high,
        &[20.0 * lepton_mass_squared, 2000.0 * lepton_mass_squared],
    );
    pieces
        .windows(2)
        .flat_map(|piece| RULE.on_with_root_ends(piece[0], piece[1]))
        .collect()
}
