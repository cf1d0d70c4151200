//! The sensitivity study of Du et al. (arXiv:2509.12133, Section 4): one large sample, analysed with the
//! errors of each luminosity.

pub(crate) mod histograms;
mod options;
pub(crate) mod paper;
pub(crate) mod result;
mod sample;
pub(crate) mod uncertainty;

pub use options::StudyOptions;
pub use result::Study;
