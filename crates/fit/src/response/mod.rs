//! From a hypothesis to expected data and to toys: through an ideal detector, the model's, or a user's simulation.

pub(crate) mod amplitudes;
pub(crate) mod background_template;
pub mod binning;
pub(crate) mod candidates;
pub(crate) mod cells;
mod count_laws;
mod coverage;
mod dataset;
mod detector;
pub mod folding;
pub(crate) mod integrals;
pub(crate) mod jackknife;
pub(crate) mod joined_bins;
pub mod overlay;
pub(crate) mod overlay_axes;
mod part_sums;
pub(crate) mod pool;
pub mod shape;
pub(crate) mod simulated;
pub(crate) mod tally;
pub mod toy;
mod toy_weights;
pub mod varied;
pub mod waves;

pub use dataset::Dataset;
pub use detector::Response;
