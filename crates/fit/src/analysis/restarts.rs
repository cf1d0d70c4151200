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

    /// The lowest of the minima downhill from the grid's lowest few valleys and from the `others`, or from all
    /// its points if those are singular.
    pub(super) fn lowest<F: Form<N>>(
        &self,
        minimiser: &Minimiser<Const<N>>,
        cost: &FormCost<'_, F, N>,
        others: impl IntoIterator<Item = [f64; N]>,
    ) -> Option<Minimum<Const<N>>> {
        let found = self
            .valleys
            .lowest::<RESTARTS>(|values| cost.rough_values_of(&self.directions, values));
        cost.lowest(
            minimiser,
            others
                .into_iter()
                .chain(found.map(|flat| self.points[flat])),
        )
        .or_else(|| cost.lowest(minimiser, self.points.iter().copied()))
    }

    /// The same without others. If all minima are singular, it is one of them.
    pub(super) fn minimise<F: Form<N>>(
        &self,
        minimiser: &Minimiser<Const<N>>,
        cost: &FormCost<'_, F, N>,
    ) -> Minimum<Const<N>> {
        self.lowest(minimiser, cost, [])
            .unwrap_or_else(|| minimiser.minimise(cost, &self.points[0]))
    }
}

/// cotδ in the middle of step `index` of `steps` from 0 to π.
pub(super) fn cotangent_step(index: usize, steps: usize) -> f64 {
    (std::f64::consts::PI * (index as f64 + 0.5) / steps as f64)
        .tan()
        .recip()
}
