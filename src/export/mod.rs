//! Generated events on their way to a file, or to another generator.

mod decayer;
mod file;
mod frame;
mod hepmc;
mod pipeline;

pub use decayer::Decayer;
pub use file::Export;
pub use frame::Frame;
