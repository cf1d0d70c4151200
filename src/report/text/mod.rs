//! How each result displays, one file for each.

pub(super) mod analysis;
mod b_to_pi;
mod benchmark;
pub(super) mod convergence;
pub(super) mod errors;
pub(super) mod measured;
mod model_uncertainty;
pub(super) mod samples;
mod significance;
mod spectrum;
mod study;
mod toys;
pub(super) mod waves;
