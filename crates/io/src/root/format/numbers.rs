//! Turns stored words into numbers.

use semilep_core::input::column::{Column, Kind};

/// What the low bits of a word mean.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Unsigned,
    Signed {
        bits: u32,
    },
    /// 0, −1, 1, −2, …
    Zigzag,
    Half,
    /// The leading `bits` of an IEEE single.
    Single {
        bits: u32,
    },
    Double,
    /// A byte of exponent, then two that end with the sign and `bits` + 1 of the mantissa.
    ShortMantissa {
        bits: u32,
    },
    /// A count of steps above `min`.
    Steps {
        min: f64,
        per_unit: f64,
    },
}

impl Encoding {
    /// The widths in `self` are those that its maker checked: 1 to 64 bits for an integer, 1 to 32
    /// for a single, and up to 14 for a mantissa.
    pub(super) fn decode(self, words: &[u64], kind: Kind) -> Column<'static> {
        let words = words.iter().copied();
        match self {
            Self::Unsigned => integers(kind, words.map(|word| word as i64)),
            Self::Signed { bits } => {
                let spare = 64 - bits;
                integers(kind, words.map(|word| (word << spare) as i64 >> spare))
            }
            Self::Zigzag => integers(
                kind,
                words.map(|word| (word >> 1) as i64 ^ -((word & 1) as i64)),
            ),
            Self::Half => reals(
                kind,
                words.map(|word| half::f16::from_bits(word as u16).to_f64()),
            ),
            Self::Single { bits } => reals(kind, words.map(|word| single(word << (32 - bits)))),
            Self::Double => reals(kind, words.map(f64::from_bits)),
            Self::ShortMantissa { bits } => {
                let sign_bit = 1 << (bits + 1);
                let value = |word: u64| {
                    let size = single(word >> 16 << 23 | (word & (sign_bit - 1)) << (23 - bits));
                    if word & sign_bit == 0 { size } else { -size }
                };
                reals(kind, words.map(value))
            }
            Self::Steps { min, per_unit } => {
                reals(kind, words.map(|word| word as f64 / per_unit + min))
            }
        }
    }

    pub(super) fn is_real(self) -> bool {
        !matches!(self, Self::Unsigned | Self::Signed { .. } | Self::Zigzag)
    }
}

fn single(word: u64) -> f64 {
    f32::from_bits(word as u32).into()
}

fn integers(kind: Kind, values: impl Iterator<Item = i64>) -> Column<'static> {
    match kind {
        Kind::Bool => Vec::from_iter(values.map(|value| value != 0)).into(),
        Kind::I32 => Vec::from_iter(values.map(|value| value as i32)).into(),
        Kind::U64 => Vec::from_iter(values.map(|value| value as u64)).into(),
        _ => Vec::from_iter(values).into(),
    }
}

fn reals(kind: Kind, values: impl Iterator<Item = f64>) -> Column<'static> {
    match kind {
        Kind::F32 => Vec::from_iter(values.map(|value| value as f32)).into(),
        _ => Vec::from_iter(values).into(),
    }
}
