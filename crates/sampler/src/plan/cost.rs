//! Work in *core seconds*: the time that it takes one core of a recent server (docs/performance.md).
//!
//! The unit only makes unlike work comparable. The speed of a card is always measured.

pub(crate) const TRIAL: f64 = 7e-9;
/// One event's Poisson weight in one replica.
pub(crate) const WEIGHT: f64 = 4e-10;
pub(crate) const PICK: f64 = 1.6e-9;
