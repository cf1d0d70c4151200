//! The result of an analysis as users see it. `report` gives it its text and its figures.

use semilep_fit::analysis::result::FitResult;
use serde::Serialize;
use std::ops::Deref;

/// The phases, the pole and the scattering length of one data set.
///
/// It serialises to the JSON of `semilep analyze`, and displays as its text.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Analysis(pub(crate) FitResult);

#[doc(hidden)]
impl Deref for Analysis {
    type Target = FitResult;

    fn deref(&self) -> &FitResult {
        &self.0
    }
}

impl Analysis {
    /// δ₀ and its error in degrees for each mass bin, or `None` for a bin without information.
    pub fn phases(&self) -> Vec<Option<(f64, f64)>> {
        self.0.phases()
    }

    /// The mass and the width of the pole in GeV, if the fitted amplitude has one.
    pub fn pole(&self) -> Option<(f64, f64)> {
        self.0.pole()
    }

    /// The scattering length in fm, if the data determine it.
    pub fn scattering_length(&self) -> Option<f64> {
        self.scattering_length.value
    }

    /// The 68% intervals of the pole's mass and of its width, in GeV. An unbounded end is `None`.
    pub fn pole_intervals(&self) -> [(Option<f64>, Option<f64>); 2] {
        [self.pole.mass_interval, self.pole.width_interval].map(|ends| (ends.lower, ends.upper))
    }

    /// The 68% interval of 1/a in 1/fm, which unlike that of a is in one piece.
    pub fn inverse_length_interval(&self) -> (Option<f64>, Option<f64>) {
        let ends = self.scattering_length.inverse.interval;
        (ends.lower, ends.upper)
    }

    /// By how many standard deviations the reference, by default the PDG's Breit–Wigner, is excluded.
    ///
    /// Unless the analysis is nominal it comes from toys, and is a lower bound where those ran out.
    pub fn significance(&self) -> f64 {
        self.reference.significance
    }

    /// Whether the fits of the pole and of the scattering length both converged.
    pub fn converged(&self) -> bool {
        self.0.converged()
    }
}
