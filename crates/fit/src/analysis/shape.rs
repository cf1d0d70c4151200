//! Takes the S wave's shape within each bin from the fitted form, until the phases no longer move.

use super::fitter::{Fitter, pole_fitter};
use super::pole::PoleFitter;
use crate::methods::CombinedFit;
use crate::response::binning::Binning;
use crate::response::shape::Shape;
use semilep_core::error::Result;
use semilep_core::math::angles::modulo_pi;
use semilep_data::settings::FormName;

const MOST_ROUNDS: usize = 8;
/// The largest move of a phase in the last round, in its errors.
const SETTLED: f64 = 0.01;

/// Whether a phase turns slowly enough for the bins to follow, as that of a resonance half a bin wide does.
fn is_resolved(binning: &Binning, delta0: impl Fn(f64) -> f64) -> bool {
    const STEPS: u32 = 10;
    const LARGEST_TURN: f64 = 0.4;
    let threshold = binning.pair.threshold() + 1e-6;
    binning.ranges.iter().all(|&(low, high)| {
        let at = |step: u32| {
            delta0((low + (high - low) * f64::from(step) / f64::from(STEPS)).max(threshold))
        };
        (0..STEPS).all(|step| (at(step + 1) - at(step)).abs() <= LARGEST_TURN)
    })
}

/// `None` if the shape does not settle. Expected data have the model's, and keep it.
///
/// In a small sample a form with more terms can follow the noise. Two terms then give the shape.
pub fn with_fitted_shape(experiment: &CombinedFit, fitter: &Fitter) -> Result<Option<CombinedFit>> {
    let first = experiment.first();
    if !experiment.method.capabilities().has_templates() || !first.sample.has_data() {
        return Ok(Some(experiment.clone()));
    }
    if let Some(reshaped) = settled(experiment, &*fitter.pole)? {
        return Ok(Some(reshaped));
    }
    let (two_terms, ..) = pole_fitter(FormName::TWO_TERMS, [false; 2], &fitter.binning);
    settled(experiment, &*two_terms)
}

fn settled(experiment: &CombinedFit, form: &dyn PoleFitter) -> Result<Option<CombinedFit>> {
    let (model, binning) = (&experiment.first().sample.model, experiment.binning());
    let (mut current, mut before) = (experiment.clone(), experiment.observed.estimates());
    for round in 0..MOST_ROUNDS {
        let data = current.observed.clone();
        let fit = form.fit(&*data);
        let informative = before.iter().flatten().count();
        if fit.best(informative).fit.is_undetermined() {
            // Unless a shape has spoilt the fit, the data are too sparse to have one.
            return Ok(Some(current).filter(|_| round == 0));
        }
        let delta0 = |mass| fit.delta0(mass);
        if !is_resolved(binning, delta0) {
            return Ok(None);
        }
        let Some(next) = current.with_shape(&Shape::new(model, binning, delta0))? else {
            return Ok(Some(current));
        };
        let after = next.observed.estimates();
        let mut pairs = before.iter().flatten().zip(after.iter().flatten());
        if pairs.all(|(old, new)| modulo_pi(new.value - old.value).abs() <= SETTLED * new.error) {
            return Ok(Some(next));
        }
        (current, before) = (next, after);
    }
    Ok(None)
}
