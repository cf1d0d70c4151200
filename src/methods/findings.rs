//! What a method finds besides the phases.

use crate::stats::confidence::p_value_of;
use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub(crate) waves: Option<FittedWaves>,
    pub(crate) warnings: Vec<String>,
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
    /// Of the bin's moments. `None` if it has too few events.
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
    pub(crate) converged: bool,
    /// In words.
    pub(crate) normalisation: String,
    /// Factors on the model's g/f and F₁/f.
    pub(crate) g_ratio: Fitted,
    pub(crate) longitudinal_ratio: Fitted,
    pub(crate) s_wave_slope: Fitted,
    /// Those that have enough events.
    pub(crate) bins: Vec<BinWaves>,
    pub(crate) goodness_of_fit: Option<Goodness>,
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
        format!(
            "χ² = {:.1} for {} degrees of freedom, p = {:.3}",
            self.chi2, self.ndf, self.p_value
        )
    }
}
