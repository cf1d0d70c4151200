//! The checksums in our own files, which neither HDF5's plain datasets nor our Parquet library supply.
//!
//! Each column of numbers has its own, so that a reader verifies just what it reads.
//! It is zlib's CRC-32 of the little-endian values.

use bytemuck::cast_slice;
use crc32fast::Hasher;
use semilep_core::error::{Error, Result};
use semilep_core::input::column::{Attribute, Attributes, Column, Kind};
use semilep_core::input::table::{Batch, Field, Source, Table, excerpt};
use std::path::{Path, PathBuf};

/// In HDF5 an attribute of each dataset. In Parquet one entry of the metadata, for all columns.
pub(super) const COLUMN_KEY: &str = "semilep_crc32";
/// The attribute with the checksum of the file's attributes.
const ATTRIBUTES_KEY: &str = "semilep_attributes_crc32";
/// The attribute that lists those which that checksum covers, so that users can add their own.
const COVERED_KEY: &str = "semilep_checked_attributes";
/// These change no result, and the version must be readable before anything is made of the rest.
const NOT_COVERED: [&str; 4] = ["backend", "device", "format_version", "program_version"];

/// For each column its checksum, if it has one.
pub(super) type Checksums = Vec<Option<u32>>;

/// The checksums of columns that arrive in batches.
pub(super) struct RunningChecksums(Vec<Option<Hasher>>);

impl RunningChecksums {
    /// Text gets none, since HDF5 does not return every text as it was given.
    pub(super) fn for_columns(kinds: impl Iterator<Item = Kind>) -> Self {
        Self(
            kinds
                .map(|kind| (kind != Kind::Text).then(Hasher::new))
                .collect(),
        )
    }

    pub(super) fn add(&mut self, columns: &[Column<'_>]) {
        for (hasher, column) in self.0.iter_mut().zip(columns) {
            let Some(hasher) = hasher else { continue };
            // `rust-hdf5` builds only for little-endian machines.
            hasher.update(match column {
                Column::Bool(values) => cast_slice(values),
                Column::I32(values) => cast_slice(values),
                Column::I64(values) => cast_slice(values),
                Column::U64(values) => cast_slice(values),
                Column::F32(values) => cast_slice(values),
                Column::F64(values) => cast_slice(values),
                Column::Text(_) => &[],
            });
        }
    }

    pub(super) fn so_far(&self) -> Checksums {
        self.0
            .iter()
            .map(|hasher| hasher.clone().map(Hasher::finalize))
            .collect()
    }
}

/// `covered` holds names, separated by spaces.
fn attributes_checksum(attributes: &Attributes, covered: &str) -> Attribute {
    let line = |name| Some(format!("{name}={}\n", attributes.get(name)?));
    let text: String = covered.split(' ').filter_map(line).collect();
    u64::from(crc32fast::hash(text.as_bytes())).into()
}

/// The attributes as they are stored.
pub(super) fn with_checksum(attributes: &Attributes) -> Attributes {
    let names = attributes.keys().map(String::as_str);
    let covered: Vec<&str> = names.filter(|name| !NOT_COVERED.contains(name)).collect();
    let covered = covered.join(" ");
    let mut stored = attributes.clone();
    stored.insert(
        ATTRIBUTES_KEY.to_owned(),
        attributes_checksum(attributes, &covered),
    );
    stored.insert(COVERED_KEY.to_owned(), covered.into());
    stored
}

/// A table that verifies the `checksums` of the columns that are read from it.
pub(super) fn checked_table(
    path: &Path,
    fields: Vec<Field>,
    mut attributes: Attributes,
    checksums: Checksums,
    source: impl Source + 'static,
) -> Result<Table> {
    attributes.remove(COLUMN_KEY);
    let stored = attributes.remove(ATTRIBUTES_KEY);
    let covered = attributes
        .remove(COVERED_KEY)
        .map_or_else(String::new, |names| names.to_string());
    // A file that a user has made from ours may carry our attributes, but not the columns' checksums.
    if checksums.iter().all(Option::is_none) {
        return Ok(Table::new(path, fields, attributes, source));
    }
    if stored.is_some_and(|stored| stored != attributes_checksum(&attributes, &covered)) {
        return Err(damaged(path, "its list of attributes", ATTRIBUTES_KEY));
    }
    let checked = Checked {
        path: path.to_owned(),
        checksums,
        source,
    };
    Ok(Table::new(path, fields, attributes, checked))
}

fn damaged(path: &Path, part: &str, key: &str) -> Error {
    Error::in_file(
        path,
        format!(
            "is damaged: {part} does not match its checksum. Copy or make the file again; \
             after an edit on purpose, delete the attribute `{key}` that goes with it"
        ),
    )
}

struct Checked<S> {
    path: PathBuf,
    checksums: Checksums,
    source: S,
}

impl<S: Source> Source for Checked<S> {
    fn scan(
        &self,
        fields: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let verify = |running: &RunningChecksums| {
            let mut found = wanted.iter().zip(running.so_far());
            match found
                .find(|&(&at, sum)| self.checksums[at].is_some() && self.checksums[at] != sum)
            {
                Some((&at, _)) => {
                    let column = format!("column `{}`", excerpt(&fields[at].name));
                    Err(damaged(&self.path, &column, COLUMN_KEY))
                }
                None => Ok(()),
            }
        };
        let hashers = wanted
            .iter()
            .map(|&at| self.checksums[at].map(|_| Hasher::new()));
        let mut running = RunningChecksums(hashers.collect());
        self.source.scan(fields, wanted, &mut |batch| {
            running.add(&batch.columns);
            // Damage is the better explanation for whatever is wrong with the last rows.
            if batch.first_row + batch.len() as u64 == self.rows() {
                verify(&running)?;
            }
            each(batch)
        })?;
        verify(&running)
    }

    fn rows(&self) -> u64 {
        self.source.rows()
    }
}
