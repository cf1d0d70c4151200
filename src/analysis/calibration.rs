//! Feldman–Cousins critical values (Phys. Rev. D 57, 3873), and the test of the listed pole, from toys.

use super::belt::critical_values;
use super::effective_range::LARGEST_INVERSE_LENGTH;
use super::estimator::{PhaseObjective, Phasor, Simulator, Toy};
use super::fitter::Fitter;
use super::levels::{CONFIDENCE_68, CONFIDENCE_95, Levels, Table, pole_at, pole_coordinates};
use super::splitting::{Splitting, Tail};
use super::weighting::Weighting;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::rng::{Purpose, Stream};
use rayon::prelude::*;
use std::ops::Range;

pub(crate) const NUISANCE_PARAMETERS: &str = "Toys have the data's effective yield in each bin; for moments and likelihood, its weights and subtracted background. The sizes of the interference terms are the model's, and only their phase follows the hypothesis. At each 1/a the other coefficients of the expansion are those that fit the data best there.";

/// The tables reach to this Δχ², and are constant beyond.
const REACH: f64 = 12.0;
const POLE_NODES_PER_SIDE: u32 = 3;
const LENGTH_NODES_PER_SIDE: u32 = 5;
/// Their profiles are held in memory. So many place a coverage to 0.15%.
const MOST_LENGTH_TOYS: u64 = 100_000;
/// Keeps a region from shrinking to a point when toys are nearly empty.
pub(super) const SMALLEST_RISE: f64 = 0.05;

/// The first branch of each job's random streams.
#[derive(Clone, Copy)]
enum Job {
    PoleNodes = 0,
    LengthNodes = 1000,
    UnderModel = 2000,
    UnderListed = 2001,
    Splitting = 3000,
}

/// Toys of one experiment. They run on the current thread pool.
#[derive(Clone, Copy)]
pub(crate) struct Calibration<'a> {
    pub(crate) fitter: &'a Fitter,
    /// The mean number of events in each bin.
    pub(crate) yields: &'a [f64],
    /// Replaces `yields` for weighted events, in the methods whose toys are events.
    pub(crate) weighting: Option<&'a Weighting>,
    /// For each hypothesis.
    pub(crate) toys: u64,
    pub(crate) seed: u64,
    pub(crate) observer: &'a dyn Observer,
}

pub(crate) fn check_toys(toys: u64) -> Result<()> {
    if !(100..=10_000_000).contains(&toys) {
        return Err(Error::input(format!(
            "a calibration takes 100 to 1e7 toys for each hypothesis, not {toys}"
        )));
    }
    Ok(())
}

/// The smallest of the rising `values` that a share `level` of them do not exceed.
pub(crate) fn quantile(values: &[f64], level: f64) -> f64 {
    let rank = (level * values.len() as f64).ceil() as usize;
    values
        .get(rank.saturating_sub(1))
        .copied()
        .unwrap_or(f64::NAN)
}

/// Nodes from `low` to `high` with one at `centre`, closer together near it.
fn axis(low: f64, centre: f64, high: f64, per_side: u32) -> Vec<f64> {
    let shares = (1..=per_side).map(|i| (f64::from(i) / f64::from(per_side)).powf(1.5));
    let sides = shares.flat_map(|share| [low, high].map(|end| centre + share * (end - centre)));
    let mut nodes: Vec<f64> = sides.chain([centre]).collect();
    nodes.sort_by(f64::total_cmp);
    nodes.dedup_by(|a, b| *a - *b < 1e-3 * (high - low) + 1e-12);
    nodes
}

impl Calibration<'_> {
    /// Draws toys with these phases and `share` of the experiment's events.
    fn simulator(&self, phases: &[Phasor], share: f64) -> Result<Simulator<'_>> {
        let yields = self
            .weighting
            .map_or_else(|| self.yields.to_vec(), Weighting::signal_yields);
        let yields: Vec<f64> = yields.iter().map(|events| share * events).collect();
        let signal = self.fitter.estimator().simulator(phases, &yields)?;
        Ok(match self.weighting {
            Some(weighting) => weighting.apply(signal, share),
            None => signal,
        })
    }

    /// What `measure` finds in each of a range of toys with these phases.
    fn measured<T: Send>(
        &self,
        phases: &[Phasor],
        (branch, toys): (u32, Range<u64>),
        measure: impl Fn(&dyn PhaseObjective) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (estimator, simulator) = (self.fitter.estimator(), self.simulator(phases, 1.0)?);
        let of_toy = |index: u64| {
            if self.observer.should_stop() {
                return Err(Error::Interrupted);
            }
            let toy = simulator(&mut Stream::branched(
                self.seed,
                Purpose::Calibration,
                index,
                branch,
            ));
            Ok(measure(&*estimator.objective(toy.data())?))
        };
        toys.into_par_iter().map(of_toy).collect()
    }

    /// A statistic of such toys, in rising order.
    fn sample(
        &self,
        phases: &[Phasor],
        streams: (u32, Range<u64>),
        statistic: impl Fn(&dyn PhaseObjective) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let mut values = self.measured(phases, streams, statistic)?;
        values.sort_by(f64::total_cmp);
        Ok(values)
    }

    /// Critical values over the range of hypotheses that `data` allow.
    pub(crate) fn levels(&self, data: &dyn PhaseObjective) -> Result<Levels> {
        Ok(Levels {
            pole: Some(self.pole_table(data)?),
            length: Some(self.length_table(data)?),
        })
    }

    fn pole_table(&self, data: &dyn PhaseObjective) -> Result<Table<2>> {
        let fitter = &self.fitter.pole;
        let fit = fitter.fit(data);
        let centre = pole_coordinates(fit.point());
        let edge: Vec<_> = fit
            .outline(&|_| REACH)
            .points()
            .map(pole_coordinates)
            .collect();
        let axes = [0, 1].map(|d| {
            let end = |pick: fn(f64, f64) -> f64| edge.iter().map(|at| at[d]).fold(centre[d], pick);
            axis(end(f64::min), centre[d], end(f64::max), POLE_NODES_PER_SIDE)
        });
        let nodes = axes[1]
            .iter()
            .flat_map(|&slope| axes[0].iter().map(move |&phase| pole_at([phase, slope])));
        let of_node = |(point, index): (_, u32)| {
            let streams = (Job::PoleNodes as u32 + index, 0..self.toys);
            let rises = self.sample(&fitter.phases(point), streams, |toy| {
                fitter.fit(toy).rise_at(point)
            })?;
            self.observer.step(
                "pole hypotheses",
                u64::from(index) + 1,
                (axes[0].len() * axes[1].len()) as u64,
            )?;
            Ok([CONFIDENCE_68, CONFIDENCE_95]
                .map(|level| quantile(&rises, level).max(SMALLEST_RISE)))
        };
        let rises = nodes.zip(0..).map(of_node).collect::<Result<_>>()?;
        Ok(Table { axes, rises })
    }

    fn length_table(&self, data: &dyn PhaseObjective) -> Result<Table<1>> {
        let fit = self.fitter.length.fit(data);
        let [low, high] = [-1.0, 1.0].map(|side| {
            fit.end(side, &|_| REACH)
                .unwrap_or(side * LARGEST_INVERSE_LENGTH)
        });
        let nodes = axis(
            low.asinh(),
            fit.inverse_length().asinh(),
            high.asinh(),
            LENGTH_NODES_PER_SIDE,
        );
        let of_node = |(node, index): (&f64, u32)| {
            let (fitter, x) = (&self.fitter.length, fit.profile(node.sinh()).0);
            let streams = (
                Job::LengthNodes as u32 + index,
                0..self.toys.min(MOST_LENGTH_TOYS),
            );
            let trails = self.measured(&fitter.phases(&x), streams, |toy| {
                fitter.fit(toy).trail_to(x[0])
            })?;
            self.observer.step(
                "scattering lengths",
                u64::from(index) + 1,
                nodes.len() as u64,
            )?;
            Ok(trails)
        };
        let toys: Vec<_> = nodes.iter().zip(0..).map(of_node).collect::<Result<_>>()?;
        Ok(critical_values(nodes, &toys))
    }

    fn listed_phases(&self) -> Vec<Phasor> {
        self.fitter.listed_phases.clone()
    }

    /// The Δχ² of the listed pole in `count` toys of the model, in rising order.
    pub(crate) fn statistics_under_model(&self, count: u64) -> Result<Vec<f64>> {
        let phases = self.fitter.estimator().weights().model_phases();
        self.sample(phases, (Job::UnderModel as u32, 0..count), |toy| {
            self.fitter.listed_rise(toy)
        })
    }

    /// The same in toys of the listed pole itself.
    pub(crate) fn statistics_under_listed(&self, count: u64) -> Result<Vec<f64>> {
        self.sample(
            &self.listed_phases(),
            (Job::UnderListed as u32, 0..count),
            |toy| self.fitter.listed_rise(toy),
        )
    }

    /// How many of `count` plain toys of the listed pole give a Δχ² of `delta_chi2` or more.
    pub(crate) fn count_beyond(&self, delta_chi2: f64, count: u64) -> Result<u64> {
        const BATCH: u64 = 1 << 16;
        let (phases, mut beyond) = (self.listed_phases(), 0);
        for first in (0..count).step_by(BATCH as usize) {
            let toys = first..count.min(first + BATCH);
            let values = self.sample(&phases, (Job::UnderListed as u32, toys.clone()), |toy| {
                self.fitter.listed_rise(toy)
            })?;
            beyond += values.iter().filter(|value| **value >= delta_chi2).count() as u64;
            self.observer.step("plain toys", toys.end, count)?;
        }
        Ok(beyond)
    }

    /// The probability that the listed pole gives a Δχ² of `delta_chi2` or more.
    pub(crate) fn listed_tail(&self, delta_chi2: f64) -> Result<Tail> {
        let (estimator, phases) = (self.fitter.estimator(), self.listed_phases());
        let simulator = |share: f64| self.simulator(&phases, share);
        let statistic = |toy: &Toy| Ok(self.fitter.listed_rise(&*estimator.objective(toy.data())?));
        let stream = |index, group| {
            Stream::branched(
                self.seed,
                Purpose::Calibration,
                index,
                Job::Splitting as u32 + group,
            )
        };
        Splitting::new(simulator, &statistic, &stream, self.observer)?
            .tail(delta_chi2, 2 * self.toys)
    }
}
