//! Each mass bin's results, with the phases as δ₀ in degrees.

use super::result::{Asymmetries, BinResult, PairPhase};
use crate::methods::objective::{Objective, PhaseEstimate};
use crate::methods::ratio::PairPhases;
use crate::response::binning::{Binning, Phasor};
use nalgebra::DMatrix;
use semilep_core::math::angles::modulo_pi;
use semilep_data::samples::{Count, Counts};

/// The lowest Dη threshold, in GeV.
pub(super) const INELASTIC_FROM: f64 = 2.4127;
/// Without a fitted curve, δ₀ is given from −45° to 135°.
const BRANCH_CENTRE_DEG: f64 = 45.0;
/// Errors on the phases above this, in degrees, are far enough from Gaussian to spoil the coverage.
const GAUSSIAN_ERROR_DEG: f64 = 4.0;

/// Whether the median error is small enough for the phases to count as Gaussian.
pub(super) fn is_gaussian(estimates: &[Option<PhaseEstimate>]) -> bool {
    let mut errors = Vec::from_iter(estimates.iter().flatten().map(|phase| phase.error));
    errors.sort_by(f64::total_cmp);
    errors
        .get(errors.len() / 2)
        .is_none_or(|median| median.to_degrees() <= GAUSSIAN_ERROR_DEG)
}

/// Δ + δ₁ modulo 180°, nearest to `centre`.
fn delta0_deg(binning: &Binning, bin: usize, difference: f64, centre: f64) -> f64 {
    centre + modulo_pi(difference + binning.mean_delta1(bin) - centre.to_radians()).to_degrees()
}

/// Each bin's δ₀ in degrees, modulo 180°.
pub fn phases_deg(binning: &Binning, estimates: &[Option<PhaseEstimate>]) -> Vec<Option<f64>> {
    let of_bin = |(bin, estimate): (usize, &Option<PhaseEstimate>)| {
        Some(delta0_deg(binning, bin, estimate.as_ref()?.value, 0.0))
    };
    estimates.iter().enumerate().map(of_bin).collect()
}

/// Each bin's δ₀ on the branch nearest to the `centre` that its index and the δ₀ before it give. From
/// the Dη threshold on, where no form holds, that is the δ₀ before it.
fn on_branch(
    binning: &Binning,
    differences: impl Iterator<Item = Option<f64>>,
    centre: impl Fn(usize, Option<f64>) -> f64,
) -> Vec<Option<f64>> {
    let mut before = None;
    let of_bin = |(bin, difference): (usize, Option<f64>)| {
        let centre = before
            .filter(|_| binning.ranges[bin].1 > INELASTIC_FROM)
            .unwrap_or_else(|| centre(bin, before));
        before = Some(delta0_deg(binning, bin, difference?, centre));
        before
    };
    differences.enumerate().map(of_bin).collect()
}

/// A model's phase is continued from bin to bin, and is expected to rise.
pub fn model_phases_deg(binning: &Binning) -> Vec<f64> {
    let differences = binning.model_phases().iter().map(|phase| Some(phase.arg()));
    on_branch(binning, differences, |_, before| {
        before.unwrap_or(0.0) + BRANCH_CENTRE_DEG
    })
    .into_iter()
    .flatten()
    .collect()
}

/// δ₀ and its error, within 90° of the model's.
pub(super) fn near_model_deg(
    binning: &Binning,
    estimates: &[Option<PhaseEstimate>],
) -> Vec<Option<(f64, f64)>> {
    let of_bin = |(bin, centre): (usize, f64)| {
        estimates[bin].map(|own| {
            (
                delta0_deg(binning, bin, own.value, centre),
                own.error.to_degrees(),
            )
        })
    };
    model_phases_deg(binning)
        .into_iter()
        .enumerate()
        .map(of_bin)
        .collect()
}

/// The phases lie on the branch nearest to the fitted `curve`, which gives δ₀ in radians.
pub(super) fn bin_results(
    binning: &Binning,
    curve: Option<&dyn Fn(f64) -> f64>,
    estimates: &[Option<PhaseEstimate>],
    Counts {
        cells,
        sums,
        asymmetries,
        ..
    }: &Counts,
) -> Vec<BinResult> {
    let phases = on_branch(
        binning,
        estimates.iter().map(|own| own.map(|own| own.value)),
        |bin, _| {
            curve.map_or(BRANCH_CENTRE_DEG, |curve| {
                curve(binning.mean_mass(bin)).to_degrees()
            })
        },
    );
    let model_phases = model_phases_deg(binning);
    let of_bin = |(bin, ((m_lo, m_hi), pairs)): (usize, ((f64, f64), Option<_>))| {
        let pairs = pairs.map(PairPhases::new);
        let [f_pair, g_pair] = pairs
            .as_ref()
            .map_or([None; 2], PairPhases::each)
            .map(|pair| {
                pair.map(|own| PairPhase {
                    delta0_deg: delta0_deg(
                        binning,
                        bin,
                        own.value,
                        phases[bin].unwrap_or(BRANCH_CENTRE_DEG),
                    ),
                    delta0_error_deg: own.error.to_degrees(),
                })
            });
        let means = asymmetries.bins.get(bin).copied().flatten();
        let errors = means.map(|own| own.covariance.diagonal().map(f64::sqrt).into());
        let cos_theta = sums.as_ref().and_then(|sums| sums.cos_theta_asymmetry(bin));
        BinResult {
            m_lo,
            m_hi,
            m_mean: binning.mean_mass(bin),
            cells: cells.as_ref().map(|cells| cells[bin].map(Count)),
            delta0_deg: phases[bin],
            delta0_error_deg: estimates[bin].map(|own| own.error.to_degrees()),
            delta0_statistical_error_deg: estimates[bin].map(|own| own.error.to_degrees()),
            delta1_deg: binning.mean_delta1(bin).to_degrees(),
            model_delta0_deg: model_phases[bin],
            asymmetries: Asymmetries::new(
                means.map(|own| own.means),
                cos_theta.map(|(mean, _)| mean),
            ),
            asymmetry_errors: Asymmetries::new(errors, cos_theta.map(|(_, error)| error)),
            f_pair,
            g_pair,
            pair_pull: pairs.and_then(|pairs| pairs.pull()),
        }
    };
    binning
        .ranges
        .iter()
        .copied()
        .zip(asymmetries.pairs().chain(std::iter::repeat_with(|| None)))
        .enumerate()
        .map(of_bin)
        .collect()
}

/// The covariance of the bins' δ₀ in square degrees, with the correlations of the objective's curvature.
/// NaN for a bin without a phase.
pub(super) fn phase_covariance(
    objective: &dyn Objective,
    estimates: &[Option<PhaseEstimate>],
) -> Vec<Vec<f64>> {
    let count = estimates.len();
    let mut inverse = DMatrix::identity(count, count);
    if objective.couples_bins() {
        let phases: Vec<_> = estimates
            .iter()
            .map(|own| Phasor::cis(own.map_or(0.0, |own| own.value)))
            .collect();
        let mut curvature = inverse.clone();
        objective.expand(&phases, &mut vec![0.0; count], curvature.as_mut_slice());
        (0..count)
            .filter(|bin| estimates[*bin].is_none())
            .for_each(|bin| curvature[(bin, bin)] = 1.0);
        inverse = curvature
            .cholesky()
            .map_or(inverse, |factor| factor.inverse());
    }
    let scale = |bin: usize| {
        estimates[bin].map_or(f64::NAN, |own| {
            own.error.to_degrees() / inverse[(bin, bin)].sqrt()
        })
    };
    (0..count)
        .map(|i| {
            (0..count)
                .map(|j| scale(i) * scale(j) * inverse[(i.max(j), i.min(j))])
                .collect()
        })
        .collect()
}
