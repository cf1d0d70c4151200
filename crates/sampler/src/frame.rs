//! Gives generated events a charge, an orientation and a moving B.

use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use rand::RngExt;
use semilep_core::error::{Error, Result};
use semilep_core::events::Event;
use semilep_core::events::four_vectors::{Decay, FourVector, Masses, breakup};
use semilep_core::rng::{Purpose, Stream};
use semilep_physics::Model;
use std::f64::consts::TAU;

const UPSILON_4S: f64 = 10.5794;

/// The frame in which four-vectors are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame {
    /// The B is at rest.
    #[default]
    BRest,
    /// The B comes from an Υ(4S) at rest, with the beams along z.
    UpsilonRest,
    /// The laboratory of Belle II: 7.007 GeV electrons on 4 GeV positrons, each 41.5 mrad from the z axis.
    Belle2,
    /// The laboratory of Belle: 7.998 GeV electrons, 22 mrad from the z axis, on 3.499 GeV positrons along it.
    Belle,
}

impl Frame {
    const ALL: [Self; 4] = [Self::BRest, Self::UpsilonRest, Self::Belle2, Self::Belle];

    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::BRest => "b-rest",
            Self::UpsilonRest => "upsilon",
            Self::Belle2 => "belle2",
            Self::Belle => "belle",
        }
    }

    /// The momenta of the electron and the positron.
    fn beams(self) -> Option<[Vector3<f64>; 2]> {
        let beams = |electron: f64, tilt: f64, positron: f64, other_tilt: f64| {
            Some([
                electron * Vector3::new(tilt.sin(), 0.0, tilt.cos()),
                positron * Vector3::new(other_tilt.sin(), 0.0, -other_tilt.cos()),
            ])
        };
        match self {
            Self::BRest => None,
            Self::UpsilonRest => beams(UPSILON_4S / 2.0, 0.0, UPSILON_4S / 2.0, 0.0),
            Self::Belle2 => beams(7.007, 0.0415, 4.0, 0.0415),
            Self::Belle => beams(7.998, 0.022, 3.499, 0.0),
        }
    }
}

impl std::str::FromStr for Frame {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|frame| frame.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            Error::input(format!(
                "`{text}` is not a frame; choose from {}",
                Self::ALL.map(Self::name).join(", ")
            ))
        })
    }
}

/// One event as a detector simulation wants it.
pub struct Placed {
    pub decay: Decay,
    pub lepton_charge: i32,
}

pub(crate) fn masses_of(model: &Model) -> Masses {
    let pair = model.channel().pair();
    Masses {
        b: model.channel().b_mass(),
        d: pair.heavy,
        pion: pair.light,
        lepton: model.lepton().mass(),
    }
}

pub struct Placer {
    seed: u64,
    pub masses: Masses,
    lepton_charge: Option<i8>,
    /// The Υ(4S), and the rotation from z to the beam axis in its rest frame.
    upsilon: Option<(FourVector, UnitQuaternion<f64>)>,
}

impl Placer {
    pub fn new(model: &Model, seed: u64, frame: Frame, lepton_charge: Option<i8>) -> Self {
        let upsilon = frame.beams().map(|[electron, positron]| {
            let upsilon = FourVector::on_shell(UPSILON_4S, electron + positron);
            let axis = FourVector::on_shell(0.0, electron)
                .in_rest_frame_of(upsilon)
                .momentum;
            (
                upsilon,
                UnitQuaternion::rotation_between(&Vector3::z(), &axis).unwrap_or_default(),
            )
        });
        Self {
            upsilon,
            ..Self::at_rest(seed, masses_of(model), lepton_charge)
        }
    }

    pub(crate) fn at_rest(seed: u64, masses: Masses, lepton_charge: Option<i8>) -> Self {
        Self {
            seed,
            masses,
            lepton_charge,
            upsilon: None,
        }
    }

    /// The random numbers depend on the seed and the event's `index` alone.
    pub fn place(&self, event: &Event, index: u64) -> Placed {
        let mut stream = Stream::new(self.seed, Purpose::Orientation, index);
        let mut uniform = || (f64::from(stream.random::<u32>()) + 0.5) / 2_f64.powi(32);
        let drawn = if uniform() < 0.5 { -1 } else { 1 };
        let lepton_charge = self.lepton_charge.unwrap_or(drawn);
        // A uniform point on the 3-sphere is a uniform rotation.
        let (share, (sin_a, cos_a), (sin_b, cos_b)) = (
            uniform(),
            (TAU * uniform()).sin_cos(),
            (TAU * uniform()).sin_cos(),
        );
        let (a, b) = (share.sqrt(), (1.0 - share).sqrt());
        let rotation = UnitQuaternion::new_unchecked(Quaternion::new(
            a * cos_a,
            a * sin_a,
            b * cos_b,
            b * sin_b,
        ));
        let Decay(at_rest) = Decay::of(event, lepton_charge.into(), &self.masses);
        let mut particles = at_rest.map(|particle| particle.rotated(&rotation));
        if let Some((upsilon, beam_axis)) = &self.upsilon {
            // A vector state decays into two scalars as sin²θ about the beams; this inverts its integral.
            let cosine = 2.0 * ((2.0 * uniform() - 1.0).asin() / 3.0).sin();
            let (sine, (sin_phi, cos_phi)) =
                ((1.0 - cosine * cosine).sqrt(), (TAU * uniform()).sin_cos());
            let mass = self.masses.b;
            let direction = beam_axis * Vector3::new(sine * cos_phi, sine * sin_phi, cosine);
            let parent = FourVector::on_shell(mass, breakup(UPSILON_4S, mass, mass) * direction)
                .boosted(*upsilon, UPSILON_4S);
            particles = particles.map(|particle| particle.boosted(parent, mass));
        }
        Placed {
            decay: Decay(particles),
            lepton_charge: lepton_charge.into(),
        }
    }
}
