//! Critical values from toys at the ends of the intervals alone.
//!
//! A few toys of the best fit say roughly at which Δχ² an interval ends. The hypotheses there then get
//! all the toys, since only their critical values matter much.

use super::grids::{MOST_INTERVAL_TOYS, region_quantiles};
use super::toys::{Calibration, Job, sorted};
use crate::analysis::checkpoints::unless_shard;
use crate::analysis::critical_values::{CriticalValues, NOMINAL_INTERVALS, REGION_CONFIDENCES};
use crate::analysis::quantity::Quantity;
use crate::analysis::scan::Profile;
use crate::analysis::scan::ProfilePoint;
use crate::methods::objective::Objective;
use crate::stats::belt::{self, Trail};
use crate::stats::confidence::nominal_region;
use crate::stats::grid::Grid;
use crate::stats::splitting::Tail;
use semilep_core::error::{Error, Result};
use semilep_physics::kinematics::Pole;
use serde::{Deserialize, Serialize};

/// The best fit gets this many times fewer toys than an end, and no more than so many.
const FEWER_AT_BEST: u64 = 3;
const MOST_AT_BEST: u64 = 333;
/// The direction and the confidence level of each end that is quoted. The last is the 90% limit on a.
const ENDS: [(f64, usize); 3] = [(-1.0, 0), (1.0, 0), (1.0, 1)];

fn ends(quantity: Quantity) -> &'static [(f64, usize)] {
    &ENDS[..2 + usize::from(quantity == Quantity::InverseLength)]
}

/// One value of a quantity, with the data's best fit there.
struct Hypothesis {
    quantity: Quantity,
    value: f64,
    held: ProfilePoint,
    /// It picks the toys' streams.
    index: usize,
}

impl Hypothesis {
    fn of(data: &dyn Profile, value: f64, index: usize) -> Self {
        Self {
            quantity: data.quantity(),
            value,
            held: data.at(value),
            index,
        }
    }

    fn coordinate(&self) -> f64 {
        self.quantity.coordinate(self.value)
    }
}

#[derive(Serialize, Deserialize)]
struct Toys {
    trails: Vec<Trail>,
    /// The Δχ² of the hypothesis's whole pole in each toy, unless the quantity is 1/a.
    of_pole: Vec<f64>,
}

impl Calibration<'_> {
    /// As [`Self::on_grids`]. Unless it is precise, one pair of critical values serves the whole of the pole's regions.
    pub(super) fn at_ends(&self, threshold: f64) -> Result<(CriticalValues, Tail)> {
        let (data, toys) = (
            &*self.experiment.observed,
            self.toys.min(MOST_INTERVAL_TOYS),
        );
        let at_best = (toys / FEWER_AT_BEST).min(MOST_AT_BEST);
        let of_tail = if self.is_precise {
            self.toys_of_tail(threshold)
        } else {
            self.most_counted()
        };
        let of_ends = Quantity::ALL.map(|quantity| at_best + toys * ends(quantity).len() as u64);
        self.plan(
            of_ends.iter().sum::<u64>()
                + of_tail
                + u64::from(self.is_precise) * self.toys_of_edges(),
        );
        let (mut nodes, mut at_ends) = (Vec::new(), Vec::new());
        for quantity in Quantity::ALL {
            nodes.push(self.fitter.with_profile(quantity, data, |profile| {
                let best = Hypothesis::of(profile, profile.best_value(), 0);
                let found = self.toys_of(&best, at_best)?;
                at_ends.extend(self.ends_of(profile, belt::quantiles(&found.trails), toys));
                Result::Ok((best, found))
            })?);
        }
        let pooled = |nodes: &[(Hypothesis, Toys)]| {
            sorted(
                nodes
                    .iter()
                    .flat_map(|(_, toys)| toys.of_pole.iter().copied())
                    .collect(),
            )
        };
        let edges = || {
            self.along_edges(
                &*self.fitter.pole.fit(data),
                region_quantiles(&pooled(&nodes)),
            )
        };
        let edges = unless_shard(self.is_precise.then(edges).transpose())?;
        let of_end = |end: usize| self.toys_of(&at_ends[end], toys);
        let found = unless_shard(
            self.checkpoints
                .parts("ends", at_ends.len(), of_end, || self.spare(toys)),
        )?;
        self.spare(of_tail);
        let tail = match self.is_precise {
            true => self.reference_tail(threshold)?,
            false => self.counted_reference_tail(threshold)?,
        };
        let (edges, found) = edges.zip(found).ok_or(Error::ShardFinished)?;
        nodes.extend(at_ends.into_iter().zip(found));
        nodes.sort_by(|a, b| a.0.coordinate().total_cmp(&b.0.coordinate()));
        let region = edges.unwrap_or_else(|| {
            let (of_pole, nominal) = (pooled(&nodes), REGION_CONFIDENCES.map(nominal_region));
            Grid {
                axes: [vec![0.0], vec![0.0]],
                values: vec![self.unless_nominal(
                    region_quantiles(&of_pole),
                    nominal,
                    of_pole.len(),
                )],
            }
        });
        let intervals = Quantity::ALL.map(|quantity| {
            let of_quantity = nodes
                .iter_mut()
                .filter(|(hypothesis, _)| hypothesis.quantity == quantity);
            let (coordinates, trails): (_, Vec<_>) = of_quantity
                .map(|(hypothesis, toys)| {
                    (hypothesis.coordinate(), std::mem::take(&mut toys.trails))
                })
                .unzip();
            let mut grid = belt::critical_values(coordinates, &trails);
            for (values, trails) in grid.values.iter_mut().zip(&trails) {
                *values = self.unless_nominal(*values, NOMINAL_INTERVALS, trails.len());
            }
            grid
        });
        Ok((
            CriticalValues {
                region: Some(region),
                intervals: Some(intervals),
            },
            tail,
        ))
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

    /// The distinct ends of the intervals that have the `rough` critical values. Each was planned to have so many `toys`.
    fn ends_of(&self, data: &dyn Profile, rough: [f64; 2], toys: u64) -> Vec<Hypothesis> {
        let (quantity, mut found) = (data.quantity(), Vec::<Hypothesis>::new());
        for (index, &(direction, level)) in ends(quantity).iter().enumerate() {
            let value = data.reach(direction, rough[level]);
            let mut known = found.iter().map(|end| end.value).chain([data.best_value()]);
            match known
                .any(|other| (quantity.coordinate(other) - quantity.coordinate(value)).abs() < 1e-9)
            {
                true => self.spare(toys),
                false => found.push(Hypothesis::of(data, value, 1 + index)),
            }
        }
        found
    }

    fn toys_of(&self, hypothesis: &Hypothesis, toys: u64) -> Result<Toys> {
        let (
            &Hypothesis {
                quantity,
                value,
                index,
                ref held,
            },
            fitter,
        ) = (hypothesis, self.fitter);
        let of_toy = |toy: &dyn Objective| match quantity {
            Quantity::InverseLength => (fitter.length.fit(toy).profile().trail_to(value), None),
            Quantity::Mass | Quantity::Width => {
                let (fit, mass, width) =
                    (fitter.pole.fit(toy), held.parameters[0], held.parameters[1]);
                // The precise calibration has toys of its own for the regions, once it knows their size.
                let of_pole = (!self.is_precise || index == 0)
                    .then(|| fit.delta_chi2(fitter.pole.point_of(Pole { mass, width })));
                let trail = fit.profile(quantity).trail_to(value);
                (trail, of_pole)
            }
        };
        let job = Job::Interval(quantity, index);
        let found = self.measured(&self.generators(&held.phases)?, job, 0..toys, of_toy)?;
        let (trails, of_pole): (_, Vec<_>) = found.into_iter().unzip();
        Ok(Toys {
            trails,
            of_pole: of_pole.into_iter().flatten().collect(),
        })
    }
}
