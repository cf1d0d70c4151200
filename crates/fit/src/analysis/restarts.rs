//! Starting points for fits whose χ² has several minima.

use super::binned_form::{BinnedForm, FormCost};
use crate::forms::form::Form;
use crate::methods::directions::Directions;
use crate::stats::minimiser::{Minimiser, Minimum};
use crate::stats::valleys::{Valleys, stride};
use nalgebra::Const;

const RESTARTS: usize = 4;

/// A grid over the whole range of the parameters, with the bins' phases at each point.
pub(super) struct Restarts<const N: usize> {
    valleys: Valleys,
    points: Vec<[f64; N]>,
    directions: Vec<Directions>,
}

impl<const N: usize> Restarts<N> {
    /// `point` turns an index along each side into parameters.
    pub(super) fn new<F: Form<N>>(
        form: &BinnedForm<F, N>,
        sides: [usize; N],
        point: impl Fn([usize; N]) -> [f64; N],
    ) -> Self {
        let at = |flat: usize| {
            point(std::array::from_fn(|axis| {
                flat / stride(&sides, axis) % sides[axis]
            }))
        };
        let (points, mut directions) = (
            Vec::from_iter((0..sides.iter().product()).map(at)),
            Vec::new(),
        );
        form.directions::<false>(&points, &mut directions);
        Self {
            valleys: Valleys::new(&sides),
            points,
            directions,
        }
    }

    /// The lowest of the minima downhill from the grid's lowest few valleys, or from all its points if those
    /// are singular.
    pub(super) fn minimise<F: Form<N>>(
        &self,
        minimiser: &Minimiser<Const<N>>,
        cost: &FormCost<'_, F, N>,
    ) -> Minimum<Const<N>> {
        let found = self
            .valleys
            .lowest::<RESTARTS>(|values| cost.values_of(&self.directions, values));
        let from = |start: &[f64; N]| minimiser.minimise(cost, start);
        cost.lowest(found.map(|flat| from(&self.points[flat])))
            .or_else(|| cost.lowest(self.points.iter().map(from)))
            .unwrap_or_else(|| from(&self.points[0]))
    }
}

/// cotδ in the middle of step `index` of `steps` from 0 to π.
pub(super) fn cotangent_step(index: usize, steps: usize) -> f64 {
    (std::f64::consts::PI * (index as f64 + 0.5) / steps as f64)
        .tan()
        .recip()
}
