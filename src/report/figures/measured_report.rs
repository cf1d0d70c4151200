//! The report of `measure`, open or blinded.

use super::analysis_report::TITLE;
use super::{fit_details, hepdata, impacts, overlay};
use crate::measure::Measured;
use crate::measure::result::Shown;
use crate::report::canvas::literal;
use crate::report::page::Report;
use crate::report::text::analysis::form_table;
use crate::report::text::errors::{Errors, SYSTEMATICS_NOTE, comparison_table, comparison_text};
use crate::report::text::measured::BLINDED;
use crate::report::text::samples::Samples;
use semilep_core::error::Result;
use semilep_core::table::{Table, exact};
use semilep_fit::analysis::groups::GroupComparison;
use std::path::Path;

fn add_result(
    report: &mut Report,
    warnings: &[String],
    errors: &Errors<'_>,
    comparisons: &[GroupComparison],
) {
    warnings.iter().for_each(|warning| report.warning(warning));
    report.heading("Result");
    report.table(&errors.result_table());
    report.paragraph("The intervals are totals. The statistical part is the error with all nuisance parameters fixed, and the systematic part is the rest, in quadrature.");
    if !errors.systematics.is_empty() {
        add_systematics(report, errors);
    }
    impacts::add_section(report, errors);
    if !comparisons.is_empty() {
        report.heading("Groups of samples");
    }
    for comparison in comparisons {
        report.table(&comparison_table(comparison));
        report.paragraph(&literal(&comparison_text(comparison)));
    }
}

fn add_systematics(report: &mut Report, errors: &Errors<'_>) {
    report.heading("Systematic errors");
    report.table(&errors.systematics_table(usize::MAX));
    report.paragraph(SYSTEMATICS_NOTE);
    let columns = ["mass", "width", "inverse_scattering_length"]
        .map(|name| [format!("{name}_up"), format!("{name}_down")]);
    let mut table = Table::new(["name".to_owned()].iter().chain(columns.as_flattened()));
    for own in errors.systematics {
        table.row(
            [own.name.clone()].into_iter().chain(
                own.shifts
                    .all()
                    .into_iter()
                    .flat_map(|shift| [shift.up, shift.down].map(exact)),
            ),
        );
    }
    report.csv("systematics", &table);
}

impl Measured {
    /// Writes `report.html`, its figures as SVG and PDF, the numbers as JSON and CSV, and a measurement file that
    /// makes the result again into `folder`. Unless it is blinded, HEPData's files go into `hepdata` there.
    pub fn write_report(&self, folder: &Path, overwrite: bool) -> Result<()> {
        self.report()?.write(folder, overwrite)
    }

    #[doc(hidden)]
    pub fn report(&self) -> Result<Report> {
        let mut report = Report::new(TITLE, "measurement", self)?;
        match &self.0 {
            Shown::Open(open) => {
                report.label.clone_from(&open.analysis.style.label);
                add_result(
                    &mut report,
                    &open.analysis.warnings,
                    &open.errors(),
                    &open.comparisons,
                );
                open.analysis.add_fits(&mut report);
                hepdata::add_submission(&mut report, open);
            }
            Shown::Blind(blinded, _) => {
                report.label.clone_from(&blinded.style.label);
                report.warning(BLINDED);
                add_result(
                    &mut report,
                    &blinded.warnings,
                    &blinded.errors(),
                    &blinded.comparisons,
                );
                report.heading("Phases and forms");
                report.table(&blinded.phase_table());
                report.table(&form_table(&blinded.forms));
                fit_details::add_samples(&mut report, &Samples::of_blinded(blinded));
                overlay::add_pulls(&mut report, blinded);
                super::generator_level::add_section(
                    &mut report,
                    blinded
                        .samples
                        .iter()
                        .map(|sample| (sample.name.as_str(), &sample.generator_level[..])),
                );
                report.origin(blinded.provenance.as_ref(), &blinded.recipe);
            }
        }
        Ok(report)
    }
}
