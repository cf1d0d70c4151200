//! A whole measurement from one file: its samples, systematic errors and blinding.

pub(crate) mod blinding;
mod document;
mod example;
mod expectation;
mod file;
pub(crate) mod result;
mod samples;
pub(crate) mod systematics;
mod variations;

pub use document::{InMemory, with_sample_keys};
pub use file::MeasurementFile;
pub use result::Measured;
