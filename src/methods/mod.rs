//! From each sample to an objective in the bins' phases. A new method is a file here, a name in
//! `settings::Method` with its capabilities, and a line in `combined_fit`.

pub(crate) mod asymmetry;
mod combined_fit;
mod correlated;
mod curves;
pub(crate) mod diagnostics;
pub(crate) mod directions;
mod folded;
mod interference;
mod likelihood;
mod moments;
pub(crate) mod objective;
mod parameters;
pub(crate) mod phases;
pub(crate) mod ratio;
mod signs;
mod sum;

pub(crate) use combined_fit::{CombinedFit, ToyGenerators};
