//! The one error type of the library.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

/// A result whose error is this library's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument, model or input file is invalid. The message names it and the cause.
    #[error("{0}")]
    Input(String),
    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file that was to be written.
        path: PathBuf,
        /// What the system or the format's library reported.
        cause: String,
    },
    /// No usable GPU was found, or it failed during a run.
    #[error("{0}")]
    Device(String),
    /// A computation could not be completed correctly.
    #[error("{0}")]
    Computation(String),
    /// The [`Observer`](crate::observer::Observer) asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// One shard of a calibration is stored. There is no result until the others are too.
    #[error(
        "this shard of the calibration is finished; when all are, repeat the run without {}",
        crate::spelling::setting("calibration_shard")
    )]
    ShardFinished,
}

impl Error {
    #[doc(hidden)]
    pub fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }

    /// An input file is unreadable or its content is invalid.
    #[doc(hidden)]
    pub fn in_file(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    #[doc(hidden)]
    pub fn write(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Write {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }
}

thread_local! {
    static CAUGHT: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the panics that become errors off standard error. The hook belongs to the whole process, so
/// only the command line may call this.
pub fn hide_caught_panics() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |report| {
        if !CAUGHT.get() {
            previous(report);
        }
    }));
}

/// Runs a call into a library that may panic, and returns the panic's message as an error.
pub fn catch_panic<T>(call: impl FnOnce() -> T) -> std::result::Result<T, String> {
    let outer = CAUGHT.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    CAUGHT.set(outer);
    outcome.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => (*payload.downcast_ref::<&str>().unwrap_or(&"no cause given")).to_owned(),
    })
}

/// "; did you mean `x`?" for the candidate closest to `given`, or nothing if none is close.
pub fn suggestion<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    let similarity = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let last_part = candidate.rsplit('.').next().unwrap_or_default();
        let whole = strsim::normalized_damerau_levenshtein(&given, &candidate);
        whole.max(0.9 * strsim::normalized_damerau_levenshtein(&given, last_part))
    };
    candidates
        .into_iter()
        .map(|candidate| (similarity(candidate), candidate))
        .filter(|(score, _)| *score >= 0.5)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map_or_else(String::new, |(_, best)| format!("; did you mean `{best}`?"))
}
