//! What a method finds besides the phases.

use crate::response::waves::parameter::{D_SIZE, P_SIZE, S_SIZE, SIZES};
use crate::response::waves::{NormalisationIntegrals, Parameters};
use crate::stats::confidence::p_value_of;
use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub(crate) struct FitDiagnostics {
    pub(crate) waves: Option<FittedWaves>,
    pub(crate) warnings: Vec<String>,
    /// The signal events within the mass bins. Like the backgrounds, it is `None` unless the method fits it.
    pub(crate) signal: Option<f64>,
    pub(crate) backgrounds: Option<Vec<Yield>>,
    /// What the simulation holds besides the signal.
    pub(crate) simulated_backgrounds: Vec<Yield>,
    pub(crate) templates: Option<TemplateSize>,
    pub(crate) correlations: Option<Correlations>,
    pub(crate) constraints: Vec<Constraint>,
}

/// A background's events within the mass bins.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Yield {
    pub(crate) name: String,
    #[serde(rename = "yield")]
    pub(crate) events: Fitted,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct TemplateSize {
    pub(crate) cells: usize,
    /// The number of unweighted events that the simulation is worth, once it is weighted to the fit.
    pub(crate) effective_events: f64,
    /// The share of the cells' variance that the simulation and the backgrounds' samples give.
    pub(crate) variance_share: f64,
}

/// The correlations between the parameters of one channel's fit.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Correlations {
    pub(crate) channel: &'static str,
    pub(crate) parameters: Vec<String>,
    pub(crate) matrix: Vec<Vec<f64>>,
}

/// A constrained parameter's shift from its centre, and its fitted error, in widths of the constraint.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Constraint {
    pub(crate) name: String,
    pub(crate) pull: f64,
    pub(crate) error: f64,
}

/// The error is `None` for a fixed parameter, or if the fit has no covariance.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Fitted {
    pub(crate) value: f64,
    pub(crate) error: Option<f64>,
}

/// The waves' shares of a bin's accepted signal.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct BinWaves {
    pub(crate) m_lo: f64,
    pub(crate) m_hi: f64,
    pub(crate) s_share: Fitted,
    pub(crate) p_share: Fitted,
    pub(crate) d_share: Option<Fitted>,
    /// The χ² of the bin's moments, or `None` if it has too few events.
    pub(crate) chi2: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Goodness {
    pub(crate) chi2: f64,
    pub(crate) ndf: usize,
    pub(crate) p_value: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct FittedWaves {
    #[serde(skip)]
    pub(crate) is_binned: bool,
    pub(crate) converged: bool,
    /// What the rate is normalised with, in words.
    pub(crate) normalisation: String,
    /// Factors on the model's g/f and F₁/f.
    pub(crate) g_ratio: Fitted,
    pub(crate) longitudinal_ratio: Fitted,
    pub(crate) s_wave_slope: Fitted,
    /// The bins that have enough events.
    pub(crate) bins: Vec<BinWaves>,
    pub(crate) goodness_of_fit: Option<Goodness>,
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
    pub(crate) fn new(chi2: f64, ndf: usize) -> Option<Self> {
        (ndf > 0).then(|| Self {
            chi2,
            ndf,
            p_value: p_value_of(chi2, ndf),
        })
    }

    pub(crate) fn in_words(&self) -> String {
        let p_value = match self.p_value {
            tiny @ ..1e-3 => format!("{tiny:.1e}"),
            usual => format!("{usual:.3}"),
        };
        format!(
            "χ² = {:.1} for {} degrees of freedom, p = {p_value}",
            self.chi2, self.ndf
        )
    }
}
