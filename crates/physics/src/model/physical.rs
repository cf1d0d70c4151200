//! The physical point that stands for a reconstructed event.

use super::assembly::Model;

/// The rate vanishes on the edges of phase space, so a point is moved this far inside: in GeV for the
/// mass, and in GeV² for q².
const INSIDE: [f64; 2] = [1e-8, 1e-6];

impl Model {
    /// The nearest q² and mass at which this model's channel and lepton have a rate. Resolution can push
    /// an event's out of their ranges.
    #[inline]
    #[doc(hidden)]
    pub fn nearest_physical(&self, q2: f64, mass: f64) -> (f64, f64) {
        let channel = self.channel();
        let heaviest = channel.b_mass() - self.lepton().mass();
        let mass = (mass.min(heaviest - INSIDE[0])).max(channel.pair().threshold() + INSIDE[0]);
        let (low, high) = self.q2_range(mass);
        let lowest = (low * (1.0 + INSIDE[1])).max(INSIDE[1] * INSIDE[1]);
        (q2.min(high - INSIDE[1]).max(lowest), mass)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use semilep_core::events::Event;

    #[test]
    fn a_point_outside_moves_to_the_edge_and_has_a_rate() {
        let model = Model::default().with(&[("lepton", "mu")]).unwrap();
        let at = |q2, m_dpi| Event {
            q2,
            m_dpi,
            cos_theta: 0.3,
            cos_theta_l: -0.2,
            chi: 1.0,
        };
        assert_eq!(model.nearest_physical(4.0, 2.1), (4.0, 2.1));
        // From the PDG's masses: mμ², (M_B − 2.1)² and m_D + m_π.
        for (outside, q2, m_dpi) in [
            (at(-0.4, 2.1), 0.0112, 2.1),
            (at(11.0, 2.1), 10.108, 2.1),
            (at(4.0, 2.0), 4.0, 2.0092),
        ] {
            let found = model.nearest_physical(outside.q2, outside.m_dpi);
            let found = at(found.0, found.1);
            assert!((found.q2 - q2).abs() < 1e-3, "{found:?}");
            assert!((found.m_dpi - m_dpi).abs() < 1e-4, "{found:?}");
            assert!(model.rate(&outside) == 0.0 && model.rate(&found) > 0.0);
        }
    }
}
