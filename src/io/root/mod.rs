//! Reads the scalar columns of ROOT's trees and RNTuples.

mod format;
mod source;

pub(in crate::io) use source::open;
#[allow(unused_imports, reason = "`inspect` is about to use it")]
pub(crate) use source::table_names;
