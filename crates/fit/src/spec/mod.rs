//! The one description of a measurement, and the way from it to samples that can be fitted.
//!
//! Flags, TOML, Python and Rust all fill a [`MeasurementSpec`]. Resolving it applies the defaults, opens
//! the files and refuses mistakes. A systematic variation is a function from one description to another.

mod analysis;
mod backgrounds;
mod built_in;
mod defaults;
mod description;
mod family;
mod inputs;
mod keys;
mod migration;
mod model;
mod nuisances;
mod origin;
mod paths;
pub mod projection;
mod reading;
pub mod recipe;
mod resolve;
mod simulation;
mod sources;
mod systematic;
mod toml_file;
pub mod variation;
mod yields;

pub use description::{BackgroundSpec, MeasurementSpec, SampleSpec, Selection};
pub use inputs::InMemory;
pub use reading::Reading;
pub use resolve::Resolved;
pub use simulation::{GeneratorLevelSpec, SimulationSpec, Simulations};
