//! Gives radiated photons back to the particles that most probably emitted them.

use super::listing::Particle;
use semilep_core::events::four_vectors::{Decay, FourVector, breakup};

const D: usize = 0;
const PION: usize = 1;
const LEPTON: usize = 2;
const NEUTRINO: usize = 3;
/// In GeV. The D* peak holds so many decays that the few photons wrongly given to its pion would
/// add 6% to the first mass bin above it.
const END_OF_D_STAR_PEAK: f64 = 2.02;

pub(super) struct Photons {
    pub(super) of_b: Vec<FourVector>,
    /// `None` if the D and the pion come from the B itself.
    pub(super) of_resonance: Option<Vec<FourVector>>,
}

impl Photons {
    pub(super) fn all(&self) -> impl Iterator<Item = &FourVector> {
        self.of_b.iter().chain(self.of_resonance.iter().flatten())
    }
}

/// The D, π, ℓ and ν on their mass shells, and with the photons' momenta.
pub(super) fn before_radiation(products: [Particle; 4], photons: &Photons) -> Decay {
    let bare = Decay(products.map(|particle| particle.vector));
    let b = photons.all().fold(bare.sum(), |sum, photon| sum + *photon);
    let (mut dressed, mut radiated) = (bare.0, [false; 4]);
    let mut give_back = |photon: FourVector, candidates: &[usize]| {
        let weight = |at: usize| emission_weight(&products[at], photon, b);
        let likeliest = candidates
            .iter()
            .max_by(|x, y| weight(**x).total_cmp(&weight(**y)));
        if let Some(&at) = likeliest {
            (dressed[at], radiated[at]) = (dressed[at] + photon, true);
        }
    };
    // A resonance has the mass of its products, whatever was radiated before it decayed.
    let in_peak = (bare.0[D] + bare.0[PION]).mass_squared() < END_OF_D_STAR_PEAK.powi(2);
    let at_b: &[usize] = if photons.of_resonance.is_some() || in_peak {
        &[LEPTON]
    } else {
        &[D, PION, LEPTON]
    };
    photons
        .of_b
        .iter()
        .for_each(|photon| give_back(*photon, at_b));
    let at_resonance = photons.of_resonance.iter().flatten();
    at_resonance.for_each(|photon| give_back(*photon, &[D, PION]));
    let masses = [
        products[D].mass,
        products[PION].mass,
        products[LEPTON].mass,
        0.0,
    ];
    for (first, second) in [(D, PION), (LEPTON, NEUTRINO)] {
        if radiated[first] || radiated[second] {
            [dressed[first], dressed[second]] = on_shell(
                [dressed[first], dressed[second]],
                [masses[first], masses[second]],
            );
        }
    }
    Decay(dressed)
}

/// The angular factor of soft radiation from one charge, β² sin²θ/(1 − β cosθ)², in the frame of `b`.
fn emission_weight(particle: &Particle, photon: FourVector, b: FourVector) -> f64 {
    if matches!(particle.code, 111 | 421 | -421) {
        return f64::NEG_INFINITY;
    }
    let own = particle.vector.in_rest_frame_of(b);
    let (velocity, direction) = (
        own.momentum / own.energy,
        photon.in_rest_frame_of(b).momentum.normalize(),
    );
    velocity.cross(&direction).norm_squared() / (1.0 - velocity.dot(&direction)).powi(2)
}

/// Two particles of these masses with the pair's sum and axis, which leaves all five variables as they are.
fn on_shell([first, second]: [FourVector; 2], masses: [f64; 2]) -> [FourVector; 2] {
    let pair = first + second;
    let mass = pair.mass_squared().sqrt();
    let momentum =
        breakup(mass, masses[0], masses[1]) * first.in_rest_frame_of(pair).momentum.normalize();
    [(masses[0], momentum), (masses[1], -momentum)]
        .map(|(own, momentum)| FourVector::on_shell(own, momentum).boosted(pair, mass))
}
