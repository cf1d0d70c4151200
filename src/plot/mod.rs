//! Figures and reports: the drawing layer in `canvas`, and one file for each figure.

pub(crate) mod canvas;
pub(crate) mod report;

mod analysis_report;
mod asymmetries;
mod b_to_pi;
mod labels;
mod phase;
mod pole;
mod spectrum_fit;
