//! A cursor on bytes that cannot run past their end.

use super::fault::{Parsed, damaged};

/// Longer names are cut, so that a damaged length cannot fill the memory or a message.
const MAX_NAME_BYTES: usize = 1000;

#[derive(Clone, Copy)]
pub(super) struct Bytes<'a> {
    rest: &'a [u8],
    position: usize,
}

impl<'a> Bytes<'a> {
    pub(super) fn new(rest: &'a [u8]) -> Self {
        Self { rest, position: 0 }
    }

    /// The distance from the start of the outermost buffer.
    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub(super) fn take(&mut self, count: usize) -> Parsed<&'a [u8]> {
        let parts = self.rest.split_at_checked(count);
        let (taken, rest) = parts.ok_or_else(|| damaged("a record ends too early"))?;
        self.rest = rest;
        self.position += count;
        Ok(taken)
    }

    pub(super) fn skip(&mut self, count: usize) -> Parsed<()> {
        self.take(count).map(drop)
    }

    /// A cursor on the next `count` bytes, which this one skips.
    pub(super) fn section(&mut self, count: usize) -> Parsed<Self> {
        let position = self.position;
        self.take(count).map(|rest| Self { rest, position })
    }

    pub(super) fn big(&mut self, width: usize) -> Parsed<u64> {
        self.take(width).map(big_endian)
    }

    pub(super) fn little(&mut self, width: usize) -> Parsed<u64> {
        self.take(width).map(little_endian)
    }

    /// A big-endian size or count of up to four bytes.
    pub(super) fn big_size(&mut self, width: usize) -> Parsed<usize> {
        self.big(width).map(|size| size as usize)
    }

    /// A little-endian size or count of up to four bytes.
    pub(super) fn little_size(&mut self, width: usize) -> Parsed<usize> {
        self.little(width).map(|size| size as usize)
    }

    /// A `TString`: one byte of length, or 255 and then four.
    pub(super) fn string(&mut self) -> Parsed<&'a [u8]> {
        let length = match self.big_size(1)? {
            255 => self.big_size(4)?,
            short => short,
        };
        self.take(length)
    }

    /// A name that ends with a zero byte.
    pub(super) fn terminated_name(&mut self) -> Parsed<&'a [u8]> {
        let mut letters = self.rest.iter().take(MAX_NAME_BYTES);
        let length = letters.position(|&byte| byte == 0);
        let name = self.take(length.ok_or_else(|| damaged("a name has no end"))?)?;
        self.skip(1)?;
        Ok(name)
    }
}

pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    let append = |word: u64, &byte| word << 8 | u64::from(byte);
    bytes.iter().fold(0, append)
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    let append = |word: u64, &byte| word << 8 | u64::from(byte);
    bytes.iter().rev().fold(0, append)
}

pub(super) fn name(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.get(..MAX_NAME_BYTES).unwrap_or(bytes)).into_owned()
}

/// `outer` and `inner` joined by `separator`, or `inner` alone at the top.
pub(super) fn nested_name(outer: &str, separator: char, inner: &str) -> String {
    match outer {
        "" => inner.to_owned(),
        _ => name(format!("{outer}{separator}{inner}").as_bytes()),
    }
}
