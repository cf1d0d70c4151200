//! Tables in files: one module for each format, and the safe way to write any of them.
//! Nothing here knows the model.

pub(crate) mod column;
pub(crate) mod file_hash;
pub(crate) mod friends;
pub(crate) mod hepmc;
pub(crate) mod inputs;
pub(crate) mod location;
pub(crate) mod memory;
pub(crate) mod merge;
pub(crate) mod output;
pub(crate) mod partial;
pub(crate) mod provenance;
pub(crate) mod shards;
pub(crate) mod small_table;
pub(crate) mod table;
pub(crate) mod toml_text;
pub(crate) mod writer;

mod checksum;
mod element;
mod first_toy_files;
mod flusher;
mod format;
mod guard;
#[cfg(feature = "hdf5")]
mod hdf5;
mod names;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "root")]
mod root;
mod sink;
mod text;

#[cfg(test)]
mod tests;

pub(crate) use text::{read_settings, read_text};
