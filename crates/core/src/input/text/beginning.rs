//! Whether a file is a text table, by its first bytes.

use crate::files::text::decoded;
use crate::files::toml_text::is_measurement;
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

const HEAD_BYTES: u64 = 4096;
pub const NO_REGULAR_FILE: &str = "is not a regular file; a folder or a pipe cannot be read";

/// The first lines of a text file.
pub struct Beginning {
    pub gzip: bool,
    pub lines: String,
}

impl Beginning {
    /// The inner error says what the file is instead of text: `binary`, if nothing more is known.
    pub fn of(path: &Path, binary: &'static str) -> io::Result<Result<Self, String>> {
        if !path.metadata()?.is_file() {
            return Ok(Err(NO_REGULAR_FILE.to_owned()));
        }
        let mut file = File::open(path)?;
        let mut head = read_up_to(&file, HEAD_BYTES)?;
        let gzip = head.starts_with(&[0x1f, 0x8b]);
        if gzip {
            file.rewind()?;
            head = read_up_to(MultiGzDecoder::new(file), HEAD_BYTES)?;
        }
        let lines = io::read_to_string(decoded(&head[..])).unwrap_or_default();
        Ok(match other_than_text(&head, binary) {
            None if is_measurement(&lines) => {
                Err("is a measurement file, not a table; `semilep measure` runs it".to_owned())
            }
            None => Ok(Self { gzip, lines }),
            Some(_) if gzip && !head.is_empty() => {
                Err("is compressed with gzip and is no text table; unpack it first".to_owned())
            }
            Some(what) => Err(format!("is {what}")),
        })
    }
}

pub fn read_up_to(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// What a file is, if its first bytes show that it is no text table.
fn other_than_text(head: &[u8], binary: &'static str) -> Option<&'static str> {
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
        _ if head.contains(&0) => binary,
        _ => return None,
    })
}
