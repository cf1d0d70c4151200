//! Runs a whole measurement: its fit, its systematic errors and its blinding.

pub(crate) mod blinding;
mod example;
mod expectation;
mod file;
mod refits;
pub(crate) mod result;
pub(crate) mod systematics;

pub use file::MeasurementFile;
pub use result::Measured;
