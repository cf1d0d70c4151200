//! Numerical tools that know no physics.

pub mod angles;
pub mod elementary;
pub mod interpolation;
pub mod lanes;
pub mod poisson;
pub mod precision;
pub mod quadrature;
