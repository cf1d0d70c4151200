//! Events from users' tables: which columns to read, their units and conventions, and their checks.

mod annotate;
pub(crate) mod binned;
mod charges;
mod checks;
mod convert;
mod layout;
pub(crate) mod names;
mod options;
mod phase_space;
mod rates;
mod reweight;
mod reweighted;
mod source;
mod summary;
mod survey;

pub use options::{ChiConvention, InputOptions};
pub(crate) use phase_space::phase_space;
pub use rates::Rates;
pub use reweight::{Reweighting, SampleDensity};
pub use reweighted::Reweighted;
pub use source::EventSource;
pub use summary::InputSummary;
