//! An objective and a form give a result: the pole, the scattering length, and their calibration.
//!
//! "Du et al." is arXiv:2509.12133.

mod analyse;
mod bin_integrals;
pub(crate) mod bin_table;
mod binned_form;
mod by_pole;
pub(crate) mod calibration;
pub(crate) mod checkpoints;
pub(crate) mod checks;
mod comparison;
pub(crate) mod critical_values;
mod fitter;
mod form_bias;
mod length;
mod outline;
pub(crate) mod pole;
mod profiled_pole;
mod profiles;
pub(crate) mod provenance;
mod quantity;
mod restarts;
pub(crate) mod result;
pub(crate) mod samples;
mod scan;
pub(crate) mod shape;
mod soundness;
mod two_parameters;
pub(crate) mod warnings;

#[cfg(test)]
mod coverage_tests;
#[cfg(test)]
mod tests;

pub(crate) use analyse::{Extent, analyse, analyse_to};
pub(crate) use fitter::{Fitter, ToyFits};
pub(crate) use form_bias::form_bias;
pub use result::Analysis;
