//! Runs the library without the GIL, stops it on a signal, and collects its warnings.

use super::errors::Result;
use pyo3::Python;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// That of a main thread, on which the command line makes the same calls.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub struct Watcher {
    stop: Arc<AtomicBool>,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl semilep::Observer for Watcher {
    fn warning(&self, message: &str) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.push(message.to_owned());
    }

    fn should_stop(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

impl Watcher {
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Python handles signals only in its main thread, so the work moves to another.
    pub fn watch<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> semilep::Result<T> + Send,
    ) -> Result<T> {
        let (caller, done) = (thread::current(), AtomicBool::new(false));
        thread::scope(|scope| {
            let worker = thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || {
                    let outcome = work();
                    done.store(true, Ordering::Release);
                    caller.unpark();
                    outcome
                })
                .map_err(pyo3::PyErr::from)?;
            let mut signals = Ok(());
            while signals.is_ok() && !done.load(Ordering::Acquire) && !worker.is_finished() {
                py.detach(|| thread::park_timeout(SIGNAL_INTERVAL));
                signals = py.check_signals();
            }
            self.stop.store(signals.is_err(), Ordering::Relaxed);
            let outcome = py.detach(|| worker.join());
            signals?;
            Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    }
}
