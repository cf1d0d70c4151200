//! From each sample to an objective in the bins' phases. A new method is a file here, a name in
//! `settings::Method`, and a line in `experiment`.

pub(crate) mod asymmetry;
mod correlated;
mod curves;
pub(crate) mod directions;
mod experiment;
pub(crate) mod findings;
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

pub(crate) use experiment::{Experiment, Simulators};
