//! B → D*πℓν in which the D*'s photon or π⁰ is lost, so that it looks like the signal.
//!
//! It is a toy, and our choice: three unpolarised resonances, and an isotropic lepton pair.

use super::assembly::Model;
use crate::constants::{D_PLUS, D_STAR_PLUS, D_STAR_ZERO, PI_ZERO};
use crate::kinematics::root_kallen;
use nalgebra::Vector3;
use rand::RngExt;
use rand_distr::{Distribution, UnitSphere};
use semilep_core::events::Event;
use semilep_core::events::four_vectors::{Decay, FourVector, Masses, breakup};
use semilep_core::rng::Stream;
use std::f64::consts::{PI, TAU};

/// The masses and widths of the D₁(2420), the D₁(2430) and the D₂*(2460), as the PDG lists them. Each
/// is drawn as often as it stands here.
const RESONANCES: [(f64, f64); 5] = [
    (2.4221, 0.0313),
    (2.4221, 0.0313),
    (2.412, 0.314),
    (2.412, 0.314),
    (2.4611, 0.0473),
];
const HEAVIEST: f64 = 2.8;
const PHOTON_SHARE: f64 = 1.0 / 3.0;

impl Model {
    /// The five variables that a tagged analysis finds, with the lost particle as part of the neutrino.
    #[doc(hidden)]
    pub fn feed_down_event(&self, stream: &mut Stream) -> Event {
        let (pair, b_mass) = (self.channel().pair(), self.channel().b_mass());
        let d_star = if pair.heavy == D_PLUS {
            D_STAR_PLUS
        } else {
            D_STAR_ZERO
        };
        let (q2, m_dpi) = loop {
            let (mass, width) = RESONANCES[stream.random_range(0..RESONANCES.len())];
            let mass = mass + 0.5 * width * (PI * (stream.random::<f64>() - 0.5)).tan();
            if !(d_star + pair.light..HEAVIEST).contains(&mass) {
                continue;
            }
            let (lowest, highest) = self.q2_range(mass);
            let q2 = stream.random_range(lowest..highest);
            if stream.random::<f64>() * root_kallen(b_mass, mass, 0.0)
                < root_kallen(b_mass, mass, q2)
            {
                break (q2, mass);
            }
        };
        let whole = Event {
            q2,
            m_dpi,
            cos_theta: stream.random_range(-1.0..1.0),
            cos_theta_l: stream.random_range(-1.0..1.0),
            chi: stream.random_range(0.0..TAU),
        };
        let masses = Masses {
            b: b_mass,
            d: d_star,
            pion: pair.light,
            lepton: self.lepton().mass(),
        };
        let Decay([parent, pion, lepton, neutrino]) = Decay::of(&whole, -1.0, &masses);
        let lost = if stream.random_bool(PHOTON_SHARE) {
            0.0
        } else {
            PI_ZERO
        };
        let momentum = Vector3::from(Distribution::<[f64; 3]>::sample(&UnitSphere, stream))
            * breakup(d_star, pair.heavy, lost);
        let d = FourVector::on_shell(pair.heavy, momentum).boosted(parent, d_star);
        Decay([d, pion, lepton, neutrino + (parent - d)]).variables(-1.0)
    }
}
