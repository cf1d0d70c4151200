//! A setting that is a whole number. It may be written as `1e4`, and as text if it is beyond TOML's integers.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};
use serde_json::Value;

/// Up to here an f64 holds every whole number.
const LARGEST_FLOAT: f64 = 9e15;

pub(super) fn serialize<S: Serializer>(count: &Option<u64>, out: S) -> Result<S::Ok, S::Error> {
    match count {
        Some(count) if i64::try_from(*count).is_err() => out.serialize_some(&count.to_string()),
        Some(count) => out.serialize_some(count),
        None => out.serialize_none(),
    }
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    let Some(written) = Option::<Value>::deserialize(from)? else {
        return Ok(None);
    };
    let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..LARGEST_FLOAT).contains(number);
    let count = written
        .as_u64()
        .or(written
            .as_f64()
            .filter(is_whole)
            .map(|number| number as u64))
        .or(written.as_str().and_then(|text| text.parse().ok()));
    let refuse = || D::Error::custom(format!("must be a whole number from 0 up, not {written}"));
    count.map(Some).ok_or_else(refuse)
}
