//! Results on standard output; progress and warnings on standard error.

use super::spelling::with_flags;
use crate::{Error, Observer, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once, PoisonError};
use std::time::{Duration, Instant};

/// Short tasks finish before a bar could be read.
const BAR_DELAY: Duration = Duration::from_millis(500);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Prints a result as text, or as one JSON document.
pub fn print(result: &(impl Display + serde::Serialize), json: bool) -> Result<()> {
    if !json {
        return print_text(&with_flags(&result.to_string()));
    }
    print_text(
        &serde_json::to_string_pretty(result)
            .map_err(|cause| Error::Computation(cause.to_string()))?,
    )
}

/// As [`print`], piece by piece, for a result that names no setting and may have millions of lines.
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
    let _ = writeln!(std::io::stderr(), "{}", with_flags(line));
}

/// Shows a progress bar and warnings, and turns Ctrl-C into an orderly stop.
pub struct Terminal {
    started: Instant,
    bar: Mutex<Option<ProgressBar>>,
}

impl Terminal {
    pub fn new() -> Self {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| {
            // Without the handler the signal simply ends the process, which is also safe.
            let _ = ctrlc::set_handler(|| {
                if INTERRUPTED.swap(true, Ordering::Relaxed) {
                    crate::io::partial::remove_unfinished_files();
                    std::process::exit(1);
                }
            });
        });
        Self {
            started: Instant::now(),
            bar: Mutex::new(None),
        }
    }
}

impl Observer for Terminal {
    fn progress(&self, task: &str, done: u64, total: u64) {
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        bar.take_if(|bar| done >= total || bar.message() != task);
        if done < total && self.started.elapsed() > BAR_DELAY {
            let bar = bar.get_or_insert_with(|| new_bar(task));
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    fn warning(&self, message: &str) {
        self.bar
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        note(&format!("warning: {message}"));
    }

    fn should_stop(&self) -> bool {
        INTERRUPTED.load(Ordering::Relaxed)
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
