//! Text tables: CSV, TSV and columns aligned with spaces, as people and spreadsheets save them.

mod decode;
mod header;
mod number;
mod read;
mod write;

pub(super) use decode::{decoded, text_of};
pub(crate) use decode::{read_settings, read_text};
pub(super) use read::open;
pub(super) use write::create;
