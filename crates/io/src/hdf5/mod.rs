//! HDF5 tables. This is the only module that names `rust-hdf5`.

mod catalog;
mod layout;
mod pandas;
mod read;
mod record;
mod write;

pub(super) use read::{open, table_names};
pub(super) use write::create;
