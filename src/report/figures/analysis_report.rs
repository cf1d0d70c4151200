//! The report of `analyze`, and its parts that `study` shares.

use super::{asymmetries, fit_details, overlay, phase, pole};
use crate::analysis::Analysis;
use crate::report::canvas::literal;
use crate::report::page::Report;
use crate::report::text::analysis::{LengthText, joint_note, significance_text};
use crate::report::text::samples::Samples;
use crate::report::text::waves;
use semilep_core::error::Result;
use semilep_core::table::{Table, exact};
use semilep_data::settings::Extra;
use std::path::Path;

pub(super) const ASYMMETRY_CAPTION: &str =
    "The asymmetries, and the phase from each of the two pairs, which must agree.";
const PHASE_CAPTION: &str = "Each point is the phase of an integral over its bin, drawn at the bin's weighted mean mass. \
     The band is Δ$χ^{2}$ = 1.";
const ALICE_CAPTION: &str =
    " ALICE's curve has $c_{0} = c_{1} = 0$, and holds only near threshold.";
const FOLDED_CAPTION: &str = "The first sample's asymmetries as they are reconstructed. The curves have passed through the same detector.";
pub(super) const TITLE: &str = "The Dπ phase, pole and scattering length from B → Dπℓν";

const BIN_COLUMNS: [&str; 16] = [
    "m_lo",
    "m_hi",
    "m_mean",
    "delta0_deg",
    "delta0_error_deg",
    "model_delta0_deg",
    "sin_chi",
    "cos_l_cos_chi",
    "cos_chi",
    "cos_l_sin_chi",
    "cos_theta",
    "sin_chi_error",
    "cos_l_cos_chi_error",
    "cos_chi_error",
    "cos_l_sin_chi_error",
    "cos_theta_error",
];

/// The numbers behind the figures, for one or several data sets told apart by the column `key`.
pub(super) fn add_csv_files<'a>(
    report: &mut Report,
    key: Option<&str>,
    sets: impl Iterator<Item = (Option<f64>, &'a Analysis)>,
) {
    let table = |columns: &[&str]| Table::new(key.iter().chain(columns));
    let mut bins = table(&BIN_COLUMNS);
    let mut contours = table(&["confidence", "mass", "width"]);
    let mut curves = table(&["fit", "mass", "delta0_deg", "lower_deg", "upper_deg"]);
    for (name, analysis) in sets {
        let start = || name.map(exact).into_iter();
        for bin in &analysis.bins {
            let phase = [
                Some(bin.m_lo),
                Some(bin.m_hi),
                Some(bin.m_mean),
                bin.delta0_deg,
                bin.delta0_error_deg,
                Some(bin.model_delta0_deg),
            ];
            bins.row(
                start().chain(
                    phase
                        .into_iter()
                        .chain(bin.asymmetries.all())
                        .chain(bin.asymmetry_errors.all())
                        .map(exact),
                ),
            );
        }
        for contour in &analysis.pole.contours {
            contour.points.iter().for_each(|[mass, width]| {
                contours.row(start().chain([contour.confidence, *mass, *width].map(exact)))
            });
        }
        for (fit, curve) in [
            ("effective_range", &analysis.scattering_length.curve),
            ("k_matrix", &analysis.pole.curve),
        ] {
            for point in curve {
                let numbers = [
                    point.mass,
                    point.delta0_deg,
                    point.lower_deg,
                    point.upper_deg,
                ]
                .map(exact);
                curves.row(start().chain([fit.to_owned()]).chain(numbers));
            }
        }
    }
    for (name, table) in [("bins", bins), ("contours", contours), ("curves", curves)] {
        report.csv(name, &table);
    }
}

pub(super) fn add_phase_figure(
    report: &mut Report,
    analysis: &Analysis,
    data_label: &str,
    introduction: &str,
) {
    let figure = phase::figure(
        analysis,
        &analysis.scattering_length.curve,
        "Modified effective range",
        data_label,
    );
    let alice = if analysis.style.shows(Extra::Alice) {
        ALICE_CAPTION
    } else {
        ""
    };
    report.figure(
        "phase",
        &figure,
        &format!("{introduction} {PHASE_CAPTION}{alice}"),
    );
}

impl Analysis {
    /// The phases with their covariance, as `analyze` reads them. An empty bin has an error that says nothing.
    fn add_phase_table(&self, report: &mut Report) {
        const UNKNOWN_DEG: f64 = 1e6;
        let at_points = self.bins.iter().all(|bin| bin.m_lo == bin.m_hi);
        let masses = if at_points {
            &["m_dpi"][..]
        } else {
            &["m_lo", "m_hi"]
        };
        let mut phases = Table::new(masses.iter().chain(&["delta0_deg", "delta0_error_deg"]));
        let mut covariance = Table::new((0..self.bins.len()).map(|bin| format!("bin{bin}")));
        for (index, (bin, row)) in self.bins.iter().zip(&self.phase_covariance).enumerate() {
            let phase = [
                bin.delta0_deg.unwrap_or(0.0),
                bin.delta0_error_deg.unwrap_or(UNKNOWN_DEG),
            ];
            phases.row(
                [bin.m_lo, bin.m_hi][..masses.len()]
                    .iter()
                    .copied()
                    .chain(phase)
                    .map(exact),
            );
            let known = |(column, entry): (usize, &f64)| {
                if entry.is_nan() {
                    f64::from(column == index) * UNKNOWN_DEG.powi(2)
                } else {
                    *entry
                }
            };
            covariance.row(row.iter().enumerate().map(known).map(exact));
        }
        report.csv("phases", &phases);
        report.csv("phases_covariance", &covariance);
    }

    /// Writes `report.html`, its figures as SVG, and the numbers as JSON and CSV into `folder`.
    pub fn write_report(&self, folder: &Path, overwrite: bool) -> Result<()> {
        self.report()?.write(folder, overwrite)
    }

    #[doc(hidden)]
    pub fn report(&self) -> Result<Report> {
        let mut report = Report::new(TITLE, "analysis", self)?;
        report.label.clone_from(&self.style.label);
        self.warnings
            .iter()
            .for_each(|warning| report.warning(warning));
        self.add_fits(&mut report);
        Ok(report)
    }

    /// All sections, files and provenance of the fits.
    pub(super) fn add_fits(&self, report: &mut Report) {
        report.heading("Pole");
        report.preformatted(&self.pole_text().to_string());
        report.preformatted(&self.comparison());
        let reference = &self.reference;
        let basis = if self.calibration.is_some() {
            "calibrated with toys"
        } else {
            "nominal"
        };
        report.paragraph(&format!(
            "The {} lies at Δ$χ^{{2}}$ = {:.1}, which is {} ({basis}).",
            reference.name,
            reference.delta_chi2,
            significance_text(reference.significance, reference.is_bound)
        ));
        if let Some(least) = &reference.least {
            report.paragraph(&format!(
                "That is the least significance over the variations: with {} the reference lies at Δ$χ^{{2}}$ = {:.1}.",
                literal(&least.systematic),
                least.delta_chi2
            ));
        }
        report.figure(
            "pole",
            &pole::of_analysis(self),
            &format!("Confidence regions of the second-sheet pole ({basis})."),
        );
        report.figure(
            "phase_k_matrix",
            &phase::figure(self, &self.pole.curve, &self.form.in_words(), "Data"),
            "The phase, with the fit that gives the pole.",
        );
        report.heading("Scattering length");
        report.preformatted(&format!(
            "Modified expansion {}\nPlain expansion, for comparison {}",
            LengthText(&self.scattering_length),
            LengthText(&self.plain_effective_range)
        ));
        add_phase_figure(
            report,
            self,
            "Data",
            "The phase, with the fit that gives the scattering length.",
        );
        report.heading("Phases and asymmetries");
        report.table(&self.phase_table());
        for sample in self.samples.iter().skip(1).filter(|_| !self.is_folded()) {
            report.paragraph(&literal(&joint_note(sample)));
        }
        for (sample, waves) in self.wave_fits() {
            report.paragraph(&literal(&format!(
                "{}: {}",
                sample.name,
                waves::summary(waves)
            )));
            report.table(&waves::table(waves));
        }
        if self.has_asymmetries() {
            report.table(&self.asymmetry_table());
            report.figure(
                "asymmetries",
                &asymmetries::figure(self, "Data"),
                if self.folded_asymmetries.is_some() {
                    FOLDED_CAPTION
                } else {
                    ASYMMETRY_CAPTION
                },
            );
        }
        super::fractions::add_section(report, &self.fractions);
        let mut samples = Samples::of(self);
        // The test of a single unbinned fit stands with its waves.
        samples
            .goodness
            .take_if(|_| self.samples.len() == 1 && self.likelihood.is_some() && !self.is_folded());
        fit_details::add_samples(report, &samples);
        overlay::add_projections(report, self);
        super::generator_level::add_section(
            report,
            self.samples
                .iter()
                .map(|sample| (sample.name.as_str(), &sample.generator_level[..])),
        );
        if let Some(file) = &self.likelihood_file {
            report.file(super::hepdata::LIKELIHOOD, file.to_hs3().to_string());
        }
        self.profiles
            .iter()
            .for_each(|profiles| fit_details::add_profiles(report, profiles));
        self.add_phase_table(report);
        add_csv_files(report, None, [(None, self)].into_iter());

        report.provenance("Method", self.method);
        report.provenance("Errors", &self.covariance);
        if let Some(input) = &self.input {
            report.provenance("Read", input);
        }
        if let Some(calibration) = &self.calibration {
            let (toys, seed) = (calibration.toys_per_point, calibration.seed);
            report.provenance(
                "Calibration",
                format!(
                    "{toys} toys for each hypothesis, seed {seed}. {}",
                    calibration.nuisance_parameters
                ),
            );
        }
        report.attachment("Model", "model.toml", self.model.to_toml());
        report.origin(self.provenance.as_ref(), &self.recipe);
    }
}
