//! Events from users' tables: which columns to read, their units and conventions, and their checks.

mod annotate;
pub(crate) mod audit;
mod bad_rows;
mod chain;
mod charges;
mod content_hash;
mod convert;
mod counts;
mod discriminant;
mod formula;
mod inspection;
mod layout;
pub mod names;
mod options;
mod other_weights;
mod phase_space;
mod rates;
mod recorded_decay;
mod reweight;
mod reweighted;
mod row;
mod source;
mod summary;
mod survey;
mod text;
mod units;

#[cfg(test)]
mod tests;

pub(crate) use charges::CHARGE_TEST_FROM;
pub(crate) use convert::BELOW_TAU;
pub use discriminant::Discriminant;
pub use inspection::Inspection;
pub use options::ColumnMap;
pub use options::{ChiConvention, InputOptions};
pub use other_weights::{OtherWeight, WeightCheck};
pub(crate) use phase_space::{phase_space, phase_space_integral};
pub use rates::Rates;
pub use reweight::{Reweighting, SampleDensity};
pub use reweighted::Reweighted;
pub use source::EventSource;
pub use summary::InputSummary;
