//! The K matrices of two and of three terms side by side, and whether the choice matters.

use super::critical_values::CriticalValues;
use super::fitter::{pole_fitter, pole_result};
use super::pole::PoleFit;
use super::result::{FormPole, FormResult};
use crate::methods::objective::Objective;
use crate::response::binning::Binning;
use crate::stats::profile::Interval;
use semilep_data::settings::FormName;

const COMPARED: [FormName; 2] = [FormName::KMatrix(2), FormName::KMatrix(3)];
/// A fall in χ² of 2σ for one further parameter.
const NOTABLE_GAIN: f64 = 4.0;
const NOTABLE_WIDENING: f64 = 1.5;

/// The compared forms, and then the `chosen` one if it is another. `own` is the fit of that, unless it has
/// free couplings.
pub(super) fn forms(
    chosen: FormName,
    own: Option<&dyn PoleFit>,
    binning: &Binning,
    objective: &dyn Objective,
    informative: usize,
) -> Vec<FormResult> {
    let fitted = |name| {
        let result = |fit: &dyn PoleFit| pole_result(fit, &CriticalValues::default(), informative);
        let found = match own.filter(|_| name == chosen) {
            Some(fit) => result(fit),
            None => result(&*pole_fitter(name, [false; 2], binning).0.fit(objective)),
        };
        FormResult {
            name,
            chi2: found.fit.chi2,
            ndf: found.fit.ndf,
            converged: found.fit.converged,
            pole: FormPole {
                mass: found.mass,
                width: found.width,
                mass_interval: found.mass_interval,
                width_interval: found.width_interval,
            },
            inverse_scattering_length: found.inverse_scattering_length,
        }
    };
    COMPARED
        .into_iter()
        .chain(Some(chosen).filter(|name| !COMPARED.contains(name)))
        .map(fitted)
        .collect()
}

fn length(interval: Interval) -> f64 {
    interval
        .lower
        .zip(interval.upper)
        .map_or(f64::INFINITY, |(lower, upper)| upper - lower)
}

pub(super) fn notes(forms: &[FormResult]) -> Vec<String> {
    let [two, three, ..] = forms else {
        return Vec::new();
    };
    if !(two.converged && three.converged) {
        return Vec::new();
    }
    let gain = two.chi2 - three.chi2;
    let mut notes = Vec::from_iter(
        (gain > NOTABLE_GAIN)
            .then(|| format!("The data ask for the third term: it lowers χ² by {gain:.1}.")),
    );
    let (two, three) = (two.pole, three.pole);
    for (name, fewer, value, more) in [
        ("mass", two.mass_interval, three.mass, three.mass_interval),
        (
            "width",
            two.width_interval,
            three.width,
            three.width_interval,
        ),
    ] {
        if value.is_some_and(|value| !fewer.contains(value)) {
            notes.push(format!(
                "The third term moves the {name} out of its two-term interval."
            ));
        }
        let widening = length(more) / length(fewer);
        if widening > NOTABLE_WIDENING {
            let change = if widening.is_finite() {
                format!("{widening:.1} times as long")
            } else {
                "unbounded".to_owned()
            };
            notes.push(format!("With the third term the {name}'s interval is {change}, so its two-term error rests on the form."));
        }
    }
    notes
}
