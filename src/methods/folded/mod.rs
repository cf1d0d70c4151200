//! The `folded` method: a Poisson fit of reconstructed cells to templates from simulation.
//!
//! All samples of a channel are fitted together, with the same waves up to one factor each.

mod bin_fit;
mod channel;
mod counts;
mod deviance;
mod estimator;
mod findings;
mod fit;
mod goodness;
mod noise;
mod packets;
mod profile;

#[cfg(test)]
mod tests;

pub(super) use estimator::Folded;
