//! Figures and reports: the drawing layer in `canvas`, and one file for each figure.

pub(crate) mod canvas;
pub(crate) mod report;

mod b_to_pi;
mod spectrum_fit;
