//! What a Rust program calls to analyse data: a builder that fills the description of a measurement.

mod builder;
mod data;
mod objective;

#[cfg(test)]
mod combination_tests;

pub use builder::Analyzer;
pub use objective::Objective;
