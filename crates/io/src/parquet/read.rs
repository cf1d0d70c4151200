//! Reads a Parquet file's flat columns and elements of its lists, a batch at a time however large its row groups are.

use super::checksums;
use crate::checksum::checked_table;
use crate::element;
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, DataType, FixedLenByteArray};
use parquet::errors::ParquetError;
use parquet::file::metadata::{KeyValue, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescriptor;
use semilep_core::error::Result;
use semilep_core::input::column::{Attribute, Column, Kind};
use semilep_core::input::guard::guarded;
use semilep_core::input::table::{BATCH_ROWS, Batch, Field, Source, Table, excerpt};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT: &str = "Parquet";

type ParquetResult<T> = std::result::Result<T, ParquetError>;

struct ParquetSource {
    path: PathBuf,
    file: Arc<File>,
    metadata: ParquetMetaData,
    /// For each field, its column in the file and the element that it takes of a list.
    places: Vec<(usize, Option<usize>)>,
}

pub fn open(path: &Path, expected: &[&str]) -> Result<Table> {
    let (fields, checksums, source) = guarded(path, FORMAT, || {
        let file = File::open(path)?;
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file)?;
        let columns = metadata.file_metadata().schema_descr().num_columns();
        let mut fields: Vec<Field> = (0..columns).map(|at| field(&metadata, at)).collect();
        let mut places: Vec<_> = (0..columns).map(|at| (at, None)).collect();
        for name in expected {
            if let Some((field, place)) = list_element(&metadata, &fields[..columns], name) {
                fields.push(field);
                places.push(place);
            }
        }
        let checksums = checksums::stored(metadata.file_metadata(), &fields)?;
        let source = ParquetSource {
            path: path.to_owned(),
            file: Arc::new(file),
            metadata,
            places,
        };
        ParquetResult::Ok((fields, checksums, source))
    })?;
    let pairs = source.metadata.file_metadata().key_value_metadata();
    let attributes = pairs.into_iter().flatten().filter_map(attribute).collect();
    checked_table(path, fields, attributes, checksums, source)
}

/// Parquet stores only text. What is spelt exactly as we spell a number is one.
fn attribute(pair: &KeyValue) -> Option<(String, Attribute)> {
    let text = pair.value.as_deref()?;
    let numbers = [
        text.parse().ok().map(Attribute::Integer),
        text.parse().ok().map(Attribute::Number),
    ];
    let number = numbers
        .into_iter()
        .flatten()
        .find(|number| number.to_string() == text);
    Some((pair.key.clone(), number.unwrap_or_else(|| text.into())))
}

fn field(metadata: &ParquetMetaData, at: usize) -> Field {
    let column = metadata.file_metadata().schema_descr().column(at);
    let has_nulls = column.max_def_level() > 0
        && metadata.row_groups().iter().any(|group| {
            let statistics = group.column(at).statistics();
            statistics
                .and_then(|found| found.null_count_opt())
                .is_some_and(|nulls| nulls > 0)
        });
    // The leaf of a list has a name of the format's own.
    let name = match column.path().parts() {
        [list, ..] if column.max_rep_level() > 0 => list.clone(),
        parts => parts.join("."),
    };
    let lists = "holds lists, not one number in each row".to_owned();
    let kind = match column.max_rep_level() {
        0 => kind_of(&column, has_nulls),
        _ if is_plain_list(&column) => Err(lists + &element::advice(&excerpt(&name), 1)),
        _ => Err(lists),
    };
    Field { name, kind }
}

/// Whether it is a list of values at the top, as opposed to one of lists or of structures.
fn is_plain_list(column: &ColumnDescriptor) -> bool {
    column.max_rep_level() == 1 && column.path().parts().len() <= 3
}

/// The field for a name such as `x[0]`, and its place.
fn list_element(
    metadata: &ParquetMetaData,
    fields: &[Field],
    name: &str,
) -> Option<(Field, (usize, Option<usize>))> {
    let (list, indices) = element::split(name)?;
    let mut found = (0..fields.len()).filter(|&at| fields[at].name == list);
    let at = found.next().filter(|_| found.next().is_none())?;
    let column = metadata.file_metadata().schema_descr().column(at);
    let is_new = fields.iter().all(|field| field.name != name);
    (is_new && is_plain_list(&column)).then(|| {
        let kind = element::check(&indices, &[None]).and_then(|()| kind_of(&column, true));
        let name = name.to_owned();
        (Field { name, kind }, (at, indices.first().copied()))
    })
}

fn kind_of(column: &ColumnDescriptor, has_nulls: bool) -> std::result::Result<Kind, String> {
    match (column.physical_type(), column.converted_type()) {
        (_, ConvertedType::DECIMAL) => {
            Err("holds fixed-point decimals; cast it to double".to_owned())
        }
        // Only a float can show a missing value.
        (Physical::BOOLEAN | Physical::INT32 | Physical::INT64, _) if has_nulls => Ok(Kind::F64),
        (Physical::BOOLEAN, _) => Ok(Kind::Bool),
        (Physical::INT32, ConvertedType::UINT_32) => Ok(Kind::I64),
        (Physical::INT32, _) => Ok(Kind::I32),
        (Physical::INT64, ConvertedType::UINT_64) => Ok(Kind::U64),
        (Physical::INT64, _) => Ok(Kind::I64),
        (Physical::FLOAT, _) => Ok(Kind::F32),
        (Physical::DOUBLE, _) => Ok(Kind::F64),
        (Physical::BYTE_ARRAY, ConvertedType::UTF8) => Ok(Kind::Text),
        _ if column.logical_type_ref() == Some(&LogicalType::Float16) => Ok(Kind::F32),
        (other, _) => Err(format!("has the unsupported type {other}")),
    }
}

/// The next `rows` values of one column.
struct Request {
    rows: usize,
    /// The definition level of a value that is present.
    present: i16,
    is_unsigned: bool,
    /// The position that is taken in each row's list.
    element: Option<usize>,
}

impl Request {
    /// `missing` stands in for a null, where the type has such a value.
    fn read<T: DataType, V: Clone>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        missing: Option<V>,
        convert: impl Fn(T::T) -> V,
    ) -> ParquetResult<Vec<V>> {
        let (mut levels, mut repeats, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (rows, ..) = reader.read_records(
            self.rows,
            Some(&mut levels),
            Some(&mut repeats),
            &mut values,
        )?;
        let mut values = values.into_iter().map(convert);
        let filled: Option<Vec<V>> = if let Some(element) = self.element {
            let (mut picked, mut position) = (Vec::new(), 0);
            for (&level, &repeat) in levels.iter().zip(&repeats) {
                // A row begins at each repetition level of zero, even if its list is empty.
                if repeat == 0 {
                    picked.push(missing.clone());
                    position = 0;
                }
                let value = (level == self.present).then(|| values.next()).flatten();
                if let Some(last) = picked
                    .last_mut()
                    .filter(|_| position == element && value.is_some())
                {
                    *last = value;
                }
                position += 1;
            }
            picked.into_iter().collect()
        } else if values.len() == rows {
            Some(values.collect())
        } else {
            let value = |level: &i16| {
                if *level == self.present {
                    values.next()
                } else {
                    missing.clone()
                }
            };
            levels.iter().map(value).collect()
        };
        let cause = "a column is short, or has nulls that its statistics do not declare";
        filled
            .filter(|values| values.len() == self.rows)
            .ok_or_else(|| ParquetError::General(cause.to_owned()))
    }

    fn column(&self, reader: &mut ColumnReader, kind: Kind) -> ParquetResult<Column<'static>> {
        use ColumnReader::*;
        let nan = Some(f64::NAN);
        Ok(match (reader, kind) {
            (BoolColumnReader(from), Kind::Bool) => self.read(from, None, |flag| flag)?.into(),
            (BoolColumnReader(from), _) => self.read(from, nan, f64::from)?.into(),
            (Int32ColumnReader(from), Kind::I32) => self.read(from, None, |value| value)?.into(),
            (Int32ColumnReader(from), Kind::I64) => {
                self.read(from, None, |bits| i64::from(bits as u32))?.into()
            }
            (Int32ColumnReader(from), _) if self.is_unsigned => {
                self.read(from, nan, |bits| f64::from(bits as u32))?.into()
            }
            (Int32ColumnReader(from), _) => self.read(from, nan, f64::from)?.into(),
            (Int64ColumnReader(from), Kind::I64) => self.read(from, None, |value| value)?.into(),
            (Int64ColumnReader(from), Kind::U64) => {
                self.read(from, None, |bits| bits as u64)?.into()
            }
            (Int64ColumnReader(from), _) if self.is_unsigned => {
                self.read(from, nan, |bits| bits as u64 as f64)?.into()
            }
            (Int64ColumnReader(from), _) => self.read(from, nan, |value| value as f64)?.into(),
            (FloatColumnReader(from), _) => self.read(from, Some(f32::NAN), |value| value)?.into(),
            (DoubleColumnReader(from), _) => self.read(from, nan, |value| value)?.into(),
            (FixedLenByteArrayColumnReader(from), _) => {
                let widen = |bytes: FixedLenByteArray| {
                    bytes
                        .data()
                        .try_into()
                        .map_or(f32::NAN, |bytes| half::f16::from_le_bytes(bytes).to_f32())
                };
                self.read(from, Some(f32::NAN), widen)?.into()
            }
            (ByteArrayColumnReader(from), _) => {
                let text = |bytes: ByteArray| String::from_utf8_lossy(bytes.data()).into_owned();
                self.read(from, Some(String::new()), text)?.into()
            }
            _ => return Err(ParquetError::NYI("the type of a column".to_owned())),
        })
    }
}

impl ParquetSource {
    /// It verifies the checksum of each page that has one.
    fn column_reader(&self, group: &RowGroupMetaData, at: usize) -> ParquetResult<ColumnReader> {
        let chunk = group.column(at);
        // Some writers put zero for "no dictionary", where the library would look for one.
        let dictionary = chunk.dictionary_page_offset().filter(|offset| *offset > 0);
        let chunk = chunk
            .clone()
            .into_builder()
            .set_dictionary_page_offset(dictionary)
            .build()?;
        if chunk.data_page_offset() < 0 || chunk.compressed_size() < 0 {
            return Err(ParquetError::General(
                "a column lies outside the file".to_owned(),
            ));
        }
        let pages = SerializedPageReader::new(
            self.file.clone(),
            &chunk,
            group.num_rows().try_into()?,
            None,
        )?;
        Ok(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)))
    }
}

impl Source for ParquetSource {
    fn scan(
        &self,
        fields: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let schema = self.metadata.file_metadata().schema_descr();
        let mut first_row = 0;
        for group in self.metadata.row_groups() {
            let (mut left, mut readers) = guarded(&self.path, FORMAT, || {
                let readers = wanted
                    .iter()
                    .map(|&at| self.column_reader(group, self.places[at].0));
                let rows = usize::try_from(group.num_rows())?;
                ParquetResult::Ok((rows, readers.collect::<ParquetResult<Vec<_>>>()?))
            })?;
            while left > 0 && !wanted.is_empty() {
                let rows = left.min(BATCH_ROWS);
                let read = |(reader, &at): (&mut ColumnReader, &usize)| {
                    let (column, element) = (schema.column(self.places[at].0), self.places[at].1);
                    let unsigned = [ConvertedType::UINT_32, ConvertedType::UINT_64];
                    let request = Request {
                        rows,
                        present: column.max_def_level(),
                        is_unsigned: unsigned.contains(&column.converted_type()),
                        element,
                    };
                    request.column(reader, fields[at].kind.clone().unwrap_or(Kind::F64))
                };
                let columns = guarded(&self.path, FORMAT, || {
                    readers
                        .iter_mut()
                        .zip(wanted)
                        .map(read)
                        .collect::<ParquetResult<_>>()
                })?;
                each(Batch::new(first_row, columns))?;
                first_row += rows as u64;
                left -= rows;
            }
        }
        Ok(())
    }

    fn rows(&self) -> u64 {
        self.metadata.file_metadata().num_rows().max(0) as u64
    }
}
