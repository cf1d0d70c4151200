//! Finds the decays B → Dπℓν in a full event.

use super::listing::{FullEvent, Particle};
use super::radiation::{Photons, before_radiation};
use semilep_core::events::four_vectors::{Decay, FourVector};
use semilep_core::events::species::Species;

const PHOTON: i32 = 22;
/// PHOTOS can keep a copy of each particle from before the radiation, with this status.
const HISTORY: i32 = 3;
/// No radiative decay has more, and the limit keeps the search linear in the size of an event.
const MAX_DAUGHTERS: usize = 64;

pub(super) struct Found {
    pub(super) species: Species,
    /// The code of the particle that decayed to Dπ, or zero if they come from the B itself.
    pub(super) resonance: i32,
    pub(super) decay: Decay,
    pub(super) photons: usize,
    /// Their sum, in the B frame.
    pub(super) photon_energy: f64,
}

pub(super) fn decays(event: &FullEvent) -> impl Iterator<Item = Found> {
    let is_b = |particle: &&Particle| matches!(particle.code, 511 | -511 | 521 | -521);
    let mesons = event.particles.iter().filter(is_b);
    mesons.filter_map(|b| decay_of(event, b))
}

/// A particle's daughters, and apart from them its photons.
fn daughters(event: &FullEvent, parent: &Particle) -> (Vec<Particle>, Vec<FourVector>) {
    let all = Some(event.daughters(parent)).filter(|all| all.len() <= MAX_DAUGHTERS);
    let real = all
        .into_iter()
        .flatten()
        .filter(|particle| particle.status != HISTORY);
    let (photons, others): (Vec<Particle>, _) = real.partition(|particle| particle.code == PHOTON);
    (others, photons.iter().map(|photon| photon.vector).collect())
}

fn decay_of(event: &FullEvent, b: &Particle) -> Option<Found> {
    let (mut products, of_b) = daughters(event, b);
    let (mut resonance, mut of_resonance) = (0, None);
    if products.len() == 3 {
        let is_hadron = |particle: &Particle| particle.code.unsigned_abs() > 100;
        let hadron = products.swap_remove(products.iter().position(is_hadron)?);
        let (pair, photons) = daughters(event, &hadron);
        products.extend(pair);
        (resonance, of_resonance) = (hadron.code, Some(photons));
    }
    let products: [Particle; 4] = products.try_into().ok()?;
    let (species, order) = Species::of(products.map(|particle| particle.code))?;
    // In B → Dπ D_s with D_s → ℓν, the leptons are the resonance's products.
    if resonance != 0 && order[0].min(order[1]) < 2 {
        return None;
    }
    // Some generators record a B⁰ that has mixed with the flavour of its birth.
    if species.codes()[0].abs() != b.code.abs() {
        return None;
    }
    let photons = Photons { of_b, of_resonance };
    let decay = before_radiation(order.map(|at| products[at]), &photons);
    let whole = decay.sum();
    let energy = |sum, photon: &FourVector| sum + photon.in_rest_frame_of(whole).energy;
    Some(Found {
        species,
        resonance,
        decay,
        photons: photons.all().count(),
        photon_energy: photons.all().fold(0.0, energy),
    })
}
