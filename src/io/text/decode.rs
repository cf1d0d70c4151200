//! A text file as UTF-8 whose lines all end in LF, whatever it was saved as.

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_LINE_BYTES: usize = 1 << 20;

/// Far above any file of settings.
const MAX_SETTINGS_BYTES: u64 = 16 << 20;

/// The whole text of a file of settings, such as a model.
pub(crate) fn read_settings(path: &Path) -> crate::Result<String> {
    let mut bytes = Vec::new();
    let read = PlainText::open(path)
        .and_then(|text| text.take(MAX_SETTINGS_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| crate::Error::in_file(path, cause))? as u64 > MAX_SETTINGS_BYTES {
        return Err(crate::Error::in_file(
            path,
            "is larger than 16 MiB, the limit for a file of settings",
        ));
    }
    // Comments may be in a legacy encoding.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(super) struct PlainText {
    inner: DecodeReaderBytes<File, Vec<u8>>,
    after_cr: bool,
    /// The length of the unfinished line.
    line_bytes: usize,
}

impl PlainText {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let mut decoding = DecodeReaderBytesBuilder::new();
        Ok(Self {
            inner: decoding
                .utf8_passthru(true)
                .strip_bom(true)
                .build(File::open(path)?),
            after_cr: false,
            line_bytes: 0,
        })
    }

    /// Turns CRLF and CR into LF in place, and returns the new length.
    fn unify_line_ends(&mut self, bytes: &mut [u8]) -> usize {
        if !self.after_cr && !bytes.contains(&b'\r') {
            return bytes.len();
        }
        let mut kept = 0;
        for at in 0..bytes.len() {
            let byte = bytes[at];
            if !(self.after_cr && byte == b'\n') {
                bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += 1;
            }
            self.after_cr = byte == b'\r';
        }
        kept
    }
}

impl Read for PlainText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.inner.read(buffer)?;
            if read == 0 {
                let unfinished = self.line_bytes > 0 && !buffer.is_empty();
                if unfinished {
                    (buffer[0], self.line_bytes) = (b'\n', 0);
                }
                return Ok(usize::from(unfinished));
            }
            let kept = self.unify_line_ends(&mut buffer[..read]);
            let last_line = buffer[..kept].iter().rev().position(|byte| *byte == b'\n');
            self.line_bytes = last_line.unwrap_or(self.line_bytes + kept);
            if self.line_bytes > MAX_LINE_BYTES {
                return Err(io::Error::other("it has a line of more than 1 MiB"));
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
