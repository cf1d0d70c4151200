//! How a long computation reports to its caller, and is stopped by it.

use crate::error::{Error, Result};
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

/// Receives progress and warnings, and can stop a computation. Every method has a silent default.
///
/// The methods may be called from any thread.
pub trait Observer: Send + Sync {
    /// `done` of `total` units of `task` (such as "events" or "toys") are finished.
    fn progress(&self, task: &str, done: u64, total: u64) {
        let _ = (task, done, total);
    }

    /// Something that the user should know, although the computation goes on.
    fn warning(&self, message: &str) {
        let _ = message;
    }

    /// Something that is no cause for concern, such as why a backend was chosen.
    fn note(&self, message: &str) {
        let _ = message;
    }

    /// Polled between batches of work. `true` ends the computation with [`Error::Interrupted`].
    fn should_stop(&self) -> bool {
        false
    }
}

/// The observer that ignores everything.
pub struct Silent;

impl Observer for Silent {}

/// Passes on only the wish to stop.
pub struct Muted(pub Arc<dyn Observer>);

impl Observer for Muted {
    fn should_stop(&self) -> bool {
        self.0.should_stop()
    }
}

/// For the first pass over a sample's events, whose warnings are announced once all checks are made.
pub struct WithoutWarnings<'a>(pub &'a dyn Observer);

impl Observer for WithoutWarnings<'_> {
    fn progress(&self, task: &str, done: u64, total: u64) {
        self.0.progress(task, done, total);
    }

    fn note(&self, message: &str) {
        self.0.note(message);
    }

    fn should_stop(&self) -> bool {
        self.0.should_stop()
    }
}

/// Passes on each warning only once. Those about the input come before a fit, and again with its result.
pub struct WithoutRepeats {
    pub inner: Arc<dyn Observer>,
    pub announced: Mutex<HashSet<String>>,
}

impl Observer for WithoutRepeats {
    fn progress(&self, task: &str, done: u64, total: u64) {
        self.inner.progress(task, done, total);
    }

    fn warning(&self, message: &str) {
        let is_new = self
            .announced
            .lock()
            .is_ok_and(|mut known| known.insert(message.to_owned()));
        if is_new {
            self.inner.warning(message);
        }
    }

    fn note(&self, message: &str) {
        self.inner.note(message);
    }

    fn should_stop(&self) -> bool {
        self.inner.should_stop()
    }
}

impl dyn Observer + '_ {
    /// Reports progress, and fails if the observer wants to stop.
    #[doc(hidden)]
    pub fn step(&self, task: &str, done: u64, total: u64) -> Result<()> {
        self.progress(task, done, total);
        if self.should_stop() {
            return Err(Error::Interrupted);
        }
        Ok(())
    }
}
