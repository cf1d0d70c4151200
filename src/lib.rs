//! Samples B → Dπℓν on GPUs and CPUs, and turns events into the Dπ phase shift, the D0* pole and
//! the scattering length.

mod error;
mod math;
mod observer;
mod rng;
mod table;

mod events;

mod physics;

mod io;

pub mod b_to_pi;

mod plot;

pub use error::{Error, Result};
pub use events::{CellCounts, Event, Events, MassBins};
pub use observer::Observer;
pub use physics::Model;
pub use plot::report::check_report_folder;
