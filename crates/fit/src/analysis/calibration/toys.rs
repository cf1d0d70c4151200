//! Draws and fits the toys of a calibration, and counts them for its progress.

use crate::analysis::bin_table::{is_gaussian, phase_covariance};
use crate::analysis::checkpoints::Checkpoints;
use crate::analysis::critical_values::CriticalValues;
use crate::analysis::fitter::Fitter;
use crate::analysis::quantity::Quantity;
use crate::methods::objective::Objective;
use crate::methods::{CombinedFit, ToyGenerators};
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::toy::Toy;
use crate::stats::splitting::Tail;
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::settings::Settings;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The toys for each hypothesis of a quick calibration, if each needs a fit of events or of templates, and
/// if not. They leave the length of an interval uncertain by 4% and by 2%.
const QUICK_TOYS: [u64; 2] = [300, 1000];
const TASK: &str = "calibration toys";

/// What a set of toys is for. Each has random streams of its own.
#[derive(Clone, Copy)]
pub(super) enum Job {
    /// With the index of the hypothesis.
    Region(usize),
    Interval(Quantity, usize),
    UnderModel,
    UnderReference,
    FurtherTerm,
    /// With the index of the independent run.
    Splitting(usize),
}

impl Job {
    fn branch(self) -> u32 {
        (match self {
            Self::Region(node) => node,
            Self::Interval(quantity, node) => [1100, 1200, 1000][quantity as usize] + node,
            Self::UnderModel => 2000,
            Self::UnderReference => 2001,
            Self::FurtherTerm => 2002,
            Self::Splitting(run) => 3000 + run,
        }) as u32
    }
}

/// Toys of one experiment. They run on the current thread pool.
pub struct Calibration<'a> {
    pub(super) experiment: &'a CombinedFit,
    /// Stands in for the experiment in the toys of a quick calibration, if its phases are Gaussian.
    gaussian: Option<CombinedFit>,
    pub(super) fitter: &'a Fitter,
    /// Whether the setting `calibrate` is on. Without it the calibration is the quick one.
    pub(in crate::analysis) is_precise: bool,
    /// For each hypothesis.
    pub toys: u64,
    seed: u64,
    observer: &'a dyn Observer,
    pub(super) checkpoints: Checkpoints,
    /// Whether the plain toys of the model and of the reference have checkpoints too.
    pub keeps_plain_toys: bool,
    /// The toys that are done, and those that are planned.
    progress: [AtomicU64; 2],
}

impl<'a> Calibration<'a> {
    /// `None` if the settings ask for nominal intervals.
    pub fn new(
        experiment: &'a CombinedFit,
        fitter: &'a Fitter,
        settings: &Settings,
        observer: &'a dyn Observer,
    ) -> Result<Option<Self>> {
        if settings.nominal {
            return Ok(None);
        }
        let data = &*experiment.observed;
        let estimates = (!settings.calibrate).then(|| data.estimates());
        let gaussian = estimates.filter(|all| is_gaussian(all)).and_then(|all| {
            experiment
                .of_gaussian_phases(fitter.binning.model_phases(), &phase_covariance(data, &all))
        });
        let is_cheap =
            gaussian.is_some() || experiment.method.capabilities().needs_only_sign_cells();
        let toys = settings.toys().or(settings.calibration_toys);
        // The objective stands for data that are no events: binned values, or a study's large sample.
        let identity = || {
            let of_data = experiment.observed.value(fitter.binning.model_phases());
            Ok(format!(
                "{} {of_data:.6e}",
                Dataset::fingerprint(&experiment.datasets, settings, observer)?
            ))
        };
        let checkpoints = Checkpoints::new(settings, identity)?;
        Ok(Some(Self {
            experiment,
            gaussian,
            fitter,
            is_precise: settings.calibrate,
            toys: toys.unwrap_or(QUICK_TOYS[usize::from(is_cheap)]),
            seed: settings.seed(),
            observer,
            checkpoints,
            keeps_plain_toys: false,
            progress: Default::default(),
        }))
    }

    /// The critical values, and the probability that the reference gives a Δχ² of `threshold` or more.
    pub fn run(&self, threshold: f64) -> Result<(CriticalValues, Tail)> {
        match self.is_precise && !self.experiment.first().sample.has_data() {
            true => self.on_grids(threshold),
            false => self.at_ends(threshold),
        }
    }

    pub(super) fn is_gaussian(&self) -> bool {
        self.gaussian.is_some()
    }

    pub(super) fn source(&self) -> &CombinedFit {
        self.gaussian.as_ref().unwrap_or(self.experiment)
    }

    /// Draws toys of the hypothesis that the bins show `phases`.
    pub(super) fn generators(&self, phases: &[Phasor]) -> Result<ToyGenerators> {
        self.source().toys(phases)
    }

    pub(super) fn stream(&self, job: Job, toy: u64) -> Stream {
        Stream::branched(self.seed, Purpose::Calibration, toy, job.branch())
    }

    /// How the toys treat what a hypothesis leaves open.
    pub(in crate::analysis) fn nuisance_parameters(&self) -> &'static str {
        if self.is_gaussian() {
            "The errors of the phases are small, so toys draw the phases themselves from their Gaussian covariance. Further terms of the form are at their best fit under each hypothesis."
        } else if self.experiment.first().sample.has_data() {
            "Toys have the data's yield in each bin, with its weights and backgrounds. All that a hypothesis leaves open, such as the sizes of the waves and the further terms of the form, is at its best fit to the data under that hypothesis."
        } else {
            "Toys have the expected yield in each bin. The sizes of the waves are the model's, and their phase follows the hypothesis. Further terms of the form are at their best fit to the expected data under that hypothesis."
        }
    }

    pub(super) fn plan(&self, toys: u64) {
        self.progress[1].fetch_add(toys, Relaxed);
    }

    /// Takes toys that need not be fitted out of the plan.
    pub(super) fn spare(&self, toys: u64) {
        self.progress[1]
            .fetch_update(Relaxed, Relaxed, |planned| {
                Some(planned.saturating_sub(toys))
            })
            .ok();
    }

    pub(super) fn of_toy(&self, toy: &[Toy]) -> Result<std::sync::Arc<dyn Objective>> {
        let done = self.progress[0].fetch_add(1, Relaxed);
        if done.is_multiple_of(64) {
            // A tail can need more stages than were planned. The plan then grows by those of a hypothesis.
            if done >= self.progress[1].load(Relaxed) {
                self.progress[1].fetch_max(done + self.toys, Relaxed);
            }
            let total = self.progress[1].load(Relaxed);
            self.observer.progress(TASK, done, total);
        }
        if self.observer.should_stop() {
            return Err(Error::Interrupted);
        }
        self.source().of_toy(toy)
    }

    /// What `measure` finds in each of a range of toys.
    pub(super) fn measured<T: Send>(
        &self,
        generators: &ToyGenerators,
        job: Job,
        toys: Range<u64>,
        measure: impl Fn(&dyn Objective) -> T + Sync,
    ) -> Result<Vec<T>> {
        let of_toy = |index: u64| {
            let toy = generators.draw(&mut self.stream(job, index));
            Ok(measure(&*self.of_toy(&toy)?))
        };
        toys.into_par_iter().map(of_toy).collect()
    }
}

impl Drop for Calibration<'_> {
    fn drop(&mut self) {
        self.observer.progress(TASK, 1, 1);
    }
}

pub(super) fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}
