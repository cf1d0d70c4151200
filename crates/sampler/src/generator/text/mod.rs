//! How each result displays, one file for each.

mod devices;
mod generated;
