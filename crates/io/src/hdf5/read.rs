//! Reads one table of an HDF5 file, a batch at a time.

use super::catalog::{self, layout_at};
use super::layout::{Place, child};
use super::record::{decode, kind_of};
use crate::checksum::checked_table;
use rust_hdf5::swmr::SwmrFileReader;
use rust_hdf5::{FileLocking, H5Dataset, H5File};
use semilep_core::error::Result;
use semilep_core::input::column::{Attribute, Attributes, Column, Kind};
use semilep_core::input::guard::{guarded, unreadable};
use semilep_core::input::table::{BATCH_ROWS, Batch, Field, Source, Table, choose};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const FORMAT: &str = "HDF5";
/// A compressed chunk is unpacked whole, so a batch holds at least one, up to this many rows.
const MAX_BATCH_ROWS: u64 = 1 << 22;
/// Records are read whole, so wide ones make a batch shorter.
const RECORD_BYTES_PER_BATCH: u64 = 8 << 20;

struct Hdf5Source {
    path: PathBuf,
    places: Vec<Option<Place>>,
    rows: u64,
    /// The datasets' handles are valid while it is open.
    _file: H5File,
}

fn open_file(path: &Path) -> Result<H5File> {
    guarded(path, FORMAT, || H5File::options().no_locking().open(path))
}

pub fn table_names(path: &Path) -> Result<Vec<String>> {
    let file = open_file(path)?;
    let entries = guarded(path, FORMAT, || catalog::list(&file))?;
    Ok(entries.into_iter().map(|entry| entry.path).collect())
}

pub fn open(path: &Path, name: Option<&str>, expected: &[&str]) -> Result<Table> {
    let file = open_file(path)?;
    let layout_of = |table: &str| {
        let table = child("/", table.trim_matches('/'));
        guarded(path, FORMAT, || layout_at(&file, &table, expected))
    };
    // A name may lead through links, and so be missing from the list.
    let layout = match name.map(layout_of).transpose()?.flatten() {
        Some(layout) => layout,
        None => {
            let mut entries = guarded(path, FORMAT, || catalog::list(&file))?;
            let best = entries
                .iter()
                .map(|entry| entry.suitability(expected))
                .max();
            entries.retain(|entry| name.is_some() || Some(entry.suitability(expected)) == best);
            let tables: Vec<_> = entries
                .into_iter()
                .map(|entry| (entry.path, entry.columns))
                .collect();
            let (table, _) = &tables[choose(path, &tables, name, expected)?];
            layout_of(table)?.ok_or_else(|| unreadable(path, FORMAT, "the table has gone"))?
        }
    };
    let (attributes, checksums) = guarded(path, FORMAT, || {
        let checksums = layout.columns.iter().map(|column| column.checksum());
        rust_hdf5::Result::Ok((attributes(&file), checksums.collect()))
    })?;
    let columns = layout.columns.into_iter();
    let (fields, places) = columns.map(|column| (column.field, column.place)).unzip();
    let source = Hdf5Source {
        path: path.to_owned(),
        places,
        rows: layout.rows,
        _file: file,
    };
    checked_table(path, fields, attributes, checksums, source)
}

/// The root attributes that are one text or one number. Other programs' others are of no use to us.
fn attributes(file: &H5File) -> Attributes {
    let read = |name: String| {
        let attribute = file.attr(&name).ok()?;
        if attribute.shape().ok()?.iter().any(|length| *length != 1) {
            return None;
        }
        let value = match kind_of(&attribute.datatype().ok()?).ok()? {
            Kind::Text => Attribute::Text(attribute.read_string().ok()?),
            Kind::F32 | Kind::F64 => Attribute::Number(*attribute.read_numeric_as().ok()?.first()?),
            _ => Attribute::Integer(*attribute.read_numeric_as().ok()?.first()?),
        };
        Some((name, value))
    };
    file.attr_names()
        .unwrap_or_default()
        .into_iter()
        .filter_map(read)
        .collect()
}

fn read_column(
    dataset: &H5Dataset,
    kind: Kind,
    start: &[u64],
    count: &[u64],
) -> rust_hdf5::Result<Column<'static>> {
    Ok(match kind {
        Kind::Bool => {
            let flags = dataset.read_numeric_slice_as::<i64>(start, count)?;
            Column::Bool(flags.iter().map(|flag| *flag != 0).collect())
        }
        Kind::I32 => dataset.read_numeric_slice_as::<i32>(start, count)?.into(),
        Kind::I64 => dataset.read_numeric_slice_as::<i64>(start, count)?.into(),
        Kind::U64 => dataset.read_numeric_slice_as::<u64>(start, count)?.into(),
        Kind::F32 => dataset.read_numeric_slice_as::<f32>(start, count)?.into(),
        Kind::F64 => dataset.read_numeric_slice_as::<f64>(start, count)?.into(),
        Kind::Text => dataset.read_strings_slice(start, count)?.into(),
    })
}

impl Hdf5Source {
    fn batch_rows(places: &[(&Place, Kind)]) -> u64 {
        let fitting = |(place, _): &(&Place, Kind)| match place {
            Place::Dataset(_) => u64::MAX,
            Place::Member(records, _) => RECORD_BYTES_PER_BATCH / records.row_bytes.max(1),
        };
        let rows = places.iter().map(fitting).fold(BATCH_ROWS as u64, u64::min);
        let chunks = places.iter().map(|(place, _)| place.chunk_rows());
        rows.max(1)
            .next_multiple_of(chunks.fold(1, u64::max).min(MAX_BATCH_ROWS))
    }
}

impl Source for Hdf5Source {
    fn scan(
        &self,
        fields: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let place = |&at: &usize| Some((self.places[at].as_ref()?, fields[at].kind.clone().ok()?));
        let places: Option<Vec<_>> = wanted.iter().map(place).collect();
        let places =
            places.ok_or_else(|| unreadable(&self.path, FORMAT, "a column has no values"))?;
        let step = Self::batch_rows(&places);
        // Only this reader returns part of a dataset as bytes, which records of any layout need.
        let mut raw = None;
        for first in (0..self.rows).step_by(step as usize) {
            let rows = step.min(self.rows - first);
            let mut blocks = BTreeMap::new();
            let mut read = |&(place, kind): &(&Place, Kind)| match place {
                Place::Dataset(dataset) => read_column(dataset, kind, &[first], &[rows]),
                Place::Member(records, member) => {
                    if !blocks.contains_key(&records.path) {
                        let reader = match &mut raw {
                            Some(reader) => reader,
                            None => raw.insert(SwmrFileReader::open_with_locking(
                                &self.path,
                                FileLocking::Disabled,
                            )?),
                        };
                        let (mut start, mut count) =
                            (vec![0; records.shape.len()], records.shape.clone());
                        (start[0], count[0]) = (first, rows);
                        blocks.insert(
                            records.path.clone(),
                            reader.read_slice_raw(&records.path, &start, &count)?,
                        );
                    }
                    Ok(decode(
                        blocks[&records.path].chunks_exact(records.row_bytes as usize),
                        member,
                        kind,
                    ))
                }
            };
            let columns = guarded(&self.path, FORMAT, || {
                places
                    .iter()
                    .map(&mut read)
                    .collect::<rust_hdf5::Result<_>>()
            })?;
            each(Batch::new(first, columns))?;
        }
        Ok(())
    }

    fn rows(&self) -> u64 {
        self.rows
    }
}
