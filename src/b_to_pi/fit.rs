//! The global χ² fit (Section IV).

use super::amplitudes::Amplitudes;
use super::estimate::Estimate;
use super::form_factor::Parameter;
use super::inputs::Inputs;
use super::problem::Problem;
use super::rate::Rate;
use super::result::{Fit, Fitted, SourceChi2, propagated};
use super::source::{Measurement, Source};
use semilep_core::error::{Error, Result};
use semilep_fit::stats::minimiser::Minimum;
use statrs::distribution::{ChiSquared, ContinuousCDF};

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
        let source_chi2 = |(measurement, source): (&Measurement, &Source)| SourceChi2 {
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
