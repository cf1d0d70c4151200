//! One file for each figure, and for the report of each result.

mod analysis_report;
mod angles;
mod asymmetries;
mod b_to_pi;
mod convergence;
pub(super) mod devices;
mod fit_details;
mod fractions;
mod generator_level;
mod hepdata;
mod impacts;
mod labels;
mod mass_spectrum;
mod measured_report;
mod overlay;
mod phase;
mod pole;
mod spectrum_fit;
mod study_report;
mod toys;
