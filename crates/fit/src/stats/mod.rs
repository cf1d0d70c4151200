//! Statistics that know no physics: minimisation, intervals, and what toys say about them.

pub(crate) mod belt;
pub mod confidence;
pub mod cost;
pub mod distribution;
pub(crate) mod grid;
#[cfg(test)]
mod iminuit_cases;
pub mod minimiser;
pub mod profile;
pub mod splitting;
pub(crate) mod valleys;
