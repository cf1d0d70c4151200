//! Numerical tools that know no physics.

pub(crate) mod interpolation;
pub(crate) mod quadrature;

pub(crate) mod cost;
#[cfg(test)]
mod iminuit_cases;
pub(crate) mod minimiser;
pub(crate) mod profile;
