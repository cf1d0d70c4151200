//! The `folded` method: a Poisson fit of reconstructed cells to templates from simulation.
//!
//! All samples of a channel are fitted together, with the same waves up to one factor each.

mod assembly;
mod bin_fit;
mod counts;
mod coupling;
mod deviance;
mod diagnostics;
mod envelope;
mod estimator;
mod fit;
mod goodness;
mod jackknife;
mod newton;
mod noise;
mod packets;
mod profile;
mod template_model;
mod toys;
mod yield_bias;

#[cfg(test)]
mod tests;

pub(super) use estimator::Folded;
