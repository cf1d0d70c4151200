//! How each result displays, one file for each.

mod b_to_pi;
mod benchmark;
pub(super) mod convergence;
mod devices;
mod generated;
mod input;
mod inspection;
mod merged;
mod model;
mod rates;
mod reweighted;
mod spectrum;
mod table;
