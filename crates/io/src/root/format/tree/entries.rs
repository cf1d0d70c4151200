//! Reads one leaf's values out of its branch's entries.

use super::super::bytes::{Bytes, big_endian};
use super::super::dataset::{Stored, Values, kind_with_gaps, with_gaps};
use super::super::fault::{Parsed, damaged, require};
use super::super::storage::Storage;
use super::baskets::{Basket, Located};
use super::scalars::Scalar;
use semilep_core::input::column::{Column, Kind};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// What a leaf holds, and where in an entry.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// In entries that all have the same size. The number lies within that size.
    Regular {
        scalar: Scalar,
        offset: usize,
        entry_size: usize,
    },
    Number(Scalar, Anchor),
    /// One of a varying count of numbers, which lie between so many bytes of other things.
    Element {
        scalar: Scalar,
        index: usize,
        before: usize,
        after: usize,
        /// Whether the last four bytes of `before` are that count.
        follows_count: bool,
    },
    /// Between so many bytes of other things.
    Text {
        before: usize,
        after: usize,
    },
}

/// A place in entries that vary in size.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    AfterStart(usize),
    BeforeEnd(usize),
}

pub(super) struct StoredLeaf {
    pub(super) storage: Arc<Storage>,
    pub(super) baskets: Arc<[Located]>,
    pub(super) slot: Slot,
}

impl Stored for StoredLeaf {
    fn kind(&self) -> Kind {
        match self.slot {
            Slot::Regular { scalar, .. } | Slot::Number(scalar, _) => scalar.kind,
            Slot::Element { scalar, .. } => kind_with_gaps(scalar.kind),
            Slot::Text { .. } => Kind::Text,
        }
    }

    fn values(&self) -> Parsed<Box<dyn Values + '_>> {
        Ok(Box::new(Cursor {
            leaf: self,
            coming: self.baskets.iter(),
            basket: None,
            unread: 0..0,
            entries_loaded: 0,
        }))
    }
}

struct Cursor<'a> {
    leaf: &'a StoredLeaf,
    coming: std::slice::Iter<'a, Located>,
    basket: Option<Cow<'a, Basket>>,
    /// Of the current basket's entries.
    unread: Range<usize>,
    entries_loaded: u64,
}

impl<'a> Cursor<'a> {
    fn load_next(&mut self) -> Parsed<Cow<'a, Basket>> {
        let next = self.coming.next();
        let next = next.filter(|next| next.first_entry == self.entries_loaded);
        let basket = next.ok_or_else(|| damaged("a basket is missing"))?;
        let mut basket = basket.load(&self.leaf.storage)?;
        if let Slot::Text {
            before: 0,
            after: 0,
        } = self.leaf.slot
        {
            basket.to_mut().find_strings()?;
        }
        self.entries_loaded += basket.entries as u64;
        self.unread = 0..basket.entries;
        Ok(basket)
    }
}

impl Values for Cursor<'_> {
    fn some(&mut self, most: usize) -> Parsed<Column<'static>> {
        // The last basket is freed before the next is loaded.
        let current = self.basket.take().filter(|_| !self.unread.is_empty());
        let basket = current.map_or_else(|| self.load_next(), Ok)?;
        let rows = self.unread.start..self.unread.start + most.min(self.unread.len());
        self.unread.start = rows.end;
        self.leaf.slot.read(self.basket.insert(basket), rows)
    }
}

impl Slot {
    fn read(self, basket: &Basket, rows: Range<usize>) -> Parsed<Column<'static>> {
        match self {
            Self::Regular {
                scalar,
                offset,
                entry_size,
            } => {
                let size = basket.entries.checked_mul(entry_size);
                require(
                    size == Some(basket.data.len()),
                    "a basket has the wrong size",
                )?;
                let data = basket
                    .data
                    .get(rows.start * entry_size..rows.end * entry_size);
                let gather = match scalar.width {
                    1 => gather::<1>,
                    2 => gather::<2>,
                    3 => gather::<3>,
                    4 => gather::<4>,
                    _ => gather::<8>,
                };
                let words = gather(data.unwrap_or_default(), offset, entry_size);
                Ok(scalar.encoding.decode(&words, scalar.kind))
            }
            Self::Number(scalar, anchor) => {
                let word = |row| {
                    let mut entry = Bytes::new(basket.entry(row)?);
                    entry.skip(match anchor {
                        Anchor::AfterStart(offset) => offset,
                        Anchor::BeforeEnd(offset) => entry.rest().len().wrapping_sub(offset),
                    })?;
                    entry.big(scalar.width)
                };
                let words = rows.map(word).collect::<Parsed<Vec<_>>>()?;
                Ok(scalar.encoding.decode(&words, scalar.kind))
            }
            Self::Element {
                scalar,
                index,
                before,
                after,
                follows_count,
            } => {
                let word = |row| {
                    let mut entry = Bytes::new(basket.entry(row)?);
                    let header = entry.take(before)?;
                    let numbers = entry.take(entry.rest().len().wrapping_sub(after))?;
                    let mut numbers = numbers.chunks_exact(scalar.width);
                    let count = header.last_chunk::<4>().filter(|_| follows_count);
                    let is_whole = numbers.remainder().is_empty()
                        && count.is_none_or(|count| big_endian(count) == numbers.len() as u64);
                    require(is_whole, "an array has the wrong size")?;
                    Ok(numbers.nth(index).map(big_endian))
                };
                let words = rows.map(word).collect::<Parsed<Vec<_>>>()?;
                let found: Vec<u64> = words.iter().flatten().copied().collect();
                let found = scalar.encoding.decode(&found, scalar.kind);
                Ok(with_gaps(&found, words.iter().map(Option::is_some)))
            }
            Self::Text { before, after } => {
                let text = |row| {
                    let mut entry = Bytes::new(basket.entry(row)?);
                    entry.skip(before)?;
                    let mut entry = entry.section(entry.rest().len().wrapping_sub(after))?;
                    // ROOT stores nothing at all for an empty string in a leaf.
                    let text = if entry.rest().is_empty() {
                        &[]
                    } else {
                        entry.string()?
                    };
                    Ok(String::from_utf8_lossy(text).into_owned())
                };
                rows.map(text).collect::<Parsed<Vec<_>>>().map(Column::from)
            }
        }
    }
}

/// A constant width lets the compiler swap the bytes of a whole word at once.
fn gather<const WIDTH: usize>(data: &[u8], offset: usize, entry_size: usize) -> Vec<u64> {
    let word = |bytes: &[u8; WIDTH]| big_endian(bytes);
    if entry_size == WIDTH {
        return data.as_chunks().0.iter().map(word).collect();
    }
    let in_entry = |entry: &[u8]| entry.get(offset..)?.first_chunk().map(word);
    data.chunks_exact(entry_size)
        .map(|entry| in_entry(entry).unwrap_or(0))
        .collect()
}
