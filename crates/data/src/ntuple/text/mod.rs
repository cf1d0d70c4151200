//! How each result displays, one file for each.

mod inspection;
mod rates;
mod reweighted;
mod summary;
