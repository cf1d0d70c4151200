//! The files that a command has read, none of which it may replace.
//!
//! Every reader notes its file here and every writer asks, so no command can forget one. A program
//! that uses the library may well read a file and later write it anew, so nothing is noted for it.

use crate::error::{Error, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// With all links resolved. `None` while no command runs.
fn noted() -> MutexGuard<'static, Option<BTreeSet<PathBuf>>> {
    static PATHS: Mutex<Option<BTreeSet<PathBuf>>> = Mutex::new(None);
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a `command`, during which no file that has been read can be replaced.
pub fn protected<T>(command: impl FnOnce() -> T) -> T {
    *noted() = Some(BTreeSet::new());
    let outcome = command();
    *noted() = None;
    outcome
}

pub fn note(path: &Path) {
    if let Some(paths) = &mut *noted() {
        paths.extend(path.canonicalize());
    }
}

/// Whether the running command has read `path`, or it is among the `further` inputs of a call.
pub fn is_input(path: &Path, further: &[impl AsRef<Path>]) -> bool {
    path.canonicalize().is_ok_and(|path| {
        let is_same = |other: &Path| other.canonicalize().is_ok_and(|other| other == path);
        noted().as_ref().is_some_and(|paths| paths.contains(&path))
            || further.iter().any(|other| is_same(other.as_ref()))
    })
}

/// Refuses an `output` of which [`is_input`] holds.
pub fn refuse_as_output(output: &Path, further: &[impl AsRef<Path>]) -> Result<()> {
    if is_input(output, further) {
        return Err(Error::in_file(
            output,
            "is an input of this run, which is never overwritten; write the output elsewhere",
        ));
    }
    Ok(())
}
