//! Sends a growing file to the disk while it is still being written.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

/// Without it the system would hold gigabytes back, and the final flush would overlap with nothing.
pub(super) struct Flusher {
    requests: SyncSender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl Flusher {
    pub(super) fn start(path: &Path) -> io::Result<Self> {
        let file = File::options().write(true).open(path)?;
        let (requests, inbox) = sync_channel(1);
        let flush_on_request = move || inbox.iter().try_for_each(|()| file.sync_data());
        let thread = std::thread::Builder::new().spawn(flush_on_request)?;
        Ok(Self { requests, thread })
    }

    /// Returns at once. A request that is still waiting covers this one too.
    pub(super) fn request(&self) {
        let _ = self.requests.try_send(());
    }

    /// A failure may be reported only once, so one that this thread saw must not be lost.
    pub(super) fn finish(self) -> io::Result<()> {
        drop(self.requests);
        self.thread
            .join()
            .unwrap_or_else(|_| Err(io::Error::other("the flush failed")))
    }
}
