//! The samples of a measurement: what a user gives, and the one reader that checks and sums it.

mod background;
pub mod binned;
pub mod cell_sums;
pub mod checks;
pub mod combinations;
mod fingerprint;
pub mod generator_checks;
mod input;
pub mod mass_range;
mod mismatch;
pub mod observables;
mod read;
pub mod replicas;
mod sample;
mod simulation;
pub mod thinned;
pub mod weight_sums;

pub use background::{Background, CountedMasses, YieldScope};
pub use fingerprint::fingerprint;
pub use input::{DataInput, Parents, SampleInput, Size};
pub use read::{MOST_SAMPLES, Measurement};
pub use sample::{Count, Counts, Data, Sample};
pub use simulation::{Simulated, Simulation};
