//! Tells the input formats apart by content, and opens a file with its format's reader.

use crate::hepmc;
use semilep_core::error::{Error, Result};
use semilep_core::files::inputs;
use semilep_core::input::small_table::SmallTable;
use semilep_core::input::table::Table;
use semilep_core::input::text::{self, Beginning, NO_REGULAR_FILE, read_up_to};
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

const MAX_COLUMNS: usize = 20_000;
/// What [`table_names`] calls the table of a format that holds only one.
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

/// `name` picks a group, compound dataset or tree. Without it, and for the header line of a
/// text file, the choice falls on what holds most of the `expected` column names.
pub fn open_table(path: &Path, name: Option<&str>, expected: &[&str]) -> Result<Table> {
    let table = match Format::of(path)? {
        #[cfg(feature = "hdf5")]
        Format::Hdf5 => crate::hdf5::open(path, name, expected),
        Format::HepMc { gzip } => hepmc::open(path, gzip, name),
        #[cfg(feature = "parquet")]
        Format::Parquet => crate::parquet::open(path, expected),
        #[cfg(feature = "root")]
        Format::Root => crate::root::open(path, name, expected),
        Format::Text { gzip } => text::open(path, gzip, expected),
    }?;
    if table.fields().len() > MAX_COLUMNS {
        return Err(table.error(format!("has more than {MAX_COLUMNS} columns")));
    }
    Ok(table)
}

/// Whether the first file that a path or pattern names is HepMC.
pub fn is_hepmc(pattern: &Path) -> bool {
    let first = crate::location::Location::all(pattern, None)
        .ok()
        .and_then(|all| all.into_iter().next());
    first.is_some_and(|file| matches!(Format::of(&file.path), Ok(Format::HepMc { .. })))
}

/// The name of a file's format, and of each of its tables as [`open_table`] takes it.
pub fn table_names(path: &Path) -> Result<(&'static str, Vec<String>)> {
    Ok(match Format::of(path)? {
        #[cfg(feature = "hdf5")]
        Format::Hdf5 => ("HDF5", crate::hdf5::table_names(path)?),
        Format::HepMc { gzip } => ("HepMC", hepmc::table_names(path, gzip)?),
        #[cfg(feature = "parquet")]
        Format::Parquet => ("Parquet", vec![ONLY_TABLE.to_owned()]),
        #[cfg(feature = "root")]
        Format::Root => ("ROOT", crate::root::table_names(path)?),
        Format::Text { .. } => ("text", vec![ONLY_TABLE.to_owned()]),
    })
}

/// Reads a short table of at least one row. The names in `expected` tell the header from titles above it.
pub fn read_small_table(path: &Path, expected: &[&str]) -> Result<SmallTable> {
    SmallTable::of(open_table(path, None, expected)?)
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
            return Ok(Err(NO_REGULAR_FILE.to_owned()));
        }
        let mut file = File::open(path)?;
        let head = read_up_to(&file, 8)?;
        if head.starts_with(b"PAR1") {
            return Ok(with_feature!("parquet", Self::Parquet));
        } else if head.starts_with(b"root\0") {
            return Ok(with_feature!("root", Self::Root));
        } else if has_hdf5_signature(&mut file)? {
            return Ok(with_feature!("hdf5", Self::Hdf5));
        }
        let binary = "not HDF5, Parquet, ROOT or a text table; if it should be one, its writing may have been interrupted";
        Ok(
            Beginning::of(path, binary)?.map(|Beginning { gzip, lines }| {
                match is_hepmc_head(&lines) {
                    true => Self::HepMc { gzip },
                    false => Self::Text { gzip },
                }
            }),
        )
    }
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
fn is_hepmc_head(head: &str) -> bool {
    head.lines()
        .any(|line| line.trim_start().starts_with("HepMC::"))
}
