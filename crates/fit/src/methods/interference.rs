//! The S wave's size in each bin, for the methods that see only the four interference terms.

use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::waves::Parameters;
use crate::response::waves::parameter::{P_SIZE, S_SIZE};
use nalgebra::Vector4;
use semilep_data::samples::observables::{Observables, Pairs};
use std::f64::consts::FRAC_PI_2;

/// The waves that show `phases` and fit the `observed` terms best. `expected` gives those of the model.
///
/// With shares sin²α and cos²α of the S and P wave, all four terms go as sin2α. Of the two α that fit,
/// this takes the one on the model's side of 45°.
pub(super) fn fitted_waves<'a>(
    dataset: &Dataset,
    observed: &Observables,
    expected: impl FnOnce() -> &'a Observables,
    phases: &[Phasor],
) -> Vec<Parameters> {
    let (response, mut waves) = (&dataset.response, dataset.model_waves(phases));
    if !dataset.sample.has_data() {
        return waves;
    }
    for (bin, pairs) in observed.pairs().zip(expected().pairs()).enumerate() {
        let (Some(observed), Some(expected)) = pairs else {
            continue;
        };
        let turn = phases[bin] * response.binning.model_phases()[bin].conj();
        let [p_share, s_share] = response.wave_shares(bin);
        let model_angle = s_share.sqrt().atan2(p_share.sqrt());
        let lower = 0.5
            * (best_factor(&observed, &expected, turn) * (2.0 * model_angle).sin())
                .clamp(-1.0, 1.0)
                .asin();
        let angle = if s_share > p_share {
            FRAC_PI_2 - lower
        } else {
            lower
        };
        let factors = [
            angle.cos() / model_angle.cos(),
            angle.sin() / model_angle.sin(),
        ];
        if factors.iter().all(|factor| factor.is_finite()) {
            waves[bin][P_SIZE] *= factors[0];
            waves[bin][S_SIZE] *= factors[1];
        }
    }
    waves
}

/// The factor on the `expected` pairs, turned by `turn`, that comes nearest to the `observed` ones.
fn best_factor(observed: &Pairs, expected: &Pairs, turn: Phasor) -> f64 {
    let [f, g] =
        [0, 2].map(|first| Phasor::new(expected.values[first], expected.values[first + 1]) * turn);
    let shape = Vector4::new(f.re, f.im, g.re, g.im);
    observed.covariance.cholesky().map_or(f64::NAN, |factor| {
        let weighted = factor.solve(&shape);
        weighted.dot(&Vector4::from(observed.values)) / weighted.dot(&shape)
    })
}
