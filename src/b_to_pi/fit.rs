//! The global χ² fit (Section IV).

use super::amplitudes::Amplitudes;
use super::estimate::Estimate;
use super::form_factor::Parameter;
use super::published::Comparison;
use super::{Inputs, Kind, Measurement, Rate, Shape};
use crate::error::{Error, Result};
use crate::math::cost::{Cost, LeastSquares};
use crate::math::minimiser::{Minimiser, Minimum};
use nalgebra::{DMatrix, DVector};
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};

/// The result of [`Inputs::fit`]. It prints as text and serialises to the JSON of `semilep b-to-pi`.
#[derive(Clone, Debug, Serialize)]
pub struct Fit {
    #[serde(rename = "inputs")]
    name: String,
    pub(crate) shape: Shape,
    pub(super) a1: f64,
    vub: f64,
    b_tree: f64,
    r_pipi: f64,
    chi2: f64,
    pub(super) ndf: usize,
    pub(super) p_value: Option<f64>,
    pub(super) converged: bool,
    /// |V_ub|, then those of the shape.
    pub(crate) parameters: Vec<Fitted>,
    pub(super) covariance: Option<Vec<Vec<f64>>>,
    pub(super) form_factor_at_zero: Fitted,
    pub(super) branching_fraction: Fitted,
    /// With the fit's error alone.
    pub(super) fitted_b_tree: Fitted,
    pub(super) sources: Vec<SourceChi2>,
    pub(super) amplitudes: Amplitudes,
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
    pub(super) error: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct SourceChi2 {
    pub(super) name: String,
    pub(super) citation: String,
    pub(super) points: usize,
    pub(super) chi2: f64,
}

/// The χ² of an input set.
pub(super) struct Problem<'a> {
    inputs: &'a Inputs,
    pub(super) measurements: Vec<Measurement>,
    parameters: Vec<Parameter>,
    minimiser: Minimiser,
    ndf: usize,
}

impl<'a> Problem<'a> {
    pub(super) fn new(inputs: &'a Inputs) -> Result<Self> {
        let measurements = inputs.measurements()?;
        let spectra = inputs
            .set
            .sources
            .iter()
            .filter(|source| source.kind == Kind::Spectrum)
            .count();
        if spectra == 0 || spectra == measurements.len() {
            return Err(Error::input(
                "the fit needs a spectrum, and a form factor or a |Vub| to normalise it",
            ));
        }
        let vub = Parameter {
            name: "|Vub|".to_owned(),
            start: 3.7,
            bounds: (0.0, f64::INFINITY),
        };
        let parameters: Vec<_> = std::iter::once(vub)
            .chain(inputs.set.shape.parameters())
            .collect();
        let points: usize = measurements
            .iter()
            .map(|measurement| measurement.values.len())
            .sum();
        let ndf = points.checked_sub(parameters.len()).ok_or_else(|| {
            Error::input(format!("|Vub| and the shape `{}` have {} parameters, but there are only {points} data points", inputs.set.shape, parameters.len()))
        })?;
        let bound = |minimiser: Minimiser, (i, parameter): (usize, &Parameter)| {
            minimiser.bounded(i, parameter.bounds.0, parameter.bounds.1)
        };
        let minimiser = parameters
            .iter()
            .enumerate()
            .fold(Minimiser::new(parameters.len()), bound);
        Ok(Self {
            inputs,
            measurements,
            parameters,
            minimiser,
            ndf,
        })
    }

    fn cost(&self) -> impl Cost + '_ {
        LeastSquares(|x: &[f64]| {
            self.measurements
                .iter()
                .flat_map(|measurement| measurement.pulls(&self.inputs.rate(x)))
                .collect::<Vec<_>>()
        })
    }

    pub(super) fn minimum(&self) -> Minimum {
        let start: Vec<_> = self
            .parameters
            .iter()
            .map(|parameter| parameter.start)
            .collect();
        self.minimiser.minimise(&self.cost(), &start)
    }
}

impl Inputs {
    /// Fits |V_ub| and the form factor to all sources, and derives the two-body amplitudes.
    pub fn fit(&self) -> Result<Fit> {
        let problem = Problem::new(self)?;
        let (minimum, minimiser) = (problem.minimum(), &problem.minimiser);
        if !minimum.value.is_finite() {
            return Err(Error::Computation(
                "the χ² of these inputs is not finite".to_owned(),
            ));
        }
        let (cost, best) = (problem.cost(), minimum.x.as_slice());
        let covariance = minimiser.hesse(&cost, &minimum);

        let parameter = |(i, parameter): (usize, &Parameter)| Fitted {
            name: parameter.name.clone(),
            profile: Estimate::within(best[i], minimiser.minos(&cost, &minimum, i, 1.0)),
            error: covariance
                .as_ref()
                .map(|covariance| covariance[(i, i)].sqrt()),
        };
        let derived = |name: &str, of_rate: fn(&Rate) -> f64| {
            let quantity = |x: &[f64]| of_rate(&self.rate(x));
            Fitted {
                name: name.to_owned(),
                profile: Estimate::within(
                    quantity(best),
                    minimiser.interval_of(&cost, &minimum, &quantity, |_| 1.0),
                ),
                error: covariance
                    .as_ref()
                    .map(|covariance| propagated(covariance, best, &quantity)),
            }
        };
        let parameters: Vec<_> = problem
            .parameters
            .iter()
            .enumerate()
            .map(parameter)
            .collect();
        let fitted_b_tree = derived("B_tree", |rate| rate.b_tree());
        let amplitudes = Amplitudes::new(
            fitted_b_tree.profile,
            None,
            &self.set.constants,
            &self.set.two_body,
        );
        let source_chi2 = |(measurement, source): (&Measurement, &super::Source)| SourceChi2 {
            name: source.name.clone(),
            citation: source.citation.clone(),
            points: source.values.len(),
            chi2: measurement.chi2(&self.rate(best)),
        };
        let mut fit = Fit {
            name: self.set.name.clone(),
            shape: self.set.shape,
            a1: self.set.constants.a1,
            vub: best[0],
            b_tree: fitted_b_tree.profile.value,
            r_pipi: amplitudes.r_pipi.value,
            chi2: minimum.value,
            ndf: problem.ndf,
            p_value: ChiSquared::new(problem.ndf as f64)
                .ok()
                .map(|distribution| distribution.sf(minimum.value)),
            converged: minimum.converged(),
            warnings: warnings(&problem, &minimum, &amplitudes),
            parameters,
            covariance: covariance.as_ref().map(|covariance| {
                covariance
                    .row_iter()
                    .map(|row| row.iter().copied().collect())
                    .collect()
            }),
            form_factor_at_zero: derived("F(0)", |rate| rate.form_factor(0.0)),
            branching_fraction: derived("B(B⁰ → π⁻ℓ⁺ν)", |rate| {
                rate.integral(0.0, rate.q2_max())
            }),
            fitted_b_tree,
            sources: problem
                .measurements
                .iter()
                .zip(&self.set.sources)
                .map(source_chi2)
                .collect(),
            amplitudes,
            comparison: None,
            inputs: self.clone(),
            measurements: problem.measurements.clone(),
        };
        fit.comparison = self
            .set
            .compare_with
            .map(|publication| publication.beside(&fit))
            .transpose()?;
        Ok(fit)
    }
}

fn warnings(problem: &Problem, minimum: &Minimum, amplitudes: &Amplitudes) -> Vec<String> {
    let with_caveat = problem
        .inputs
        .set
        .sources
        .iter()
        .filter(|source| !source.caveat.is_empty());
    let mut warnings: Vec<_> = with_caveat
        .map(|source| format!("{}: {}", source.name, source.caveat))
        .collect();
    if !minimum.converged() {
        warnings.push(format!("The fit has {}.", minimum.status));
    }
    for (i, parameter) in problem.parameters.iter().enumerate() {
        if problem.minimiser.is_at_bound(minimum.x.as_slice(), i) {
            warnings.push(format!(
                "{} is at its bound, where the parabolic errors hold it fixed.",
                parameter.name
            ));
        }
    }
    if amplitudes.b_tree_bound >= amplitudes.b_tree.value {
        warnings.push(
            "The bound from π⁺π⁰ lies above the fitted B_tree, so the interval is not truncated."
                .to_owned(),
        );
    }
    warnings
}

fn propagated(covariance: &DMatrix<f64>, at: &[f64], quantity: &impl Cost) -> f64 {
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
