//! Turns a format library's errors, and its panics on damaged files, into input errors.

use crate::error::{Error, Result};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

/// Runs `read`, a call into the library for `format`, on the file at `path`.
pub(super) fn guarded<T, E: Display>(
    path: &Path,
    format: &str,
    read: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    let cause = match panic::catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => cause.to_string(),
        Err(payload) => match payload.downcast::<String>() {
            Ok(message) => *message,
            Err(payload) => {
                (*payload.downcast_ref::<&str>().unwrap_or(&"no cause given")).to_owned()
            }
        },
    };
    Err(unreadable(path, format, cause))
}

pub(super) fn unreadable(path: &Path, format: &str, cause: impl Display) -> Error {
    let cause: String = cause.to_string().chars().take(300).collect();
    Error::in_file(
        path,
        format!(
            "cannot be read as {format}: it is truncated, damaged or uses an unsupported feature ({cause})"
        ),
    )
}
