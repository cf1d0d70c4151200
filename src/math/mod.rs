//! Numerical tools that know no physics.

pub(crate) mod angles;
pub(crate) mod interpolation;
pub(crate) mod quadrature;
