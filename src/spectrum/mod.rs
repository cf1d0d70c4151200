//! The S- and D-wave branching fractions from a binned Dπ mass spectrum, as in Sect. 4 of Du et al.

mod belle;
mod data;
mod fit;

pub use data::Spectrum;
pub use fit::{SpectrumFit, SpectrumOptions};
