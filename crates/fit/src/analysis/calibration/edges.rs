//! Critical values of the pole's regions, from toys along the regions' edges.
//!
//! Critical values change slowly along an edge, so each hypothesis has few toys and borrows its neighbours'.

use super::toys::{Calibration, Job};
use crate::analysis::critical_values::REGION_CONFIDENCES;
use crate::analysis::pole::PoleFit;
use crate::methods::objective::Objective;
use crate::stats::grid::{Grid, SMALLEST_CRITICAL_VALUE};
use semilep_core::error::Result;

const HYPOTHESES_PER_EDGE: usize = 16;
/// An edge has this many times the toys of an interval's end.
const TOYS_PER_EDGE: u64 = 3;
/// A critical value is the quantile of the toys of so many hypotheses.
const NEIGHBOURS: usize = 5;

impl Calibration<'_> {
    fn toys_of_edge_point(&self) -> u64 {
        (TOYS_PER_EDGE * self.toys).div_ceil(HYPOTHESES_PER_EDGE as u64)
    }

    pub(super) fn toys_of_edges(&self) -> u64 {
        self.toys_of_edge_point() * (HYPOTHESES_PER_EDGE * REGION_CONFIDENCES.len()) as u64
    }

    /// The edges lie at about the `rough` critical values of the `data`'s fit.
    pub(super) fn along_edges(&self, data: &dyn PoleFit, rough: [f64; 2]) -> Result<Grid<2>> {
        let fitter = &self.fitter.pole;
        let of_edge = |critical: f64| {
            let edge = data.edge(&|_| critical);
            (0..HYPOTHESES_PER_EDGE).map(move |index| {
                edge.get(index * edge.len() / HYPOTHESES_PER_EDGE)
                    .copied()
                    .unwrap_or(data.point())
            })
        };
        let nodes = Vec::from_iter(
            rough
                .into_iter()
                .flat_map(of_edge)
                .map(|point| (point, data.held_at(point).0)),
        );
        let of_node = |node: usize| {
            let statistic = |toy: &dyn Objective| fitter.fit(toy).delta_chi2(nodes[node].0);
            self.measured(
                &self.generators(&nodes[node].1)?,
                Job::Region(node),
                0..self.toys_of_edge_point(),
                statistic,
            )
        };
        let toys = self.checkpoints.parts("edges", nodes.len(), of_node, || {
            self.spare(self.toys_of_edge_point())
        })?;
        let axes = self.region_axes(data, rough[1]);
        let spans = axes
            .each_ref()
            .map(|axis| (axis[axis.len() - 1] - axis[0]).max(1e-12));
        let critical = |at: [f64; 2], level: usize| {
            let distance = |node: &usize| {
                let there = fitter.coordinates(nodes[*node].0);
                f64::hypot((there[0] - at[0]) / spans[0], (there[1] - at[1]) / spans[1])
            };
            let mut nearest =
                Vec::from_iter(level * HYPOTHESES_PER_EDGE..(level + 1) * HYPOTHESES_PER_EDGE);
            nearest.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
            let pooled = nearest[..NEIGHBOURS]
                .iter()
                .flat_map(|node| toys[*node].iter().copied());
            crate::stats::confidence::quantile(
                &super::toys::sorted(pooled.collect()),
                REGION_CONFIDENCES[level],
            )
            .max(SMALLEST_CRITICAL_VALUE)
        };
        let points = axes[1]
            .iter()
            .flat_map(|y| axes[0].iter().map(|x| [*x, *y]));
        let values = points
            .map(|at| [0, 1].map(|level| critical(at, level)))
            .collect();
        Ok(Grid { axes, values })
    }
}
