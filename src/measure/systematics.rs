//! How far each variation moves the pole and 1/a.
//!
//! With few events the data's own shift is mostly noise. So a variation is fitted to the expected data
//! of the nominal fit wherever those can stay as they are.

use crate::analysis::Analysis;
use semilep_core::error::Result;
use semilep_data::checks::{Alarm, Check};
use semilep_fit::analysis::checks::BAD_FIT;
use semilep_fit::analysis::samples::{best_phases, goodness};
use semilep_fit::analysis::shape::with_fitted_shape;
use semilep_fit::analysis::{Fitter, form_bias};
use semilep_fit::methods::CombinedFit;
use semilep_fit::methods::diagnostics::Goodness;
use semilep_fit::response::folding::AsimovData;
use semilep_fit::spec::Resolved;
use semilep_fit::spec::variation::{Shifts, Variation, shifts};
use semilep_sampler::generator::Engine;
use serde::Serialize;
use std::array::from_fn;

/// The variation is not to blame unless its p-value is also this much smaller than the nominal fit's.
const WORSE_BY: f64 = 1e-3;

/// The pole's mass and width in GeV, and 1/a in 1/fm; NaN where a fit gives none.
type Outcome = [f64; 3];

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Quantities<T> {
    pub(crate) mass: T,
    pub(crate) width: T,
    pub(crate) inverse_scattering_length: T,
}

impl<T: Copy> Quantities<T> {
    fn new([mass, width, inverse_scattering_length]: [T; 3]) -> Self {
        Self {
            mass,
            width,
            inverse_scattering_length,
        }
    }

    pub(crate) fn all(&self) -> [T; 3] {
        [self.mass, self.width, self.inverse_scattering_length]
    }
}

/// `None` for a side that the variation does not have, and NaN if the fit lost the quantity.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Shift {
    pub(crate) up: Option<f64>,
    pub(crate) down: Option<f64>,
}

/// What a shift was found on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    Expected,
    Data,
    Model,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Systematic {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) shifts: Quantities<Shift>,
    pub(crate) basis: Basis,
}

impl Systematic {
    fn new(name: &str, [up, down]: [Option<Outcome>; 2], basis: Basis) -> Self {
        let shifts = Quantities::new(from_fn(|at| Shift {
            up: up.map(|all| all[at]),
            down: down.map(|all| all[at]),
        }));
        Self {
            name: name.to_owned(),
            shifts,
            basis,
        }
    }

    pub(super) fn is_lost(&self) -> bool {
        self.shifts
            .all()
            .iter()
            .flat_map(|shift| [shift.up, shift.down])
            .flatten()
            .any(f64::is_nan)
    }
}

/// The larger side of each, in quadrature. Without any it is unknown, and NaN.
pub(super) fn total(systematics: &[Systematic]) -> Quantities<f64> {
    let larger = |Shift { up, down }| {
        [up, down]
            .into_iter()
            .flatten()
            .map(f64::abs)
            .fold(0.0, f64::max)
    };
    Quantities::new(from_fn(|at| {
        systematics
            .iter()
            .map(|row| larger(row.shifts.all()[at]))
            .reduce(f64::hypot)
            .unwrap_or(f64::NAN)
    }))
}

/// The fit of one description.
struct Fitted {
    outcome: Outcome,
    /// With the fitted shape.
    experiment: CombinedFit,
    /// The test of the form against the phases, which stands in where the method has none.
    form_goodness: Option<Goodness>,
}

fn fit(resolved: &Resolved, given: &[AsimovData], engine: &Engine) -> Result<Fitted> {
    let mut resolved = resolved.clone();
    resolved.settings = resolved.settings.without_calibration();
    let experiment = resolved.experiment(given, engine)?;
    let fitter = Fitter::new(
        &resolved.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )?;
    let experiment = with_fitted_shape(&experiment, &fitter)?.unwrap_or(experiment);
    let objective = &*experiment.observed;
    let pole = fitter
        .pole
        .fit(objective)
        .best(objective.estimates().iter().flatten().count());
    let outcome = [
        pole.mass,
        pole.width,
        Some(fitter.inverse_length(objective)),
    ];
    Ok(Fitted {
        outcome: outcome.map(|value| value.unwrap_or(f64::NAN)),
        form_goodness: pole
            .fit
            .ndf
            .and_then(|ndf| Goodness::new(pole.fit.chi2, ndf)),
        experiment,
    })
}

struct Nominal<'a> {
    resolved: &'a Resolved,
    goodness: Option<Goodness>,
    of_data: Outcome,
    /// If the method has cells: the expected data, and what the nominal fit makes of them.
    expected: Option<(Vec<AsimovData>, Outcome)>,
}

impl Nominal<'_> {
    /// The expected data stand for the data only while those are read and binned in the same way.
    fn expected_for(&self, varied: &Resolved) -> Option<&(Vec<AsimovData>, Outcome)> {
        let mut pairs = varied.spec.samples.iter().zip(&self.resolved.spec.samples);
        let keeps_data = varied.settings == self.resolved.settings
            && pairs.all(|(one, other)| {
                (&one.data, one.reading.options()) == (&other.data, other.reading.options())
            });
        self.expected.as_ref().filter(|_| keeps_data)
    }

    /// The test of a variation's fit, if that fails where the nominal one does not.
    fn failed_test(&self, fitted: &Fitted, basis: Basis) -> Option<Goodness> {
        let limit = BAD_FIT.min(WORSE_BY * self.goodness?.p_value);
        let test = goodness(&fitted.experiment.diagnostics()).or(fitted.form_goodness)?;
        // Expected data do not fluctuate, so their χ² lacks the one for each degree of freedom.
        let fluctuations = if basis == Basis::Expected {
            test.ndf
        } else {
            0
        };
        Goodness::new(test.chi2 + fluctuations as f64, test.ndf).filter(|test| test.p_value < limit)
    }

    /// With what it was found on, and its alarms. The fit raises one if it `is_tested` and fails.
    fn shift(
        &self,
        varied: &Resolved,
        is_tested: bool,
        engine: &Engine,
    ) -> Result<(Outcome, (Basis, Vec<Alarm>))> {
        let (given, before, basis) = match self.expected_for(varied) {
            Some((counts, outcome)) => (&counts[..], outcome, Basis::Expected),
            None => (&[][..], &self.of_data, Basis::Data),
        };
        let fitted = fit(varied, given, engine)?;
        let failed = is_tested
            .then(|| self.failed_test(&fitted, basis))
            .flatten();
        let bad_fit = failed.map(|test| {
            Check::BadVariation.alarm(format!(
                "its fit does not describe the data ({})",
                test.in_words()
            ))
        });
        // Those of its input were allowed, or it would not have been fitted.
        let of_input = fitted.experiment.first().checks.allowed.iter().cloned();
        Ok((
            from_fn(|at| fitted.outcome[at] - before[at]),
            (basis, of_input.chain(bad_fit).collect()),
        ))
    }
}

/// The rows of the `variations`, and the alarms that they raise beyond the nominal fit's.
/// `experiment` is that of the `analysis`, with its fitted shape.
pub(super) fn systematics(
    resolved: &Resolved,
    experiment: &CombinedFit,
    analysis: &Analysis,
    variations: &[Variation],
    engine: &Engine,
) -> Result<(Vec<Systematic>, Vec<Alarm>)> {
    let (quiet, objective) = (&engine.muted(), &*experiment.observed);
    let fitter = Fitter::new(
        &resolved.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )?;
    let phases = match analysis.pole.fit.is_undetermined() {
        true => best_phases(experiment, &objective.estimates()),
        false => fitter.phases_of(&*fitter.pole.fit(objective)),
    };
    let counts: Option<Vec<_>> = experiment
        .predictions(&phases)
        .into_iter()
        .map(|prediction| prediction.counts)
        .collect();
    let nominal = Nominal {
        resolved,
        goodness: analysis.goodness_of_fit,
        of_data: [
            analysis.pole.mass,
            analysis.pole.width,
            analysis.scattering_length.inverse.value,
        ]
        .map(|value| value.unwrap_or(f64::NAN)),
        expected: counts
            .map(|counts| fit(resolved, &counts, quiet).map(|fitted| (counts, fitted.outcome)))
            .transpose()?,
    };
    // A test takes hundreds of toys, and the built-in variations are too small to fail it.
    let found = shifts(variations, engine.observer(), |variation, varied| {
        nominal.shift(varied, variation.is_stated, quiet)
    })?;
    let (mut rows, mut alarms) = (Vec::new(), Vec::new());
    for (Variation { name, .. }, Shifts { sides, fits }) in variations.iter().zip(found) {
        let on_data = fits.iter().any(|(basis, _)| *basis == Basis::Data);
        let basis = if on_data {
            Basis::Data
        } else {
            Basis::Expected
        };
        rows.push(Systematic::new(name, sides, basis));
        let mut raised = Vec::from_iter(analysis.allowed_checks.iter().map(|alarm| alarm.check));
        for alarm in fits.into_iter().flat_map(|(_, alarms)| alarms) {
            if !raised.contains(&alarm.check) {
                raised.push(alarm.check);
                alarms.push(alarm.within(&format!("systematic `{name}`")));
            }
        }
    }
    let bias = form_bias(analysis, experiment, &fitter)?;
    rows.push(Systematic::new("form", [Some(bias), None], Basis::Model));
    Ok((rows, alarms))
}
