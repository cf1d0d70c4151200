//! The report of `study`.

use super::analysis_report::{ASYMMETRY_CAPTION, add_csv_files, add_phase_figure};
use super::{angles, asymmetries, labels, mass_spectrum, pole};
use crate::report::canvas::literal;
use crate::report::page::Report;
use crate::studies::study::Study;
use semilep_core::error::Result;
use semilep_data::settings::Extra;
use std::path::Path;

impl Study {
    /// Writes `report.html`, its figures as SVG, and the numbers as JSON and CSV into `folder`.
    pub fn write_report(&self, folder: &Path, overwrite: bool) -> Result<()> {
        self.report()?.write(folder, overwrite)
    }

    #[doc(hidden)]
    pub fn report(&self) -> Result<Report> {
        let mut report = Report::new("Sensitivity of B → Dπℓν to the Dπ phase", "study", self)?;
        report.label.clone_from(&self.style.label);
        let introduction = if self.style.shows(Extra::Paper) {
            "Our results beside those of Du et al. (arXiv:2509.12133)."
        } else {
            ""
        };
        report.paragraph(&literal(
            &[
                introduction,
                &self.description(),
                &self.truth(),
                self.interval_note(),
            ]
            .join(" "),
        ));
        self.warnings
            .iter()
            .for_each(|warning| report.warning(warning));

        report.heading("Pole of the $D_{0}^{*}$");
        report.table(&self.pole_table());
        let named: Vec<_> = self
            .scenarios
            .iter()
            .map(|scenario| (labels::scenario(&scenario.name), &scenario.analysis))
            .collect();
        report.figure(
            "pole",
            &pole::of_scenarios(&named),
            "The 68% region of the pole in each scenario, as in the paper's Fig. 4. A straight edge is where the bare mass of the $K$ matrix reaches infinity.",
        );
        report.heading("Scattering length");
        report.table(&self.length_table());
        if let Some(featured) = self.featured() {
            let label = format!("Pseudo-data, {}", labels::scenario(&featured.name));
            add_phase_figure(
                &mut report,
                &featured.analysis,
                &label,
                "The phase and the fit that gives the scattering length, as in the paper's Fig. 5.",
            );
            report.heading("Two and three terms");
            report.preformatted(&format!(
                "At {}:\n\n{}",
                featured.name,
                featured.analysis.comparison()
            ));
            report.heading("Phases and asymmetries");
            report.table(&self.phase_table());
            report.figure(
                "asymmetries",
                &asymmetries::figure(&featured.analysis, &label),
                ASYMMETRY_CAPTION,
            );
        }
        if let Some(uncertainty) = &self.model_uncertainty {
            report.heading("Model uncertainty");
            report.table(&uncertainty.table(&self.scenarios));
            report.paragraph(&literal(uncertainty.note()));
            report.csv("model_uncertainty", &uncertainty.csv_table());
        }
        report.heading("The model and the sample");
        report.figure(
            "mass_spectrum",
            &mass_spectrum::figure(&self.model, &self.projections),
            "The mass spectrum by partial wave. The waves do not interfere in it.",
        );
        report.figure(
            "angles",
            &angles::figure(&self.model, &self.projections),
            "The other four variables, over the whole mass range.",
        );
        report.csv("scenarios", &self.csv_table());
        add_csv_files(
            &mut report,
            Some("luminosity_fb"),
            self.scenarios()
                .map(|(luminosity, analysis)| (Some(luminosity), analysis)),
        );

        report.provenance("Method", self.method);
        report.provenance("Seed", self.seed);
        report.provenance("Backend", &self.device);
        report.provenance("Events for 1/fb", format!("{:.5}", self.events_per_fb));
        report.attachment("Model", "model.toml", self.model.to_toml());
        Ok(report)
    }
}
