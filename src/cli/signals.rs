//! Turns Ctrl-C, TERM and a hang-up into an orderly stop. A second signal ends the process.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

static RECEIVED: AtomicBool = AtomicBool::new(false);

pub fn received() -> bool {
    RECEIVED.load(Ordering::Relaxed)
}

/// Where a handler cannot be set, its signal simply ends the process, which is also safe.
pub fn listen() {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        let _ = ctrlc::set_handler(on_signal);
        #[cfg(unix)]
        let _ = listen_for_termination();
    });
}

fn on_signal() {
    if RECEIVED.swap(true, Ordering::Relaxed) {
        semilep_core::files::partial::remove_unfinished_files();
        std::process::exit(1);
    }
}

#[cfg(unix)]
fn listen_for_termination() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGTERM};

    // `nohup` works by ignoring the hang-up, which a handler would undo. Only Linux tells whether it is
    // ignored without unsafe code, so elsewhere it is left alone.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    let hang_up = ignored
        .filter(|mask| mask & (1 << (SIGHUP - 1)) == 0)
        .map(|_| SIGHUP);

    let mut signals = signal_hook::iterator::Signals::new(hang_up.into_iter().chain([SIGTERM]))?;
    let listener = move || signals.forever().for_each(|_| on_signal());
    std::thread::Builder::new().spawn(listener).map(drop)
}
