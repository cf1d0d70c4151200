//! Writes columns in row groups of a bounded size.

use super::checksums::{self, CREATOR};
use crate::sink::{Sink, SinkResult};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DoubleType, FloatType, Int32Type, Int64Type,
};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use semilep_core::input::column::{Attributes, Column, Kind};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

/// A row group is held in memory, and a file can have 32,767 of them.
const CELLS_PER_GROUP: usize = 1 << 23;

struct ParquetSink {
    writer: SerializedFileWriter<File>,
    kinds: Vec<Kind>,
    group: Vec<Column<'static>>,
}

pub(crate) fn create(path: &Path, schema: &[(String, Kind)]) -> SinkResult<Box<dyn Sink>> {
    let field = |(name, kind): &(String, Kind)| {
        let (physical, logical) = match kind {
            Kind::Bool => (Physical::BOOLEAN, None),
            Kind::I32 => (Physical::INT32, None),
            Kind::I64 => (Physical::INT64, None),
            Kind::U64 => (Physical::INT64, Some(LogicalType::integer(64, false))),
            Kind::F32 => (Physical::FLOAT, None),
            Kind::F64 => (Physical::DOUBLE, None),
            Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        field
            .with_repetition(Repetition::REQUIRED)
            .build()
            .map(Arc::new)
    };
    let fields = schema.iter().map(field).collect::<Result<_, _>>()?;
    let message = Type::group_type_builder("schema")
        .with_fields(fields)
        .build()?;
    // Measured values rarely repeat, so a dictionary would only cost time.
    let properties = WriterProperties::builder()
        .set_created_by(format!("{CREATOR}{}", env!("CARGO_PKG_VERSION")))
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .build();
    let kinds: Vec<Kind> = schema.iter().map(|(_, kind)| *kind).collect();
    Ok(Box::new(ParquetSink {
        writer: SerializedFileWriter::new(File::create(path)?, message.into(), properties.into())?,
        group: kinds.iter().map(|kind| Column::empty(*kind)).collect(),
        kinds,
    }))
}

impl ParquetSink {
    fn held_rows(&self) -> usize {
        self.group.first().map_or(0, Column::len)
    }

    fn write_group(&mut self) -> SinkResult<()> {
        let mut group = self.writer.next_row_group()?;
        for (held, kind) in self.group.iter_mut().zip(&self.kinds) {
            let mut out = group
                .next_column()?
                .ok_or("more columns than the schema has")?;
            match std::mem::replace(held, Column::empty(*kind)) {
                Column::Bool(values) => out.typed::<BoolType>().write_batch(&values, None, None),
                Column::I32(values) => out.typed::<Int32Type>().write_batch(&values, None, None),
                Column::I64(values) => out.typed::<Int64Type>().write_batch(&values, None, None),
                Column::U64(values) => {
                    let bits = bytemuck::cast_slice(&values);
                    out.typed::<Int64Type>().write_batch(bits, None, None)
                }
                Column::F32(values) => out.typed::<FloatType>().write_batch(&values, None, None),
                Column::F64(values) => out.typed::<DoubleType>().write_batch(&values, None, None),
                Column::Text(values) => {
                    let texts: Vec<ByteArray> =
                        values.iter().map(|text| text.as_str().into()).collect();
                    out.typed::<ByteArrayType>().write_batch(&texts, None, None)
                }
            }?;
            out.close()?;
        }
        group.close()?;
        Ok(())
    }
}

impl Sink for ParquetSink {
    fn append(&mut self, columns: &[Column<'_>]) -> SinkResult<()> {
        if !self
            .group
            .iter_mut()
            .zip(columns)
            .all(|(held, more)| held.extend(more))
        {
            return Err("a column's type differs from the schema's".into());
        }
        if self.held_rows() * self.group.len() >= CELLS_PER_GROUP {
            self.write_group()?;
        }
        Ok(())
    }

    fn close(&mut self, attributes: &Attributes, checksums: &[Option<u32>]) -> SinkResult<()> {
        if self.held_rows() > 0 {
            self.write_group()?;
        }
        for (name, value) in attributes {
            self.writer
                .append_key_value_metadata(KeyValue::new(name.clone(), value.to_string()));
        }
        let columns = self.writer.schema_descr().columns().iter();
        let entry = checksums::entry(columns.map(|column| column.name()), checksums);
        self.writer.append_key_value_metadata(entry);
        self.writer.finish()?;
        Ok(())
    }
}
