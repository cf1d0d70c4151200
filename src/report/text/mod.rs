//! How each result displays, one file for each.

pub(super) mod analysis;
mod b_to_pi;
mod benchmark;
pub(super) mod convergence;
mod devices;
mod generated;
mod input;
mod inspection;
pub(super) mod measured;
mod merged;
mod model;
mod model_uncertainty;
mod rates;
mod reweighted;
pub(super) mod samples;
mod significance;
mod spectrum;
mod study;
mod table;
mod toys;
mod waves;
