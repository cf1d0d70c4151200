//! From events to phases, the pole and the scattering length. `docs/analysis.md` has the methods.
//!
//! "Du et al." is arXiv:2509.12133. Nothing here sees a backend.

pub(crate) mod asymmetry;
mod belt;
mod bin_table;
pub(crate) mod bin_weights;
pub(crate) mod calibration;
pub(crate) mod cell_sums;
mod effective_range;
pub(crate) mod estimator;
pub(crate) mod fitter;
mod form;
mod free_couplings;
pub(crate) mod joint;
mod k_shape;
pub(crate) mod levels;
mod likelihood;
mod method;
mod moments;
pub(crate) mod observables;
mod outline;
pub(crate) mod points;
pub(crate) mod pole;
pub(crate) mod ratio;
pub(crate) mod replicas;
mod restarts;
pub(crate) mod result;
pub(crate) mod signs;
pub(crate) mod splitting;
pub(crate) mod text;
mod waves;
pub(crate) mod weighting;

#[cfg(test)]
mod event_method_tests;
#[cfg(test)]
mod tests;

pub(crate) use cell_sums::CellSums;
pub(crate) use effective_range::alice_phase_deg;
pub(crate) use likelihood::LikelihoodReport;
pub use likelihood::{Freedom, LikelihoodOptions};
pub use method::Method;
pub(crate) use replicas::{cell_replica, replica_covariance};
pub use result::Analysis;

/// Belle II (our choice), Belle + Belle II, and the three later scenarios of Du et al., in 1/fb.
pub(crate) const PAPER_LUMINOSITIES_FB: [f64; 5] = [365.0, 1137.0, 2000.0, 5000.0, 10_000.0];
/// Du et al. scale from 400 events at 772/fb.
pub(crate) const EVENTS_PER_FB: f64 = 400.0 / 772.0;
