//! Feldman–Cousins critical values (Phys. Rev. D 57, 3873), and tests of hypotheses, from toys.
//!
//! The precise calibration tabulates critical values over all that the data allow, and follows the
//! reference's tail beyond 6σ. The quick one draws toys only where the intervals end.

mod precise;
mod quick;
mod tails;
mod toys;

pub use toys::Calibration;
