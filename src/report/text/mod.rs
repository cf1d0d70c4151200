//! How each result displays, one file for each.

mod b_to_pi;
mod benchmark;
pub(super) mod convergence;
mod devices;
mod generated;
mod merged;
mod model;
mod spectrum;
mod table;
