//! The `folded` method: a Poisson fit of reconstructed cells to templates from simulation.
//!
//! All samples are fitted together. Those of a channel have the same waves up to one factor each, and every
//! channel has phases of its own, which the sum of the objectives ties together.

mod alpha_products;
mod assembly;
mod bin_fit;
mod counts;
mod coupling;
mod deviance;
mod diagnostics;
mod envelope;
mod estimator;
mod fit;
mod fractions;
mod goodness;
mod jackknife;
mod morphing;
mod newton;
mod noise;
mod nuisances;
mod packets;
mod profile;
mod publication;
mod republished;
mod slopes;
mod template_model;
mod toys;
mod yield_bias;

#[cfg(test)]
mod counting_tests;
#[cfg(test)]
mod tests;

pub(super) use estimator::Folded;
pub(super) use republished::Republished;
