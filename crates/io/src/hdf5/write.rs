//! Writes each column as a one-dimensional dataset of one group.

use crate::checksum::COLUMN_KEY;
use crate::sink::{Sink, SinkResult};
use bytemuck::cast_slice;
use rust_hdf5::{H5Dataset, H5File, H5Type, HBool};
use semilep_core::input::column::{Attribute, Attributes, Column, Kind};
use std::path::Path;

const CHUNK_ROWS: u64 = 1 << 12;

struct Hdf5Sink {
    /// Taken when the file is closed.
    file: Option<H5File>,
    datasets: Vec<Dataset>,
    written: u64,
}

struct Dataset {
    name: String,
    handle: H5Dataset,
    /// `None` if the dataset is contiguous.
    chunk: Option<OpenChunk>,
}

#[derive(Default)]
struct OpenChunk {
    index: u64,
    size: usize,
    bytes: Vec<u8>,
}

pub(crate) fn create(
    path: &Path,
    group: &str,
    schema: &[(String, Kind)],
    rows: Option<u64>,
) -> SinkResult<Box<dyn Sink>> {
    // Nobody else knows the temporary name, and many cluster file systems have no locks.
    let mut sink = Hdf5Sink {
        file: Some(H5File::options().no_locking().create(path)?),
        datasets: Vec::new(),
        written: 0,
    };
    let file = sink.file.as_ref().ok_or("the file is closed")?;
    // Otherwise readers list the columns alphabetically.
    file.set_track_order(true)?;
    file.create_group(group)?;
    file.set_track_order(false)?;
    for (name, kind) in schema {
        // A slash would start a subgroup.
        let name = format!("{group}/{}", name.replace('/', "_"));
        let handle = match kind {
            Kind::Bool => numbers::<HBool>(file, &name, rows),
            Kind::I32 => numbers::<i32>(file, &name, rows),
            Kind::I64 => numbers::<i64>(file, &name, rows),
            Kind::U64 => numbers::<u64>(file, &name, rows),
            Kind::F32 => numbers::<f32>(file, &name, rows),
            Kind::F64 => numbers::<f64>(file, &name, rows),
            Kind::Text => file.create_appendable_vlen_dataset(&name, CHUNK_ROWS, None),
        }?;
        let chunk = rows.is_none().then(OpenChunk::default);
        sink.datasets.push(Dataset {
            name,
            handle,
            chunk,
        });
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

impl Dataset {
    /// `bytes` are those of `values`, and `first` is the number of rows before them.
    fn put<T: H5Type>(&mut self, first: u64, values: &[T], bytes: &[u8]) -> rust_hdf5::Result<()> {
        let Some(chunk) = &mut self.chunk else {
            return self
                .handle
                .write_slice(&[first], &[values.len() as u64], values);
        };
        // The library's own `append` caches megabytes of each dataset. Whole chunks bypass that.
        self.handle.extend(&[first + values.len() as u64])?;
        chunk.size = CHUNK_ROWS as usize * size_of::<T>();
        chunk.bytes.extend_from_slice(bytes);
        for whole in chunk.bytes.chunks_exact(chunk.size) {
            self.handle.write_chunk(chunk.index, whole)?;
            chunk.index += 1;
        }
        chunk
            .bytes
            .drain(..chunk.bytes.len() / chunk.size * chunk.size);
        Ok(())
    }

    fn write_last_chunk(&mut self) -> rust_hdf5::Result<()> {
        match self.chunk.take() {
            Some(mut chunk) if !chunk.bytes.is_empty() => {
                chunk.bytes.resize(chunk.size, 0);
                self.handle.write_chunk(chunk.index, &chunk.bytes)
            }
            _ => Ok(()),
        }
    }
}

impl Sink for Hdf5Sink {
    fn append(&mut self, columns: &[Column<'_>]) -> SinkResult<()> {
        let file = self.file.as_ref().ok_or("the file is closed")?;
        let first = self.written;
        for (dataset, column) in self.datasets.iter_mut().zip(columns) {
            match column {
                Column::Bool(values) => {
                    let flags: Vec<HBool> = values.iter().map(|&flag| flag.into()).collect();
                    dataset.put(first, &flags, cast_slice(values))
                }
                Column::I32(values) => dataset.put(first, values, cast_slice(values)),
                Column::I64(values) => dataset.put(first, values, cast_slice(values)),
                Column::U64(values) => dataset.put(first, values, cast_slice(values)),
                Column::F32(values) => dataset.put(first, values, cast_slice(values)),
                Column::F64(values) => dataset.put(first, values, cast_slice(values)),
                Column::Text(values) => {
                    let texts: Vec<&str> = values.iter().map(String::as_str).collect();
                    file.append_vlen_strings(&dataset.name, &texts)
                }
            }?;
        }
        self.written += columns.first().map_or(0, Column::len) as u64;
        Ok(())
    }

    fn close(&mut self, attributes: &Attributes, checksums: &[Option<u32>]) -> SinkResult<()> {
        let file = self.file.as_ref().ok_or("the file is closed")?;
        self.datasets
            .iter_mut()
            .try_for_each(Dataset::write_last_chunk)?;
        for (dataset, checksum) in self.datasets.iter().zip(checksums) {
            if let Some(checksum) = checksum {
                let attribute = dataset.handle.new_attr::<u32>().shape(());
                attribute.create(COLUMN_KEY)?.write_numeric(checksum)?;
            }
        }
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
