//! Critical values on grids over all the hypotheses that the data allow.

use super::toys::{Calibration, Job, sorted};
use crate::analysis::checkpoints::{all_shards, unless_shard};
use crate::analysis::critical_values::{CriticalValues, REGION_CONFIDENCES};
use crate::analysis::pole::{Point, PoleFit};
use crate::analysis::quantity::Quantity;
use crate::methods::objective::Objective;
use crate::response::binning::Phasor;
use crate::stats::belt;
use crate::stats::confidence::quantile;
use crate::stats::grid::{Grid, SMALLEST_CRITICAL_VALUE, axis};
use crate::stats::splitting::Tail;
use semilep_core::error::{Error, Result};

/// The grids reach to this Δχ², and are constant beyond.
const REACH: f64 = 12.0;
const REGION_NODES_PER_SIDE: u32 = 3;
/// For the mass, the width and 1/a.
const NODES_PER_SIDE: [u32; 3] = [3, 3, 5];
/// Their profiles are held in memory. So many place a coverage to 0.15%.
pub(super) const MOST_INTERVAL_TOYS: u64 = 100_000;

/// The critical values of the pole's regions, from its Δχ² in toys in rising order.
pub(super) fn region_quantiles(values: &[f64]) -> [f64; 2] {
    REGION_CONFIDENCES.map(|level| quantile(values, level).max(SMALLEST_CRITICAL_VALUE))
}

impl Calibration<'_> {
    /// The critical values, and the probability that the reference gives a Δχ² of `threshold` or more.
    pub(super) fn on_grids(&self, threshold: f64) -> Result<(CriticalValues, Tail)> {
        let data = &*self.experiment.observed;
        let pole = self.fitter.pole.fit(data);
        let axes = self.region_axes(&*pole, REACH);
        let nodes = Quantity::ALL.map(|quantity| {
            self.fitter.with_profile(quantity, data, |profile| {
                let ends = [-1.0, 1.0].map(|side| profile.reach(side, REACH));
                profile.nodes(ends, NODES_PER_SIDE[quantity as usize])
            })
        });
        let of_tail = self.toys_of_tail(threshold);
        let of_intervals = nodes.iter().map(Vec::len).sum::<usize>() as u64;
        self.plan(
            (axes[0].len() * axes[1].len()) as u64 * self.toys
                + of_intervals * self.toys.min(MOST_INTERVAL_TOYS)
                + of_tail,
        );
        let region = unless_shard(self.region_grid(&*pole, axes))?;
        let grids = Quantity::ALL.into_iter().zip(nodes);
        let grids = grids.map(|(quantity, nodes)| self.interval_grid(quantity, nodes));
        let intervals = unless_shard(all_shards(grids))?;
        self.spare(of_tail);
        let tail = self.reference_tail(threshold)?;
        let (region, intervals) = region.zip(intervals).ok_or(Error::ShardFinished)?;
        let critical = CriticalValues {
            region: Some(region),
            intervals: intervals.try_into().ok(),
        };
        Ok((critical, tail))
    }

    /// They span the region that ends at the Δχ² `reach`.
    pub(super) fn region_axes(&self, fit: &dyn PoleFit, reach: f64) -> [Vec<f64>; 2] {
        let fitter = &self.fitter.pole;
        let centre = fitter.coordinates(fit.point());
        let edge: Vec<_> = fit
            .edge(&|_| reach)
            .into_iter()
            .map(|point| fitter.coordinates(point))
            .collect();
        [0, 1].map(|d| {
            let end = |pick: fn(f64, f64) -> f64| edge.iter().map(|at| at[d]).fold(centre[d], pick);
            axis(
                end(f64::min),
                centre[d],
                end(f64::max),
                REGION_NODES_PER_SIDE,
            )
        })
    }

    /// The Δχ² of a pole in toys of it, in rising order. `phases` are those of the data's best fit with that
    /// pole, and `node` picks the toys' streams.
    pub(in crate::analysis) fn under_pole(
        &self,
        point: Point,
        phases: &[Phasor],
        node: usize,
    ) -> Result<Vec<f64>> {
        let statistic = |toy: &dyn Objective| self.fitter.pole.fit(toy).delta_chi2(point);
        self.measured(
            &self.generators(phases)?,
            Job::Region(node),
            0..self.toys,
            statistic,
        )
        .map(sorted)
    }

    fn region_grid(&self, data: &dyn PoleFit, axes: [Vec<f64>; 2]) -> Result<Grid<2>> {
        let rows = axes[1]
            .iter()
            .flat_map(|y| axes[0].iter().map(|x| [*x, *y]));
        let points = rows.map(|coordinates| self.fitter.pole.point_at(coordinates));
        let nodes: Vec<_> = points.map(|point| (point, data.held_at(point).0)).collect();
        let of_node = |node: usize| {
            let (point, phases) = &nodes[node];
            Ok(region_quantiles(&self.under_pole(*point, phases, node)?))
        };
        let values = self
            .checkpoints
            .parts("pole", nodes.len(), of_node, || self.spare(self.toys))?;
        Ok(Grid { axes, values })
    }

    /// `nodes` are coordinates of the `quantity`.
    fn interval_grid(&self, quantity: Quantity, nodes: Vec<f64>) -> Result<Grid<1>> {
        let (data, toys) = (
            &*self.experiment.observed,
            self.toys.min(MOST_INTERVAL_TOYS),
        );
        let of_node = |node: usize| {
            let value = quantity.value_at(nodes[node]);
            let held = self
                .fitter
                .with_profile(quantity, data, |profile| profile.at(value));
            let trail = |toy: &dyn Objective| {
                self.fitter
                    .with_profile(quantity, toy, |profile| profile.trail_to(value))
            };
            let job = Job::Interval(quantity, node);
            self.measured(&self.generators(&held.phases)?, job, 0..toys, trail)
        };
        let trails = self
            .checkpoints
            .parts(quantity.name(), nodes.len(), of_node, || self.spare(toys))?;
        Ok(belt::critical_values(nodes, &trails))
    }
}
