//! Reads text tables: CSV, TSV and columns aligned with spaces, as people and spreadsheets save them.

mod beginning;
mod header;
mod number;
mod read;

pub use beginning::{Beginning, NO_REGULAR_FILE, read_up_to};
pub use read::open;
