//! Exact rules for integrals over a mass bin of an ideal detector.

use super::amplitudes::{Amplitudes, angles_of};
use super::waves::Waves;
use semilep_core::events::Event;
use semilep_core::math::quadrature::Rule;
use std::f64::consts::TAU;

/// Numbers of points in cosθ, cosθℓ and χ.
pub(crate) type Orders = [usize; 3];
/// Integrates the rate exactly, the D wave included.
pub(crate) const FOR_RATE: Orders = [3, 2, 3];
/// Also with a factor of degree three in cosθ, five in cosθℓ and two in χ.
pub(crate) const FOR_MOMENTS: Orders = [4, 4, 5];

/// Visits the points of a product rule over a bin, each with its volume and its amplitudes.
///
/// Odd powers of a sine come with odd harmonics of χ and cancel, so the rest is a polynomial.
pub(crate) fn integrate(
    amplitudes: &Amplitudes,
    bin: usize,
    orders: Orders,
    mut visit: impl FnMut(&Event, f64, &[Waves; 2]),
) {
    let mut directions = Vec::new();
    let [hadron, lepton] = [orders[0], orders[1]].map(Rule::new);
    let chi_step = TAU / orders[2] as f64;
    for (cos_theta, first) in hadron.on(-1.0, 1.0) {
        for (cos_theta_l, second) in lepton.on(-1.0, 1.0) {
            directions.extend((0..orders[2]).map(|i| {
                let event = Event {
                    cos_theta,
                    cos_theta_l,
                    chi: chi_step * i as f64,
                    ..Event::default()
                };
                (event, angles_of(&event), first * second * chi_step)
            }));
        }
    }
    let (low, high) = amplitudes.masses(bin);
    for (m_dpi, mass_step) in amplitudes.model.mass_nodes(low, high) {
        for (q2, q2_step) in amplitudes.model.q2_nodes(m_dpi) {
            let hadronic = amplitudes.hadronic(bin, q2, m_dpi);
            for (event, angles, step) in &directions {
                visit(
                    &Event {
                        q2,
                        m_dpi,
                        ..*event
                    },
                    mass_step * q2_step * step,
                    &hadronic.waves(angles),
                );
            }
        }
    }
}
