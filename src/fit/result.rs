//! The result of one analysis. `docs/results.md` explains its JSON keys.

use super::provenance::Provenance;
use crate::checks::Alarm;
use crate::events::CELLS_PER_BIN;
use crate::methods::diagnostics::{
    Constraint, Correlations, FittedWaves, Goodness, TemplateSize, Yield,
};
use crate::ntuple::InputSummary;
use crate::physics::Model;
use crate::physics::poles::PoleKind;
use crate::response::overlay::Projection;
use crate::samples::Count;
use crate::settings::{FormName, Method, Style};
use crate::stats::minimiser::Status;
use crate::stats::profile::Interval;
use crate::stats::splitting::Tail;
use serde::Serialize;
use std::collections::BTreeMap;

/// The phases, the pole and the scattering length of one data set.
///
/// It serialises to the JSON of `semilep analyze`, and displays as its text.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    pub(crate) method: Method,
    pub(crate) form: FormName,
    /// Within the mass bins. Unknown if only asymmetries were given.
    pub(crate) events: Option<Count>,
    /// The number of unweighted events that would give the same errors.
    pub(crate) effective_events: f64,
    /// Where the covariance of the asymmetries comes from, in words.
    pub(crate) covariance: String,
    pub(crate) bins: Vec<BinResult>,
    /// Of the bins' `delta0_deg`.
    pub(crate) phase_covariance: Vec<Vec<f64>>,
    pub(crate) pole: PoleResult,
    pub(crate) forms: Vec<FormResult>,
    /// Where the choice between them matters.
    pub(crate) form_notes: Vec<String>,
    /// Whether the data ask for one more term than the form has. `None` if it can have none.
    pub(crate) further_term: Option<FurtherTerm>,
    /// From the modified effective-range expansion.
    pub(crate) scattering_length: LengthResult,
    /// For comparison. Its intervals are never calibrated.
    pub(crate) plain_effective_range: LengthResult,
    pub(crate) reference: Exclusion,
    pub(crate) calibration: Option<CalibrationNote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) likelihood: Option<FittedWaves>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) second_channel: Option<SampleResult>,
    /// The keys above that describe one sample are those of the first.
    pub(crate) samples: Vec<SampleResult>,
    /// Of all samples together, with every bin's phase free if the method has such a test.
    pub(crate) goodness_of_fit: Option<Goodness>,
    pub(crate) correlations: Vec<Correlations>,
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) profiles: Option<Profiles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) provenance: Option<Provenance>,
    /// The checks that failed, and that the user allowed.
    pub(crate) allowed_checks: Vec<Alarm>,
    pub(crate) warnings: Vec<String>,
    /// Those that tell nothing of the phase.
    #[serde(skip)]
    pub(crate) blind_warnings: Vec<String>,
    /// The first sample's five asymmetries in each bin as the fit has them, or else the model, folded as the data are.
    #[serde(skip)]
    pub(crate) folded_asymmetries: Option<(&'static str, Vec<[f64; 5]>)>,
    #[serde(skip)]
    pub(crate) has_gaussian_phases: bool,
    /// The files from which the result can be made again, by their names.
    #[serde(skip)]
    pub(crate) recipe: Vec<(String, String)>,
    #[serde(skip)]
    pub(crate) style: Style,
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

    /// By how many standard deviations the reference, by default the PDG's Breit–Wigner, is excluded.
    ///
    /// Unless the analysis is nominal it comes from toys, and is a lower bound where those ran out.
    pub fn significance(&self) -> f64 {
        self.reference.significance
    }

    /// Whether the fits of the pole and of the scattering length both converged.
    pub fn converged(&self) -> bool {
        self.pole.fit.converged && self.scattering_length.fit.converged
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SampleResult {
    pub(crate) name: String,
    pub(crate) channel: &'static str,
    pub(crate) lepton: &'static str,
    /// Within the mass bins.
    pub(crate) events: Option<Count>,
    pub(crate) effective_events: f64,
    /// Those events, less all backgrounds.
    pub(crate) signal: Option<f64>,
    pub(crate) backgrounds: Vec<Yield>,
    pub(crate) simulated_backgrounds: Vec<Yield>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) templates: Option<TemplateSize>,
    pub(crate) read: Vec<Reading>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<InputSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) likelihood: Option<FittedWaves>,
    pub(crate) projections: Vec<Projection>,
}

/// What was taken from the data, the simulation or a background of a sample.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Reading {
    pub(crate) part: String,
    pub(crate) rows: u64,
    /// Those that were kept.
    pub(crate) events: u64,
    pub(crate) outside_range: u64,
    pub(crate) cut: Option<String>,
    pub(crate) weight: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Profiles {
    pub(crate) phases: Vec<PhaseProfile>,
    /// Rows of the mass, the width and Δχ².
    pub(crate) pole: Vec<[f64; 3]>,
    /// Rows of 1/a and Δχ².
    pub(crate) inverse_scattering_length: Vec<[f64; 2]>,
}

/// With the other bins' phases at their best.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PhaseProfile {
    pub(crate) m_lo: f64,
    pub(crate) m_hi: f64,
    pub(crate) delta0_deg: Vec<f64>,
    pub(crate) delta_chi2: Vec<f64>,
}

/// One of the forms that a result shows side by side. Its intervals are never calibrated.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct FormResult {
    pub(crate) name: FormName,
    pub(crate) chi2: f64,
    pub(crate) ndf: Option<usize>,
    pub(crate) converged: bool,
    pub(crate) pole: FormPole,
    /// That of the form itself, in 1/fm.
    pub(crate) inverse_scattering_length: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct FormPole {
    pub(crate) mass: Option<f64>,
    pub(crate) width: Option<f64>,
    pub(crate) mass_interval: Interval,
    pub(crate) width_interval: Interval,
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

    pub(crate) fn in_words(&self) -> String {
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
pub(crate) struct CurvePoint {
    pub(crate) mass: f64,
    pub(crate) delta0_deg: f64,
    pub(crate) lower_deg: f64,
    pub(crate) upper_deg: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PoleResult {
    /// `None` if the data determine no amplitude, or it has no pole near the physical region.
    pub(crate) mass: Option<f64>,
    pub(crate) width: Option<f64>,
    pub(crate) kind: Option<PoleKind>,
    /// Profile intervals at 68%.
    pub(crate) mass_interval: Interval,
    pub(crate) width_interval: Interval,
    /// `None` where M_R and g₀ run to infinity together.
    pub(crate) m_r: Option<f64>,
    pub(crate) g0: Option<f64>,
    pub(crate) g1: Option<f64>,
    pub(crate) g2: f64,
    /// Under the names of the form's definition.
    pub(crate) form_parameters: BTreeMap<&'static str, Option<f64>>,
    /// That of this form, in 1/fm.
    pub(crate) inverse_scattering_length: Option<f64>,
    #[serde(flatten)]
    pub(crate) fit: FitQuality,
    /// The regions of 68.3% and 95.4%.
    pub(crate) contours: Vec<Contour>,
    pub(crate) curve: Vec<CurvePoint>,
}

impl PoleResult {
    pub(crate) fn estimate(&self) -> FormPole {
        FormPole {
            mass: self.mass,
            width: self.width,
            mass_interval: self.mass_interval,
            width_interval: self.width_interval,
        }
    }

    /// Whether the form has a bare mass, and that runs to infinity.
    pub(crate) fn runs_away(&self) -> bool {
        !self.fit.is_undetermined() && self.form_parameters.get("g0") == Some(&None)
    }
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

/// The test of the reference.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Exclusion {
    pub(crate) name: String,
    /// `None` for a model without a pole.
    pub(crate) mass: Option<f64>,
    pub(crate) width: Option<f64>,
    pub(crate) delta_chi2: f64,
    pub(crate) p_value: f64,
    /// Two-sided. From toys if calibrated, and otherwise the same as the nominal one.
    pub(crate) significance: f64,
    /// From the χ² distribution with two degrees of freedom for a pole, and those of the form for a model.
    pub(crate) nominal_significance: f64,
    /// The Monte Carlo error of a calibrated significance.
    pub(crate) significance_error: Option<f64>,
    /// The toys ran out: the p-value is an upper bound and the significance a lower one.
    pub(crate) is_bound: bool,
    /// For expected data, the median Δχ² of the model's toys, to which a calibrated p-value belongs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) median_delta_chi2: Option<f64>,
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
pub(crate) struct FurtherTerm {
    pub(crate) delta_chi2: f64,
    /// From toys of the fitted form, or if there are none from the χ² distribution.
    pub(crate) p_value: f64,
    /// The toys ran out, and the p-value is an upper bound.
    pub(crate) is_bound: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct CalibrationNote {
    /// Whether it is that of `--calibrate`, and not the quick one.
    pub(crate) precise: bool,
    pub(crate) toys_per_point: u64,
    pub(crate) seed: u64,
    /// The critical values for 68% at the best fit: nominally 2.30 for the pole's region, and 1 for an interval.
    pub(crate) pole_delta_chi2_68: f64,
    pub(crate) mass_delta_chi2_68: f64,
    pub(crate) width_delta_chi2_68: f64,
    pub(crate) scattering_length_delta_chi2_68: f64,
    pub(crate) nuisance_parameters: &'static str,
}
