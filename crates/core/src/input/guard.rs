//! Turns a format library's errors, and its panics on damaged files, into input errors.

use crate::error::{Error, Result, catch_panic};
use std::fmt::Display;
use std::path::Path;

/// Runs `read`, a call into the library for `format`, on the file at `path`.
pub fn guarded<T, E: Display>(
    path: &Path,
    format: &str,
    read: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    let outcome = catch_panic(read).and_then(|read| read.map_err(|cause| cause.to_string()));
    outcome.map_err(|cause| unreadable(path, format, cause))
}

pub fn unreadable(path: &Path, format: &str, cause: impl Display) -> Error {
    let cause: String = cause.to_string().chars().take(300).collect();
    Error::in_file(
        path,
        format!(
            "cannot be read as {format}: it is truncated, damaged or uses an unsupported feature ({cause})"
        ),
    )
}
