//! Reads a group of one-dimensional datasets, or one compound dataset, as a table.

use super::record::{decode, kind_of, kind_of_member};
use crate::error::Result;
use crate::io::column::{Attribute, Attributes, Column, Kind};
use crate::io::guard::guarded;
use crate::io::table::{BATCH_ROWS, Batch, Field, Source, Table, choose, same_name};
use rust_hdf5::format::messages::datatype::CompoundMember;
use rust_hdf5::swmr::SwmrFileReader;
use rust_hdf5::{DatatypeMessage, FileLocking, H5Dataset, H5File};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const FORMAT: &str = "HDF5";
/// A compressed chunk is unpacked whole, so a batch holds at least one, up to this many rows.
const MAX_BATCH_ROWS: u64 = 1 << 22;

/// Where a table's columns are stored.
enum Storage {
    Datasets(Vec<H5Dataset>),
    Records {
        name: String,
        size: u32,
        members: Vec<CompoundMember>,
    },
}

struct Hdf5Source {
    path: PathBuf,
    storage: Storage,
    rows: u64,
    chunk_rows: u64,
    /// The datasets' handles are valid while it is open.
    _file: H5File,
}

pub(in crate::io) fn open(path: &Path, name: Option<&str>, expected: &[&str]) -> Result<Table> {
    let file = guarded(path, FORMAT, || H5File::options().no_locking().open(path))?;
    let tables = guarded(path, FORMAT, || list_tables(&file))?;
    let (table, columns) = &tables[choose(path, &tables, name, expected)?];
    guarded(path, FORMAT, || {
        let attributes = attributes(&file);
        let (fields, storage, leading) = match records(&file, table) {
            Some(found) => found,
            None => datasets(&file, table, columns, expected)?,
        };
        let source = Hdf5Source {
            path: path.to_owned(),
            storage,
            rows: leading.shape()?.first().copied().unwrap_or(0),
            chunk_rows: leading
                .chunk_dims()
                .and_then(|dims| dims.first().copied())
                .unwrap_or(1),
            _file: file,
        };
        rust_hdf5::Result::Ok(Table::new(path, fields, attributes, source))
    })
}

/// Every compound dataset and every group of other datasets, each with its columns' names.
fn list_tables(file: &H5File) -> rust_hdf5::Result<Vec<(String, Vec<String>)>> {
    let mut tables = BTreeMap::<String, Vec<String>>::new();
    for name in file.dataset_names()? {
        let name = format!("/{}", name.trim_start_matches('/'));
        if let Some((fields, ..)) = records(file, &name) {
            tables.insert(name, fields.into_iter().map(|field| field.name).collect());
        } else if let Some((group, column)) = name.rsplit_once('/') {
            let group = if group.is_empty() { "/" } else { group };
            tables
                .entry(group.to_owned())
                .or_default()
                .push(column.to_owned());
        }
    }
    Ok(tables.into_iter().collect())
}

/// A table's columns, and the dataset that sets its length.
type Layout = (Vec<Field>, Storage, H5Dataset);

fn records(file: &H5File, name: &str) -> Option<Layout> {
    let dataset = file.dataset(name.trim_start_matches('/')).ok()?;
    let (Ok(DatatypeMessage::Compound { size, members }), Ok(1)) =
        (dataset.datatype(), dataset.ndims())
    else {
        return None;
    };
    let field = |member: &CompoundMember| Field {
        name: member.name.clone(),
        kind: kind_of_member(member, size),
    };
    let fields = members.iter().map(field).collect();
    let name = name.trim_start_matches('/').to_owned();
    Some((
        fields,
        Storage::Records {
            name,
            size,
            members,
        },
        dataset,
    ))
}

fn datasets(
    file: &H5File,
    group: &str,
    columns: &[String],
    expected: &[&str],
) -> rust_hdf5::Result<Layout> {
    let open = |column: &String| file.dataset(format!("{group}/{column}").trim_start_matches('/'));
    let is_expected = |column: &&String| expected.iter().any(|name| same_name(column, name));
    let leader = columns.iter().find(is_expected).unwrap_or(&columns[0]);
    let leading = open(leader)?;
    let rows = leading.shape()?.first().copied().unwrap_or(0);
    let datasets = columns
        .iter()
        .map(open)
        .collect::<rust_hdf5::Result<Vec<_>>>()?;
    let field = |(name, dataset): (&String, &H5Dataset)| {
        let kind = match dataset.shape()?[..] {
            [length] if length == rows => kind_of(&dataset.datatype()?),
            [length] => Err(format!("has {length} rows, but `{leader}` has {rows}")),
            ref shape => Err(format!(
                "has the shape {shape:?}, not one number in each row"
            )),
        };
        let name = name.clone();
        Ok(Field { name, kind })
    };
    let fields = columns
        .iter()
        .zip(&datasets)
        .map(field)
        .collect::<rust_hdf5::Result<_>>()?;
    Ok((fields, Storage::Datasets(datasets), leading))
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

impl Source for Hdf5Source {
    fn scan(
        &self,
        fields: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let kinds = wanted
            .iter()
            .map(|&at| (at, fields[at].kind.clone().unwrap_or(Kind::F64)));
        let chunk_rows = self.chunk_rows.clamp(1, MAX_BATCH_ROWS);
        let step = (BATCH_ROWS as u64).next_multiple_of(chunk_rows);
        // Only this reader returns part of a dataset as bytes, which records of any layout need.
        let mut raw = None;
        for first in (0..self.rows).step_by(step as usize) {
            let (start, count) = ([first], [step.min(self.rows - first)]);
            let columns = guarded(&self.path, FORMAT, || match &self.storage {
                Storage::Datasets(datasets) => kinds
                    .clone()
                    .map(|(at, kind)| read_column(&datasets[at], kind, &start, &count))
                    .collect::<rust_hdf5::Result<_>>(),
                Storage::Records {
                    name,
                    size,
                    members,
                } => {
                    let reader = match &mut raw {
                        Some(reader) => reader,
                        None => raw.insert(SwmrFileReader::open_with_locking(
                            &self.path,
                            FileLocking::Disabled,
                        )?),
                    };
                    let bytes = reader.read_slice_raw(name, &start, &count)?;
                    let records = bytes.chunks_exact(*size as usize);
                    let column = |(at, kind)| decode(records.clone(), &members[at], kind);
                    Ok(kinds.clone().map(column).collect())
                }
            })?;
            each(Batch::new(first, columns))?;
        }
        Ok(())
    }

    fn rows(&self) -> u64 {
        self.rows
    }
}
