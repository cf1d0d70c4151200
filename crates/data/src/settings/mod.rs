//! What a user can choose in an analysis. Flags, Python's keywords and measurement files all fill [`Settings`].

mod capabilities;
mod choices;
mod count;
mod reference;
mod whole;

pub(crate) use capabilities::Capabilities;
pub use choices::{Extra, FormName, Shard};
pub use choices::{Freedom, Method};
pub use reference::{PDG_POLE, Reference};
pub use whole::{CALIBRATION_TOYS, FEWEST_CALIBRATION_TOYS, Settings, Style, WaveSettings};
