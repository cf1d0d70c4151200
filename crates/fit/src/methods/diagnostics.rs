//! What a method finds besides the phases.

use crate::response::waves::parameter::{D_SIZE, P_SIZE, S_SIZE, SIZES};
use crate::response::waves::{NormalisationIntegrals, Parameters};
use crate::stats::confidence::p_value_of;
use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct FitDiagnostics {
    pub waves: Option<FittedWaves>,
    pub warnings: Vec<String>,
    /// The signal events within the mass bins. Like the backgrounds, it is `None` unless the method fits it.
    pub signal: Option<f64>,
    pub signal_error: Option<f64>,
    pub backgrounds: Option<Vec<Yield>>,
    /// What the simulation holds besides the signal.
    pub simulated_backgrounds: Vec<Yield>,
    pub templates: Option<TemplateSize>,
    /// For each of this sample's mass bins, the variance that the signal's simulation gives over that of the data,
    /// in a typical cell of the samples that share its waves.
    pub simulation_noise: Vec<((f64, f64), f64)>,
    pub correlations: Option<Correlations>,
    pub constraints: Vec<Constraint>,
    /// Of this sample's cells, in a fit that may hold other samples too.
    pub goodness_of_cells: Option<Goodness>,
}

impl FitDiagnostics {
    pub fn goodness_of_sample(&self) -> Option<Goodness> {
        let unbinned = self.waves.as_ref().filter(|waves| !waves.is_binned);
        self.goodness_of_cells
            .or(unbinned.and_then(|waves| waves.goodness_of_fit))
    }
}

/// A background's events within the mass bins.
#[derive(Clone, Debug, Serialize)]
pub struct Yield {
    pub name: String,
    #[serde(rename = "yield")]
    pub events: Fitted,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct TemplateSize {
    pub cells: usize,
    /// The number of unweighted events that the simulation is worth, once it is weighted to the fit.
    pub effective_events: f64,
    /// The share of the cells' variance that the simulation and the backgrounds' samples give.
    pub variance_share: f64,
}

/// The correlations between the parameters of a fit.
#[derive(Clone, Debug, Serialize)]
pub struct Correlations {
    /// Those that the fit holds.
    pub channel: String,
    pub parameters: Vec<String>,
    pub matrix: Vec<Vec<f64>>,
}

/// A constrained parameter's shift from its centre, and its fitted error, in widths of the constraint.
#[derive(Clone, Debug, Serialize)]
pub struct Constraint {
    pub name: String,
    pub pull: f64,
    pub error: f64,
}

/// The error is `None` for a fixed parameter, or if the fit has no covariance.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Fitted {
    pub value: f64,
    pub error: Option<f64>,
}

/// The waves' shares of a bin's accepted signal.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct BinWaves {
    pub m_lo: f64,
    pub m_hi: f64,
    pub s_share: Fitted,
    pub p_share: Fitted,
    pub d_share: Option<Fitted>,
    /// The χ² of the bin's moments, or `None` if it has too few events.
    pub chi2: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Goodness {
    pub chi2: f64,
    pub ndf: usize,
    pub p_value: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct FittedWaves {
    #[serde(skip)]
    pub is_binned: bool,
    pub converged: bool,
    /// What the rate is normalised with, in words.
    pub normalisation: String,
    /// Factors on the model's g/f and F₁/f.
    pub g_ratio: Fitted,
    pub longitudinal_ratio: Fitted,
    pub s_wave_slope: Fitted,
    /// The bins that have enough events.
    pub bins: Vec<BinWaves>,
    pub goodness_of_fit: Option<Goodness>,
}

impl BinWaves {
    /// `error` gives that of a function of the parameters `x` from its gradient.
    pub(super) fn new(
        (m_lo, m_hi): (f64, f64),
        norm: &NormalisationIntegrals,
        x: &Parameters,
        d_wave: bool,
        error: impl Fn(&Parameters) -> Option<f64>,
    ) -> Self {
        let shares = |x: &Parameters| {
            let integrals = norm.of_waves(x);
            let parts: [f64; SIZES] =
                std::array::from_fn(|wave| integrals[wave] * x[wave] * x[wave]);
            parts.map(|part| part / parts.iter().sum::<f64>())
        };
        let share = |wave: usize| {
            let value = shares(x)[wave];
            let gradient = Parameters::from_fn(|i, _| {
                let step = 1e-6 * if i < SIZES && x[i] != 0.0 { x[i] } else { 1.0 };
                let slope = (shares(&(x + Parameters::ith(i, step)))[wave] - value) / step;
                if i == D_SIZE && !d_wave { 0.0 } else { slope }
            });
            Fitted {
                value,
                error: error(&gradient),
            }
        };
        Self {
            m_lo,
            m_hi,
            s_share: share(S_SIZE),
            p_share: share(P_SIZE),
            d_share: d_wave.then(|| share(D_SIZE)),
            chi2: None,
        }
    }
}

impl Goodness {
    /// `None` without degrees of freedom.
    pub fn new(chi2: f64, ndf: usize) -> Option<Self> {
        (ndf > 0).then(|| Self {
            chi2,
            ndf,
            p_value: p_value_of(chi2, ndf),
        })
    }

    pub fn p_value_text(&self) -> String {
        match self.p_value {
            tiny @ ..1e-3 => format!("{tiny:.1e}"),
            usual => format!("{usual:.3}"),
        }
    }

    pub fn in_words(&self) -> String {
        format!(
            "χ² = {:.1} for {} degrees of freedom, p = {}",
            self.chi2,
            self.ndf,
            self.p_value_text()
        )
    }
}
