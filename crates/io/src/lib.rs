//! Tables in files: one module for each format. Nothing here knows the model.
//!
//! A part of `semilep`, whose public names are the only stable ones.

// Code that only a format which is left out would call is not worth a condition of its own.
#![cfg_attr(
    not(all(feature = "hdf5", feature = "parquet", feature = "root")),
    allow(dead_code, unused_imports, unused_variables)
)]

pub mod file_hash;
pub mod friends;
pub mod hepmc;
pub mod location;
pub mod merge;
pub mod provenance;
pub mod shards;
pub mod writer;

mod checksum;
mod csv;
mod element;
mod first_toy_files;
mod flusher;
mod format;
#[cfg(feature = "hdf5")]
mod hdf5;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "root")]
pub mod root;
mod sink;

#[cfg(test)]
mod tests;

pub use format::{is_hepmc, open_table, read_small_table, table_names};
