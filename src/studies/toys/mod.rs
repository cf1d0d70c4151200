//! Toy experiments: bias, pulls and coverage. `docs/study.md` describes them.

mod checkpoints;
mod drawing;
mod identity;
mod record;
mod runner;
mod study;
pub(crate) mod summary;
mod tally;
pub(super) mod truth;

pub use runner::Toys;
pub use study::ToyStudy;
