//! Files: one module for each format, and the safe way to write any of them.

pub(crate) mod output;
