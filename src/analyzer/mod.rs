//! What a user calls to analyse data: builders that fill the settings and the samples.

mod attached;
mod builder;
mod data;
mod likelihood_options;
mod objective;
pub(crate) mod recipe;

#[cfg(test)]
mod combination_tests;
#[cfg(test)]
mod event_tests;
#[cfg(test)]
mod reference_tests;
#[cfg(test)]
pub(crate) mod testing;

pub use attached::Attached;
pub use builder::Analyzer;
pub use likelihood_options::LikelihoodOptions;
pub use objective::Objective;
