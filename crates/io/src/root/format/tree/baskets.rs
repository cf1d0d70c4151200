//! Baskets: runs of one branch's entries, in records of their own or embedded in the tree's.

use super::super::bytes::{Bytes, big_endian};
use super::super::fault::{Parsed, damaged, require};
use super::super::storage::{Key, Record, Storage};
use super::streamers::Members;
use std::borrow::Cow;

/// A bit of `TIOFeatures`: a basket's record holds the sizes of entries in place of their offsets.
const SIZES_FOR_OFFSETS: u64 = 1;

#[derive(Clone)]
pub(super) struct Basket {
    pub(super) entries: usize,
    pub(super) data: Vec<u8>,
    /// Where each entry begins in `data`, if the branch keeps that.
    starts: Vec<u32>,
}

impl Basket {
    /// One of the entries of a branch in which they vary in size.
    pub(super) fn entry(&self, index: usize) -> Parsed<&[u8]> {
        let start = |index: usize| self.starts.get(index).map(|&start| start as usize);
        let end = start(index + 1).unwrap_or(self.data.len());
        let entry = start(index).and_then(|start| self.data.get(start..end));
        entry.ok_or_else(|| damaged("an entry lies outside its basket"))
    }

    /// Some writers keep no offsets for a branch of strings, since each says how long it is.
    pub(super) fn find_strings(&mut self) -> Parsed<()> {
        if self.starts.is_empty() {
            let mut bytes = Bytes::new(&self.data);
            for _ in 0..self.entries {
                self.starts.push(bytes.position() as u32);
                bytes.string()?;
            }
            require(bytes.rest().is_empty(), "a basket has no offsets")?;
        }
        Ok(())
    }

    fn of_record(record: Record) -> Parsed<Self> {
        let header = Header::read(&mut Bytes::new(&record.header))?;
        let mut data = record.content;
        let mut after_data = Bytes::new(&data);
        after_data.skip(header.data_size)?;
        let mut starts = Vec::new();
        if !after_data.rest().is_empty() {
            starts = header.starts(&mut after_data, header.features & SIZES_FOR_OFFSETS != 0)?;
        }
        data.truncate(header.data_size);
        Ok(Self {
            entries: header.entries,
            data,
            starts,
        })
    }

    /// A basket that was not yet in the file when its tree was saved.
    fn embedded(mut bytes: Bytes) -> Parsed<Self> {
        let header = Header::read(&mut bytes)?;
        // The flag is 1 with offsets and 2 without, plus 10 with data, 40 with displacements
        // and 80 where the offsets are left to be computed.
        let flag = header.flag;
        let mut starts = Vec::new();
        if flag < 80 && flag % 10 == 1 && header.entries > 0 {
            starts = header.starts(&mut bytes, false)?;
            if flag > 40 {
                let displacements = bytes.big_size(4)?;
                bytes.skip(displacements.saturating_mul(4))?;
            }
        }
        // The data follow the room for a key.
        bytes.skip(header.key_size)?;
        Ok(Self {
            entries: header.entries,
            data: bytes.take(header.data_size)?.to_vec(),
            starts,
        })
    }
}

struct Header {
    key_size: usize,
    features: u64,
    entries: usize,
    data_size: usize,
    flag: u64,
}

impl Header {
    fn read(bytes: &mut Bytes) -> Parsed<Self> {
        let key_size = Key::read(bytes)?.header_size;
        let _version_and_capacity = bytes.take(6)?;
        let has_features = (bytes.big(4)? as i32) < 0;
        let features = if has_features { bytes.big(1)? } else { 0 };
        if features & !SIZES_FOR_OFFSETS != 0 {
            return Err(damaged("a basket has an unknown feature"));
        }
        let entries = bytes.big_size(4)?;
        let data_size = bytes.big_size(4)?.checked_sub(key_size);
        Ok(Self {
            key_size,
            features,
            entries,
            data_size: data_size.ok_or_else(|| damaged("a basket ends within its key"))?,
            flag: bytes.big(1)?,
        })
    }

    fn starts(&self, bytes: &mut Bytes, are_sizes: bool) -> Parsed<Vec<u32>> {
        let count = bytes.big_size(4)?;
        require(count >= self.entries, "a basket has too few offsets")?;
        let words = bytes.take(count.saturating_mul(4))?.chunks_exact(4);
        let words = words.take(self.entries).map(|word| big_endian(word) as u32);
        let mut sum = 0u32;
        let start = |word: u32| {
            sum = sum.wrapping_add(word);
            if are_sizes {
                sum
            } else {
                word.wrapping_sub(self.key_size as u32)
            }
        };
        Ok(words.map(start).collect())
    }
}

/// Where a basket is, and the number of its first entry.
pub(super) struct Located {
    pub(super) first_entry: u64,
    place: Place,
}

enum Place {
    Record { offset: u64, size: u64 },
    Embedded(Box<Basket>),
}

impl Located {
    /// All baskets that hold entries of a `TBranch`.
    pub(super) fn list(tree: &Record, branch: &Members) -> Parsed<Vec<Self>> {
        let (last, entries) = (
            branch.number("fWriteBasket")? as usize,
            branch.number("fEntries")?,
        );
        let first_entries = branch.numbers("fBasketEntry")?;
        let (offsets, sizes) = (
            branch.numbers("fBasketSeek")?,
            branch.numbers("fBasketBytes")?,
        );
        let embedded = tree.items(branch.object("fBaskets")?)?;
        let (mut baskets, mut end) = (Vec::new(), 0);
        for index in 0..=last {
            let Some(first_entry) = first_entries.get(index).filter(|&first| first < entries)
            else {
                break;
            };
            let place = match (
                offsets.get(index).zip(sizes.get(index)),
                embedded.get(index),
            ) {
                (Some((offset @ 1.., size)), _) if index < last => Place::Record { offset, size },
                // Each is stored after the one before, so none is copied twice.
                (_, Some(Some(basket))) if basket.bytes.position() >= end => {
                    end = basket.bytes.position() + basket.bytes.rest().len();
                    Place::Embedded(Box::new(Basket::embedded(basket.bytes)?))
                }
                _ => break,
            };
            baskets.push(Self { first_entry, place });
        }
        Ok(baskets)
    }

    pub(super) fn load(&self, storage: &Storage) -> Parsed<Cow<'_, Basket>> {
        Ok(match &self.place {
            Place::Record { offset, size } => {
                Cow::Owned(Basket::of_record(storage.record(*offset, *size)?)?)
            }
            Place::Embedded(basket) => Cow::Borrowed(basket),
        })
    }
}
