//! Reads the scalar columns of ROOT's trees and RNTuples.

mod fields;
pub mod format;
mod source;

pub use source::{open, table_names};
