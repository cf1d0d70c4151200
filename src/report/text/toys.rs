//! A toy study as text.

use super::analysis::{capitalised, significance_text};
use crate::studies::toys::ToyStudy;
use crate::studies::toys::summary::{BAND, Band, Recovery, ToySummary};
use semilep_core::table::Table;
use std::fmt;

impl Band {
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

impl Recovery {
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

impl ToySummary {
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
        let reference = format!("Δχ² of {}", self.reference);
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
                reference.as_str(),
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
                BAND[i] > 1.0 - self.shares.significance_is_bound,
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
        let all_in_bins = (self.expected_events_in_bins / self.expected_events - 1.0).abs() < 1e-3;
        let in_bins = if all_in_bins {
            String::new()
        } else if self.expected_events_in_bins > self.expected_events {
            format!(", {:.1} with backgrounds", self.expected_events_in_bins)
        } else {
            format!(", {:.1} in the mass bins", self.expected_events_in_bins)
        };
        writeln!(
            out,
            "{} toys from index {} at {}/fb ({:.1} events each{in_bins}), method {}, drawn as {}, seed {}, form {}",
            self.toys,
            self.first_toy,
            self.luminosity_fb,
            self.expected_events,
            self.method,
            self.level,
            self.seed,
            self.form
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
            "{}: median {kind} significance {median}, 68% of toys from {lower} to {upper}",
            capitalised(&self.reference)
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

impl fmt::Display for ToyStudy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().fmt(out)
    }
}
