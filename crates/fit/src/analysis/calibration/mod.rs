//! Feldman–Cousins critical values (Phys. Rev. D 57, 3873), and tests of hypotheses, from toys.
//!
//! Data need critical values only where their intervals and regions end. A study's toys end anywhere, so
//! expected data get grids over all that they allow.

mod edges;
mod ends;
mod grids;
mod tails;
mod toys;

pub use toys::Calibration;
