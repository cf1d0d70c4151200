//! From each sample to an objective in the bins' phases. A new method is a file here, a name in
//! `settings::Method` with its capabilities, and a line in `combined_fit`.

pub(crate) mod asymmetry;
mod combined_fit;
mod correlated;
mod curves;
pub mod diagnostics;
pub(crate) mod directions;
mod folded;
pub mod fractions;
mod interference;
mod likelihood;
mod moments;
pub mod nuisances;
pub mod objective;
mod parameters;
pub(crate) mod phases;
pub mod ratio;
mod signs;
mod sum;

pub use combined_fit::{CombinedFit, ToyGenerators};
