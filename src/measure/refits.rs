//! Fits the data again for each variation that the fit cannot hold as a nuisance parameter.

use semilep_core::error::Result;
use semilep_core::math::angles::modulo_pi;
use semilep_data::checks::{Alarm, Check};
use semilep_fit::analysis::Fitter;
use semilep_fit::analysis::bin_table::phases_deg;
use semilep_fit::analysis::checks::BAD_FIT;
use semilep_fit::analysis::result::Least;
use semilep_fit::analysis::samples::goodness;
use semilep_fit::analysis::shape::with_fitted_shape;
use semilep_fit::methods::CombinedFit;
use semilep_fit::methods::diagnostics::Goodness;
use semilep_fit::spec::Resolved;
use semilep_fit::spec::variation::{Shifts, Variation, shifts};
use semilep_sampler::generator::Engine;
use std::array::from_fn;

/// The variation is not to blame unless its p-value is also this much smaller than the nominal fit's.
const WORSE_BY: f64 = 1e-3;

/// What a fit of one side has found, besides the shifts of the pole and of 1/a.
#[derive(Clone)]
pub(super) struct Refit {
    /// In degrees, and after them the shifts of the branching fractions. All are zero if the variation has other mass bins.
    pub(super) phase_shifts: Vec<f64>,
    reference_delta_chi2: f64,
    pub(super) alarms: Vec<Alarm>,
}

/// The alarm of a variation whose `test` fails where the `nominal` one does not.
pub(super) fn bad_variation(test: Goodness, nominal: Goodness) -> Option<Alarm> {
    (test.p_value < BAD_FIT.min(WORSE_BY * nominal.p_value)).then(|| {
        Check::BadVariation.alarm(format!(
            "its fit does not describe the data ({})",
            test.in_words()
        ))
    })
}

fn fitter_for(resolved: &Resolved, experiment: &CombinedFit) -> Result<Fitter> {
    Fitter::new(
        &resolved.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )
}

struct Outcome {
    quantities: [f64; 3],
    phases: Vec<Option<f64>>,
    fractions: semilep_fit::methods::fractions::Fractions,
    informative_bins: usize,
}

impl Outcome {
    fn of(experiment: &CombinedFit, fitter: &Fitter) -> Self {
        let estimates = experiment.observed.estimates();
        let informative_bins = estimates.iter().flatten().count();
        Self {
            quantities: fitter.quantities(&*experiment.observed, informative_bins),
            phases: phases_deg(experiment.binning(), &estimates),
            fractions: experiment.fractions(),
            informative_bins,
        }
    }
}

/// The nominal fit of a measurement with these `variations`.
pub(super) struct Nominal<'a> {
    pub(super) resolved: &'a Resolved,
    pub(super) variations: &'a [Variation],
    /// With the fitted shape.
    pub(super) experiment: &'a CombinedFit,
    pub(super) goodness: Option<Goodness>,
}

impl Nominal<'_> {
    /// A fit of `varied`, with the same nuisance parameters. It raises an alarm if it `is_tested` and fails.
    fn refit(
        &self,
        before: &Outcome,
        varied: &Resolved,
        is_tested: bool,
        engine: &Engine,
    ) -> Result<([f64; 3], Refit)> {
        let fitted = Vec::from_iter(
            self.variations
                .iter()
                .filter(|variation| variation.is_fitted),
        );
        let nuisances = match fitted.is_empty() {
            true => Vec::new(),
            false => varied
                .variations_among(&|name| fitted.iter().any(|variation| variation.name == name))?,
        };
        let mut varied = varied.clone();
        varied.settings = varied.settings.without_calibration();
        let experiment = varied.experiment(&nuisances, engine)?;
        let fitter = fitter_for(&varied, &experiment)?;
        let experiment = with_fitted_shape(&experiment, &fitter)?.unwrap_or(experiment);
        let (after, objective) = (Outcome::of(&experiment, &fitter), &*experiment.observed);
        let test = || {
            let form = fitter.pole.fit(objective).best(after.informative_bins).fit;
            goodness(&experiment.diagnostics()).or_else(|| Goodness::new(form.chi2, form.ndf?))
        };
        let bad_fit = self
            .goodness
            .filter(|_| is_tested)
            .and_then(|nominal| bad_variation(test()?, nominal));
        let has_same_bins = experiment.first().sample.bins == self.experiment.first().sample.bins;
        let phase_shift = |(bin, before): (usize, &Option<f64>)| {
            let after = after
                .phases
                .get(bin)
                .copied()
                .flatten()
                .filter(|_| has_same_bins);
            after.zip(*before).map_or(0.0, |(after, before)| {
                modulo_pi((after - before).to_radians()).to_degrees()
            })
        };
        let refit = Refit {
            phase_shifts: before
                .phases
                .iter()
                .enumerate()
                .map(phase_shift)
                .chain(after.fractions.shifts_from(&before.fractions))
                .collect(),
            reference_delta_chi2: fitter.data_delta_chi2(objective),
            // Those of its input were allowed, or it would not have been fitted.
            alarms: experiment
                .first()
                .checks
                .allowed
                .iter()
                .cloned()
                .chain(bad_fit)
                .collect(),
        };
        Ok((
            from_fn(|at| after.quantities[at] - before.quantities[at]),
            refit,
        ))
    }

    /// The shifts of the variations that are not fitted, in their order, and the one that excludes the reference least.
    pub(super) fn refits(&self, engine: &Engine) -> Result<(Vec<Shifts<3, Refit>>, Option<Least>)> {
        let refitted = Vec::from_iter(
            self.variations
                .iter()
                .filter(|variation| !variation.is_fitted),
        );
        if refitted.is_empty() {
            return Ok(Default::default());
        }
        let (before, quiet) = (
            Outcome::of(
                self.experiment,
                &fitter_for(self.resolved, self.experiment)?,
            ),
            engine.muted(),
        );
        // A test takes hundreds of toys, and the built-in variations are too small to fail it.
        let found = shifts(&refitted, engine.observer(), |variation, varied| {
            self.refit(&before, varied, variation.is_stated, &quiet)
        })?;
        let fits = refitted.iter().zip(&found).flat_map(|(variation, shifts)| {
            shifts.fits.iter().flatten().map(|refit| Least {
                systematic: variation.name.clone(),
                delta_chi2: refit.reference_delta_chi2,
            })
        });
        let least = fits.min_by(|a, b| a.delta_chi2.total_cmp(&b.delta_chi2));
        Ok((found, least))
    }
}
