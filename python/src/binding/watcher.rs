//! Runs the library without the GIL, stops it on a signal, and passes on its progress and warnings.

use super::errors::Result;
use pyo3::prelude::*;
use semilep::Spelling;
use semilep::cli::ProgressLog;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// That of a main thread, on which the command line makes the same calls.
const STACK_BYTES: usize = 8 << 20;

/// Python shows a line of progress, from the thread that called.
struct Progress {
    show: Py<PyAny>,
    /// With the line that is not shown yet.
    log: Mutex<(ProgressLog, Option<String>)>,
}

#[derive(Clone)]
pub struct Watcher {
    pub spelling: Spelling,
    stop: Arc<AtomicBool>,
    warnings: Arc<Mutex<Vec<String>>>,
    progress: Option<Arc<Progress>>,
}

impl semilep::Observer for Watcher {
    fn progress(&self, task: &str, done: u64, total: u64) {
        if let Some(progress) = &self.progress {
            let mut log = progress.log.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(line) = log.0.line(Instant::now(), task, done, total) {
                log.1 = Some(line);
            }
        }
    }

    fn warning(&self, message: &str) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.push(message.to_owned());
    }

    fn should_stop(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

impl Watcher {
    /// `progress` is a function that shows a line, and the time between lines.
    pub fn new(spelling: Spelling, progress: Option<(Py<PyAny>, Duration)>) -> Self {
        let progress = progress.map(|(show, interval)| {
            let log = Mutex::new((ProgressLog::new(Instant::now()).every(interval), None));
            Arc::new(Progress { show, log })
        });
        Self {
            spelling,
            stop: Arc::default(),
            warnings: Arc::default(),
            progress,
        }
    }

    pub fn show_progress(&self, py: Python<'_>) -> PyResult<()> {
        let Some(Progress { show, log }) = self.progress.as_deref() else {
            return Ok(());
        };
        let line = log.lock().unwrap_or_else(PoisonError::into_inner).1.take();
        line.map_or(Ok(()), |line| show.call1(py, (line,)).map(drop))
    }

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
                    let outcome = self.spelling.within(work);
                    done.store(true, Ordering::Release);
                    caller.unpark();
                    outcome
                })
                .map_err(PyErr::from)?;
            let mut signals = Ok(());
            while signals.is_ok() && !done.load(Ordering::Acquire) && !worker.is_finished() {
                py.detach(|| thread::park_timeout(SIGNAL_INTERVAL));
                signals = py.check_signals().and_then(|()| self.show_progress(py));
            }
            self.stop.store(signals.is_err(), Ordering::Relaxed);
            let outcome = py.detach(|| worker.join());
            signals?;
            Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    }
}
