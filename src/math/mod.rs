//! Numerical tools that know no physics.

pub(crate) mod angles;
pub(crate) mod elementary;
pub(crate) mod interpolation;
pub(crate) mod lanes;
pub(crate) mod quadrature;
