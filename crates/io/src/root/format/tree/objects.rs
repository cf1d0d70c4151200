//! ROOT's serialised objects: byte counts, pointers and the collections that hold them.
//!
//! A pointer may refer back to an object or class name inside something that was skipped. Such a
//! reference is an offset, so it is followed directly, and nothing needs to be read on the way.

use super::super::bytes::Bytes;
use super::super::fault::{Parsed, damaged, require};
use super::super::storage::Record;

const BYTE_COUNT: usize = 0x4000_0000;
const CLASS_REFERENCE: usize = 0x8000_0000;
const NEW_CLASS: usize = 0xffff_ffff;
/// Added to the offset in a reference, to keep it apart from a null pointer.
const REFERENCE_SHIFT: usize = 2;
/// A `TObject` with this bit ends with the number of a process.
const IS_REFERENCED: u64 = 1 << 4;

/// An object that has not been read yet.
#[derive(Clone, Copy)]
pub(super) struct Object<'a> {
    pub(super) class: &'a [u8],
    pub(super) bytes: Bytes<'a>,
}

/// Skips an object, and returns its class's version and its members' bytes.
pub(super) fn versioned<'a>(bytes: &mut Bytes<'a>) -> Parsed<(u64, Bytes<'a>)> {
    let mut members = counted(bytes)?;
    Ok((members.big(2)?, members))
}

fn counted<'a>(bytes: &mut Bytes<'a>) -> Parsed<Bytes<'a>> {
    let word = bytes.big_size(4)?;
    require(word & BYTE_COUNT != 0, "an object has no byte count")?;
    bytes.section(word & !BYTE_COUNT)
}

/// Skips a `TObject`, and returns its status bits.
pub(super) fn skip_tobject(bytes: &mut Bytes) -> Parsed<u64> {
    // Its version seldom has a byte count before it.
    if bytes.big_size(2)? & BYTE_COUNT >> 16 != 0 {
        bytes.skip(4)?;
    }
    let (_id, bits) = (bytes.big(4)?, bytes.big(4)?);
    bytes.skip(if bits & IS_REFERENCED == 0 { 0 } else { 2 })?;
    Ok(bits)
}

/// Skips a `TNamed`, and returns its name and title.
pub(super) fn named<'a>(bytes: &mut Bytes<'a>) -> Parsed<(&'a [u8], &'a [u8])> {
    let (_, mut members) = versioned(bytes)?;
    skip_tobject(&mut members)?;
    Ok((members.string()?, members.string()?))
}

/// Skips a pointer and any object that is stored with it, and says whether it is set.
pub(super) fn skip_pointer(bytes: &mut Bytes) -> Parsed<bool> {
    let word = bytes.big_size(4)?;
    if word & BYTE_COUNT != 0 {
        bytes.skip(word & !BYTE_COUNT)?;
    }
    Ok(word != 0)
}

impl Record {
    pub(super) fn follow<'a>(&'a self, pointer: &mut Bytes<'a>) -> Parsed<Option<Object<'a>>> {
        let mut start = *pointer;
        if !skip_pointer(pointer)? {
            return Ok(None);
        }
        let word = { start }.big_size(4)?;
        if word & BYTE_COUNT == 0 {
            start = self.referred_to(word)?;
        }
        let mut bytes = counted(&mut start)?;
        let class = match bytes.big_size(4)? {
            NEW_CLASS => bytes.terminated_name()?,
            tag => {
                let mut first_use = self.referred_to(tag & !CLASS_REFERENCE)?;
                require(first_use.big_size(4)? == NEW_CLASS, "a class is unknown")?;
                first_use.terminated_name()?
            }
        };
        Ok(Some(Object { class, bytes }))
    }

    fn referred_to(&self, reference: usize) -> Parsed<Bytes<'_>> {
        let offset = reference.checked_sub(self.header.len() + REFERENCE_SHIFT);
        let mut bytes = Bytes::new(&self.content);
        bytes.skip(offset.ok_or_else(|| damaged("a reference leads nowhere"))?)?;
        Ok(bytes)
    }

    /// The slots of a `TObjArray` or `TList`.
    pub(super) fn items<'a>(&'a self, collection: Object<'a>) -> Parsed<Vec<Option<Object<'a>>>> {
        let (_, mut bytes) = versioned(&mut { collection.bytes })?;
        skip_tobject(&mut bytes)?;
        let (_name, count) = (bytes.string()?, bytes.big(4)?);
        let is_list = collection.class == b"TList";
        if !is_list {
            let _first_index = bytes.big(4)?;
        }
        let item = |_| {
            let item = self.follow(&mut bytes)?;
            if is_list {
                let _option = bytes.string()?;
            }
            Ok(item)
        };
        (0..count).map(item).collect()
    }
}
