//! The number types of a tree, and how `Double32_t` and `Float16_t` are packed.

use super::super::numbers::Encoding;
use semilep_core::input::column::Kind;
use std::f64::consts::PI;

/// The type code of `TObject::fBits`, which two more bytes may follow.
pub(super) const STATUS_BITS: u64 = 15;
const DOUBLE32: u64 = 9;
const FLOAT16: u64 = 19;
const FLOAT16_MANTISSA_BITS: u32 = 12;

#[derive(Clone, Copy)]
pub(super) struct Scalar {
    /// In bytes: 1, 2, 3, 4 or 8.
    pub(super) width: usize,
    pub(super) encoding: Encoding,
    pub(super) kind: Kind,
    pub(super) type_name: &'static str,
}

impl Scalar {
    /// The type of a `TLeaf` of this class.
    pub(super) fn of_leaf(class: &[u8], unsigned: bool, title: &str) -> Option<Self> {
        let sign = if unsigned { 10 } else { 0 };
        let code = match class {
            b"TLeafB" => 1 + sign,
            b"TLeafS" => 2 + sign,
            b"TLeafI" => 3 + sign,
            b"TLeafL" | b"TLeafG" => 4 + sign,
            b"TLeafF" => 5,
            b"TLeafD" => 8,
            b"TLeafD32" => DOUBLE32,
            b"TLeafO" => 18,
            b"TLeafF16" => FLOAT16,
            _ => return None,
        };
        Self::of_code(code, title)
    }

    /// The type of the items of a `std::vector` or an `RVec` with this name.
    pub(super) fn of_vector(type_name: &str) -> Option<Self> {
        let (container, item) = type_name.strip_suffix('>')?.split_once('<')?;
        if !["vector", "ROOT::VecOps::RVec", "ROOT::RVec"].contains(&container) {
            return None;
        }
        // RDataFrame has written vectors with an allocator of its own.
        let code = match item.split(',').next()?.trim() {
            "char" | "Char_t" | "int8_t" => 1,
            "short" | "Short_t" | "int16_t" => 2,
            "int" | "Int_t" | "int32_t" => 3,
            "long" | "long long" | "Long_t" | "Long64_t" | "int64_t" => 4,
            "float" | "Float_t" => 5,
            "double" | "Double_t" => 8,
            "unsigned char" | "UChar_t" | "uint8_t" => 11,
            "unsigned short" | "UShort_t" | "uint16_t" => 12,
            "unsigned int" | "UInt_t" | "uint32_t" => 13,
            "unsigned long" | "unsigned long long" | "ULong_t" | "ULong64_t" | "uint64_t" => 14,
            "bool" | "Bool_t" => 18,
            _ => return None,
        };
        Self::of_code(code, "")
    }

    /// The type with this code of `TVirtualStreamerInfo`. The `title` may hold a range.
    pub(super) fn of_code(code: u64, title: &str) -> Option<Self> {
        let signed = |bytes: usize| {
            (
                bytes,
                Encoding::Signed {
                    bits: 8 * bytes as u32,
                },
            )
        };
        let unsigned = |bytes: usize| (bytes, Encoding::Unsigned);
        let single = (4, Encoding::Single { bits: 32 });
        let (type_name, kind, (width, encoding)) = match code {
            1 | 10 => ("int8_t", Kind::I32, signed(1)),
            2 => ("int16_t", Kind::I32, signed(2)),
            3 | 6 => ("int32_t", Kind::I32, signed(4)),
            4 | 16 => ("int64_t", Kind::I64, signed(8)),
            5 => ("float", Kind::F32, single),
            8 => ("double", Kind::F64, (8, Encoding::Double)),
            11 => ("uint8_t", Kind::I32, unsigned(1)),
            12 => ("uint16_t", Kind::I32, unsigned(2)),
            13 | STATUS_BITS => ("uint32_t", Kind::I64, unsigned(4)),
            14 | 17 => ("uint64_t", Kind::U64, unsigned(8)),
            18 => ("bool", Kind::Bool, unsigned(1)),
            DOUBLE32 => ("Double32_t", Kind::F64, packing(title, single)?),
            FLOAT16 => {
                let plain = short_mantissa(FLOAT16_MANTISSA_BITS);
                ("Float16_t", Kind::F32, packing(title, plain)?)
            }
            _ => return None,
        };
        Some(Self {
            width,
            encoding,
            kind,
            type_name,
        })
    }
}

fn short_mantissa(bits: u32) -> (usize, Encoding) {
    (3, Encoding::ShortMantissa { bits })
}

/// The width and encoding that `[min,max]` or `[min,max,bits]` in a title asks for, by the rules
/// of `TStreamerElement`. Nothing, where those rules would garble the numbers.
fn packing(title: &str, plain: (usize, Encoding)) -> Option<(usize, Encoding)> {
    // The length of an array may come first.
    let brackets = title
        .split('[')
        .skip(1)
        .filter_map(|rest| rest.split_once(']'));
    let Some((min, rest)) = brackets
        .take(2)
        .find_map(|(inner, _)| inner.split_once(','))
    else {
        return Some(plain);
    };
    let (max, bits) = rest.split_once(',').unwrap_or((rest, "32"));
    let (min, max) = (limit(min), limit(max));
    let bits = Some(leading_number(bits) as u32).filter(|bits| (2..=32).contains(bits));
    let bits = bits.unwrap_or(32);
    if min < max {
        let per_unit = (1u64 << bits).min(u32::MAX.into()) as f64 / (max - min);
        return Some((4, Encoding::Steps { min, per_unit }));
    }
    match bits {
        ..15 => Some(short_mantissa(bits)),
        _ => (min.abs() < 1.0).then_some(plain),
    }
}

fn limit(text: &str) -> f64 {
    let text = text.to_lowercase().replace(' ', "");
    let turns = [
        ("2pi", 2.0),
        ("2*pi", 2.0),
        ("twopi", 2.0),
        ("pi/2", 0.5),
        ("pi/4", 0.25),
        ("pi", 1.0),
    ];
    match turns.iter().find(|(spelling, _)| text.contains(spelling)) {
        Some((_, times)) if text.contains('-') => -times * PI,
        Some((_, times)) => times * PI,
        None => leading_number(&text),
    }
}

/// As C's `sscanf`, which ignores what follows a number, as in `1.5f`.
fn leading_number(text: &str) -> f64 {
    let text = text.trim();
    let mut starts = (1..=text.len().min(40))
        .rev()
        .filter_map(|end| text.get(..end));
    starts.find_map(|start| start.parse().ok()).unwrap_or(0.0)
}
