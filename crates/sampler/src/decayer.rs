//! Single decays for another generator, with that generator's particles and random numbers.

use crate::frame::{Placer, masses_of};
use crate::generator::SingleEvents;
use semilep_core::error::{Error, Result};
use semilep_core::events::Event;
use semilep_core::events::four_vectors::Masses;
use semilep_core::events::species::Species;
use semilep_physics::Model;
use std::path::Path;

/// In GeV. Particle tables differ by a tenth of an MeV, and the D⁺ and the D⁰ by 4.8 MeV.
const MASS_TOLERANCE: f64 = 0.002;

/// Decays one B at a time, for a generator of full events such as EvtGen.
///
/// It keeps no state between decays, so the host's random numbers alone decide each of them.
///
/// ```
/// // B⁻ → D⁺ π⁻ μ⁻ ν̄
/// # mod semilep { pub use {semilep_core::error::Error, semilep_sampler::Decayer}; }
/// let decayer = semilep::Decayer::new([-521, 411, -211, 13, -14], None, &[])?;
/// let products = decayer.decay(1, 2, [5.27933, 1.86965, 0.13957, 0.10566, 0.0])?;
/// let energy: f64 = products.iter().map(|[energy, ..]| energy).sum();
/// assert!((energy - 5.27933).abs() < 1e-12);
/// # Ok::<(), semilep::Error>(())
/// ```
pub struct Decayer {
    events: SingleEvents,
    species: Species,
    /// The positions of the D, π, ℓ and ν among the host's products.
    order: [usize; 4],
}

impl Decayer {
    /// `particles` are the PDG codes of the B and then of its four products, in any order.
    ///
    /// They set the channel and the lepton. All else comes from `model_file` or the default model, and
    /// then from `settings`, as in [`Model::from_file`]. A model that names another channel is refused.
    pub fn new(
        particles: [i32; 5],
        model_file: Option<&Path>,
        settings: &[(&str, &str)],
    ) -> Result<Self> {
        let [parent, products @ ..] = particles;
        let found = Species::of(products).filter(|(species, _)| species.codes()[0] == parent);
        let (species, order) = found.ok_or_else(|| {
            Error::input(format!(
                "the PDG codes {parent} → {products:?} are no decay B → Dπℓν; a B⁻ or anti-B⁰ gives a D⁺ or D⁰, a pion, a negative lepton and its antineutrino"
            ))
        })?;
        let model = Model::of_decay(species, model_file, settings)?;
        Ok(Self {
            events: SingleEvents::new(&model.without_detector())?,
            species,
            order,
        })
    }

    /// The model, with the decay's channel and lepton.
    pub fn model(&self) -> &Model {
        self.events.model()
    }

    /// E, px, py and pz of the products in the B's rest frame, in GeV and in the order of [`Self::new`].
    ///
    /// `masses` are the host's, in that order too, and must lie within 2 MeV of ours. With ours, this
    /// is the event `index` that a [`Generator`](crate::generator::Generator) on the CPU exports for `seed`.
    pub fn decay(&self, seed: u64, index: u64, masses: [f64; 5]) -> Result<[[f64; 4]; 4]> {
        let (ours, [b, products @ ..]) = (masses_of(self.model()), masses);
        let [d, pion, lepton, neutrino] = self.order.map(|at| products[at]);
        for (name, given, own) in [
            ("B", b, ours.b),
            ("D", d, ours.d),
            ("pion", pion, ours.pion),
            ("lepton", lepton, ours.lepton),
            ("neutrino", neutrino, 0.0),
        ] {
            if !((own - MASS_TOLERANCE).max(0.0)..=own + MASS_TOLERANCE).contains(&given) {
                return Err(Error::input(format!(
                    "the {name} has a mass of {given} GeV, which is not within 2 MeV of the model's {own}"
                )));
            }
        }
        let theirs = Masses { b, d, pion, lepton };
        let event = moved(self.events.event(seed, index)?, &ours, &theirs);
        let placed =
            Placer::at_rest(seed, theirs, Some(self.species.lepton_charge)).place(&event, index);
        let mut vectors = [[0.0; 4]; 4];
        for (at, vector) in self.order.into_iter().zip(placed.decay.0) {
            vectors[at] = vector.components();
        }
        Ok(vectors)
    }
}

/// The event in the phase space of other masses. It keeps its distance from the Dπ threshold, which
/// places the D* peak, and its relative position in the range of q².
fn moved(event: Event, from: &Masses, to: &Masses) -> Event {
    let m_dpi = event.m_dpi + ((to.d + to.pion) - (from.d + from.pion));
    let range = |masses: &Masses, mass: f64| (masses.b - mass).powi(2) - masses.lepton.powi(2);
    let position = (event.q2 - from.lepton.powi(2)) / range(from, event.m_dpi);
    Event {
        q2: to.lepton.powi(2) + position * range(to, m_dpi),
        m_dpi,
        ..event
    }
}
