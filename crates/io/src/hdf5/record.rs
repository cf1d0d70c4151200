//! HDF5 element types, and the fields of a compound dataset's records.

use rust_hdf5::format::messages::datatype::CompoundMember;
use rust_hdf5::{ByteOrder, DatatypeMessage};
use semilep_core::input::column::{Column, Kind};

/// The column type for an element type, or why there is none.
pub(super) fn kind_of(datatype: &DatatypeMessage) -> Result<Kind, String> {
    use DatatypeMessage::{BitField, Enum, FixedPoint, FixedString, FloatingPoint, VarLenString};
    match datatype {
        FixedPoint { size, signed, .. } => match (size, signed) {
            (1 | 2, _) | (4, true) => Ok(Kind::I32),
            (4, false) | (8, true) => Ok(Kind::I64),
            (8, false) => Ok(Kind::U64),
            _ => Err(format!("holds integers of {size} bytes")),
        },
        FloatingPoint { size: 2 | 4, .. } => Ok(Kind::F32),
        FloatingPoint { size: 8, .. } => Ok(Kind::F64),
        // PyTables' booleans.
        BitField { size: 1, .. } => Ok(Kind::Bool),
        Enum { members, .. }
            if members
                .iter()
                .map(|member| &member.name)
                .eq(["FALSE", "TRUE"]) =>
        {
            Ok(Kind::Bool)
        }
        Enum { base, .. } => kind_of(base),
        FixedString { .. } | VarLenString { .. } => Ok(Kind::Text),
        other => Err(format!(
            "has the type `{other}`, not one number in each row"
        )),
    }
}

/// As [`kind_of`], for a field of records that are `record_size` bytes long.
pub(super) fn kind_of_member(member: &CompoundMember, record_size: u64) -> Result<Kind, String> {
    let end = u64::from(member.offset) + u64::from(member.datatype.element_size());
    match member.datatype {
        DatatypeMessage::VarLenString { .. }
        | DatatypeMessage::FloatingPoint {
            size: 2,
            exponent_size: ..=4 | 6..,
            ..
        } => Err("has a type that is not supported in a compound dataset".to_owned()),
        _ if end > record_size => Err("lies outside its record".to_owned()),
        _ => kind_of(&member.datatype),
    }
}

/// One field, of the type `kind`, from each of `records`.
pub(super) fn decode<'a>(
    records: impl Iterator<Item = &'a [u8]>,
    member: &CompoundMember,
    kind: Kind,
) -> Column<'static> {
    let size = member.datatype.element_size() as usize;
    let cells = records.map(|record| &record[member.offset as usize..][..size]);
    let (order, signed) = order_and_sign(&member.datatype);
    let bits = |cell: &[u8]| {
        let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        match order {
            ByteOrder::LittleEndian => cell.iter().rev().fold(0, push),
            _ => cell.iter().fold(0, push),
        }
    };
    let spare = if signed { 64 - 8 * size.min(8) } else { 0 };
    let integer = |cell: &[u8]| (bits(cell) << spare) as i64 >> spare;
    let text = |cell: &[u8]| {
        String::from_utf8_lossy(cell)
            .trim_end_matches('\0')
            .to_owned()
    };
    match kind {
        Kind::Bool => Column::Bool(cells.map(|cell| bits(cell) != 0).collect()),
        Kind::I32 => Column::I32(cells.map(|cell| integer(cell) as i32).collect()),
        Kind::I64 => Column::I64(cells.map(integer).collect()),
        Kind::U64 => Column::U64(cells.map(bits).collect()),
        Kind::F32 if size == 2 => Column::F32(
            cells
                .map(|cell| half::f16::from_bits(bits(cell) as u16).to_f32())
                .collect(),
        ),
        Kind::F32 => Column::F32(
            cells
                .map(|cell| f32::from_bits(bits(cell) as u32))
                .collect(),
        ),
        Kind::F64 => Column::F64(cells.map(|cell| f64::from_bits(bits(cell))).collect()),
        Kind::Text => Column::Text(cells.map(text).collect()),
    }
}

fn order_and_sign(datatype: &DatatypeMessage) -> (ByteOrder, bool) {
    match datatype {
        DatatypeMessage::FixedPoint {
            byte_order, signed, ..
        } => (*byte_order, *signed),
        DatatypeMessage::FloatingPoint { byte_order, .. } => (*byte_order, false),
        DatatypeMessage::Enum { base, .. } => order_and_sign(base),
        _ => (ByteOrder::LittleEndian, false),
    }
}
