//! What the toy detector does to an event of a model.

use super::assembly::Model;
use crate::detector::Detector;
use crate::kinematics::root_kallen;
use semilep_core::events::Event;
use std::f64::consts::TAU;

impl Detector {
    /// p⁴/(p⁴ + p₀⁴) for the pion, times the same for the lepton.
    pub fn efficiency(&self, model: &Model, event: &Event) -> f64 {
        let turn_on = |(squared, half): (f64, Option<f64>)| match half {
            Some(half) if half > 0.0 => squared * squared / (squared * squared + half.powi(4)),
            _ => 1.0,
        };
        model
            .squared_momenta(event)
            .into_iter()
            .zip(self.half_efficiency)
            .map(turn_on)
            .product()
    }

    /// The event moved by five standard normal numbers, and mirrored at the ends of each range.
    pub fn smeared(
        &self,
        model: &Model,
        event: &Event,
        masses: (f64, f64),
        normal: [f64; 5],
    ) -> Event {
        let shift: [f64; 5] =
            std::array::from_fn(|i| self.resolution[i].unwrap_or(0.0) * normal[i]);
        let m_dpi = mirrored(event.m_dpi + shift[1], masses);
        Event {
            q2: mirrored(event.q2 + shift[0], model.q2_range(m_dpi)),
            m_dpi,
            cos_theta: mirrored(event.cos_theta + shift[2], (-1.0, 1.0)),
            cos_theta_l: mirrored(event.cos_theta_l + shift[3], (-1.0, 1.0)),
            chi: (event.chi + shift[4]).rem_euclid(TAU),
        }
    }
}

impl Model {
    /// Of the pion and the lepton, in the B frame.
    #[doc(hidden)]
    pub fn squared_momenta(&self, event: &Event) -> [f64; 2] {
        let (pair, b_mass, mass) = (self.channel().pair(), self.channel().b_mass(), event.m_dpi);
        let recoil = root_kallen(b_mass, mass, event.q2) / (2.0 * b_mass);
        let pair_energy = (recoil * recoil + mass * mass).sqrt();
        let k = pair.momentum(mass);
        let pion_energy = (k * k + pair.light * pair.light).sqrt();
        let pion = (pair_energy * pion_energy - recoil * k * event.cos_theta) / mass;
        let lepton_mass = self.lepton().mass();
        let r = if lepton_mass > 0.0 {
            lepton_mass * lepton_mass / event.q2
        } else {
            0.0
        };
        let lepton =
            0.5 * ((b_mass - pair_energy) * (1.0 + r) + recoil * (1.0 - r) * event.cos_theta_l);
        [(pion, pair.light), (lepton, lepton_mass)]
            .map(|(energy, mass)| (energy * energy - mass * mass).max(0.0))
    }
}

fn mirrored(value: f64, (low, high): (f64, f64)) -> f64 {
    let width = high - low;
    if (low..=high).contains(&value) || width <= 0.0 {
        return value;
    }
    high - ((value - low).rem_euclid(2.0 * width) - width).abs()
}
