//! The Δχ² at which intervals and regions end: Wilks' values, or those that toys gave.

use crate::stats::confidence::{CONFIDENCE_68, CONFIDENCE_95, nominal_region};
use crate::stats::grid::Grid;

/// Which of two confidence levels: 68%, or the wider one, which is 95% for the pole and 90% for 1/a.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    OneSigma,
    Wider,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CriticalValues {
    /// Over the coordinates of the pole's fit.
    pub(super) pole: Option<Grid<2>>,
    /// Over arsinh(1/a).
    pub(super) length: Option<Grid<1>>,
}

impl CriticalValues {
    /// The coordinates are computed only if they matter.
    pub(super) fn pole_region(&self, level: Level, coordinates: impl FnOnce() -> [f64; 2]) -> f64 {
        match &self.pole {
            Some(grid) => grid.at(coordinates(), level as usize),
            None => nominal_region([CONFIDENCE_68, CONFIDENCE_95][level as usize]),
        }
    }

    /// The Δχ² of the intervals of the mass and the width. Calibrated, they span the 68% region.
    pub(super) fn pole_interval(&self, coordinates: impl FnOnce() -> [f64; 2]) -> f64 {
        self.pole
            .as_ref()
            .map_or(1.0, |_| self.pole_region(Level::OneSigma, coordinates))
    }

    pub(super) fn length(&self, level: Level, inverse_length: f64) -> f64 {
        const NOMINAL: [f64; 2] = [1.0, 2.705_543_454];
        let calibrated = |grid: &Grid<1>| grid.at([inverse_length.asinh()], level as usize);
        self.length
            .as_ref()
            .map_or(NOMINAL[level as usize], calibrated)
    }
}
