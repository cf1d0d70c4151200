//! Critical values from toys at the ends of the intervals alone.
//!
//! A few toys of the best fit say roughly at which Δχ² an interval ends. The hypotheses there then get
//! all the toys, since only their critical values matter much.

use super::precise::region_quantiles;
use super::toys::{Calibration, Job, sorted};
use crate::analysis::critical_values::{CriticalValues, NOMINAL_INTERVALS, REGION_CONFIDENCES};
use crate::analysis::quantity::Quantity;
use crate::analysis::scan::Profile;
use crate::methods::objective::Objective;
use crate::stats::belt::{self, Trail};
use crate::stats::confidence::nominal_region;
use crate::stats::grid::Grid;
use crate::stats::splitting::Tail;
use semilep_core::error::Result;
use semilep_physics::kinematics::Pole;

/// The best fit gets this many times fewer toys than an end.
const FEWER_AT_BEST: u64 = 3;
/// The direction and the confidence level of each end that is quoted. The last is the 90% limit on a.
const ENDS: [(f64, usize); 3] = [(-1.0, 0), (1.0, 0), (1.0, 1)];

fn ends(quantity: Quantity) -> &'static [(f64, usize)] {
    &ENDS[..2 + usize::from(quantity == Quantity::InverseLength)]
}

/// The toys of one value of a quantity.
struct Node {
    coordinate: f64,
    trails: Vec<Trail>,
    /// The Δχ² of the hypothesis's whole pole in each toy, unless the quantity is 1/a.
    of_pole: Vec<f64>,
}

impl Calibration<'_> {
    /// As [`Self::run_precise`]. One pair of critical values serves the whole of the pole's regions.
    pub(super) fn run_quick(&self, threshold: f64) -> Result<(CriticalValues, Tail)> {
        let of_quantity =
            |quantity| self.toys / FEWER_AT_BEST + self.toys * ends(quantity).len() as u64;
        self.plan(Quantity::ALL.map(of_quantity).iter().sum::<u64>() + self.most_counted());
        let (mut grids, mut of_pole) = (Vec::new(), Vec::new());
        for quantity in Quantity::ALL {
            let data = &*self.experiment.observed;
            let nodes = self
                .fitter
                .with_profile(quantity, data, |profile| self.nodes(profile))?;
            let coordinates = nodes.iter().map(|node| node.coordinate).collect();
            let mut trails = Vec::new();
            for node in nodes {
                of_pole.extend(node.of_pole);
                trails.push(node.trails);
            }
            let mut grid = belt::critical_values(coordinates, &trails);
            for (values, trails) in grid.values.iter_mut().zip(&trails) {
                *values = self.unless_nominal(*values, NOMINAL_INTERVALS, trails.len());
            }
            grids.push(grid);
        }
        let (toys, nominal) = (of_pole.len(), REGION_CONFIDENCES.map(nominal_region));
        let region = Grid {
            axes: [vec![0.0], vec![0.0]],
            values: vec![self.unless_nominal(region_quantiles(&sorted(of_pole)), nominal, toys)],
        };
        let critical = CriticalValues {
            region: Some(region),
            intervals: grids.try_into().ok(),
        };
        self.spare(self.most_counted());
        Ok((critical, self.counted_reference_tail(threshold)?))
    }

    /// With Gaussian phases Wilks' values are nearly always exact. They stay, and spare the result the
    /// toys' noise, unless these contradict them.
    fn unless_nominal(&self, found: [f64; 2], nominal: [f64; 2], toys: usize) -> [f64; 2] {
        // Each of these quantiles has a relative error of at most 2/√toys.
        let two_errors = 4.0 / (toys as f64).sqrt();
        [0, 1].map(|level| {
            let agrees = (found[level] / nominal[level] - 1.0).abs() < two_errors;
            match self.is_gaussian() && agrees {
                true => nominal[level],
                false => found[level],
            }
        })
    }

    /// The best fit and the ends of the intervals, in rising order.
    fn nodes(&self, data: &dyn Profile) -> Result<Vec<Node>> {
        let quantity = data.quantity();
        let best = self.node(data, data.best_value(), 0, self.toys / FEWER_AT_BEST)?;
        let rough = belt::quantiles(&best.trails);
        let mut nodes = vec![best];
        for (index, &(direction, level)) in ends(quantity).iter().enumerate() {
            let value = data.reach(direction, rough[level]);
            let is_near = |node: &Node| (node.coordinate - quantity.coordinate(value)).abs() < 1e-9;
            match nodes.iter().any(is_near) {
                true => self.spare(self.toys),
                false => nodes.push(self.node(data, value, 1 + index, self.toys)?),
            }
        }
        nodes.sort_by(|a, b| a.coordinate.total_cmp(&b.coordinate));
        Ok(nodes)
    }

    fn node(&self, data: &dyn Profile, value: f64, index: usize, toys: u64) -> Result<Node> {
        let (quantity, held, fitter) = (data.quantity(), data.at(value), self.fitter);
        let of_toy = |toy: &dyn Objective| match quantity {
            Quantity::InverseLength => (fitter.length.fit(toy).profile().trail_to(value), None),
            Quantity::Mass | Quantity::Width => {
                let (fit, mass, width) =
                    (fitter.pole.fit(toy), held.parameters[0], held.parameters[1]);
                let of_pole = fit.delta_chi2(fitter.pole.point_of(Pole { mass, width }));
                let trail = fit.profile(quantity).trail_to(value);
                (trail, Some(of_pole))
            }
        };
        let job = Job::Interval(quantity, index);
        let found = self.measured(&self.generators(&held.phases)?, job, 0..toys, of_toy)?;
        let (trails, of_pole): (_, Vec<_>) = found.into_iter().unzip();
        Ok(Node {
            coordinate: quantity.coordinate(value),
            trails,
            of_pole: of_pole.into_iter().flatten().collect(),
        })
    }
}
