//! Writes plain CSV or TSV: one header line, and numbers that read back exactly.

use crate::sink::{Sink, SinkResult};
use semilep_core::input::column::{Attributes, Column, Kind};
use semilep_core::table::without_formula;
use std::fmt::Write;
use std::fs::File;
use std::path::Path;

struct TextSink(csv::Writer<File>);

pub(crate) fn create(
    path: &Path,
    separator: u8,
    schema: &[(String, Kind)],
) -> SinkResult<Box<dyn Sink>> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder
        .delimiter(separator)
        .buffer_capacity(1 << 18)
        .from_path(path)?;
    writer.write_record(schema.iter().map(|(name, _)| without_formula(name)))?;
    Ok(Box::new(TextSink(writer)))
}

impl Sink for TextSink {
    fn append(&mut self, columns: &[Column<'_>]) -> SinkResult<()> {
        let (mut cell, mut digits) = (String::new(), ryu::Buffer::new());
        for row in 0..columns.first().map_or(0, Column::len) {
            for column in columns {
                cell.clear();
                match column {
                    Column::Bool(values) => {
                        cell.write_str(if values[row] { "True" } else { "False" })
                    }
                    Column::I32(values) => write!(cell, "{}", values[row]),
                    Column::I64(values) => write!(cell, "{}", values[row]),
                    Column::U64(values) => write!(cell, "{}", values[row]),
                    // Readers parse doubles, and so get the very number that the binary formats hold.
                    Column::F32(values) => cell.write_str(digits.format(f64::from(values[row]))),
                    Column::F64(values) => cell.write_str(digits.format(values[row])),
                    Column::Text(values) => cell.write_str(&without_formula(&values[row])),
                }?;
                self.0.write_field(&cell)?;
            }
            self.0.write_record(None::<&[u8]>)?;
        }
        Ok(())
    }

    fn close(&mut self, _: &Attributes, _: &[Option<u32>]) -> SinkResult<()> {
        Ok(self.0.flush()?)
    }
}
