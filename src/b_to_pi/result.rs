//! The result of the fit.

use super::amplitudes::Amplitudes;
use super::estimate::Estimate;
use super::form_factor::Shape;
use super::inputs::Inputs;
use super::rate::Rate;
use super::source::Measurement;
use nalgebra::{DMatrix, DVector};
use semilep_fit::stats::cost::Cost;
use serde::Serialize;

/// The result of [`Inputs::fit`]. It prints as text and serialises to the JSON of `semilep b-to-pi`.
#[derive(Clone, Debug, Serialize)]
pub struct Fit {
    #[serde(rename = "inputs")]
    pub(crate) name: String,
    pub(crate) shape: Shape,
    pub(crate) a1: f64,
    pub(crate) vub: f64,
    pub(crate) b_tree: f64,
    pub(crate) r_pipi: f64,
    pub(crate) chi2: f64,
    pub(crate) ndf: usize,
    pub(crate) p_value: Option<f64>,
    pub(crate) converged: bool,
    /// |V_ub|, then those of the shape.
    pub(crate) parameters: Vec<Fitted>,
    pub(crate) covariance: Option<Vec<Vec<f64>>>,
    pub(crate) form_factor_at_zero: Fitted,
    pub(crate) branching_fraction: Fitted,
    /// With the fit's error alone.
    pub(crate) fitted_b_tree: Fitted,
    pub(crate) sources: Vec<SourceChi2>,
    pub(crate) amplitudes: Amplitudes,
    pub(crate) comparison: Option<Comparison>,
    pub(crate) warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) inputs: Inputs,
    #[serde(skip)]
    pub(crate) measurements: Vec<Measurement>,
}

/// A fitted quantity with its profile errors, at Δχ² = 1, and its parabolic error.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Fitted {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) profile: Estimate,
    pub(crate) error: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SourceChi2 {
    pub(crate) name: String,
    pub(crate) citation: String,
    pub(crate) points: usize,
    pub(crate) chi2: f64,
}

/// A publication's figures beside ours.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Comparison {
    pub(crate) publication: &'static str,
    pub(crate) rows: Vec<Row>,
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Row {
    pub(crate) quantity: String,
    pub(crate) published: String,
    pub(crate) ours: Estimate,
    pub(crate) reproduced: bool,
}

pub(super) fn propagated(covariance: &DMatrix<f64>, at: &[f64], quantity: &impl Cost) -> f64 {
    let mut slope = DVector::zeros(at.len());
    quantity.gradient(at, slope.as_mut_slice());
    (covariance * &slope).dot(&slope).sqrt()
}

impl Fit {
    /// |V_ub| in units of 10⁻³.
    pub fn vub(&self) -> f64 {
        self.vub
    }

    /// B(B⁰ → π⁺π⁻) from the tree amplitude alone, in units of 10⁻⁶.
    pub fn b_tree(&self) -> f64 {
        self.b_tree
    }

    /// The measured B(B⁰ → π⁺π⁻) over [`Self::b_tree`].
    pub fn r_pipi(&self) -> f64 {
        self.r_pipi
    }

    /// The χ² at the minimum.
    pub fn chi2(&self) -> f64 {
        self.chi2
    }

    /// The fitted F₊ at `q2`, in GeV².
    pub fn form_factor(&self, q2: f64) -> f64 {
        self.inputs.rate(&self.best()).form_factor(q2)
    }

    /// The fitted dB/dq² of B⁰ → π⁻ℓ⁺ν at `q2`, in 10⁻⁶/GeV².
    pub fn rate(&self, q2: f64) -> f64 {
        let physical = (0.0..=self.inputs.set.constants.q2_max()).contains(&q2);
        if physical {
            self.inputs.rate(&self.best()).density(q2)
        } else {
            0.0
        }
    }

    /// The fitted branching fraction of B⁰ → π⁻ℓ⁺ν between two values of q², in units of 10⁻⁶.
    pub fn partial_branching_fraction(&self, low: f64, high: f64) -> f64 {
        let physical = |q2: f64| q2.clamp(0.0, self.inputs.set.constants.q2_max());
        self.inputs
            .rate(&self.best())
            .integral(physical(low), physical(high))
    }

    pub(crate) fn best(&self) -> Vec<f64> {
        self.parameters
            .iter()
            .map(|parameter| parameter.profile.value)
            .collect()
    }

    pub(crate) fn covariance(&self) -> Option<DMatrix<f64>> {
        let rows = self.covariance.as_ref()?;
        Some(DMatrix::from_fn(rows.len(), rows.len(), |i, j| rows[i][j]))
    }

    /// A function of the rate at the best fit, and its derivatives by the parameters.
    pub(crate) fn with_slope(&self, of_rate: impl Fn(&Rate) -> f64) -> (f64, DVector<f64>) {
        let mut slope = DVector::zeros(self.parameters.len());
        let quantity = |x: &[f64]| of_rate(&self.inputs.rate(x));
        (quantity.gradient(&self.best(), slope.as_mut_slice()), slope)
    }

    /// A function of the rate at the best fit, and its parabolic error, which is NaN if there is none.
    pub(crate) fn with_error(&self, of_rate: impl Fn(&Rate) -> f64) -> (f64, f64) {
        let (best, quantity) = (self.best(), |x: &[f64]| of_rate(&self.inputs.rate(x)));
        (
            quantity(&best),
            self.covariance().map_or(f64::NAN, |covariance| {
                propagated(&covariance, &best, &quantity)
            }),
        )
    }
}
