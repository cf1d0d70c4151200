//! HDF5 tables. This is the only module that names `rust-hdf5`.

mod read;
mod record;
mod write;

pub(super) use read::open;
pub(super) use write::create;
