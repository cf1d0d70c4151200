//! Runs a whole measurement: its fit, its systematic errors and its blinding.

pub(crate) mod blinding;
mod built_in;
mod example;
mod expectation;
mod file;
pub(crate) mod result;
pub(crate) mod systematics;

pub use file::MeasurementFile;
pub use result::Measured;
