//! The columns' checksums in the metadata of our own files.

use crate::checksum::{COLUMN_KEY, Checksums};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{FileMetaData, KeyValue};
use semilep_core::input::table::Field;
use std::collections::BTreeMap;

/// Other programs copy the metadata into the files that they make from ours, but name themselves here.
pub(super) const CREATOR: &str = "semilep version ";

pub(super) fn entry<'a>(
    names: impl Iterator<Item = &'a str>,
    checksums: &[Option<u32>],
) -> KeyValue {
    let pairs = names.zip(checksums);
    let by_name = pairs.filter_map(|(name, sum)| Some((name, (*sum)?)));
    KeyValue::new(
        COLUMN_KEY.to_owned(),
        serde_json::Value::from_iter(by_name).to_string(),
    )
}

pub(super) fn stored(metadata: &FileMetaData, fields: &[Field]) -> Result<Checksums> {
    let ours = metadata
        .created_by()
        .is_some_and(|program| program.starts_with(CREATOR));
    let mut pairs = metadata.key_value_metadata().into_iter().flatten();
    let Some(pair) = pairs.find(|pair| ours && pair.key == COLUMN_KEY) else {
        return Ok(vec![None; fields.len()]);
    };
    let damaged = || ParquetError::General("its checksums do not match its columns".to_owned());
    let mut by_name: BTreeMap<String, u32> =
        serde_json::from_str(pair.value.as_deref().unwrap_or_default()).map_err(|_| damaged())?;
    let checksums = fields
        .iter()
        .map(|field| by_name.remove(&field.name))
        .collect();
    by_name.is_empty().then_some(checksums).ok_or_else(damaged)
}
