//! From a hypothesis to expected data and to toys: through an ideal detector, the model's, or a user's simulation.

pub(crate) mod amplitudes;
pub(crate) mod background_template;
pub(crate) mod binning;
pub(crate) mod candidates;
pub(crate) mod cells;
mod count_laws;
mod coverage;
mod dataset;
mod detector;
pub(crate) mod folding;
pub(crate) mod integrals;
pub(crate) mod jackknife;
pub(crate) mod overlay;
pub(crate) mod pool;
pub(crate) mod shape;
pub(crate) mod simulated;
pub(crate) mod toy;
mod toy_weights;
pub(crate) mod waves;

pub(crate) use dataset::Dataset;
pub(crate) use detector::Response;
