//! The Δχ² at which intervals and regions end: Wilks' values, or those that toys gave.

use super::quantity::Quantity;
use crate::stats::confidence::{CONFIDENCE_68, CONFIDENCE_95, nominal_region};
use crate::stats::grid::Grid;

/// Wilks' values for an interval of 68% and of 90%.
pub(super) const NOMINAL_INTERVALS: [f64; 2] = [1.0, 2.705_543_454];
pub(super) const REGION_CONFIDENCES: [f64; 2] = [CONFIDENCE_68, CONFIDENCE_95];

/// Which of two confidence levels: 68%, or the wider one, which is 95% for a region and 90% for an interval.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    OneSigma,
    Wider,
}

#[derive(Clone, Debug, Default)]
pub struct CriticalValues {
    /// Over the coordinates of the pole's fit.
    pub(super) region: Option<Grid<2>>,
    /// For each quantity, over its coordinate.
    pub(super) intervals: Option<[Grid<1>; 3]>,
}

impl CriticalValues {
    /// The coordinates are computed only if they matter.
    pub(super) fn pole_region(&self, level: Level, coordinates: impl FnOnce() -> [f64; 2]) -> f64 {
        match &self.region {
            Some(grid) => grid.at(coordinates(), level as usize),
            None => nominal_region(REGION_CONFIDENCES[level as usize]),
        }
    }

    pub(super) fn interval(&self, quantity: Quantity, level: Level, value: f64) -> f64 {
        match &self.intervals {
            Some(grids) => {
                grids[quantity as usize].at([quantity.coordinate(value)], level as usize)
            }
            None => NOMINAL_INTERVALS[level as usize],
        }
    }
}
