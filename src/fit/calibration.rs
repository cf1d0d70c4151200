//! Feldman–Cousins critical values (Phys. Rev. D 57, 3873), and the test of the reference, from toys.

use super::checkpoints::{Checkpoints, unless_shard};
use super::critical_values::CriticalValues;
use super::fitter::Fitter;
use super::length::LengthFit;
use super::pole::{Point, PoleFit};
use crate::error::{Error, Result};
use crate::forms::effective_range::LARGEST_INVERSE_LENGTH;
use crate::methods::objective::Objective;
use crate::methods::{Experiment, Simulators};
use crate::observer::Observer;
use crate::response::binning::Phasor;
use crate::response::toy::Toy;
use crate::rng::{Purpose, Stream};
use crate::settings::Settings;
use crate::stats::belt;
use crate::stats::confidence::{CONFIDENCE_68, CONFIDENCE_95, quantile};
use crate::stats::grid::{Grid, SMALLEST_CRITICAL_VALUE, axis};
use crate::stats::splitting::{self, GROUPS, Tail};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The grids reach to this Δχ², and are constant beyond.
const REACH: f64 = 12.0;
const POLE_NODES_PER_SIDE: u32 = 3;
const LENGTH_NODES_PER_SIDE: u32 = 5;
/// Their profiles are held in memory. So many place a coverage to 0.15%.
const MOST_LENGTH_TOYS: u64 = 100_000;
const TASK: &str = "calibration toys";

/// The first branch of each job's random streams.
#[derive(Clone, Copy)]
enum Job {
    PoleNodes = 0,
    LengthNodes = 1000,
    UnderModel = 2000,
    UnderReference = 2001,
    Splitting = 3000,
}

/// Toys of one experiment. They run on the current thread pool.
pub(crate) struct Calibration<'a> {
    experiment: &'a Experiment,
    fitter: &'a Fitter,
    /// For each hypothesis.
    pub(crate) toys: u64,
    seed: u64,
    observer: &'a dyn Observer,
    checkpoints: Checkpoints,
    /// Whether the plain toys of the model and of the reference have checkpoints too.
    pub(crate) keeps_plain_toys: bool,
    /// The toys that are done, and those that are planned.
    progress: [AtomicU64; 2],
}

impl<'a> Calibration<'a> {
    /// `None` unless the settings ask for one.
    pub(crate) fn new(
        experiment: &'a Experiment,
        fitter: &'a Fitter,
        settings: &Settings,
        observer: &'a dyn Observer,
    ) -> Result<Option<Self>> {
        let Some(toys) = settings.toys() else {
            return Ok(None);
        };
        // The data's objective and one toy's stand for the data and the response.
        let identity = || {
            let phases = fitter.binning.model_phases();
            let toy = experiment
                .toys(phases)?
                .draw(&mut Stream::new(0, Purpose::Calibration, 0));
            let [data, toy] = [&experiment.observed, &experiment.of_toy(&toy)?]
                .map(|objective| objective.value(phases));
            let chosen = Settings {
                calibration_checkpoints: None,
                calibration_shard: None,
                label: None,
                hide: Vec::new(),
                ..settings.clone()
            };
            Ok(format!(
                "{data:.6e} {toy:.6e} {}",
                serde_json::to_string(&chosen).unwrap_or_default()
            ))
        };
        let checkpoints = Checkpoints::new(settings, identity)?;
        Ok(Some(Self {
            experiment,
            fitter,
            toys,
            seed: settings.seed(),
            observer,
            checkpoints,
            keeps_plain_toys: false,
            progress: Default::default(),
        }))
    }

    /// How the toys treat what a hypothesis leaves open.
    pub(super) fn nuisance_parameters(&self) -> &'static str {
        if self.experiment.first().sample.has_data() {
            "Toys have the data's yield in each bin, with its weights and backgrounds. All that a hypothesis leaves open, such as the sizes of the waves and the further terms of the form, is at its best fit to the data under that hypothesis."
        } else {
            "Toys have the expected yield in each bin. The sizes of the waves are the model's, and their phase follows the hypothesis. Further terms of the form are at their best fit to the expected data under that hypothesis."
        }
    }

    fn plan(&self, toys: u64) {
        self.progress[1].fetch_add(toys, Relaxed);
    }

    /// Takes toys that need not be fitted out of the plan.
    fn spare(&self, toys: u64) {
        self.progress[1].fetch_sub(toys, Relaxed);
    }

    fn of_toy(&self, toy: &[Toy]) -> Result<std::sync::Arc<dyn Objective>> {
        let done = self.progress[0].fetch_add(1, Relaxed);
        if done.is_multiple_of(64) {
            // The splitting can need more stages than were planned.
            let planned = self.progress[1].load(Relaxed);
            let total = if done < planned {
                planned
            } else {
                done + 1 + done / 10
            };
            self.observer.progress(TASK, done, total);
        }
        if self.observer.should_stop() {
            return Err(Error::Interrupted);
        }
        self.experiment.of_toy(toy)
    }

    /// What `measure` finds in each of a range of toys.
    fn measured<T: Send>(
        &self,
        simulators: &Simulators,
        branch: u32,
        toys: Range<u64>,
        measure: impl Fn(&dyn Objective) -> T + Sync,
    ) -> Result<Vec<T>> {
        let of_toy = |index: u64| {
            let toy = simulators.draw(&mut Stream::branched(
                self.seed,
                Purpose::Calibration,
                index,
                branch,
            ));
            Ok(measure(&*self.of_toy(&toy)?))
        };
        toys.into_par_iter().map(of_toy).collect()
    }

    /// The critical values over the hypotheses that the data allow, and the probability that the
    /// reference gives a Δχ² of `threshold` or more.
    pub(crate) fn run(&self, threshold: f64) -> Result<(CriticalValues, Tail)> {
        let data = &*self.experiment.observed;
        let (pole, length) = (self.fitter.pole.fit(data), self.fitter.length.fit(data));
        let (pole_axes, lengths) = (self.pole_axes(&*pole), self.length_nodes(&length));
        let nodes = (pole_axes[0].len() * pole_axes[1].len()) as u64;
        let of_tail = splitting::expected_toys(threshold, 2 * self.toys);
        self.plan(
            nodes * self.toys + lengths.len() as u64 * self.toys.min(MOST_LENGTH_TOYS) + of_tail,
        );
        let pole = unless_shard(self.pole_grid(&*pole, pole_axes))?;
        let length = unless_shard(self.length_grid(&length, lengths))?;
        self.spare(of_tail);
        let tail = self.reference_tail(threshold)?;
        let (pole, length) = pole.zip(length).ok_or(Error::ShardFinished)?;
        Ok((
            CriticalValues {
                pole: Some(pole),
                length: Some(length),
            },
            tail,
        ))
    }

    fn pole_axes(&self, fit: &dyn PoleFit) -> [Vec<f64>; 2] {
        let fitter = &self.fitter.pole;
        let centre = fitter.coordinates(fit.point());
        let edge: Vec<_> = fit
            .edge(&|_| REACH)
            .into_iter()
            .map(|point| fitter.coordinates(point))
            .collect();
        [0, 1].map(|d| {
            let end = |pick: fn(f64, f64) -> f64| edge.iter().map(|at| at[d]).fold(centre[d], pick);
            axis(end(f64::min), centre[d], end(f64::max), POLE_NODES_PER_SIDE)
        })
    }

    /// The Δχ² of a pole in toys of it, in rising order. `phases` are those of the data's best fit with that
    /// pole, and `node` picks the toys' streams.
    pub(super) fn under_pole(
        &self,
        point: Point,
        phases: &[Phasor],
        node: usize,
    ) -> Result<Vec<f64>> {
        let simulators = self.experiment.toys(phases)?;
        let statistic = |toy: &dyn Objective| self.fitter.pole.fit(toy).delta_chi2(point);
        self.measured(
            &simulators,
            Job::PoleNodes as u32 + node as u32,
            0..self.toys,
            statistic,
        )
        .map(sorted)
    }

    fn pole_grid(&self, data: &dyn PoleFit, axes: [Vec<f64>; 2]) -> Result<Grid<2>> {
        let rows = axes[1]
            .iter()
            .flat_map(|y| axes[0].iter().map(|x| [*x, *y]));
        let points = rows.map(|coordinates| self.fitter.pole.point_at(coordinates));
        let nodes: Vec<_> = points.map(|point| (point, data.held_at(point).0)).collect();
        let of_node = |node: usize| {
            let values = self.under_pole(nodes[node].0, &nodes[node].1, node)?;
            Ok([CONFIDENCE_68, CONFIDENCE_95]
                .map(|level| quantile(&values, level).max(SMALLEST_CRITICAL_VALUE)))
        };
        let values = self
            .checkpoints
            .parts("pole", nodes.len(), of_node, || self.spare(self.toys))?;
        Ok(Grid { axes, values })
    }

    /// In arsinh(1/a).
    pub(super) fn length_nodes(&self, fit: &LengthFit<'_, 3>) -> Vec<f64> {
        let [low, high] = [-1.0, 1.0].map(|side| {
            fit.end(side, &|_| REACH)
                .unwrap_or(side * LARGEST_INVERSE_LENGTH)
        });
        axis(
            low.asinh(),
            fit.inverse_length().asinh(),
            high.asinh(),
            LENGTH_NODES_PER_SIDE,
        )
    }

    pub(super) fn length_grid(&self, data: &LengthFit<'_, 3>, nodes: Vec<f64>) -> Result<Grid<1>> {
        let (fitter, toys) = (&self.fitter.length, self.toys.min(MOST_LENGTH_TOYS));
        let held: Vec<_> = nodes
            .iter()
            .map(|node| data.profile(node.sinh()).0)
            .collect();
        let of_node = |node: usize| {
            let (x, simulators) = (
                held[node],
                self.experiment.toys(&fitter.phases(&held[node]))?,
            );
            self.measured(
                &simulators,
                Job::LengthNodes as u32 + node as u32,
                0..toys,
                |toy| fitter.fit(toy).trail_to(x[0]),
            )
        };
        let trails = self
            .checkpoints
            .parts("length", nodes.len(), of_node, || self.spare(toys))?;
        Ok(belt::critical_values(nodes, &trails))
    }

    fn reference_toys(&self) -> Result<Simulators> {
        let data = &*self.experiment.observed;
        let phases: Vec<Phasor> = self
            .fitter
            .under_reference(&*self.fitter.pole.fit(data), data)
            .0;
        self.experiment.toys(&phases)
    }

    /// The Δχ² of the reference in a range of toys, in rising order.
    fn statistics(&self, simulators: &Simulators, job: Job, toys: Range<u64>) -> Result<Vec<f64>> {
        self.measured(simulators, job as u32, toys, |toy| {
            self.fitter.reference_delta_chi2(toy)
        })
        .map(sorted)
    }

    /// What `compute` finds in each piece of `count` plain toys.
    fn in_pieces<T: serde::Serialize + serde::de::DeserializeOwned + Send>(
        &self,
        job: &str,
        count: u64,
        compute: impl Fn(Range<u64>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        const PIECES: u64 = 64;
        self.plan(count);
        if !self.keeps_plain_toys {
            return Ok(vec![compute(0..count)?]);
        }
        let edge = |piece: usize| count * piece as u64 / PIECES;
        self.checkpoints.parts(
            &format!("{job} {count}"),
            PIECES as usize,
            |piece| compute(edge(piece)..edge(piece + 1)),
            || self.spare(count / PIECES),
        )
    }

    /// The Δχ² of the reference in `count` toys of the model, in rising order.
    pub(crate) fn under_model(&self, count: u64) -> Result<Vec<f64>> {
        let simulators = self.experiment.toys(self.fitter.binning.model_phases())?;
        let of_piece = |toys| self.statistics(&simulators, Job::UnderModel, toys);
        Ok(sorted(self.in_pieces("model", count, of_piece)?.concat()))
    }

    /// The same in toys of the reference itself.
    pub(crate) fn under_reference(&self, count: u64) -> Result<Vec<f64>> {
        let simulators = self.reference_toys()?;
        let of_piece = |toys| self.statistics(&simulators, Job::UnderReference, toys);
        Ok(sorted(
            self.in_pieces("reference", count, of_piece)?.concat(),
        ))
    }

    /// How many of `count` plain toys of the reference give a Δχ² of `threshold` or more.
    pub(crate) fn count_beyond(&self, threshold: f64, count: u64) -> Result<u64> {
        const BATCH: u64 = 1 << 16;
        let simulators = self.reference_toys()?;
        let of_piece = |toys: Range<u64>| -> Result<u64> {
            let of_batch = |first: u64| {
                let batch = first..toys.end.min(first + BATCH);
                let values = self.statistics(&simulators, Job::UnderReference, batch)?;
                Ok(values.iter().filter(|value| **value >= threshold).count() as u64)
            };
            toys.clone().step_by(BATCH as usize).map(of_batch).sum()
        };
        let job = format!("beyond {threshold:.6e}");
        Ok(self.in_pieces(&job, count, of_piece)?.iter().sum())
    }

    /// The probability that the reference gives a Δχ² of `threshold` or more.
    pub(crate) fn reference_tail(&self, threshold: f64) -> Result<Tail> {
        let (toys, planned) = (
            ReferenceToys(self, self.reference_toys()?),
            splitting::expected_toys(threshold, 2 * self.toys),
        );
        self.plan(planned);
        let run = |group: usize| {
            let stream = |index| {
                Stream::branched(
                    self.seed,
                    Purpose::Calibration,
                    index,
                    Job::Splitting as u32 + group as u32,
                )
            };
            splitting::run(&toys, threshold, 2 * self.toys, stream)
        };
        let spare = || self.spare(planned / u64::from(GROUPS));
        Ok(Tail::of_runs(&self.checkpoints.parts(
            &format!("tail {threshold:.6e}"),
            GROUPS as usize,
            run,
            spare,
        )?))
    }
}

impl Drop for Calibration<'_> {
    fn drop(&mut self) {
        self.observer.progress(TASK, 1, 1);
    }
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

struct ReferenceToys<'a>(&'a Calibration<'a>, Simulators);

impl splitting::Toys for ReferenceToys<'_> {
    type Toy = Vec<Toy>;

    fn draw(&self, stream: &mut Stream) -> Vec<Toy> {
        self.1.draw(stream)
    }

    fn vary(&self, toy: &Vec<Toy>, share: f64, stream: &mut Stream) -> Vec<Toy> {
        self.1.vary(toy, share, stream)
    }

    fn statistic(&self, toy: &Vec<Toy>) -> Result<f64> {
        Ok(self.0.fitter.reference_delta_chi2(&*self.0.of_toy(toy)?))
    }
}
