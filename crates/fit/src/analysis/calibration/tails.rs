//! The distributions of test statistics in toys, and the p-values that follow.

use super::toys::{Calibration, Job, sorted};
use crate::methods::ToyGenerators;
use crate::methods::objective::Objective;
use crate::response::binning::Phasor;
use crate::response::tilt::Tilt;
use crate::response::toy::Toy;
use crate::stats::importance::{self, TiltedToys};
use crate::stats::splitting::{self, GROUPS, Tail};
use semilep_core::error::Result;
use semilep_core::rng::Stream;
use std::ops::Range;

/// Smaller runs of splitting get stuck.
const FEWEST_PER_STAGE: u64 = 800;
const ROUNDS: u64 = 4;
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

    /// Toys of events cannot be tilted, and a threshold of infinity asks for the whole tail.
    fn can_weight(&self, threshold: f64) -> bool {
        threshold.is_finite() && !self.experiment.method.capabilities().draws_events()
    }

    /// About how many toys [`Self::reference_tail`] fits.
    pub(super) fn toys_of_tail(&self, threshold: f64) -> u64 {
        match self.can_weight(threshold) {
            true => importance::expected_toys(threshold, self.toys),
            false => splitting::expected_toys(threshold, 2 * self.toys),
        }
    }

    /// The probability that the reference gives a Δχ² of `threshold` or more. It is from importance sampling
    /// if that works, and otherwise from splitting, which takes far more toys.
    pub fn reference_tail(&self, threshold: f64) -> Result<Tail> {
        match self
            .can_weight(threshold)
            .then(|| self.weighted_tail(threshold))
            .transpose()?
            .flatten()
        {
            Some(tail) => Ok(tail),
            None => self.split_tail(threshold),
        }
    }

    pub(in crate::analysis) fn weighted_tail(&self, threshold: f64) -> Result<Option<Tail>> {
        let (toys, planned) = (
            ReferenceToys(self, self.reference_toys()?),
            self.toys_of_tail(threshold),
        );
        self.plan(planned);
        let run = |_| {
            importance::tail(&toys, threshold, self.toys, |index| {
                self.stream(Job::Importance, index)
            })
        };
        Ok(self
            .checkpoints
            .parts(&format!("weighted {threshold:.6e}"), 1, run, || {
                self.spare(planned)
            })?
            .remove(0))
    }

    /// Rounds with a quarter of the toys are pooled until they are precise. Such small runs can get stuck.
    pub(in crate::analysis) fn split_tail(&self, threshold: f64) -> Result<Tail> {
        let (per_stage, mut runs) = (2 * self.toys, Vec::new());
        let can_divide = threshold.is_finite() && per_stage / ROUNDS >= FEWEST_PER_STAGE;
        for round in (0..ROUNDS).filter(|_| can_divide) {
            runs.extend(self.split(threshold, per_stage / ROUNDS, round)?);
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

impl TiltedToys for ReferenceToys<'_> {
    type Tilt = Vec<Tilt>;

    fn scores(&self, toy: &Vec<Toy>) -> Vec<f64> {
        self.1.scores(toy)
    }

    /// At a minimum the phases' own change does not matter, so the gradient is that with both sets held.
    fn half_gradient(&self, toy: &Vec<Toy>) -> Result<Option<Vec<f64>>> {
        let (experiment, fitter) = (self.0.source(), self.0.fitter);
        let objective = experiment.of_toy(toy)?;
        let fit = fitter.pole.fit(&*objective);
        let phases = [
            fitter.under_reference(&*fit, &*objective).0,
            fitter.phases_of(&*fit),
        ];
        Ok(experiment
            .gradients(toy, &phases)?
            .map(|gradients| self.1.by_scores(&gradients)))
    }

    fn tilt(&self, moves: &[f64]) -> Vec<Tilt> {
        self.1.tilt(moves)
    }

    fn draw_tilted(&self, tilt: &Vec<Tilt>, stream: &mut Stream) -> Vec<Toy> {
        self.1.draw_tilted(tilt, stream)
    }

    fn log_ratios(&self, toy: &Vec<Toy>, tilts: &[Vec<Tilt>]) -> Vec<f64> {
        self.1.log_ratios(toy, tilts)
    }
}
