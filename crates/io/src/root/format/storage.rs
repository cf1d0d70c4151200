//! The file as bytes, and as records: each a key followed by its content.

use super::bytes::{Bytes, name};
use super::codec::unpack;
use super::fault::{Parsed, damaged, require};
use std::io::{Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

pub trait Medium: Read + Seek + Send + 'static {}
impl<T: Read + Seek + Send + 'static> Medium for T {}

pub struct Storage {
    medium: Mutex<Box<dyn Medium>>,
    size: u64,
}

impl Storage {
    pub(super) fn new(mut medium: impl Medium) -> Parsed<Self> {
        Ok(Self {
            size: medium.seek(SeekFrom::End(0))?,
            medium: Mutex::new(Box::new(medium)),
        })
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn read(&self, offset: u64, count: u64) -> Parsed<Vec<u8>> {
        let end = offset.saturating_add(count);
        if end > self.size {
            let size = self.size;
            return Err(damaged(format!("it has {size} bytes, but needs {end}")));
        }
        let mut bytes = vec![0; count as usize];
        let mut medium = self.medium.lock().unwrap_or_else(PoisonError::into_inner);
        medium.seek(SeekFrom::Start(offset))?;
        medium.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// For a header whose size depends on its content.
    pub(super) fn read_up_to(&self, offset: u64, count: u64) -> Parsed<Vec<u8>> {
        self.read(offset, count.min(self.size.saturating_sub(offset).max(1)))
    }

    /// The record at `offset` that takes `size` bytes of the file.
    pub(super) fn record(&self, offset: u64, size: u64) -> Parsed<Record> {
        let mut stored = self.read(offset, size)?;
        let key = Key::read(&mut Bytes::new(&stored))?;
        let in_place = key.offset == offset && key.header_size <= stored.len();
        require(in_place, "a record is not where it should be")?;
        let header = stored.drain(..key.header_size).collect();
        stored.truncate((key.size as usize).saturating_sub(key.header_size));
        let content = unpack(stored, key.content_size)?;
        Ok(Record { header, content })
    }
}

pub(super) struct Record {
    /// The key, and what a basket adds to it.
    pub(super) header: Vec<u8>,
    pub(super) content: Vec<u8>,
}

/// A `TKey`.
pub(super) struct Key {
    pub(super) offset: u64,
    /// Of the header and the content as it is stored.
    pub(super) size: u64,
    pub(super) header_size: usize,
    content_size: u64,
    pub(super) cycle: u64,
    pub(super) class: String,
    pub(super) name: String,
}

impl Key {
    pub(super) fn read(bytes: &mut Bytes) -> Parsed<Self> {
        let (size, version, content_size) = (bytes.big(4)?, bytes.big(2)?, bytes.big(4)?);
        let _date = bytes.big(4)?;
        let header_size = bytes.big_size(2)?;
        // A cycle is negated to keep it from being purged.
        let cycle = u64::from((bytes.big(2)? as i16).unsigned_abs());
        let width = offset_width(version);
        let (offset, _directory) = (bytes.big(width)?, bytes.big(width)?);
        let (class, name) = (name(bytes.string()?), name(bytes.string()?));
        let _title = bytes.string()?;
        Ok(Self {
            offset,
            size,
            header_size,
            content_size,
            cycle,
            class,
            name,
        })
    }
}

/// Keys and directories add 1000 to their version where offsets may pass 2 GB.
pub(super) fn offset_width(version: u64) -> usize {
    if version > 1000 { 8 } else { 4 }
}
