//! The density of a generator that nobody can write down, estimated from a sample of its decays.
//!
//! It is the product of a histogram in the Dπ mass and of an expansion in q² and the angles, whose
//! coefficients are means over the events and vary smoothly with the mass.

mod basis;
mod comparison;
mod estimate;
mod masses;
mod smoothing;

#[cfg(test)]
mod tests;

use crate::ntuple::EventSource;
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_physics::Model;
use std::sync::{Arc, OnceLock};

pub use comparison::{GeneratorComparison, GeneratorProjection};
pub(crate) use estimate::{Estimate, Local};

/// The table of a HepMC file that has all decays like the `model`'s, resonant or not.
pub fn whole_table(model: &Model) -> String {
    let lepton = if model.lepton() == semilep_physics::channel::Lepton::Tau {
        "/tau"
    } else {
        ""
    };
    format!("{}{lepton}/all", model.channel().name())
}

/// Decays of a generator before any detector and any cut, from which its density is estimated.
///
/// The events are streamed once, when the density is first needed.
#[derive(Clone)]
pub struct GeneratorLevel {
    source: EventSource,
    estimate: Arc<OnceLock<Arc<Estimate>>>,
}

impl GeneratorLevel {
    /// The events must be those of one channel and one lepton.
    pub fn new(source: EventSource) -> Self {
        Self {
            source,
            estimate: Arc::default(),
        }
    }

    #[doc(hidden)]
    pub fn source(&self) -> &EventSource {
        &self.source
    }

    /// For the channel and the lepton of the `model`.
    pub(crate) fn estimate(&self, model: &Model, observer: &dyn Observer) -> Result<Arc<Estimate>> {
        if let Some(known) = self.estimate.get().filter(|known| known.is_of(model)) {
            return Ok(known.clone());
        }
        self.source.check_decay(model)?;
        let estimate = Arc::new(Estimate::of(&self.source, model, observer)?);
        self.estimate.get_or_init(|| estimate.clone());
        Ok(estimate)
    }
}

impl PartialEq for GeneratorLevel {
    fn eq(&self, other: &Self) -> bool {
        self.source.has_rows_of(&other.source) && self.source.options() == other.source.options()
    }
}

impl std::fmt::Debug for GeneratorLevel {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("GeneratorLevel")
            .field(&self.source)
            .finish()
    }
}
