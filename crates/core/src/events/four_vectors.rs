//! The five variables from four-vectors, and back. `docs/conventions.md` defines the angles.

use super::Event;
use nalgebra::{UnitQuaternion, Vector3};
use std::f64::consts::TAU;
use std::ops::{Add, Sub};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FourVector {
    pub energy: f64,
    pub momentum: Vector3<f64>,
}

impl FourVector {
    pub fn new([energy, x, y, z]: [f64; 4]) -> Self {
        Self {
            energy,
            momentum: Vector3::new(x, y, z),
        }
    }

    pub fn on_shell(mass: f64, momentum: Vector3<f64>) -> Self {
        Self {
            energy: (mass * mass + momentum.norm_squared()).sqrt(),
            momentum,
        }
    }

    /// E, px, py and pz.
    pub fn components(self) -> [f64; 4] {
        [
            self.energy,
            self.momentum.x,
            self.momentum.y,
            self.momentum.z,
        ]
    }

    pub fn mass_squared(self) -> f64 {
        self.energy * self.energy - self.momentum.norm_squared()
    }

    /// From the rest frame of a particle of this `mass`, to the frame where that has the four-vector `parent`.
    pub fn boosted(self, parent: Self, mass: f64) -> Self {
        let energy = (self.energy * parent.energy + self.momentum.dot(&parent.momentum)) / mass;
        let along = (self.energy + energy) / (parent.energy + mass);
        Self {
            energy,
            momentum: self.momentum + along * parent.momentum,
        }
    }

    pub fn in_rest_frame_of(self, parent: Self) -> Self {
        let reversed = Self {
            momentum: -parent.momentum,
            ..parent
        };
        self.boosted(reversed, parent.mass_squared().sqrt())
    }

    pub fn rotated(self, rotation: &UnitQuaternion<f64>) -> Self {
        Self {
            momentum: rotation * self.momentum,
            ..self
        }
    }
}

impl Add for FourVector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            energy: self.energy + other.energy,
            momentum: self.momentum + other.momentum,
        }
    }
}

impl Sub for FourVector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            energy: self.energy - other.energy,
            momentum: self.momentum - other.momentum,
        }
    }
}

/// The masses that turn five variables into four-vectors.
#[derive(Clone, Copy, Debug)]
pub struct Masses {
    pub b: f64,
    pub d: f64,
    pub pion: f64,
    pub lepton: f64,
}

/// The D, the pion, the charged lepton and the neutrino, in any one frame.
#[derive(Clone, Copy, Debug)]
pub struct Decay(pub [FourVector; 4]);

/// χ in [0, 2π).
#[inline]
pub fn wrap_chi(chi: f64) -> f64 {
    if (0.0..TAU).contains(&chi) {
        return chi;
    }
    // A tiny negative angle would round to 2π itself.
    chi.rem_euclid(TAU).min(TAU.next_down())
}

/// The flip χ → 2π − χ for ℓ⁺, which gives both charges one distribution. It is its own inverse.
pub fn flip_chi(chi: f64, lepton_charge: f64) -> f64 {
    wrap_chi(if lepton_charge > 0.0 { -chi } else { chi })
}

impl Decay {
    /// The B.
    pub fn sum(&self) -> FourVector {
        let [d, pion, lepton, neutrino] = self.0;
        d + pion + lepton + neutrino
    }

    /// An angle is NaN where a momentum that defines it vanishes or a pair is not time-like.
    pub fn variables(&self, lepton_charge: f64) -> Event {
        let b = self.sum();
        let [d, pion, lepton, neutrino] = self.0.map(|particle| particle.in_rest_frame_of(b));
        let (hadrons, leptons) = (d + pion, lepton + neutrino);
        let axis = hadrons.momentum.normalize();
        let d = d.in_rest_frame_of(hadrons).momentum.normalize();
        let lepton = lepton.in_rest_frame_of(leptons).momentum.normalize();
        let (d_across, lepton_across) = (axis.cross(&d), axis.cross(&lepton));
        let chi = f64::atan2(
            axis.dot(&lepton_across.cross(&d_across)),
            lepton_across.dot(&d_across),
        );
        Event {
            q2: leptons.mass_squared(),
            m_dpi: hadrons.mass_squared().sqrt(),
            cos_theta: axis.dot(&d),
            cos_theta_l: -axis.dot(&lepton),
            chi: if chi.is_nan() {
                chi
            } else {
                flip_chi(chi, lepton_charge)
            },
        }
    }

    /// In the B rest frame, with the Dπ system along +z and the charged lepton at azimuth zero.
    pub fn of(event: &Event, lepton_charge: f64, masses: &Masses) -> Self {
        let m = event.m_dpi.max(masses.d + masses.pion);
        // Rounding q² to f32 can put it just past an end point, and the boost needs q² > 0.
        let q = event
            .q2
            .sqrt()
            .min(masses.b - m)
            .max(masses.lepton)
            .max(1e-12);
        let recoil = Vector3::z() * breakup(masses.b, m, q);
        let pair = |mass: f64, flight: Vector3<f64>, parts: [f64; 2], cosine: f64, azimuth: f64| {
            let sine = (1.0 - cosine * cosine).max(0.0).sqrt();
            let (sin_azimuth, cos_azimuth) = azimuth.sin_cos();
            let direction = Vector3::new(sine * cos_azimuth, sine * sin_azimuth, cosine);
            let momentum = breakup(mass, parts[0], parts[1]) * direction;
            [
                FourVector::on_shell(parts[0], momentum),
                FourVector::on_shell(parts[1], -momentum),
            ]
            .map(|part| part.boosted(FourVector::on_shell(mass, flight), mass))
        };
        let chi = flip_chi(event.chi, lepton_charge);
        let [d, pion] = pair(m, recoil, [masses.d, masses.pion], event.cos_theta, chi);
        let [lepton, neutrino] = pair(q, -recoil, [masses.lepton, 0.0], -event.cos_theta_l, 0.0);
        Self([d, pion, lepton, neutrino])
    }
}

/// The momentum of either product of a two-body decay, in the parent's frame.
pub fn breakup(parent: f64, first: f64, second: f64) -> f64 {
    let (sum, difference) = (first + second, first - second);
    let kallen = (parent - sum) * (parent + sum) * (parent - difference) * (parent + difference);
    kallen.max(0.0).sqrt() / (2.0 * parent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::{Purpose, Stream};
    use rand::RngExt;

    fn assert_same(found: Event, expected: [f64; 5]) {
        let found = [
            found.q2,
            found.m_dpi,
            found.cos_theta,
            found.cos_theta_l,
            found.chi,
        ];
        let close = found
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() < 1e-9);
        assert!(close, "{found:?} is not {expected:?}");
    }

    #[test]
    fn evtgen_four_vectors_give_the_reference_angles_in_any_frame() {
        let mut random = Stream::new(1, Purpose::Orientation, 0);
        let mut vector = |size: f64| Vector3::from_fn(|_, _| random.random_range(-size..size));
        let rows = include_str!("../../../../tests/reference/evtgen_angles.csv")
            .lines()
            .skip(1);
        assert_eq!(rows.clone().count(), 20);
        for row in rows {
            let row: Vec<f64> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
            let particles =
                [1, 5, 9, 13].map(|at| FourVector::new(row[at..at + 4].try_into().unwrap()));
            let expected = row[17..].try_into().unwrap();
            assert_same(Decay(particles).variables(row[0]), expected);
            for _ in 0..50 {
                let rotation = UnitQuaternion::from_scaled_axis(vector(3.0));
                let frame = FourVector::on_shell(1.0, vector(5.0));
                let moved =
                    particles.map(|particle| particle.rotated(&rotation).boosted(frame, 1.0));
                assert_same(Decay(moved).variables(row[0]), expected);
            }
        }
    }

    #[test]
    fn four_vectors_give_back_the_variables_for_both_charges() {
        let masses = Masses {
            b: 5.28,
            d: 1.87,
            pion: 0.14,
            lepton: 1.777,
        };
        let event = Event {
            q2: 5.0,
            m_dpi: 2.1,
            cos_theta: -0.3,
            cos_theta_l: 0.8,
            chi: 1.0,
        };
        for charge in [-1.0, 1.0] {
            assert_same(
                Decay::of(&event, charge, &masses).variables(charge),
                [5.0, 2.1, -0.3, 0.8, 1.0],
            );
        }
    }
}
