//! Writes each column as a one-dimensional dataset of one group.

use crate::io::column::{Attribute, Attributes, Column, Kind};
use crate::io::writer::{Schema, Sink, SinkResult};
use rust_hdf5::{H5Dataset, H5File, H5Type, HBool};
use std::path::Path;

const CHUNK_ROWS: u64 = 1 << 12;

struct Hdf5Sink {
    /// Taken when the file is closed.
    file: Option<H5File>,
    datasets: Vec<(String, H5Dataset)>,
    contiguous: bool,
    written: u64,
}

pub(in crate::io) fn create(
    path: &Path,
    group: &str,
    schema: &Schema,
    rows: Option<u64>,
) -> SinkResult<Box<dyn Sink>> {
    // Nobody else knows the temporary name, and many cluster file systems have no locks.
    let mut sink = Hdf5Sink {
        file: Some(H5File::options().no_locking().create(path)?),
        datasets: Vec::new(),
        contiguous: rows.is_some(),
        written: 0,
    };
    let file = sink.file.as_ref().ok_or("the file is closed")?;
    file.create_group(group)?;
    for (name, kind) in schema {
        // A slash would start a subgroup.
        let name = format!("{group}/{}", name.replace('/', "_"));
        let dataset = match kind {
            Kind::Bool => numbers::<HBool>(file, &name, rows),
            Kind::I32 => numbers::<i32>(file, &name, rows),
            Kind::I64 => numbers::<i64>(file, &name, rows),
            Kind::U64 => numbers::<u64>(file, &name, rows),
            Kind::F32 => numbers::<f32>(file, &name, rows),
            Kind::F64 => numbers::<f64>(file, &name, rows),
            Kind::Text => file.create_appendable_vlen_dataset(&name, CHUNK_ROWS, None),
        }?;
        sink.datasets.push((name, dataset));
    }
    Ok(Box::new(sink))
}

fn numbers<T: H5Type>(
    file: &H5File,
    name: &str,
    rows: Option<u64>,
) -> rust_hdf5::Result<H5Dataset> {
    let dataset = file.new_dataset::<T>();
    match rows {
        Some(rows) => dataset.shape([rows]),
        None => dataset.shape([0]).chunk(&[CHUNK_ROWS]).max_shape(&[None]),
    }
    .create(name)
}

impl Hdf5Sink {
    fn put<T: H5Type>(&self, dataset: &H5Dataset, values: &[T]) -> rust_hdf5::Result<()> {
        if self.contiguous {
            dataset.write_slice(&[self.written], &[values.len() as u64], values)
        } else {
            dataset.append(values)
        }
    }
}

impl Sink for Hdf5Sink {
    fn append(&mut self, columns: &[Column<'_>]) -> SinkResult<()> {
        let file = self.file.as_ref().ok_or("the file is closed")?;
        for ((name, dataset), column) in self.datasets.iter().zip(columns) {
            match column {
                Column::Bool(values) => {
                    let flags: Vec<HBool> = values.iter().map(|&flag| flag.into()).collect();
                    self.put(dataset, &flags)
                }
                Column::I32(values) => self.put(dataset, values),
                Column::I64(values) => self.put(dataset, values),
                Column::U64(values) => self.put(dataset, values),
                Column::F32(values) => self.put(dataset, values),
                Column::F64(values) => self.put(dataset, values),
                Column::Text(values) => {
                    let texts: Vec<&str> = values.iter().map(String::as_str).collect();
                    file.append_vlen_strings(name, &texts)
                }
            }?;
        }
        self.written += columns.first().map_or(0, Column::len) as u64;
        Ok(())
    }

    fn close(&mut self, attributes: &Attributes) -> SinkResult<()> {
        let file = self.file.as_ref().ok_or("the file is closed")?;
        for (name, value) in attributes {
            match value {
                Attribute::Text(text) => file.set_attr_string(name, text),
                Attribute::Integer(integer) => file.set_attr_numeric(name, integer),
                Attribute::Number(number) => file.set_attr_numeric(name, number),
            }?;
        }
        // The caller flushes the file to disk.
        Ok(self.file.take().map_or(Ok(()), H5File::close_no_sync)?)
    }
}

impl Drop for Hdf5Sink {
    /// Left to itself the library would flush an abandoned file to disk, and print any failure.
    fn drop(&mut self) {
        let _ = self.file.take().map(H5File::close_no_sync);
    }
}
