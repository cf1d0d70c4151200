//! An objective and a form give a result: the pole, the scattering length, and their calibration.
//!
//! The reference is the hypothesis whose exclusion is tested. Expected data are Asimov data, and nominal
//! critical values are Wilks'.
//!
//! "Du et al." is arXiv:2509.12133.

mod analyse;
mod bin_integrals;
pub mod bin_table;
mod binned_form;
mod by_pole;
pub mod calibration;
pub mod checkpoints;
pub mod checks;
mod comparison;
pub mod critical_values;
pub mod error_parts;
mod fitter;
mod form_bias;
pub mod groups;
mod length;
mod outline;
pub mod pole;
mod profiled_pole;
mod profiles;
pub mod provenance;
mod publication;
pub mod quantity;
mod restarts;
pub mod result;
pub mod samples;
mod scan;
pub mod shape;
mod soundness;
mod two_parameters;
pub mod warnings;

#[cfg(test)]
mod coverage_tests;
#[cfg(test)]
mod event_tests;
#[cfg(test)]
mod reference_tests;
#[cfg(test)]
mod tail_tests;
#[cfg(test)]
mod tests;

pub use analyse::{Extent, Vary, analyse, analyse_to};
pub use fitter::{Fitter, ToyFits};
pub use form_bias::form_bias;
pub use result::FitResult;
