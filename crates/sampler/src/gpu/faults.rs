//! What tests make a sound device do wrong.

#![allow(clippy::unwrap_used, clippy::panic)]

use std::sync::Mutex;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    not(test),
    expect(dead_code, reason = "other crates ask for one fault")
)]
pub(crate) enum Fault {
    /// The commands do nothing, yet count as finished.
    DroppedCommands,
    LastWorkgroupSkipped,
    /// Only half of the results reach the host.
    ShortCopy,
    Destroyed,
    /// What wgpu does when a driver reports a lost device.
    PanicInPoll,
    /// Each core second of work takes this many seconds more.
    Slow(f64),
}

#[derive(Default)]
pub(crate) struct Faults {
    /// A fault, and the number of sound dispatches before it.
    pub(crate) after: Option<(usize, Fault)>,
    /// Replacements in the shaders' source, where they apply.
    pub(crate) rewrites: Vec<(&'static str, &'static str)>,
    /// The workgroups of each dispatch so far.
    pub(crate) dispatches: Mutex<Vec<u32>>,
    /// The number of queues so far.
    pub(crate) runs: Mutex<usize>,
}

impl Faults {
    pub(super) fn on_run(&self) {
        *self.runs.lock().unwrap() += 1;
    }

    fn current(&self) -> Option<Fault> {
        let (sound, fault) = self.after?;
        (self.dispatches.lock().unwrap().len() > sound).then_some(fault)
    }

    pub(super) fn rewritten(&self, source: String) -> String {
        let rewrite = |source: String, (old, new): &(&str, &str)| source.replace(old, new);
        self.rewrites.iter().fold(source, rewrite)
    }

    /// Changes the workgroups to run, and the bytes of seals and of results to copy.
    pub(super) fn on_submission(
        &self,
        device: &wgpu::Device,
        extents: (u32, u64, u64),
    ) -> (u32, u64, u64) {
        let (workgroups, seals, results) = extents;
        self.dispatches.lock().unwrap().push(workgroups);
        match self.current() {
            Some(Fault::DroppedCommands) => return (0, 0, 0),
            Some(Fault::LastWorkgroupSkipped) => return (workgroups - 1, seals, results),
            Some(Fault::ShortCopy) => return (workgroups, seals, results / 8 * 4),
            Some(Fault::Destroyed) => device.destroy(),
            _ => {}
        }
        extents
    }

    pub(super) fn on_wait(&self, work: f64) {
        match self.current() {
            Some(Fault::PanicInPoll) => panic!("Error in Device::poll: Validation Error"),
            Some(Fault::Slow(factor)) => std::thread::sleep(Duration::from_secs_f64(work * factor)),
            _ => {}
        }
    }
}
