//! The nuisance parameters of a fit: its systematics, and its yields that have a constraint.

use super::objective::Objective;
use std::sync::Arc;

/// `T` describes the phases after a change: as the move of each, or as an objective whose minimum has moved.
pub struct NuisanceFit<T> {
    pub name: String,
    /// Its index among the systematics' parameters, unless it is a yield.
    pub systematic: Option<usize>,
    /// Both in widths of its constraint.
    pub value: f64,
    pub error: f64,
    /// With the parameter one fitted error above and below its fitted value, and all others free.
    pub moved: [T; 2],
    /// With the parameter at +1 and at −1 and all others fixed, in a fit of the expected data for 0.
    pub sides: [T; 2],
    /// The larger χ² of those two fits.
    pub misfit: f64,
}

pub struct Nuisances<T> {
    /// The objective with all of them fixed at their fitted values.
    pub statistical: Arc<dyn Objective>,
    pub parameters: Vec<NuisanceFit<T>>,
}
