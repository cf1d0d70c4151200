//! The reports of `toys` and `significance`.

mod coverage;
mod luminosity;
mod pulls;
mod statistic;

use crate::report::canvas::{Series, grid};
use crate::report::page::Report;
use crate::studies::significance::Significances;
use crate::studies::toys::ToyStudy;
use semilep_core::error::Result;
use semilep_fit::stats::distribution::Histogram;
use std::path::Path;

/// A histogram of shares as a probability density.
fn density(histogram: &Histogram) -> Series {
    let Histogram { low, high, shares } = histogram;
    let per_unit = shares.len() as f64 / (high - low);
    Series::steps(
        &grid(*low, *high, shares.len() + 1).collect::<Vec<_>>(),
        shares.iter().map(|share| share * per_unit),
    )
    .filled()
}

impl ToyStudy {
    /// Writes `report.html`, its figures as SVG, and the numbers as JSON and CSV into `folder`.
    pub fn write_report(&self, folder: &Path, overwrite: bool) -> Result<()> {
        self.report()?.write(folder, overwrite)
    }

    #[doc(hidden)]
    pub fn report(&self) -> Result<Report> {
        let summary = self.summary();
        let mut report = Report::new("Toy experiments of B → Dπℓν", "toys", &summary)?;
        report.label.clone_from(&self.label);
        report.preformatted(&summary.to_string());
        report.heading("Coverage");
        report.figure(
            "coverage",
            &coverage::figure(&summary),
            "Left: the share of all toys whose 68% region or interval holds the truth. The phases' intervals are never calibrated. \
             Right: the coverage that a region of the pole would have at a fixed Δ$χ^{2}$.",
        );
        report.heading("Pulls");
        report.figure(
            "pulls",
            &pulls::figure(&summary),
            "The deviation from the truth over each toy's own error.",
        );
        report.heading(&format!("Test of the {}", summary.reference));
        report.figure(
            "test_statistic",
            &statistic::of_toys(&summary),
            "Δ$χ^{2}$ of the reference and of the true one, in toys of the model. \
             The command significance adds toys of the reference.",
        );
        report.csv("recovery", &pulls::csv_table(&summary));
        report.provenance("Method", &summary.method);
        report.provenance("Seed", summary.seed);
        report.attachment("Model", "model.toml", self.model_toml());
        Ok(report)
    }
}

impl Significances {
    /// Writes `report.html`, its figures as SVG, and the numbers as JSON and CSV into `folder`.
    pub fn write_report(&self, folder: &Path, overwrite: bool) -> Result<()> {
        self.report()?.write(folder, overwrite)
    }

    #[doc(hidden)]
    pub fn report(&self) -> Result<Report> {
        let mut report = Report::new(
            &format!("Significance against the {}", self.reference),
            "significance",
            self,
        )?;
        report.label.clone_from(&self.style.label);
        report.preformatted(&self.to_string());
        report.figure(
            "significance",
            &luminosity::figure(self),
            "The median significance over toys of the model, two-sided. A triangle is a lower bound, where the toys ran out.",
        );
        report.figure(
            "test_statistic",
            &statistic::under_both_hypotheses(self),
            "The test statistic under both hypotheses. The $p$-value is the share of the reference's toys beyond the model's median.",
        );
        report.figure("tail", &statistic::tails(self), "The probability that the reference gives a larger Δ$χ^{2}$. The markers are at the model's medians.");
        report.csv("significance", &luminosity::csv_table(self));
        report.provenance("Method", self.method);
        report.provenance("Seed", self.seed);
        report.provenance("Toys for each hypothesis", self.calibration_toys);
        report.attachment("Model", "model.toml", self.model.to_toml());
        Ok(report)
    }
}
