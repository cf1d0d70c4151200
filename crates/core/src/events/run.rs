//! Which program and device made a range of events or toys.

use serde::{Deserialize, Serialize};

/// Consecutive events or toys that one release made on one device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub first: u64,
    pub count: u64,
    pub backend: String,
    pub device: String,
    pub program_version: String,
}
