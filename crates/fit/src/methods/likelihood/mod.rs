//! The `likelihood` method: an unbinned fit, with the waves' sizes and the phase free in each mass bin.

mod collect;
mod covariance;
mod diagnostics;
mod estimator;
mod events;
mod fit;
mod floor;
mod goodness;
mod packets;
mod profile;

#[cfg(test)]
mod tests;

pub(super) use estimator::Likelihood;
