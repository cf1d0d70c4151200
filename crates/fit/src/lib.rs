//! From the description of a measurement to the phases, the pole and the scattering length.
//!
//! A part of `semilep`, whose public names are the only stable ones.

pub mod analysis;
pub mod forms;
pub mod methods;
pub mod response;
pub mod spec;
pub mod stats;

#[cfg(any(test, feature = "testing"))]
pub mod testing;
