//! An objective and a form give a result: the pole, the scattering length, and their calibration.
//!
//! "Du et al." is arXiv:2509.12133.

mod analyse;
mod bin_integrals;
pub(crate) mod bin_table;
mod binned_form;
pub(crate) mod calibration;
pub(crate) mod checkpoints;
pub(crate) mod comparison;
pub(crate) mod critical_values;
mod fitter;
mod length;
mod outline;
pub(crate) mod pole;
mod profiled_pole;
mod profiles;
pub(crate) mod provenance;
mod restarts;
pub(crate) mod result;
pub(crate) mod samples;
pub(crate) mod shape;
mod two_parameters;
pub(crate) mod warnings;

#[cfg(test)]
mod coverage_tests;
#[cfg(test)]
mod tests;

pub(crate) use analyse::{Extent, analyse, analyse_to};
pub(crate) use fitter::{Fitter, ToyFits};
pub use result::Analysis;
