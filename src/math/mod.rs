//! Numerical tools that know no physics.

pub(crate) mod quadrature;
