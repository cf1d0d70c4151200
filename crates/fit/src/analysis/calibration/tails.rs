//! The distributions of test statistics in toys, and the p-values that follow.

use super::toys::{Calibration, Job, sorted};
use crate::methods::ToyGenerators;
use crate::methods::objective::Objective;
use crate::response::binning::Phasor;
use crate::response::toy::Toy;
use crate::stats::confidence::significance_of;
use crate::stats::splitting::{self, Run, Tail};
use semilep_core::error::Result;
use semilep_core::rng::Stream;
use std::ops::{Range, RangeInclusive};

/// The toys in each stage of a run of splitting. Smaller runs get stuck, and larger ones of events fill the memory.
const RUN_SIZES: RangeInclusive<u64> = 500..=20_000;
const MOST_RUNS: usize = 8;
/// The error of a significance from splitting that is good enough, times the root of the toys: 0.096σ at 2000.
/// With the error of a median that makes 0.1σ.
const SPLIT_ERROR: f64 = 4.3;

impl Calibration<'_> {
    fn reference_toys(&self) -> Result<ToyGenerators> {
        let data = &*self.experiment.observed;
        let phases: Vec<Phasor> = self
            .fitter
            .data_under_reference(&*self.fitter.pole.fit(data), data)
            .0;
        self.generators(&phases)
    }

    /// The Δχ² of the reference in a range of toys, in rising order.
    fn statistics(
        &self,
        generators: &ToyGenerators,
        job: Job,
        toys: Range<u64>,
    ) -> Result<Vec<f64>> {
        self.measured(generators, job, toys, |toy| {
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

    /// The Δχ² of the reference in toys of the model, in rising order.
    pub fn under_model(&self) -> Result<Vec<f64>> {
        // They give the median to 0.03σ.
        const ENOUGH: u64 = 2000;
        let count = ENOUGH.clamp(self.toys, 2 * self.toys);
        let generators = self.generators(self.fitter.binning.model_phases())?;
        let of_piece = |toys| self.statistics(&generators, Job::UnderModel, toys);
        Ok(sorted(self.in_pieces("model", count, of_piece)?.concat()))
    }

    /// How many of `count` plain toys of the reference give a Δχ² of `threshold` or more.
    pub fn count_beyond(&self, threshold: f64, count: u64) -> Result<u64> {
        const BATCH: u64 = 1 << 16;
        let generators = self.reference_toys()?;
        let of_piece = |toys: Range<u64>| -> Result<u64> {
            let of_batch = |first: u64| {
                let batch = first..toys.end.min(first + BATCH);
                let values = self.statistics(&generators, Job::UnderReference, batch)?;
                Ok(values.iter().filter(|value| **value >= threshold).count() as u64)
            };
            toys.clone().step_by(BATCH as usize).map(of_batch).sum()
        };
        let job = format!("beyond {threshold:.6e}");
        Ok(self.in_pieces(&job, count, of_piece)?.iter().sum())
    }

    /// The most plain toys that a p-value by counting takes.
    pub(super) fn most_counted(&self) -> u64 {
        5 * self.toys
    }

    /// The probability of a `statistic` of `threshold` or more, by counting toys until `enough` have
    /// one (Besag and Clifford, Biometrika 78, 301).
    fn counted_tail(
        &self,
        (generators, job): (&ToyGenerators, Job),
        statistic: impl Fn(&dyn Objective) -> f64 + Sync,
        threshold: f64,
        enough: u64,
    ) -> Result<Tail> {
        let (most, mut beyond, mut done) = (self.most_counted(), 0, 0);
        self.plan(most);
        while beyond < enough && done < most {
            let batch = done..most.min(done + 2 * enough + done / 4);
            let values = self.measured(generators, job, batch, &statistic)?;
            beyond += values.iter().filter(|value| **value >= threshold).count() as u64;
            done += values.len() as u64;
        }
        self.spare(most - done);
        Ok(Tail::counted(beyond, done))
    }

    /// As [`Self::reference_tail`], to 0.1σ at 2σ, and only as far as plain toys reach.
    pub(super) fn counted_reference_tail(&self, threshold: f64) -> Result<Tail> {
        let statistic = |toy: &dyn Objective| self.fitter.reference_delta_chi2(toy);
        let toys = (&self.reference_toys()?, Job::UnderReference);
        self.counted_tail(toys, statistic, threshold, 40)
    }

    /// The probability that a further term lowers χ² by `threshold` or more, if the bins' true phases are
    /// the fitted `phases`. It only informs, so a third of its value is error enough.
    pub(in crate::analysis) fn further_term_tail(
        &self,
        phases: &[Phasor],
        threshold: f64,
    ) -> Result<Tail> {
        let statistic = |toy: &dyn Objective| self.fitter.gain_of_further_term(toy).unwrap_or(0.0);
        let toys = (&self.generators(phases)?, Job::FurtherTerm);
        self.counted_tail(toys, statistic, threshold, 10)
    }

    /// With this share of the toys, one run gives a regular tail to about 0.08σ.
    fn run_size(&self) -> u64 {
        (3 * self.toys / 8).clamp(*RUN_SIZES.start(), *RUN_SIZES.end())
    }

    /// About how many toys [`Self::reference_tail`] fits, if one run is enough for a finite `threshold`.
    pub(super) fn toys_of_tail(&self, threshold: f64) -> u64 {
        let runs = if threshold.is_finite() { 1 } else { MOST_RUNS };
        runs as u64 * splitting::expected_toys(threshold, self.run_size())
    }

    /// Whether a tail is about that of χ². Wrong errors make it far longer, and the rare toys in which they are
    /// very wrong then form a branch of their own. A single run can miss that, and its error does not tell.
    fn is_regular(&self, tail: &Tail) -> bool {
        const LEAST_SHARE_OF_NOMINAL: f64 = 0.8;
        tail.survival.last().is_none_or(|&[cut, p_value]| {
            significance_of(p_value)
                > LEAST_SHARE_OF_NOMINAL * self.fitter.nominal_significance(cut)
        })
    }

    /// The probability that the reference gives a Δχ² of `threshold` or more. Runs of splitting are pooled until
    /// it is precise, and all of them unless the tail is regular. A threshold of infinity asks for the whole tail.
    pub fn reference_tail(&self, threshold: f64) -> Result<Tail> {
        let (toys, size) = (ReferenceToys(self, self.reference_toys()?), self.run_size());
        let run = |index: usize| {
            self.plan(splitting::expected_toys(threshold, size));
            let stream = |toy| self.stream(Job::Splitting(index), toy);
            splitting::run(&toys, threshold, size, stream)
        };
        let are_enough = |runs: &[Run]| {
            let tail = Tail::of_runs(runs);
            let is_precise = match tail.significance_error() {
                Some(error) => error <= SPLIT_ERROR / (self.toys as f64).sqrt(),
                None => threshold.is_finite() && tail.significance() >= 6.0,
            };
            is_precise && self.is_regular(&tail)
        };
        let name = format!("tail {threshold:.6e} {size}");
        let runs = self.checkpoints.until(&name, MOST_RUNS, run, are_enough)?;
        Ok(Tail::of_runs(&runs))
    }
}

struct ReferenceToys<'a>(&'a Calibration<'a>, ToyGenerators);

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
