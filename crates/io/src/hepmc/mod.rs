//! HepMC2 and HepMC3 text, as tables of the decays B → Dπℓν in its events.

mod decays;
mod listing;
mod radiation;
mod source;

pub use source::{CHANNEL, LEFT_OUT, TAU};
pub(super) use source::{open, table_names};
