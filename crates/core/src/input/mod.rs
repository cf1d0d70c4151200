//! A table of any format as its readers see it, and the two kinds that need no library: text and memory.

pub mod column;
pub mod guard;
pub mod memory;
pub(crate) mod names;
pub mod small_table;
pub mod table;
pub mod text;
