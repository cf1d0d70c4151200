//! The distributions of test statistics in toys, and the p-values that follow.

use super::toys::{Calibration, Job, sorted};
use crate::methods::ToyGenerators;
use crate::methods::objective::Objective;
use crate::response::binning::Phasor;
use crate::response::toy::Toy;
use crate::stats::splitting::{self, GROUPS, Tail};
use semilep_core::error::Result;
use semilep_core::rng::Stream;
use std::ops::Range;

/// Smaller runs of splitting get stuck.
const FEWEST_PER_STAGE: u64 = 800;
/// With four, the stated error of a heavy tail would be half of its scatter.
const ROUNDS: u64 = 2;
/// The error of a significance from splitting that is good enough, times the root of the toys: 0.1σ at 2000.
const SPLIT_ERROR: f64 = 4.5;

impl Calibration<'_> {
    fn reference_toys(&self) -> Result<ToyGenerators> {
        let data = &*self.experiment.observed;
        let phases: Vec<Phasor> = self
            .fitter
            .under_reference(&*self.fitter.pole.fit(data), data)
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

    /// The Δχ² of the reference in `count` toys of the model, in rising order.
    pub fn under_model(&self, count: u64) -> Result<Vec<f64>> {
        let generators = self.generators(self.fitter.binning.model_phases())?;
        let of_piece = |toys| self.statistics(&generators, Job::UnderModel, toys);
        Ok(sorted(self.in_pieces("model", count, of_piece)?.concat()))
    }

    /// The same in toys of the reference itself.
    pub fn under_reference(&self, count: u64) -> Result<Vec<f64>> {
        let generators = self.reference_toys()?;
        let of_piece = |toys| self.statistics(&generators, Job::UnderReference, toys);
        Ok(sorted(
            self.in_pieces("reference", count, of_piece)?.concat(),
        ))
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

    /// The toys in each stage of the first run of splitting. A threshold of infinity asks for the whole tail.
    fn first_stage_size(&self, threshold: f64) -> u64 {
        let (whole, round) = (2 * self.toys, 2 * self.toys / ROUNDS);
        match threshold.is_finite() && round >= FEWEST_PER_STAGE {
            true => round,
            false => whole,
        }
    }

    /// About how many toys [`Self::reference_tail`] fits.
    pub(super) fn toys_of_tail(&self, threshold: f64) -> u64 {
        splitting::expected_toys(threshold, self.first_stage_size(threshold))
    }

    /// The probability that the reference gives a Δχ² of `threshold` or more. Rounds with a share of the toys
    /// are pooled until they are precise, unless such small runs get stuck.
    pub fn reference_tail(&self, threshold: f64) -> Result<Tail> {
        let (per_stage, mut runs) = (2 * self.toys, Vec::new());
        let size = self.first_stage_size(threshold);
        for round in (0..ROUNDS).filter(|_| size < per_stage) {
            runs.extend(self.split(threshold, size, round)?);
            let tail = Tail::of_runs(&runs);
            match tail.significance_error() {
                Some(error)
                    if error > SPLIT_ERROR / (self.toys as f64).sqrt() && round + 1 < ROUNDS => {}
                None if tail.significance() < 6.0 => break,
                _ => return Ok(tail),
            }
        }
        Ok(Tail::of_runs(&self.split(threshold, per_stage, 0)?))
    }

    fn split(&self, threshold: f64, per_stage: u64, round: u64) -> Result<Vec<Tail>> {
        let (toys, planned) = (
            ReferenceToys(self, self.reference_toys()?),
            splitting::expected_toys(threshold, per_stage),
        );
        self.plan(planned);
        let run = |group: usize| {
            let job = Job::Splitting(round as usize * GROUPS as usize + group);
            splitting::run(&toys, threshold, per_stage, |index| self.stream(job, index))
        };
        let spare = || self.spare(planned / u64::from(GROUPS));
        let name = format!("tail {threshold:.6e} {per_stage} {round}");
        self.checkpoints.parts(&name, GROUPS as usize, run, spare)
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
