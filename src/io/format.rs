//! Tells the input formats apart by content, and opens a file with its format's reader.

use super::table::Table;
use super::{hepmc, inputs, text, toml_text};
use crate::error::{Error, Result};
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

const MAX_COLUMNS: usize = 20_000;
const HEAD_BYTES: u64 = 4096;
/// What [`Table::names`] calls the table of a format that holds only one.
const ONLY_TABLE: &str = "table";

/// The format, or the complaint that its Cargo feature was left out.
macro_rules! with_feature {
    ($feature:literal, $format:expr) => {{
        #[cfg(feature = $feature)]
        let format = Ok($format);
        #[cfg(not(feature = $feature))]
        let format = Err(format!(
            "needs semilep's Cargo feature `{}`, which this build lacks",
            $feature
        ));
        format
    }};
}
pub(super) use with_feature;

enum Format {
    #[cfg(feature = "hdf5")]
    Hdf5,
    HepMc {
        gzip: bool,
    },
    #[cfg(feature = "parquet")]
    Parquet,
    #[cfg(feature = "root")]
    Root,
    Text {
        gzip: bool,
    },
}

impl Table {
    /// `name` picks a group, compound dataset or tree. Without it, and for the header line of a
    /// text file, the choice falls on what holds most of the `expected` column names.
    pub(crate) fn open(path: &Path, name: Option<&str>, expected: &[&str]) -> Result<Self> {
        let table = match Format::of(path)? {
            #[cfg(feature = "hdf5")]
            Format::Hdf5 => super::hdf5::open(path, name, expected),
            Format::HepMc { gzip } => hepmc::open(path, gzip, name),
            #[cfg(feature = "parquet")]
            Format::Parquet => super::parquet::open(path, expected),
            #[cfg(feature = "root")]
            Format::Root => super::root::open(path, name, expected),
            Format::Text { gzip } => text::open(path, gzip, expected),
        }?;
        if table.fields().len() > MAX_COLUMNS {
            return Err(table.error(format!("has more than {MAX_COLUMNS} columns")));
        }
        Ok(table)
    }

    /// The name of a file's format, and of each of its tables as [`Self::open`] takes it.
    pub(crate) fn names(path: &Path) -> Result<(&'static str, Vec<String>)> {
        Ok(match Format::of(path)? {
            #[cfg(feature = "hdf5")]
            Format::Hdf5 => ("HDF5", super::hdf5::table_names(path)?),
            Format::HepMc { gzip } => ("HepMC", hepmc::table_names(path, gzip)?),
            #[cfg(feature = "parquet")]
            Format::Parquet => ("Parquet", vec![ONLY_TABLE.to_owned()]),
            #[cfg(feature = "root")]
            Format::Root => ("ROOT", super::root::table_names(path)?),
            Format::Text { .. } => ("text", vec![ONLY_TABLE.to_owned()]),
        })
    }
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        inputs::note(path);
        Self::recognise(path)
            .unwrap_or_else(|cause| Err(format!("cannot be read: {cause}")))
            .map_err(|cause| Error::in_file(path, cause))
    }

    /// The format, or why the file has none that is read.
    fn recognise(path: &Path) -> io::Result<std::result::Result<Self, String>> {
        if !path.metadata()?.is_file() {
            let cause = "is not a regular file; a folder or a pipe cannot be read";
            return Ok(Err(cause.to_owned()));
        }
        let mut file = File::open(path)?;
        let mut head = read_up_to(&file, HEAD_BYTES)?;
        if head.starts_with(b"PAR1") {
            return Ok(with_feature!("parquet", Self::Parquet));
        } else if head.starts_with(b"root\0") {
            return Ok(with_feature!("root", Self::Root));
        } else if has_hdf5_signature(&mut file)? {
            return Ok(with_feature!("hdf5", Self::Hdf5));
        }
        let gzip = head.starts_with(&[0x1f, 0x8b]);
        if gzip {
            file.rewind()?;
            head = read_up_to(MultiGzDecoder::new(file), HEAD_BYTES)?;
        }
        let lines = io::read_to_string(text::decoded(&head[..])).unwrap_or_default();
        Ok(match other_than_text(&head) {
            None if is_hepmc(&lines) => Ok(Self::HepMc { gzip }),
            None if toml_text::is_measurement(&lines) => {
                Err("is a measurement file, not a table; `semilep measure` runs it".to_owned())
            }
            None => Ok(Self::Text { gzip }),
            Some(_) if gzip && !head.is_empty() => {
                Err("is compressed with gzip and is no text table; unpack it first".to_owned())
            }
            Some(what) => Err(format!("is {what}")),
        })
    }
}

fn read_up_to(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The signature may follow a user block, whose size is a power of two from 512 up.
fn has_hdf5_signature(file: &mut File) -> io::Result<bool> {
    let size = file.metadata()?.len();
    let starts = std::iter::once(0).chain((9..u64::BITS).map(|power| 1 << power));
    for start in starts.take_while(|start| *start < size) {
        file.seek(SeekFrom::Start(start))?;
        if read_up_to(&*file, 8)? == b"\x89HDF\r\n\x1a\n" {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A generator's own output may stand above the listing.
fn is_hepmc(head: &str) -> bool {
    head.lines()
        .any(|line| line.trim_start().starts_with("HepMC::"))
}

/// What a file is, if its first bytes show that it is no text table.
fn other_than_text(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [] => "empty",
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [b'F', b'E', b'A', b'1', 0, ..] => {
            "a Feather (Arrow IPC) file, which is not read; convert it to Parquet with \
             `pandas.read_feather(FILE).to_parquet(\"events.parquet\")`"
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            "compressed, and not with gzip; unpack it first"
        }
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            "a spreadsheet or a zip archive; save the table as CSV"
        }
        // The byte-order marks of UTF-16.
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return None,
        _ if head.contains(&0) => {
            "not HDF5, Parquet, ROOT or a text table; if it should be one, its writing may have been interrupted"
        }
        _ => return None,
    })
}
