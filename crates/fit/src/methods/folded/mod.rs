//! The `folded` method: a Poisson fit of reconstructed cells to templates from simulation.
//!
//! All samples are fitted together. Those of a channel have the same waves up to one factor each, and every
//! channel has phases of its own, which the sum of the objectives ties together.
//!
//! In the order of a fit: `counts` histograms the data, `assembly` builds the `template_model` that predicts
//! them, and `fit` minimises their `deviance`. `noise` corrects that fit for the finite templates, and
//! `profile` leaves a function of the phases alone. `estimator` leads these steps.
//!
//! `x` is the vector of all parameters, and a row is an index into it. An α is a systematic's nuisance
//! parameter, which acts through the `morphing`. A packet is eight cells side by side, for SIMD.

mod alpha_products;
mod assembly;
mod bin_fit;
mod block_at;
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
mod products;
mod profile;
mod publication;
mod republished;
mod rough_profile;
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
