//! Results on standard output; progress and warnings on standard error.

use super::progress_log::ProgressLog;
use super::signals;
use crate::{Error, Observer, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Short tasks finish before a bar could be read.
const BAR_DELAY: Duration = Duration::from_millis(500);

/// Prints a result as text, or as one JSON document.
pub fn print(result: &(impl Display + serde::Serialize), json: bool) -> Result<()> {
    if !json {
        return print_text(result);
    }
    let json = serde_json::to_string_pretty(result)
        .map_err(|cause| Error::Computation(cause.to_string()))?;
    print_text(&json)
}

/// As [`print`], piece by piece, for a result that may have millions of lines.
pub fn print_long(result: &(impl Display + serde::Serialize), json: bool) -> Result<()> {
    to_standard_output(|output| {
        if !json {
            return write!(output, "{result}");
        }
        serde_json::to_writer_pretty(&mut *output, result)?;
        writeln!(output)
    })
}

/// Prints text and ends the line.
pub fn print_text(text: &impl Display) -> Result<()> {
    to_standard_output(|output| writeln!(output, "{}", text.to_string().trim_end()))
}

/// A reader that has gone away, such as `head`, is no error.
fn to_standard_output(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    let mut output = BufWriter::new(std::io::stdout().lock());
    match write(&mut output).and_then(|()| output.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::Computation(format!(
            "cannot write to standard output: {cause}"
        ))),
        _ => Ok(()),
    }
}

/// Prints a line on standard error, if that is possible.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Shows progress and warnings, and turns a signal into an orderly stop.
pub struct Terminal {
    started: Instant,
    bar: Mutex<Option<ProgressBar>>,
    /// Stands in for the bar if standard error is no terminal.
    log: Option<Mutex<ProgressLog>>,
}

impl Terminal {
    pub fn new() -> Self {
        signals::listen();
        Self {
            started: Instant::now(),
            bar: Mutex::new(None),
            log: (!std::io::stderr().is_terminal())
                .then(|| Mutex::new(ProgressLog::new(Instant::now()))),
        }
    }
}

impl Observer for Terminal {
    fn progress(&self, task: &str, done: u64, total: u64) {
        if let Some(log) = &self.log {
            let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(line) = log.line(Instant::now(), task, done, total) {
                note(&line);
            }
            return;
        }
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        bar.take_if(|bar| done >= total || bar.message() != task);
        if done < total && self.started.elapsed() > BAR_DELAY {
            let bar = bar.get_or_insert_with(|| new_bar(task));
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    fn warning(&self, message: &str) {
        self.note(&format!("warning: {message}"));
    }

    fn note(&self, message: &str) {
        self.bar
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        note(message);
    }

    fn should_stop(&self) -> bool {
        signals::received()
    }
}

fn new_bar(task: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
    ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(task.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
