//! The samples of a measurement: what a user gives, and the one reader that checks and sums it.

mod background;
pub(crate) mod binned;
pub(crate) mod cell_sums;
pub(crate) mod checks;
pub(crate) mod combinations;
mod fingerprint;
mod input;
pub(crate) mod mass_range;
mod mismatch;
pub(crate) mod observables;
mod read;
pub(crate) mod replicas;
mod sample;
mod simulation;
pub(crate) mod weight_sums;

pub(crate) use background::{Background, CountedMasses, YieldScope};
pub(crate) use fingerprint::fingerprint;
pub(crate) use input::{DataInput, SampleInput, Size};
pub(crate) use read::{MOST_SAMPLES, Measurement};
pub(crate) use sample::{Count, Counts, Data, Sample};
pub(crate) use simulation::{Simulated, Simulation};
