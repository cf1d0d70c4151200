//! Parquet tables, without Arrow. Attributes are the file's key-value metadata.

mod checksums;
mod read;
mod write;

pub(super) use read::open;
pub(super) use write::create;
