//! Reads the scalar columns of ROOT's trees and RNTuples.

mod fields;
mod format;
mod source;

pub(in crate::io) use source::{open, table_names};
