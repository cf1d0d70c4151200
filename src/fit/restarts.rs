//! Starting points for fits whose χ² has several minima.

use super::binned_form::{BinnedForm, FormCost};
use crate::forms::form::Form;
use crate::response::binning::Phasor;
use crate::stats::minimiser::{Minimiser, Minimum};
use nalgebra::Const;

const RESTARTS: usize = 4;

/// A grid over the whole range of the parameters, with the bins' phases at each point.
pub(super) struct Restarts<const N: usize> {
    sides: [usize; N],
    points: Vec<([f64; N], Vec<Phasor>)>,
}

impl<const N: usize> Restarts<N> {
    /// `point` turns an index along each side into parameters.
    pub(super) fn new<F: Form<N>>(
        form: &BinnedForm<F, N>,
        sides: [usize; N],
        point: impl Fn([usize; N]) -> [f64; N],
    ) -> Self {
        let at = |flat: usize| {
            let x = point(std::array::from_fn(|axis| {
                flat / stride(&sides, axis) % sides[axis]
            }));
            (x, form.phases(&x))
        };
        Self {
            sides,
            points: (0..sides.iter().product()).map(at).collect(),
        }
    }

    /// The lowest of the minima downhill from the grid's lowest few valleys.
    pub(super) fn minimise<F: Form<N>>(
        &self,
        minimiser: &Minimiser<Const<N>>,
        cost: &FormCost<'_, F, N>,
    ) -> Minimum<Const<N>> {
        let values: Vec<f64> = self
            .points
            .iter()
            .map(|(_, phases)| cost.objective.value(phases))
            .collect();
        let found = valleys(&values, &self.sides, RESTARTS).into_iter();
        found
            .map(|flat| minimiser.minimise(cost, &self.points[flat].0))
            .reduce(Minimum::or_lower)
            .unwrap_or_else(|| minimiser.minimise(cost, &self.points[0].0))
    }
}

fn stride(sides: &[usize], axis: usize) -> usize {
    sides[..axis].iter().product()
}

/// The `count` lowest points of a grid that no neighbour along an axis undercuts.
pub(super) fn valleys(values: &[f64], sides: &[usize], count: usize) -> Vec<usize> {
    let mut undercut = vec![false; values.len()];
    for axis in 0..sides.len() {
        let (step, slab) = (stride(sides, axis), stride(sides, axis + 1));
        for first in (0..values.len()).step_by(slab) {
            for i in first..first + slab - step {
                undercut[if values[i] <= values[i + step] {
                    i + step
                } else {
                    i
                }] = true;
            }
        }
    }
    let mut found: Vec<usize> = (0..values.len()).filter(|&i| !undercut[i]).collect();
    found.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    found.truncate(count);
    found
}

/// cotδ in the middle of step `index` of `steps` from 0 to π.
pub(super) fn cotangent_step(index: usize, steps: usize) -> f64 {
    (std::f64::consts::PI * (index as f64 + 0.5) / steps as f64)
        .tan()
        .recip()
}
