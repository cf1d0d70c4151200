//! The result of a toy study, as JSON and as text. `docs/toys.md` explains the keys.

use super::distribution::{Distribution, Histogram};
use super::study::ToyStudy;
use super::tally::{Estimates, Mark, Plain};
use crate::analysis::levels::CONFIDENCE_68;
use crate::analysis::text::significance_text;
use crate::io::provenance::Run;
use crate::table::Table;
use serde::Serialize;
use std::fmt;

/// The quantile levels of a median and of the ends of its 68% band.
const LEVELS: [f64; 3] = [0.5, 0.5 - 0.5 * CONFIDENCE_68, 0.5 + 0.5 * CONFIDENCE_68];

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ToySummary {
    pub(crate) toys: u64,
    pub(crate) first_toy: u64,
    pub(crate) failed: u64,
    pub(crate) method: String,
    pub(crate) luminosity_fb: f64,
    pub(crate) expected_events: f64,
    /// `events` or `cells`.
    pub(crate) level: &'static str,
    pub(crate) seed: u64,
    pub(crate) calibrated: bool,
    pub(crate) coverage: Coverage,
    pub(crate) shares: Shares,
    pub(crate) events: Band,
    pub(crate) pole_mass: Recovery,
    pub(crate) pole_width: Recovery,
    pub(crate) inverse_scattering_length: Recovery,
    /// From the band of 1/a. A value beyond 1/a = 0 is `None`.
    pub(crate) scattering_length: Band,
    pub(crate) lower_limit_90: Band,
    pub(crate) delta0_deg: Vec<Recovery>,
    /// Δχ² of the true pole, nominally a χ² with two degrees of freedom.
    pub(crate) true_pole_delta_chi2: Statistic,
    /// Against the listed D0*(2300).
    pub(crate) reference_delta_chi2: Statistic,
    pub(crate) significance: Band,
    pub(crate) runs: Vec<Run>,
    pub(crate) warnings: Vec<String>,
}

/// Shares of all toys, failed ones included.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Coverage {
    pub(crate) pole_68: f64,
    pub(crate) scattering_length_68: f64,
    /// The end of a two-sided 90% interval: 95% for Gaussian errors.
    pub(crate) lower_limit_90: f64,
    /// The binomial error of a coverage of 68%.
    pub(crate) error: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Shares {
    pub(crate) failed: f64,
    pub(crate) no_pole: f64,
    pub(crate) pole_on_real_axis: f64,
    pub(crate) infinite_m_r: f64,
    pub(crate) negative_scattering_length: f64,
    /// The calibration's toys ran out, and the significance is a lower bound.
    pub(crate) significance_is_bound: f64,
}

/// A median and the central 68% of the toys.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Band {
    pub(crate) median: Option<f64>,
    pub(crate) lower: Option<f64>,
    pub(crate) upper: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Statistic {
    #[serde(flatten)]
    pub(crate) band: Band,
    pub(crate) histogram: Histogram,
}

/// How well the toys recover one quantity.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Recovery {
    pub(crate) truth: f64,
    /// The toys that have a value.
    pub(crate) toys: u64,
    #[serde(flatten)]
    pub(crate) band: Band,
    /// The mean minus the truth.
    pub(crate) bias: Option<f64>,
    /// The standard deviation.
    pub(crate) spread: Option<f64>,
    pub(crate) coverage_68: f64,
    pub(crate) pull_mean: Option<f64>,
    pub(crate) pull_width: Option<f64>,
    /// Unlike the mean and the width, it is not swayed by a few toys with tiny errors.
    pub(crate) pull_band: Band,
    pub(crate) pulls: Histogram,
}

impl Band {
    fn of(distribution: &Distribution, origin: f64) -> Self {
        let [median, lower, upper] =
            LEVELS.map(|level| distribution.quantile(level).map(|value| origin + value));
        Self {
            median,
            lower,
            upper,
        }
    }

    fn cells(&self, scale: f64, decimals: usize) -> [String; 2] {
        let text = |value: Option<f64>| {
            value.map_or("∞".to_owned(), |value| {
                format!("{:.decimals$}", scale * value)
            })
        };
        [
            text(self.median),
            format!("[{}, {}]", text(self.lower), text(self.upper)),
        ]
    }
}

impl Statistic {
    fn of(distribution: &Distribution) -> Self {
        let end = distribution.quantile(0.99).unwrap_or(0.0).max(10.0).ceil();
        Self {
            band: Band::of(distribution, 0.0),
            histogram: distribution.histogram(0.0, end, 50),
        }
    }
}

impl Recovery {
    fn of(estimates: &Estimates, truth: f64, toys: f64) -> Self {
        let (bias, spread) = estimates.deviations.moments().unzip();
        let (pull_mean, pull_width) = estimates.pulls.moments().unzip();
        Self {
            truth,
            toys: estimates.deviations.count(),
            band: Band::of(&estimates.deviations, truth),
            bias,
            spread,
            coverage_68: estimates.covered as f64 / toys,
            pull_mean,
            pull_width,
            pull_band: Band::of(&estimates.pulls, 0.0),
            pulls: estimates.pulls.histogram(-5.0, 5.0, 40),
        }
    }

    fn row(&self, name: &str, scale: f64, decimals: usize) -> Vec<String> {
        let text = |value: Option<f64>, scale: f64, decimals: usize| {
            value.map_or("–".to_owned(), |value| {
                format!("{:.decimals$}", scale * value)
            })
        };
        let [median, band] = if self.toys > 0 {
            self.band.cells(scale, decimals)
        } else {
            ["–", "–"].map(str::to_owned)
        };
        vec![
            name.to_owned(),
            text(Some(self.truth), scale, decimals),
            median,
            band,
            text(self.bias, scale, decimals),
            text(self.pull_mean, 1.0, 2),
            text(self.pull_width, 1.0, 2),
            if self.pull_mean.is_some() {
                self.pull_band.cells(1.0, 1)[1].clone()
            } else {
                "–".to_owned()
            },
            percent(self.coverage_68),
        ]
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

impl ToyStudy {
    pub(crate) fn model_toml(&self) -> String {
        self.settings.model.clone()
    }

    pub(crate) fn summary(&self) -> ToySummary {
        let (tally, settings) = (&self.tally, &self.settings);
        let toys = tally.count(Mark::Any) as f64;
        let share = |mark: Mark| tally.count(mark) as f64 / toys;
        let band = |plain: Plain| Band::of(tally.distribution(plain), 0.0);
        let [pole_mass, pole_width, inverse] =
            [0, 1, 2].map(|i| Recovery::of(&tally.fitted[i], self.truth.fitted()[i], toys));
        let length =
            |inverse: Option<f64>| inverse.filter(|inverse| *inverse > 0.0).map(f64::recip);
        let phases = tally.phases.iter().zip(&self.truth.phases_deg);
        let mut summary = ToySummary {
            toys: tally.count(Mark::Any),
            first_toy: self.range().start,
            failed: tally.count(Mark::Failed),
            method: settings.method.clone(),
            luminosity_fb: settings.luminosity_fb,
            expected_events: settings.expected_events(),
            level: settings.level(),
            seed: settings.seed,
            calibrated: settings.calibration_toys > 0,
            coverage: Coverage {
                pole_68: share(Mark::PoleCovered),
                scattering_length_68: inverse.coverage_68,
                lower_limit_90: share(Mark::LimitHolds),
                error: (CONFIDENCE_68 * (1.0 - CONFIDENCE_68) / toys).sqrt(),
            },
            shares: Shares {
                failed: share(Mark::Failed),
                no_pole: share(Mark::NoPole),
                pole_on_real_axis: share(Mark::PoleOnRealAxis),
                infinite_m_r: share(Mark::InfiniteBareMass),
                negative_scattering_length: share(Mark::NegativeLength),
                significance_is_bound: share(Mark::SignificanceIsBound),
            },
            events: band(Plain::Events),
            pole_mass,
            pole_width,
            scattering_length: Band {
                median: length(inverse.band.median),
                lower: length(inverse.band.upper),
                upper: length(inverse.band.lower),
            },
            inverse_scattering_length: inverse,
            lower_limit_90: band(Plain::LowerLimit),
            delta0_deg: phases
                .map(|(estimates, &truth)| Recovery::of(estimates, truth, toys))
                .collect(),
            true_pole_delta_chi2: Statistic::of(tally.distribution(Plain::TrueRise)),
            reference_delta_chi2: Statistic::of(tally.distribution(Plain::ListedRise)),
            significance: band(Plain::Significance),
            runs: self.runs.clone(),
            warnings: Vec::new(),
        };
        summary.warnings = summary.concerns();
        summary
    }
}

impl ToySummary {
    fn concerns(&self) -> Vec<String> {
        const MANY_FAILED: f64 = 0.05;
        let lowest = self
            .coverage
            .pole_68
            .min(self.coverage.scattering_length_68);
        let undercovers = lowest < CONFIDENCE_68 - (3.0 * self.coverage.error).max(0.03);
        let mut warnings = Vec::new();
        if self.shares.failed > MANY_FAILED {
            warnings.push(format!(
                "a fit failed in {} of the toys; the scattering length needs three mass bins with enough events",
                percent(self.shares.failed)
            ));
        } else if undercovers && !self.calibrated {
            warnings.push("the nominal intervals undercover, and the nominal significance is too high; use --calibrate".to_owned());
        }
        if self.runs.len() > 1 {
            warnings.push("some toys come from another backend, device or release, so no single run gives the same bits".to_owned());
        }
        warnings
    }

    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new([
            "",
            "truth",
            "median",
            "68% of toys",
            "bias",
            "pull mean",
            "pull width",
            "68% of pulls",
            "covered",
        ]);
        table.row(self.pole_mass.row("pole mass (MeV)", 1e3, 1));
        table.row(self.pole_width.row("pole width (MeV)", 1e3, 1));
        table.row(self.inverse_scattering_length.row("1/a (1/fm)", 1.0, 2));
        let true_length = format!("{:.3}", self.inverse_scattering_length.truth.recip());
        for (name, truth, band, decimals) in [
            ("a (fm)", true_length, &self.scattering_length, 3),
            (
                "90% limit on a (fm)",
                String::new(),
                &self.lower_limit_90,
                3,
            ),
            (
                "Δχ² of D0*(2300)",
                String::new(),
                &self.reference_delta_chi2.band,
                1,
            ),
        ] {
            table.row(
                [name.to_owned(), truth]
                    .into_iter()
                    .chain(band.cells(1.0, decimals)),
            );
        }
        for (bin, phase) in self.delta0_deg.iter().enumerate() {
            table.row(phase.row(&format!("δ₀ in bin {bin} (°)"), 1.0, 1));
        }
        table
    }

    /// The median significance and the ends of its band.
    pub(crate) fn significance_texts(&self) -> [String; 3] {
        let values = [
            self.significance.median,
            self.significance.lower,
            self.significance.upper,
        ];
        [0, 1, 2].map(|i| {
            significance_text(
                values[i].unwrap_or(0.0),
                LEVELS[i] > 1.0 - self.shares.significance_is_bound,
            )
        })
    }
}

impl fmt::Display for ToySummary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (coverage, shares) = (&self.coverage, &self.shares);
        let kind = if self.calibrated {
            "calibrated"
        } else {
            "nominal"
        };
        writeln!(
            out,
            "{} toys from index {} at {}/fb ({:.1} events each), method {}, drawn as {}, seed {}",
            self.toys,
            self.first_toy,
            self.luminosity_fb,
            self.expected_events,
            self.method,
            self.level,
            self.seed
        )?;
        for run in &self.runs {
            writeln!(
                out,
                "  {} on {} ({}), semilep {}",
                run.count, run.backend, run.device, run.program_version
            )?;
        }
        writeln!(out, "\n{}", self.table())?;
        writeln!(
            out,
            "Coverage of {kind} 68% regions (± {}): pole {}, scattering length {}",
            percent(coverage.error),
            percent(coverage.pole_68),
            percent(coverage.scattering_length_68)
        )?;
        writeln!(
            out,
            "The 90% lower limit on a holds in {}",
            percent(coverage.lower_limit_90)
        )?;
        let [median, lower, upper] = self.significance_texts();
        writeln!(
            out,
            "Listed D0*(2300): median {kind} significance {median}, 68% of toys from {lower} to {upper}"
        )?;
        writeln!(
            out,
            "Failed fits: {} ({}); they stay in the tally and cover nothing",
            self.failed,
            percent(shares.failed)
        )?;
        writeln!(
            out,
            "M_R infinite {}, pole on the real axis {}, no pole {}, 1/a negative {}",
            percent(shares.infinite_m_r),
            percent(shares.pole_on_real_axis),
            percent(shares.no_pole),
            percent(shares.negative_scattering_length)
        )
    }
}
