//! The physical point that stands for a reconstructed event.

use crate::events::Event;
use crate::physics::Model;

/// The rate vanishes on the edges of phase space, so a point is moved this far inside, in GeV for
/// the mass and as a share of its range for q².
const INSIDE: f64 = 1e-6;

impl Model {
    /// The nearest point at which this model's channel and lepton have a rate. Resolution can push
    /// an event's q² and mass out of their ranges; its angles stay as they are.
    #[allow(dead_code)]
    pub(crate) fn nearest_physical(&self, event: &Event) -> Event {
        let channel = self.channel();
        let heaviest = channel.b_mass() - self.lepton().mass();
        let m_dpi = (event.m_dpi.min(heaviest - INSIDE)).max(channel.pair().threshold() + INSIDE);
        let (low, high) = self.q2_range(m_dpi);
        let margin = INSIDE * (high - low);
        Event {
            q2: event.q2.min(high - margin).max(low + margin),
            m_dpi,
            ..*event
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert_eq!(model.nearest_physical(&at(4.0, 2.1)), at(4.0, 2.1));
        // From the PDG's masses: mμ², (M_B − 2.1)² and m_D + m_π.
        for (outside, q2, m_dpi) in [
            (at(-0.4, 2.1), 0.0112, 2.1),
            (at(11.0, 2.1), 10.108, 2.1),
            (at(4.0, 2.0), 4.0, 2.0092),
        ] {
            let found = model.nearest_physical(&outside);
            assert!((found.q2 - q2).abs() < 1e-3, "{found:?}");
            assert!((found.m_dpi - m_dpi).abs() < 1e-4, "{found:?}");
            assert!(model.rate(&outside) == 0.0 && model.rate(&found) > 0.0);
        }
    }
}
