//! How far each systematic moves the pole and 1/a.

use super::refits::{Refit, bad_variation};
use crate::analysis::Analysis;
use semilep_core::error::Result;
use semilep_data::checks::Alarm;
use semilep_fit::analysis::error_parts::Nuisance;
use semilep_fit::analysis::quantity::Quantities;
use semilep_fit::analysis::{Fitter, form_bias};
use semilep_fit::methods::CombinedFit;
use semilep_fit::methods::diagnostics::Goodness;
use semilep_fit::spec::Resolved;
use semilep_fit::spec::variation::{Shifts, Sides, Variation};
use serde::Serialize;
use std::array::from_fn;

/// `None` for a side that the variation does not have, and NaN if the fit lost the quantity.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Shift {
    pub(crate) up: Option<f64>,
    pub(crate) down: Option<f64>,
}

impl Shift {
    pub(crate) fn larger(self) -> f64 {
        [self.up, self.down]
            .into_iter()
            .flatten()
            .map(f64::abs)
            .fold(0.0, f64::max)
    }
}

/// What a shift was found on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    /// It is a nuisance parameter.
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
    pub(super) fn new(name: &str, [up, down]: Sides<[f64; 3]>, basis: Basis) -> Self {
        let shifts = Quantities::from(from_fn(|at| Shift {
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
pub(super) fn total<'a>(
    systematics: impl IntoIterator<Item = &'a Systematic> + Clone,
) -> Quantities<f64> {
    Quantities::from(from_fn(|at| {
        let sizes = systematics
            .clone()
            .into_iter()
            .map(|row| row.shifts.all()[at].larger());
        sizes.reduce(f64::hypot).unwrap_or(f64::NAN)
    }))
}

/// The alarm of a nuisance parameter that the data would reject outright at +1 or −1.
fn rejected(nuisance: &Nuisance, nominal: Option<Goodness>) -> Option<Alarm> {
    // Expected data do not fluctuate, so their χ² lacks the one for each degree of freedom.
    let ndf = nominal?.ndf;
    bad_variation(Goodness::new(nuisance.misfit + ndf as f64, ndf)?, nominal?)
}

/// The side that moves the phases more.
fn larger_phase_shifts(sides: &[Refit]) -> Option<Vec<f64>> {
    let size = |refit: &&Refit| {
        refit
            .phase_shifts
            .iter()
            .map(|shift| shift * shift)
            .sum::<f64>()
    };
    sides
        .iter()
        .max_by(|a, b| size(a).total_cmp(&size(b)))
        .map(|refit| refit.phase_shifts.clone())
}

/// The rows of the `variations`, of the constrained yields and of the form. It adds those that the fit does
/// not hold to the errors of the `analysis`, and refuses the alarms that the variations raise beyond its own.
///
/// `experiment` is that of the `analysis`, and `refits` are those of the variations that are not fitted.
pub(super) fn systematics(
    resolved: &Resolved,
    experiment: &CombinedFit,
    analysis: &mut Analysis,
    variations: &[Variation],
    refits: Vec<Shifts<3, Refit>>,
) -> Result<Vec<Systematic>> {
    let (mut rows, mut alarms, mut phase_shifts) = (Vec::new(), Vec::new(), Vec::new());
    let (of_systematics, of_yields): (Vec<_>, Vec<_>) = analysis
        .nuisances
        .iter()
        .partition(|nuisance| nuisance.systematic.is_some());
    let mut fitted = of_systematics.into_iter().map(|nuisance| {
        (
            nuisance.shifts,
            rejected(nuisance, analysis.goodness_of_fit),
        )
    });
    let mut refits = refits.into_iter();
    for variation in variations {
        let mut found = Vec::new();
        if variation.is_fitted {
            let Shifts { sides, fits } = variation.of_parameters(&mut fitted);
            rows.push(Systematic::new(&variation.name, sides, Basis::Expected));
            found.extend(
                fits.into_iter()
                    .flatten()
                    .flatten()
                    .filter(|_| variation.is_stated),
            );
        } else if let Some(Shifts { sides, fits }) = refits.next() {
            rows.push(Systematic::new(&variation.name, sides, Basis::Data));
            phase_shifts.extend(
                fits.iter().filter_map(|sides| {
                    Some((variation.name.clone(), larger_phase_shifts(sides)?))
                }),
            );
            found.extend(fits.into_iter().flatten().flat_map(|refit| refit.alarms));
        }
        let mut raised = Vec::from_iter(analysis.allowed_checks.iter().map(|alarm| alarm.check));
        for alarm in found {
            if !raised.contains(&alarm.check) {
                raised.push(alarm.check);
                alarms.push(alarm.within(&format!("systematic `{}`", variation.name)));
            }
        }
    }
    rows.extend(of_yields.iter().map(|nuisance| {
        Systematic::new(&nuisance.name, nuisance.shifts.map(Some), Basis::Expected)
    }));
    let fitter = Fitter::new(
        &resolved.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )?;
    rows.push(Systematic::new(
        "form",
        [Some(form_bias(analysis, experiment, &fitter)?), None],
        Basis::Model,
    ));
    analysis.0.admit(alarms, &resolved.settings.allow)?;
    let added = total(rows.iter().filter(|row| row.basis != Basis::Expected));
    if let Some(file) = &mut analysis.0.likelihood_file {
        let bins = file.layout.bins.len();
        let listed = |(name, shifts): &(String, Vec<f64>)| semilep_data::published::Shift {
            name: name.clone(),
            delta0_deg: shifts[..bins].to_vec(),
        };
        file.layout.shifts = phase_shifts.iter().map(listed).collect();
    }
    analysis.0.add_shifts(
        added.all(),
        &Vec::from_iter(phase_shifts.into_iter().map(|(_, shifts)| shifts)),
    );
    Ok(rows)
}
