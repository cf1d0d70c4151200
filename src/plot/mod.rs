//! Figures and reports: the drawing layer in `canvas`, and one file for each figure.

pub(crate) mod canvas;
pub(crate) mod report;

mod analysis_report;
mod angles;
mod asymmetries;
mod b_to_pi;
mod convergence;
mod labels;
mod mass_spectrum;
mod phase;
mod pole;
mod spectrum_fit;
mod study_report;
mod toys;
