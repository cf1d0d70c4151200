//! A temporary folder for tests that pass files from one command to another.

use crate::support::semilep;
use semilep::{EventSource, Events, InputOptions};

pub struct Quiet;

impl semilep::Observer for Quiet {}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    /// Runs `generate` on the CPU into a new file, and returns its path.
    pub fn generate(&self, name: &str, flags: &[&str]) -> String {
        let path = self.path(name);
        semilep()
            .args(["generate", "--backend", "cpu", "-o", &path])
            .args(flags)
            .assert()
            .success();
        path
    }
}

pub fn read_events(path: &str, options: &InputOptions) -> Events {
    EventSource::open(&[path], options)
        .unwrap()
        .read_all(&Quiet)
        .unwrap()
        .0
}
