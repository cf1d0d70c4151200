//! A table in any output format, written in batches of rows.

use crate::checksum::{RunningChecksums, with_checksum};
use crate::flusher::Flusher;
use crate::format::with_feature;
use crate::sink::Sink;
use semilep_core::error::{Error, Result};
use semilep_core::files::output::PendingFile;
use semilep_core::input::column::{Attributes, Column, Kind};
use std::path::Path;

/// About 20 MB.
const CELLS_PER_FLUSH: usize = 1 << 22;

/// The names and types of a table's columns.
pub type Schema = Vec<(String, Kind)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableFormat {
    #[cfg(feature = "hdf5")]
    Hdf5,
    #[cfg(feature = "parquet")]
    Parquet,
    Text {
        separator: u8,
    },
}

impl TableFormat {
    /// The format that the name of an output file asks for.
    pub fn of(path: &Path) -> Result<Self> {
        Self::among(path, "")
    }

    /// The same for a caller that writes `other` endings itself, which a refusal lists first.
    pub fn among(path: &Path, other: &str) -> Result<Self> {
        let format = match extension(path).as_str() {
            "h5" | "hdf5" | "hdf" => with_feature!("hdf5", Self::Hdf5),
            "parquet" | "pq" => with_feature!("parquet", Self::Parquet),
            "csv" => Ok(Self::Text { separator: b',' }),
            "tsv" => Ok(Self::Text { separator: b'\t' }),
            _ => Err(format!(
                "the output's name must end in {other}.h5, .hdf5, .parquet, .csv or .tsv"
            )),
        };
        format.map_err(|cause| Error::in_file(path, cause))
    }
}

/// A file name's extension in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// A table on its way to a file, which appears only when [`Self::finish`] succeeds.
pub struct TableWriter {
    // Declared first, so that it is closed before an abandoned file is removed.
    sink: Box<dyn Sink>,
    checksums: RunningChecksums,
    flusher: Flusher,
    unflushed_cells: usize,
    file: PendingFile,
    promised: Option<u64>,
    written: u64,
}

impl TableWriter {
    /// Writes in the format that the extension of `path` names. HDF5 puts the columns in `group`,
    /// contiguously and fastest if the number of `rows` is known.
    pub fn create(
        path: &Path,
        overwrite: bool,
        group: &str,
        schema: &Schema,
        rows: Option<u64>,
    ) -> Result<Self> {
        let format = TableFormat::of(path)?;
        let file = PendingFile::create(path, overwrite)?;
        let sink = match format {
            #[cfg(feature = "hdf5")]
            TableFormat::Hdf5 => crate::hdf5::create(file.path(), group, schema, rows),
            #[cfg(feature = "parquet")]
            TableFormat::Parquet => crate::parquet::create(file.path(), schema),
            TableFormat::Text { separator } => crate::csv::create(file.path(), separator, schema),
        };
        Ok(Self {
            sink: sink.map_err(|cause| file.error(cause))?,
            checksums: RunningChecksums::for_columns(schema.iter().map(|(_, kind)| *kind)),
            flusher: Flusher::start(file.path()).map_err(|cause| file.error(cause))?,
            unflushed_cells: 0,
            file,
            promised: rows,
            written: 0,
        })
    }

    /// Adds rows: one column for each of the schema, all of one length.
    pub fn append(&mut self, columns: &[Column<'_>]) -> Result<()> {
        let rows = columns.first().map_or(0, Column::len);
        if rows > 0 {
            self.checksums.add(columns);
            self.sink
                .append(columns)
                .map_err(|cause| self.file.error(cause))?;
            self.written += rows as u64;
            self.unflushed_cells += rows * columns.len();
        }
        if self.unflushed_cells >= CELLS_PER_FLUSH {
            self.flusher.request();
            self.unflushed_cells = 0;
        }
        Ok(())
    }

    /// Stores the attributes and checksums (text files have no place for them) and gives the file its name.
    pub fn finish(mut self, attributes: &Attributes) -> Result<()> {
        if let Some(promised) = self.promised.filter(|rows| *rows != self.written) {
            return Err(self
                .file
                .error(format!("{} of {promised} rows arrived", self.written)));
        }
        self.sink
            .close(&with_checksum(attributes), &self.checksums.so_far())
            .map_err(|cause| self.file.error(cause))?;
        drop(self.sink);
        self.flusher
            .finish()
            .map_err(|cause| self.file.error(cause))?;
        self.file.commit()
    }
}
