//! What a format's writer does.

use semilep_core::input::column::{Attributes, Column};

pub(super) type SinkResult<T> = Result<T, Box<dyn std::error::Error>>;

pub(super) trait Sink: Send {
    fn append(&mut self, columns: &[Column<'_>]) -> SinkResult<()>;

    /// Stores the attributes and each column's checksum, if the format has a place for them.
    fn close(&mut self, attributes: &Attributes, checksums: &[Option<u32>]) -> SinkResult<()>;
}
