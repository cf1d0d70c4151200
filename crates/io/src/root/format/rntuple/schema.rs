//! An RNTuple's fields, and the columns that store them.

use super::super::bytes::Bytes;
use super::super::fault::Parsed;
use super::super::numbers::Encoding;
use super::envelopes::{frame, records, string};

const PLAIN: u64 = 0;
const COLLECTION: u64 = 1;
const RECORD: u64 = 2;
const IS_ARRAY: u64 = 1;
const IS_DEFERRED: u64 = 1;
const HAS_RANGE: u64 = 2;

#[derive(Default)]
pub struct Schema {
    pub(super) fields: Vec<Field>,
    pub(super) columns: Vec<Physical>,
    /// A column, and a projected field that shows it too.
    pub(super) aliases: Vec<(usize, usize)>,
}

impl Schema {
    /// Adds what the header describes, or the footer for what came later.
    pub(super) fn extend(&mut self, bytes: &mut Bytes) -> Parsed<()> {
        self.fields.extend(records(bytes, Field::read)?);
        self.columns.extend(records(bytes, Physical::read)?);
        let alias = |bytes: &mut Bytes| Ok((bytes.little_size(4)?, bytes.little_size(4)?));
        self.aliases.extend(records(bytes, alias)?);
        frame(bytes).map(drop)
    }
}

#[derive(PartialEq)]
pub(super) enum Shape {
    /// A value, or a wrapper of one such as an enum.
    Plain,
    Record,
    /// Of a varying number of items. A `std::optional` is one too.
    Collection,
    Array(usize),
    Other,
}

pub(super) struct Field {
    /// At the top, its own index.
    pub(super) parent: usize,
    pub(super) shape: Shape,
    pub(super) name: String,
    pub(super) type_name: String,
}

impl Field {
    fn read(bytes: &mut Bytes) -> Parsed<Self> {
        let _versions = bytes.take(8)?;
        let (parent, role, flags) = (bytes.little_size(4)?, bytes.little(2)?, bytes.little(2)?);
        let (name, type_name) = (string(bytes)?, string(bytes)?);
        let shape = match (role, flags & IS_ARRAY) {
            (PLAIN, 0) => Shape::Plain,
            (RECORD, 0) => Shape::Record,
            (COLLECTION, 0) => Shape::Collection,
            (PLAIN, _) => {
                let _alias_and_description = (string(bytes)?, string(bytes)?);
                Shape::Array(bytes.little_size(8)?)
            }
            _ => Shape::Other,
        };
        Ok(Self {
            parent,
            shape,
            name,
            type_name,
        })
    }
}

pub(super) struct Physical {
    pub(super) field: usize,
    /// Nothing for a type of column that holds no number.
    pub(super) layout: Option<Layout>,
    /// A column that was added late is zero before this element.
    pub(super) first_element: u64,
}

/// How a page stores its elements.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// From 1 to 64. Only widths up to 32 may end within a byte.
    pub(super) bits: usize,
    /// All first bytes come first, then all second bytes, and so on.
    pub(super) is_split: bool,
    /// Whether the elements are the ends of collections. When split, they are stored as differences.
    pub(super) is_index: bool,
    pub(super) encoding: Encoding,
}

impl Physical {
    fn read(bytes: &mut Bytes) -> Parsed<Self> {
        let (code, bits, field) = (
            bytes.little(2)?,
            bytes.little(2)? as u32,
            bytes.little_size(4)?,
        );
        let (flags, _representation) = (bytes.little(2)?, bytes.little(2)?);
        let mut optional = |flag: u64| match flags & flag {
            0 => Ok(None),
            _ => bytes.little(8).map(Some),
        };
        let first_element = optional(IS_DEFERRED)?.map_or(0, |first| (first as i64).unsigned_abs());
        let range = optional(HAS_RANGE)?.zip(optional(HAS_RANGE)?);
        let range = range.map(|(min, max)| (f64::from_bits(min), f64::from_bits(max)));
        Ok(Self {
            field,
            layout: Layout::of(code, bits, range),
            first_element,
        })
    }
}

impl Layout {
    /// By the table of column types in the specification.
    fn of(code: u64, bits: u32, range: Option<(f64, f64)>) -> Option<Self> {
        let encoding = match (code, bits) {
            (0x00, 1)
            | (0x01 | 0x04, 8)
            | (0x06 | 0x12, 16)
            | (0x08 | 0x0e | 0x14 | 0x1a, 32)
            | (0x0a | 0x0f | 0x16 | 0x1b, 64) => Encoding::Unsigned,
            (0x02 | 0x03, 8) | (0x05, 16) | (0x07, 32) | (0x09, 64) => Encoding::Signed { bits },
            (0x11, 16) | (0x13, 32) | (0x15, 64) => Encoding::Zigzag,
            (0x0b | 0x17, 16) => Encoding::Half,
            (0x0c | 0x18, 32) | (0x1c, 10..=31) => Encoding::Single { bits },
            (0x0d | 0x19, 64) => Encoding::Double,
            (0x1d, 1..=32) => {
                let (min, max) = range?;
                let per_unit = ((1u64 << bits) - 1) as f64 / (max - min);
                Encoding::Steps { min, per_unit }
            }
            _ => return None,
        };
        Some(Self {
            bits: bits as usize,
            is_split: (0x11..=0x1b).contains(&code),
            is_index: matches!(code, 0x0e | 0x0f | 0x1a | 0x1b),
            encoding,
        })
    }
}
