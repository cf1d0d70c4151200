//! What the unbinned fit finds besides the phases.

use super::covariance::Covariance;
use super::fit::{FIXED, Fit, Problem};
use super::goodness::MOMENTS;
use super::sample::{Norm, OWN, Parameters, SIZES};
use crate::events::MassBins;
use crate::table::Table;
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};
use std::fmt;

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
pub(crate) struct LikelihoodReport {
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

fn shares(norm: &Norm, x: &Parameters) -> [f64; SIZES] {
    let integrals = norm.of_waves(x);
    let parts: [f64; SIZES] = std::array::from_fn(|wave| integrals[wave] * x[wave] * x[wave]);
    parts.map(|part| part / parts.iter().sum::<f64>())
}

impl LikelihoodReport {
    /// `used` has the mass bin of each sample and the χ² of its moments.
    pub(super) fn new(
        problem: &Problem<'_>,
        fit: &Fit,
        covariance: Option<&Covariance>,
        (bins, used): (&MassBins, &[(usize, Option<f64>)]),
        normalisation: String,
    ) -> Option<Self> {
        let first = fit.points.first()?;
        let [g_ratio, longitudinal_ratio, s_wave_slope] = [0, 1, 2].map(|i| Fitted {
            value: first[OWN + i],
            error: covariance
                .filter(|_| problem.precisions[i] < FIXED)
                .map(|all| all.error(0, &Parameters::ith(OWN + i, 1.0))),
        });
        let of_bin = |(sample, &(bin, chi2)): (usize, &(usize, Option<f64>))| {
            let (norm, x) = (&problem.samples[sample].norm, &fit.points[sample]);
            let [p_share, s_share, d_share] = [0, 1, 2].map(|wave| {
                let value = shares(norm, x)[wave];
                let gradient = Parameters::from_fn(|i, _| {
                    let step = 1e-6 * if i < SIZES && x[i] != 0.0 { x[i] } else { 1.0 };
                    if i == 2 && !problem.d_wave {
                        0.0
                    } else {
                        (shares(norm, &(x + Parameters::ith(i, step)))[wave] - value) / step
                    }
                });
                Fitted {
                    value,
                    error: covariance.map(|all| all.error(sample, &gradient)),
                }
            });
            let (m_lo, m_hi) = (bins.edges()[bin], bins.edges()[bin + 1]);
            BinWaves {
                m_lo,
                m_hi,
                s_share,
                p_share,
                d_share: problem.d_wave.then_some(d_share),
                chi2,
            }
        };
        let tested: Vec<f64> = used.iter().filter_map(|(_, chi2)| *chi2).collect();
        let free = problem
            .precisions
            .iter()
            .filter(|precision| **precision < 1.0)
            .count();
        let (chi2, ndf) = (
            tested.iter().sum(),
            (MOMENTS * tested.len()).saturating_sub(free * tested.len() / used.len()),
        );
        Some(Self {
            converged: fit.converged,
            normalisation,
            g_ratio,
            longitudinal_ratio,
            s_wave_slope,
            bins: used.iter().enumerate().map(of_bin).collect(),
            goodness_of_fit: ChiSquared::new(ndf as f64).ok().map(|law| Goodness {
                chi2,
                ndf,
                p_value: law.sf(chi2),
            }),
        })
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.converged {
            warnings.push("the unbinned fit did NOT converge".to_owned());
        }
        if let Some(test) = self.goodness_of_fit.filter(|test| test.p_value < 1e-3) {
            warnings.push(format!(
                "the likelihood does not describe the events ({test}), so its phases may be biased; the acceptance, a background, the resolution, a D wave or the lepton's mass can cause that"
            ));
        }
        warnings
    }

    pub(crate) fn summary(&self) -> String {
        let goodness = self
            .goodness_of_fit
            .map_or("too few events".to_owned(), |test| test.to_string());
        format!(
            "Unbinned fit, normalised with {}.\n  Factors on the model's g/f {} and F₁/f {}; further S-wave slope {}.\n  Goodness of fit: {goodness}.",
            self.normalisation, self.g_ratio, self.longitudinal_ratio, self.s_wave_slope
        )
    }

    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new([
            "M (GeV)",
            "S share",
            "P share",
            "D share",
            "χ² of 15 moments",
        ]);
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "–".to_owned());
        for bin in &self.bins {
            table.row([
                format!("{:.3}–{:.3}", bin.m_lo, bin.m_hi),
                bin.s_share.to_string(),
                bin.p_share.to_string(),
                or_dash(bin.d_share.map(|share| share.to_string())),
                or_dash(bin.chi2.map(|chi2| format!("{chi2:.1}"))),
            ]);
        }
        table
    }
}

impl fmt::Display for Fitted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.3}", self.value)?;
        self.error
            .map_or(Ok(()), |error| write!(out, " ± {error:.3}"))
    }
}

impl fmt::Display for Goodness {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "χ² = {:.1} for {} degrees of freedom, p = {:.3}",
            self.chi2, self.ndf, self.p_value
        )
    }
}

impl fmt::Display for LikelihoodReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n\n{}", self.summary(), self.table())
    }
}
