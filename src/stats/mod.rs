//! Statistics that know no physics: minimisation, intervals, and what toys say about them.

pub(crate) mod belt;
pub(crate) mod confidence;
pub(crate) mod cost;
pub(crate) mod distribution;
pub(crate) mod grid;
#[cfg(test)]
mod iminuit_cases;
pub(crate) mod minimiser;
pub(crate) mod poisson;
pub(crate) mod profile;
pub(crate) mod splitting;
pub(crate) mod thinned;
pub(crate) mod valleys;
