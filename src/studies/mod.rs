//! What is built on many analyses: projections to a luminosity, toys, and the bootstrap's convergence.

pub(crate) mod bootstrap;
pub(crate) mod significance;
pub(crate) mod study;
pub(crate) mod toys;
