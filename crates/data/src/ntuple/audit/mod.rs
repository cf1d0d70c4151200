//! Mistakes in one source of events that only its rows show. The first pass over it looks for them.

pub(crate) mod angles;
pub(crate) mod copies;
pub(super) mod event_numbers;
pub(super) mod neutrino;
mod tables;
mod truth;
mod unused_weights;
pub(super) mod weights;

pub(crate) use tables::Audited;
pub(super) use tables::{Audit, TableAudit};
