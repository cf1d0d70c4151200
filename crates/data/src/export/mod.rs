//! Generated events on their way to a file.

mod file;
mod hepmc;
mod pipeline;

pub use file::Export;
