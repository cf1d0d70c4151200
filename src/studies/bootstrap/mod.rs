//! How the bootstrap's errors and correlations converge with replicas and with events.

mod centre;
mod ladder;
mod options;
mod result;
mod run;
mod spread;

pub(crate) use ladder::Rung;
pub use options::BootstrapOptions;
pub(crate) use result::BinErrors;
pub use result::Convergence;
pub(crate) use spread::Deviations;
