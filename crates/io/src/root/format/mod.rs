//! ROOT's file format, as root-project/root describes it in `io/doc/TFile/` and
//! `tree/ntuple/doc/BinaryFormatSpecification.md`.
//!
//! No size in a file is trusted: every access is checked, and memory is taken as data arrive.
#![deny(clippy::indexing_slicing)]

mod bytes;
mod codec;
mod dataset;
mod directory;
mod fault;
mod file;
mod numbers;
mod rntuple;
mod storage;
mod tree;

pub(crate) use dataset::{Array, Dataset, Described, Stored};
pub(crate) use directory::Entry;
pub(crate) use fault::Fault;
pub use file::RootFile;
