//! The report of `b-to-pi`.

mod curves;
mod ellipses;

use crate::b_to_pi::Fit;
use crate::report::canvas::literal;
use crate::report::page::Report;
use semilep_core::error::Result;
use std::path::Path;

impl Fit {
    /// Writes `report.html`, its figures as SVG, the numbers as JSON and CSV, and the inputs into `folder`.
    pub fn write_report(&self, folder: &Path, overwrite: bool) -> Result<()> {
        self.report()?.write(folder, overwrite)
    }

    #[doc(hidden)]
    pub fn report(&self) -> Result<Report> {
        let mut report = Report::new(
            "B → πℓν and the tree amplitude of B⁰ → π⁺π⁻",
            "b_to_pi",
            self,
        )?;
        self.warnings
            .iter()
            .for_each(|warning| report.warning(warning));
        report.heading("Global fit");
        report.paragraph(&literal(&self.summary()));
        report.table(&self.parameter_table());
        report.table(&self.source_table());
        report.figure(
            "spectrum",
            &curves::spectrum(self),
            "The spectrum of $B^{0} → π^{−}ℓ^{+}ν$. The band is one standard deviation.",
        );
        report.figure(
            "form_factor",
            &curves::form_factor(self),
            "The form factor. A source given as BCL coefficients is drawn at a few correlated points.",
        );
        if let Some(figure) = ellipses::figure(self) {
            report.figure(
                "ellipses",
                &figure,
                "Error ellipses in the parabolic approximation. The dashed ones are slices, as in Fig. 1 of Luo and Rosner. \
                 $|T|^{2}$ is the tree branching fraction in units of 10^{−6}.",
            );
        }
        report.heading("Two-body decays");
        report.table(&self.amplitude_table());
        report.paragraph(&literal(&self.a1_note()));
        if let Some(comparison) = &self.comparison {
            report.heading(&format!("Beside {}", comparison.publication));
            report.table(&comparison.table());
            report.paragraph(&literal(&comparison.notes.join(" ")));
        }
        report.csv("results", &self.csv_table());
        report.provenance("Input set", self.inputs.name());
        report.provenance("Shape", self.shape);
        report.attachment("Inputs", "inputs.toml", self.inputs.to_toml());
        Ok(report)
    }
}
