//! The containers of an RNTuple: its anchor, envelopes, frames and locators.

use super::super::bytes::{Bytes, little_endian, name};
use super::super::codec::unpack;
use super::super::fault::{Fault, Parsed, damaged, require, verify_checksum};
use super::super::storage::Storage;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

pub(super) const CHECKSUM_BYTES: usize = 8;
const LARGE_LOCATOR: i32 = 1;

#[derive(Clone, Copy)]
pub(super) struct Locator {
    pub(super) offset: u64,
    pub(super) size: u64,
}

impl Locator {
    pub(super) fn read(bytes: &mut Bytes) -> Parsed<Self> {
        let head = bytes.little(4)? as i32;
        let size = match u64::try_from(head) {
            Ok(size) => size,
            Err(_) if head.wrapping_neg() >> 24 == LARGE_LOCATOR => bytes.little(8)?,
            Err(_) => return Err(damaged("a locator does not point into the file")),
        };
        let offset = bytes.little(8)?;
        Ok(Self { offset, size })
    }
}

/// Where an envelope is, and its unpacked size.
#[derive(Clone, Copy)]
pub(super) struct Link {
    locator: Locator,
    size: u64,
}

impl Link {
    pub(super) fn read(bytes: &mut Bytes) -> Parsed<Self> {
        Ok(Self {
            size: bytes.little(8)?,
            locator: Locator::read(bytes)?,
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    Header = 1,
    Footer = 2,
    PageList = 3,
}

pub(super) struct Envelope {
    content: Vec<u8>,
    pub(super) checksum: u64,
}

impl Envelope {
    pub(super) fn payload(&self) -> Bytes<'_> {
        Bytes::new(self.content.get(8..).unwrap_or_default())
    }
}

pub(super) struct Anchor {
    storage: Arc<Storage>,
    pub(super) header: Link,
    pub(super) footer: Link,
    /// Anything larger is stored in pieces. Zero sets no limit.
    max_key_size: u64,
}

impl Anchor {
    pub(super) fn read(storage: &Arc<Storage>, record: &[u8]) -> Parsed<Self> {
        let mut record = Bytes::new(record);
        let _byte_count_and_version = record.take(6)?;
        let mut bytes = record.section(record.rest().len().saturating_sub(CHECKSUM_BYTES))?;
        verify_checksum(
            xxh3_64(bytes.rest()),
            record.big(CHECKSUM_BYTES)?,
            "an RNTuple's anchor",
        )?;
        let (epoch, _version) = (bytes.big(2)?, bytes.take(6)?);
        if epoch != 1 {
            return Err(Fault::Unsupported(format!(
                "it is an RNTuple of format {epoch}, and only format 1 is known"
            )));
        }
        let mut link = || {
            let (offset, size) = (bytes.big(8)?, bytes.big(8)?);
            let locator = Locator { offset, size };
            bytes.big(8).map(|size| Link { locator, size })
        };
        Ok(Self {
            storage: storage.clone(),
            header: link()?,
            footer: link()?,
            max_key_size: bytes.big(8)?,
        })
    }

    pub(super) fn envelope(&self, link: Link, role: Role) -> Parsed<Envelope> {
        let mut content = unpack(self.blob(link.locator)?, link.size)?;
        let checksum = strip_checksum(&mut content, "an RNTuple's description")?;
        let is_expected = Bytes::new(&content).little(2)? == role as u64;
        require(is_expected, "an envelope has the wrong type")?;
        Ok(Envelope { content, checksum })
    }

    pub(super) fn blob(&self, Locator { offset, size }: Locator) -> Parsed<Vec<u8>> {
        let piece = self.max_key_size;
        if piece == 0 || size <= piece {
            return self.storage.read(offset, size);
        }
        // The first piece ends with the offsets of the others, and so holds less.
        let fits = piece > 8 && size <= self.storage.size();
        require(fits, "a page or envelope is larger than the file")?;
        let others = (size - piece).div_ceil(piece - 8);
        let mut blob = self.storage.read(offset, piece)?;
        let first = piece.checked_sub(8 * others);
        let offsets =
            blob.split_off(first.ok_or_else(|| damaged("a blob has too many pieces"))? as usize);
        for offset in offsets.chunks_exact(8).map(little_endian) {
            let left = size.saturating_sub(blob.len() as u64);
            blob.extend(self.storage.read(offset, left.min(piece))?);
        }
        Ok(blob)
    }
}

/// Removes the checksum that ends `bytes`, verifies it and returns it.
pub(super) fn strip_checksum(bytes: &mut Vec<u8>, of: &str) -> Parsed<u64> {
    let stored = little_endian(&bytes.split_off(bytes.len().saturating_sub(CHECKSUM_BYTES)));
    verify_checksum(xxh3_64(bytes), stored, of).map(|()| stored)
}

/// Skips a frame, and returns its content. A later format may have added to that.
pub(super) fn frame<'a>(bytes: &mut Bytes<'a>) -> Parsed<Bytes<'a>> {
    let size = (bytes.little(8)? as i64).unsigned_abs();
    bytes.section(size.wrapping_sub(8) as usize)
}

/// The items of a list frame, and what follows them within it.
pub(super) fn list<'a, T>(
    bytes: &mut Bytes<'a>,
    mut item: impl FnMut(&mut Bytes<'a>) -> Parsed<T>,
) -> Parsed<(Vec<T>, Bytes<'a>)> {
    let mut content = frame(bytes)?;
    let items = (0..content.little(4)?).map(|_| item(&mut content));
    Ok((items.collect::<Parsed<_>>()?, content))
}

/// The items of a list of record frames.
pub(super) fn records<T>(
    bytes: &mut Bytes,
    item: impl Fn(&mut Bytes) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    Ok(list(bytes, |bytes| item(&mut frame(bytes)?))?.0)
}

pub(super) fn string(bytes: &mut Bytes) -> Parsed<String> {
    let length = bytes.little_size(4)?;
    bytes.take(length).map(name)
}

/// A flag marks a feature that a reader must know.
pub(super) fn refuse_features(bytes: &mut Bytes) -> Parsed<()> {
    match bytes.little(8)? {
        0 => Ok(()),
        flags => Err(Fault::Unsupported(format!(
            "it is an RNTuple with features of a later format (flags {flags:#x})"
        ))),
    }
}
