//! The result of one analysis. `docs/output.md` explains its JSON keys.

use super::error_parts::Nuisance;
use super::provenance::Provenance;
use super::quantity::Quantities;
use crate::methods::diagnostics::{
    Constraint, Correlations, FittedWaves, Goodness, TemplateSize, Yield,
};
use crate::response::overlay::Projection;
use crate::stats::minimiser::Status;
use crate::stats::profile::Interval;
use crate::stats::splitting::Tail;
use semilep_core::events::CELLS_PER_BIN;
use semilep_data::checks::Alarm;
use semilep_data::ntuple::InputSummary;
use semilep_data::samples::Count;
use semilep_data::settings::{FormName, Method, Style};
use semilep_physics::Model;
use semilep_physics::poles::PoleKind;
use serde::Serialize;
use std::collections::BTreeMap;

/// The phases, the pole and the scattering length of one data set.
#[derive(Clone, Debug, Serialize)]
pub struct FitResult {
    pub method: Method,
    pub form: FormName,
    /// Within the mass bins. Unknown if only asymmetries were given.
    pub events: Option<Count>,
    /// The number of unweighted events that would give the same errors.
    pub effective_events: f64,
    /// Where the covariance of the asymmetries comes from, in words.
    pub covariance: String,
    pub bins: Vec<BinResult>,
    /// Of the bins' `delta0_deg`.
    pub phase_covariance: Vec<Vec<f64>>,
    /// The same, and the intervals of the pole and of 1/a, without any systematic error.
    pub statistical_phase_covariance: Vec<Vec<f64>>,
    pub statistical_intervals: Quantities<Interval>,
    pub nuisances: Vec<Nuisance>,
    #[serde(flatten)]
    pub fractions: crate::methods::fractions::Fractions,
    #[serde(skip)]
    pub likelihood_file: Option<semilep_data::published::Published>,
    pub pole: PoleResult,
    pub forms: Vec<FormResult>,
    /// Where the choice between them matters.
    pub form_notes: Vec<String>,
    /// Whether the data ask for one more term than the form has. `None` if it can have none.
    pub further_term: Option<FurtherTerm>,
    /// From the modified effective-range expansion.
    pub scattering_length: LengthResult,
    /// For comparison. Its intervals are never calibrated.
    pub plain_effective_range: LengthResult,
    pub reference: Exclusion,
    pub calibration: Option<CalibrationNote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likelihood: Option<FittedWaves>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) second_channel: Option<SampleResult>,
    /// The keys above that describe one sample are those of the first.
    pub samples: Vec<SampleResult>,
    /// Of all samples together, with every bin's phase free if the method has such a test.
    pub goodness_of_fit: Option<Goodness>,
    pub correlations: Vec<Correlations>,
    pub constraints: Vec<Constraint>,
    pub profiles: Option<Profiles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// The checks that failed, and that the user allowed.
    pub allowed_checks: Vec<Alarm>,
    pub warnings: Vec<String>,
    /// Those that tell nothing of the phase.
    #[serde(skip)]
    pub blind_warnings: Vec<String>,
    /// The first sample's five asymmetries in each bin as the fit has them, or else the model, folded as the data are.
    #[serde(skip)]
    pub folded_asymmetries: Option<(&'static str, Vec<[f64; 5]>)>,
    #[serde(skip)]
    pub(crate) has_gaussian_phases: bool,
    /// The files from which the result can be made again, by their names.
    #[serde(skip)]
    pub recipe: Vec<(String, String)>,
    #[serde(skip)]
    pub style: Style,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<InputSummary>,
    /// The model that weights the bins.
    #[serde(skip)]
    pub model: Model,
}

impl FitResult {
    /// δ₀ and its error in degrees for each mass bin.
    pub fn phases(&self) -> Vec<Option<(f64, f64)>> {
        let phase = |bin: &BinResult| bin.delta0_deg.zip(bin.delta0_error_deg);
        self.bins.iter().map(phase).collect()
    }

    /// Its mass and width in GeV.
    pub fn pole(&self) -> Option<(f64, f64)> {
        self.pole.mass.zip(self.pole.width)
    }

    pub fn converged(&self) -> bool {
        self.pole.fit.converged && self.scattering_length.fit.converged
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SampleResult {
    pub name: String,
    pub channel: &'static str,
    pub lepton: &'static str,
    /// Within the mass bins.
    pub events: Option<Count>,
    pub effective_events: f64,
    /// Those events, less all backgrounds.
    pub signal: Option<f64>,
    pub signal_error: Option<f64>,
    pub backgrounds: Vec<Yield>,
    pub simulated_backgrounds: Vec<Yield>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub templates: Option<TemplateSize>,
    pub goodness_of_fit: Option<Goodness>,
    pub read: Vec<Reading>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<InputSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likelihood: Option<FittedWaves>,
    pub projections: Vec<Projection>,
    pub generator_level: Vec<semilep_data::generator_level::GeneratorComparison>,
}

/// What was taken from the data, the simulation or a background of a sample.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub part: String,
    pub rows: u64,
    /// Those that were kept.
    pub events: u64,
    pub outside_range: u64,
    pub cut: Option<String>,
    pub weight: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Profiles {
    pub phases: Vec<PhaseProfile>,
    /// Rows of the mass, the width and Δχ².
    pub pole: Vec<[f64; 3]>,
    /// Rows of 1/a and Δχ².
    pub inverse_scattering_length: Vec<[f64; 2]>,
}

/// With the other bins' phases at their best.
#[derive(Clone, Debug, Serialize)]
pub struct PhaseProfile {
    pub m_lo: f64,
    pub m_hi: f64,
    pub delta0_deg: Vec<f64>,
    pub delta_chi2: Vec<f64>,
}

/// One of the forms that a result shows side by side. Its intervals are never calibrated.
#[derive(Clone, Debug, Serialize)]
pub struct FormResult {
    pub name: FormName,
    pub chi2: f64,
    pub ndf: Option<usize>,
    pub converged: bool,
    pub pole: FormPole,
    /// That of the form itself, in 1/fm.
    pub inverse_scattering_length: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct FormPole {
    pub mass: Option<f64>,
    pub width: Option<f64>,
    pub mass_interval: Interval,
    pub width_interval: Interval,
}

#[derive(Clone, Debug, Serialize)]
pub struct BinResult {
    pub m_lo: f64,
    pub m_hi: f64,
    /// The mean mass under the weight with which the bin averages the phase.
    pub m_mean: f64,
    pub cells: Option<[Count; CELLS_PER_BIN]>,
    /// `None` if the bin is empty or carries no information.
    pub delta0_deg: Option<f64>,
    pub delta0_error_deg: Option<f64>,
    pub delta0_statistical_error_deg: Option<f64>,
    /// The bin's mean P-wave phase, which `delta0_deg` includes.
    pub(crate) delta1_deg: f64,
    /// What this bin would show for the model, on the same branch.
    pub model_delta0_deg: f64,
    pub asymmetries: Asymmetries,
    pub asymmetry_errors: Asymmetries,
    /// δ₀ from A(sinχ) and A(cosθℓ cosχ).
    pub f_pair: Option<PairPhase>,
    /// δ₀ from A(cosθℓ sinχ) and A(cosχ).
    pub g_pair: Option<PairPhase>,
    /// The difference of the two pairs' phases over its error.
    pub pair_pull: Option<f64>,
}

/// All are `None` in an empty bin.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Asymmetries {
    pub sin_chi: Option<f64>,
    pub(crate) cos_l_cos_chi: Option<f64>,
    pub(crate) cos_chi: Option<f64>,
    pub(crate) cos_l_sin_chi: Option<f64>,
    pub cos_theta: Option<f64>,
}

impl Asymmetries {
    pub fn new(four: Option<[f64; 4]>, cos_theta: Option<f64>) -> Self {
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

    pub fn all(&self) -> [Option<f64>; 5] {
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
pub struct PairPhase {
    pub delta0_deg: f64,
    pub delta0_error_deg: f64,
}

/// How far to trust a fit.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FitQuality {
    pub converged: bool,
    pub status: Status,
    /// The estimated distance to the minimum, in χ².
    pub(crate) edm: f64,
    /// A parameter ended on a limit of its range, such as M_R = ∞.
    pub(crate) at_limit: bool,
    /// The objective at its minimum.
    pub chi2: f64,
    /// `None` if the objective is no χ².
    pub ndf: Option<usize>,
    pub parameters: usize,
    pub(crate) informative_bins: usize,
}

impl FitQuality {
    pub fn is_undetermined(&self) -> bool {
        self.informative_bins < self.parameters || !self.chi2.is_finite()
    }

    pub fn in_words(&self) -> String {
        if self.is_undetermined() {
            return format!(
                "NOT determined: {} parameters, and {} mass bins with information",
                self.parameters, self.informative_bins
            );
        }
        let limit = if self.at_limit {
            ", with a parameter at its limit"
        } else {
            ""
        };
        let chi2 = self
            .ndf
            .map(|ndf| format!("; χ² = {:.1} for {ndf} degrees of freedom", self.chi2));
        format!("{}{limit}{}", self.status, chi2.unwrap_or_default())
    }
}

/// A point of a fitted δ₀(M), with the ends of its band of Δχ² = 1.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CurvePoint {
    pub mass: f64,
    pub delta0_deg: f64,
    pub lower_deg: f64,
    pub upper_deg: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct PoleResult {
    /// `None` if the data determine no amplitude, or it has no pole near the physical region.
    pub mass: Option<f64>,
    pub width: Option<f64>,
    pub kind: Option<PoleKind>,
    /// Profile intervals at 68%.
    pub mass_interval: Interval,
    pub width_interval: Interval,
    /// `None` where M_R and g₀ run to infinity together.
    pub m_r: Option<f64>,
    pub g0: Option<f64>,
    pub g1: Option<f64>,
    pub g2: f64,
    /// Under the names of the form's definition.
    pub form_parameters: BTreeMap<&'static str, Option<f64>>,
    /// That of this form, in 1/fm.
    pub inverse_scattering_length: Option<f64>,
    #[serde(flatten)]
    pub fit: FitQuality,
    /// The regions of 68.3% and 95.4%.
    pub contours: Vec<Contour>,
    pub curve: Vec<CurvePoint>,
}

impl PoleResult {
    pub fn estimate(&self) -> FormPole {
        FormPole {
            mass: self.mass,
            width: self.width,
            mass_interval: self.mass_interval,
            width_interval: self.width_interval,
        }
    }

    /// Whether the form has a bare mass, and that runs to infinity.
    pub fn runs_away(&self) -> bool {
        !self.fit.is_undetermined() && self.form_parameters.get("g0") == Some(&None)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Contour {
    pub confidence: f64,
    /// False if the region runs out of the range of the fit, or to amplitudes without a pole.
    pub closed: bool,
    /// Mass and width around the region; the last point joins the first.
    pub points: Vec<[f64; 2]>,
}

/// In fm. An unbounded end is `None`.
#[derive(Clone, Debug, Serialize)]
pub struct LengthResult {
    pub value: Option<f64>,
    pub lower: Option<f64>,
    pub upper: Option<f64>,
    pub lower_limit_90: Option<f64>,
    pub inverse: InverseLength,
    /// c₋₁, c₀ and c₁ in powers of GeV; or 1/a and r/2 of the plain expansion, likewise.
    pub(crate) coefficients: Vec<f64>,
    #[serde(flatten)]
    pub fit: FitQuality,
    pub curve: Vec<CurvePoint>,
}

/// 1/a in 1/fm, with its 68% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct InverseLength {
    pub value: Option<f64>,
    #[serde(flatten)]
    pub interval: Interval,
}

/// The test of the reference.
#[derive(Clone, Debug, Serialize)]
pub struct Exclusion {
    pub name: String,
    /// `None` for a model without a pole.
    pub mass: Option<f64>,
    pub width: Option<f64>,
    pub delta_chi2: f64,
    pub p_value: f64,
    /// Two-sided. From toys if calibrated, and otherwise the same as the nominal one.
    pub significance: f64,
    /// From the χ² distribution with two degrees of freedom for a pole, and those of the form for a model.
    pub nominal_significance: f64,
    /// The Monte Carlo error of a calibrated significance.
    pub significance_error: Option<f64>,
    /// The toys ran out: the p-value is an upper bound and the significance a lower one.
    pub is_bound: bool,
    /// For expected data, the median Δχ² of the model's toys, to which a calibrated p-value belongs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub median_delta_chi2: Option<f64>,
    /// The variation with the lowest Δχ², if that is below the nominal one. The significance is then its own.
    pub least: Option<Least>,
    /// Rows of the mass and of δ₀ in degrees.
    #[serde(skip)]
    pub curve: Vec<[f64; 2]>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Least {
    pub systematic: String,
    pub delta_chi2: f64,
}

impl Exclusion {
    pub(crate) fn calibrate(&mut self, tail: &Tail) {
        (self.p_value, self.is_bound) = (tail.p_value, tail.is_bound);
        (self.significance, self.significance_error) =
            (tail.significance(), tail.significance_error());
    }
}

/// The test of the form against one with one more term.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FurtherTerm {
    pub delta_chi2: f64,
    /// From toys of the fitted form, or if there are none from the χ² distribution.
    pub p_value: f64,
    /// The toys ran out, and the p-value is an upper bound.
    pub is_bound: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct CalibrationNote {
    /// Whether it is that of `--calibrate`, and not the quick one.
    pub precise: bool,
    pub toys_per_point: u64,
    pub seed: u64,
    /// The critical values for 68% at the best fit: nominally 2.30 for the pole's region, and 1 for an interval.
    pub pole_delta_chi2_68: f64,
    pub mass_delta_chi2_68: f64,
    pub width_delta_chi2_68: f64,
    pub scattering_length_delta_chi2_68: f64,
    pub nuisance_parameters: &'static str,
}
