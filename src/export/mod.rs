//! Generated events on their way to a file.

mod file;
mod frame;
mod hepmc;
mod pipeline;

pub use file::Export;
pub use frame::Frame;
