//! Takes the S wave's shape within each bin from the fitted form, until the phases no longer move.

use super::fitter::Fitter;
use crate::error::Result;
use crate::math::angles::modulo_pi;
use crate::methods::CombinedFit;
use crate::response::shape::Shape;

const MOST_ROUNDS: usize = 8;
/// The largest move of a phase in the last round, in its errors.
const SETTLED: f64 = 0.01;

/// `None` if the shape does not settle. Expected data have the model's, and keep it.
pub(crate) fn with_fitted_shape(
    experiment: &CombinedFit,
    fitter: &Fitter,
) -> Result<Option<CombinedFit>> {
    let (first, mut current) = (experiment.first(), experiment.clone());
    if !experiment.method.capabilities().has_templates()
        || !first.sample.has_data() && first.given.is_none()
    {
        return Ok(Some(current));
    }
    let mut before = current.observed.estimates();
    for _ in 0..MOST_ROUNDS {
        let shape = {
            let fit = fitter.pole.fit(&*current.observed);
            let is_determined = !fit
                .best(before.iter().flatten().count())
                .fit
                .is_undetermined();
            is_determined.then(|| {
                Shape::new(&first.sample.model, &fitter.binning, |mass| {
                    fit.delta0(mass)
                })
            })
        };
        let Some(next) = shape
            .map(|shape| current.with_shape(&shape))
            .transpose()?
            .flatten()
        else {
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
