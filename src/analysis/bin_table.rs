//! Each mass bin's results, with the phases as δ₀ in degrees.

use super::bin_weights::BinWeights;
use super::cell_sums::CellSums;
use super::estimator::PhaseEstimate;
use super::observables::Observables;
use super::ratio::{PairPhases, modulo_pi};
use super::result::{Asymmetries, BinResult, Count, PairPhase};
use crate::events::MassBins;

/// Up to this mass δ₀ is given from −45° to 135°; above it, nearest to the bin before.
const FIXED_BRANCH_END: f64 = 2.3;
const BRANCH_CENTRE_DEG: f64 = 45.0;

/// Δ + δ₁ modulo 180°, nearest to `centre`.
fn delta0_deg(weights: &BinWeights, bin: usize, difference: f64, centre: f64) -> f64 {
    centre + modulo_pi(difference + weights.mean_delta1(bin) - centre.to_radians()).to_degrees()
}

fn on_branch(
    weights: &BinWeights,
    bins: &MassBins,
    differences: impl Iterator<Item = Option<f64>>,
) -> Vec<Option<f64>> {
    let mut before = BRANCH_CENTRE_DEG;
    let of_bin = |(bin, difference): (usize, Option<f64>)| {
        let centre = if bins.edges()[bin] < FIXED_BRANCH_END {
            BRANCH_CENTRE_DEG
        } else {
            before
        };
        before = delta0_deg(weights, bin, difference?, centre);
        Some(before)
    };
    differences.enumerate().map(of_bin).collect()
}

pub(super) fn model_phases_deg(weights: &BinWeights, bins: &MassBins) -> Vec<f64> {
    let differences = weights.model_phases().iter().map(|phase| Some(phase.arg()));
    on_branch(weights, bins, differences)
        .into_iter()
        .flatten()
        .collect()
}

/// δ₀ and its error, within 90° of the model's.
pub(super) fn near_model_deg(
    weights: &BinWeights,
    bins: &MassBins,
    estimates: &[Option<PhaseEstimate>],
) -> Vec<Option<(f64, f64)>> {
    let of_bin = |(bin, centre): (usize, f64)| {
        estimates[bin].map(|own| {
            (
                delta0_deg(weights, bin, own.value, centre),
                own.error.to_degrees(),
            )
        })
    };
    model_phases_deg(weights, bins)
        .into_iter()
        .enumerate()
        .map(of_bin)
        .collect()
}

pub(super) fn bin_results(
    weights: &BinWeights,
    bins: &MassBins,
    estimates: &[Option<PhaseEstimate>],
    asymmetries: &Observables,
    sums: Option<&CellSums>,
) -> Vec<BinResult> {
    let phases = on_branch(
        weights,
        bins,
        estimates.iter().map(|own| own.map(|own| own.value)),
    );
    let model_phases = model_phases_deg(weights, bins);
    let of_bin = |(bin, ((m_lo, m_hi), pairs)): (usize, ((f64, f64), Option<_>))| {
        let pairs = pairs.map(PairPhases::new);
        let [f_pair, g_pair] = pairs
            .as_ref()
            .map_or([None; 2], PairPhases::each)
            .map(|pair| {
                pair.map(|own| PairPhase {
                    delta0_deg: delta0_deg(
                        weights,
                        bin,
                        own.value,
                        phases[bin].unwrap_or(BRANCH_CENTRE_DEG),
                    ),
                    delta0_error_deg: own.error.to_degrees(),
                })
            });
        let means = asymmetries.bins[bin];
        let errors = means.map(|own| own.covariance.diagonal().map(f64::sqrt).into());
        let cos_theta = sums.and_then(|sums| sums.cos_theta_asymmetry(bin));
        BinResult {
            m_lo,
            m_hi,
            m_mean: weights.mean_mass(bin),
            cells: sums.map(|sums| sums.weights[bin].map(Count)),
            delta0_deg: phases[bin],
            delta0_error_deg: estimates[bin].map(|own| own.error.to_degrees()),
            delta1_deg: weights.mean_delta1(bin).to_degrees(),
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
    bins.ranges()
        .zip(asymmetries.pairs())
        .enumerate()
        .map(of_bin)
        .collect()
}
