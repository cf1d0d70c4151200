//! A text file as UTF-8.

use crate::error::{Error, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Far above any file of settings.
const MAX_SETTINGS_BYTES: u64 = 16 << 20;

/// Reads UTF-8, or what a byte-order mark names. Bytes that are not valid become U+FFFD.
pub(crate) fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(bytes)
}

pub fn text_of(file: &File, gzip: bool) -> Box<dyn Read + '_> {
    if gzip {
        Box::new(decoded(MultiGzDecoder::new(file)))
    } else {
        Box::new(decoded(file))
    }
}

/// The whole text of a file of settings, such as a model.
pub fn read_settings(path: &Path) -> Result<String> {
    crate::files::inputs::note(path);
    read_text(path)
}

/// As [`read_settings`], for a file that is no input of the run.
pub fn read_text(path: &Path) -> Result<String> {
    let text = File::open(path)
        .and_then(|file| std::io::read_to_string(decoded(file).take(MAX_SETTINGS_BYTES + 1)))
        .map_err(|cause| Error::in_file(path, cause))?;
    if text.len() as u64 > MAX_SETTINGS_BYTES {
        return Err(Error::in_file(
            path,
            "is larger than 16 MiB, the limit for a file of settings",
        ));
    }
    // TOML does not take a lone CR as the end of a line.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n") + "\n")
}
