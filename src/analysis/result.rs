//! The result of one analysis. `docs/analysis.md` explains its JSON keys.

use super::Method;
use crate::events::CELLS_PER_BIN;
use crate::math::minimiser::Status;
use crate::math::profile::Interval;
use crate::ntuple::InputSummary;
use crate::physics::Model;
use serde::Serialize;

/// The phases, the pole and the scattering length of one data set.
///
/// It serialises to the JSON of `semilep analyze`, and displays as its text.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    pub(crate) method: Method,
    /// Within the mass bins. Unknown if only asymmetries were given.
    pub(crate) events: Option<Count>,
    /// The number of unweighted events that would give the same errors.
    pub(crate) effective_events: f64,
    /// Where the covariance of the asymmetries comes from, in words.
    pub(crate) covariance: String,
    pub(crate) bins: Vec<BinResult>,
    pub(crate) pole: PoleResult,
    /// From the modified effective-range expansion.
    pub(crate) scattering_length: LengthResult,
    /// For comparison. Its intervals are never calibrated.
    pub(crate) plain_effective_range: LengthResult,
    pub(crate) reference: Exclusion,
    pub(crate) calibration: Option<CalibrationNote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) likelihood: Option<super::likelihood::LikelihoodReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) second_channel: Option<super::joint::SecondChannel>,
    pub(crate) warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<InputSummary>,
    /// The model that weights the bins.
    #[serde(skip)]
    pub(crate) model: Model,
}

impl Analysis {
    /// δ₀ and its error in degrees for each mass bin, or `None` for a bin without information.
    pub fn phases(&self) -> Vec<Option<(f64, f64)>> {
        let phase = |bin: &BinResult| bin.delta0_deg.zip(bin.delta0_error_deg);
        self.bins.iter().map(phase).collect()
    }

    /// The mass and the width of the pole in GeV, if the fitted amplitude has one.
    pub fn pole(&self) -> Option<(f64, f64)> {
        self.pole.mass.zip(self.pole.width)
    }

    /// The scattering length in fm, if the data determine it.
    pub fn scattering_length(&self) -> Option<f64> {
        self.scattering_length.value
    }

    /// The 68% intervals of the pole's mass and of its width, in GeV. An unbounded end is `None`.
    pub fn pole_intervals(&self) -> [(Option<f64>, Option<f64>); 2] {
        [self.pole.mass_interval, self.pole.width_interval].map(|ends| (ends.lower, ends.upper))
    }

    /// The 68% interval of 1/a in 1/fm, which unlike that of a is in one piece.
    pub fn inverse_length_interval(&self) -> (Option<f64>, Option<f64>) {
        let ends = self.scattering_length.inverse.interval;
        (ends.lower, ends.upper)
    }

    /// By how many standard deviations the listed D0*(2300) is excluded; calibrated if that was asked for.
    pub fn significance(&self) -> f64 {
        self.reference.significance
    }

    /// Whether the fits of the pole and of the scattering length both converged.
    pub fn converged(&self) -> bool {
        self.pole.fit.converged && self.scattering_length.fit.converged
    }
}

/// A number of events or a sum of weights, written as an integer when it is one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Count(pub(crate) f64);

impl Serialize for Count {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 && self.0.abs() < 9e15 {
            out.serialize_i64(self.0 as i64)
        } else {
            out.serialize_f64(self.0)
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct BinResult {
    pub(crate) m_lo: f64,
    pub(crate) m_hi: f64,
    /// The mean mass under the weight with which the bin averages the phase.
    pub(crate) m_mean: f64,
    pub(crate) cells: Option<[Count; CELLS_PER_BIN]>,
    /// `None` if the bin is empty or carries no information.
    pub(crate) delta0_deg: Option<f64>,
    pub(crate) delta0_error_deg: Option<f64>,
    /// The bin's mean P-wave phase, which `delta0_deg` includes.
    pub(crate) delta1_deg: f64,
    /// What this bin would show for the model, on the same branch.
    pub(crate) model_delta0_deg: f64,
    pub(crate) asymmetries: Asymmetries,
    pub(crate) asymmetry_errors: Asymmetries,
    /// δ₀ from A(sinχ) and A(cosθℓ cosχ).
    pub(crate) f_pair: Option<PairPhase>,
    /// δ₀ from A(cosθℓ sinχ) and A(cosχ).
    pub(crate) g_pair: Option<PairPhase>,
    /// The difference of the two pairs' phases over its error.
    pub(crate) pair_pull: Option<f64>,
}

/// All are `None` in an empty bin.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Asymmetries {
    pub(crate) sin_chi: Option<f64>,
    pub(crate) cos_l_cos_chi: Option<f64>,
    pub(crate) cos_chi: Option<f64>,
    pub(crate) cos_l_sin_chi: Option<f64>,
    pub(crate) cos_theta: Option<f64>,
}

impl Asymmetries {
    pub(crate) fn new(four: Option<[f64; 4]>, cos_theta: Option<f64>) -> Self {
        let [sin_chi, cos_l_cos_chi, cos_chi, cos_l_sin_chi] =
            four.map_or([None; 4], |all| all.map(Some));
        Self {
            sin_chi,
            cos_l_cos_chi,
            cos_chi,
            cos_l_sin_chi,
            cos_theta,
        }
    }

    pub(crate) fn all(&self) -> [Option<f64>; 5] {
        [
            self.sin_chi,
            self.cos_l_cos_chi,
            self.cos_chi,
            self.cos_l_sin_chi,
            self.cos_theta,
        ]
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct PairPhase {
    pub(crate) delta0_deg: f64,
    pub(crate) delta0_error_deg: f64,
}

/// How far to trust a fit.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct FitQuality {
    pub(crate) converged: bool,
    pub(crate) status: Status,
    /// The estimated distance to the minimum, in χ².
    pub(crate) edm: f64,
    /// A parameter ended on a limit of its range, such as M_R = ∞.
    pub(crate) at_limit: bool,
    /// The objective at its minimum.
    pub(crate) chi2: f64,
    /// `None` if the objective is no χ².
    pub(crate) ndf: Option<usize>,
    pub(crate) parameters: usize,
    pub(crate) informative_bins: usize,
}

impl FitQuality {
    pub(crate) fn is_undetermined(&self) -> bool {
        self.informative_bins < self.parameters || !self.chi2.is_finite()
    }
}

/// A point of a fitted δ₀(M), with the ends of its band of Δχ² = 1.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct CurvePoint {
    pub(crate) mass: f64,
    pub(crate) delta0_deg: f64,
    pub(crate) lower_deg: f64,
    pub(crate) upper_deg: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PoleKind {
    Resonance,
    /// On the real axis below threshold, on the second sheet.
    VirtualState,
    /// On the real axis below threshold, on the first sheet.
    BoundState,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PoleResult {
    /// `None` if the data determine no amplitude, or it has no pole near the physical region.
    pub(crate) mass: Option<f64>,
    pub(crate) width: Option<f64>,
    pub(crate) kind: Option<PoleKind>,
    /// Profile intervals at 68%. If calibrated, the extent of the 68% region.
    pub(crate) mass_interval: Interval,
    pub(crate) width_interval: Interval,
    /// `None` where M_R and g₀ run to infinity together.
    pub(crate) m_r: Option<f64>,
    pub(crate) g0: Option<f64>,
    pub(crate) g1: Option<f64>,
    pub(crate) g2: f64,
    #[serde(flatten)]
    pub(crate) fit: FitQuality,
    /// The regions of 68.3% and 95.4%.
    pub(crate) contours: Vec<Contour>,
    pub(crate) curve: Vec<CurvePoint>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Contour {
    pub(crate) confidence: f64,
    /// False if the region runs out of the range of the fit, or to amplitudes without a pole.
    pub(crate) closed: bool,
    /// Mass and width around the region; the last point joins the first.
    pub(crate) points: Vec<[f64; 2]>,
}

/// In fm. An unbounded end is `None`.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct LengthResult {
    pub(crate) value: Option<f64>,
    pub(crate) lower: Option<f64>,
    pub(crate) upper: Option<f64>,
    pub(crate) lower_limit_90: Option<f64>,
    pub(crate) inverse: InverseLength,
    /// c₋₁, c₀ and c₁ in powers of GeV; or 1/a and r/2 of the plain expansion, likewise.
    pub(crate) coefficients: Vec<f64>,
    #[serde(flatten)]
    pub(crate) fit: FitQuality,
    pub(crate) curve: Vec<CurvePoint>,
}

/// 1/a in 1/fm, with its 68% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct InverseLength {
    pub(crate) value: Option<f64>,
    #[serde(flatten)]
    pub(crate) interval: Interval,
}

/// The test of the listed D0*(2300).
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Exclusion {
    pub(crate) mass: f64,
    pub(crate) width: f64,
    pub(crate) delta_chi2: f64,
    pub(crate) p_value: f64,
    /// Two-sided. From toys if calibrated, and otherwise the same as the nominal one.
    pub(crate) significance: f64,
    /// From the χ² distribution with two degrees of freedom.
    pub(crate) nominal_significance: f64,
    /// The Monte Carlo error of a calibrated significance.
    pub(crate) significance_error: Option<f64>,
    /// The toys ran out: the p-value is an upper bound and the significance a lower one.
    pub(crate) is_bound: bool,
    /// For expected data, the median Δχ² of the model's toys, to which a calibrated p-value belongs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) median_delta_chi2: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct CalibrationNote {
    pub(crate) toys_per_point: u64,
    pub(crate) seed: u64,
    /// The Δχ² that bound the 68% regions at the best fit; nominally 2.30 and 1.
    pub(crate) pole_delta_chi2_68: f64,
    pub(crate) scattering_length_delta_chi2_68: f64,
    pub(crate) nuisance_parameters: &'static str,
}
