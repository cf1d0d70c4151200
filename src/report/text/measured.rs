//! The result of a measurement file as text, open or blinded.

use super::analysis::{decimals_for, with_error};
use super::errors::{Errors, Estimate, comparison_text};
use super::samples::Samples;
use crate::analysis::Analysis;
use crate::measure::Measured;
use crate::measure::blinding::Blinded;
use crate::measure::result::{Open, Shown};
use semilep_core::table::Table;
use semilep_fit::analysis::quantity::Quantities;
use semilep_fit::analysis::result::{FormPole, InverseLength};
use semilep_fit::stats::profile::Interval;
use std::fmt;

pub(crate) const BLINDED: &str = "BLINDED: the phases, the pole and 1/a carry hidden offsets.";
/// The columns of the table of phases that only cross-check it.
const PAIR_COLUMNS: [&str; 3] = ["f pair", "g pair", "pull"];
/// So many of the systematics fit on a screen.
const MOST_SYSTEMATICS: usize = 6;

fn estimates(
    pole: FormPole,
    inverse: InverseLength,
    statistical: Quantities<Interval>,
) -> [Estimate; 3] {
    [
        (pole.mass, pole.mass_interval, statistical.mass),
        (pole.width, pole.width_interval, statistical.width),
        (
            inverse.value,
            inverse.interval,
            statistical.inverse_scattering_length,
        ),
    ]
    .map(|(value, total, statistical)| Estimate {
        value,
        total,
        statistical,
    })
}

impl Open {
    pub(crate) fn errors(&self) -> Errors<'_> {
        let analysis = &self.analysis;
        Errors {
            estimates: estimates(
                analysis.pole.estimate(),
                analysis.scattering_length.inverse,
                analysis.statistical_intervals,
            ),
            is_calibrated: analysis.calibration.is_some(),
            systematics: &self.systematics,
            total: self.systematic_total,
            nuisances: &analysis.nuisances,
        }
    }
}

impl Blinded {
    pub(crate) fn errors(&self) -> Errors<'_> {
        Errors {
            estimates: estimates(
                self.pole.values,
                self.scattering_length.values.inverse,
                self.statistical_intervals,
            ),
            is_calibrated: self.calibration.is_some(),
            systematics: &self.systematics,
            total: self.systematic_total,
            nuisances: &self.nuisances,
        }
    }

    pub(crate) fn phase_table(&self) -> Table {
        let mut table = Table::new(["M (GeV)", "δ₀ + offset (°)"]);
        let decimals = decimals_for(self.bins.iter().map(|bin| bin.delta0_error_deg), 1);
        for bin in &self.bins {
            table.row([
                format!("{:.3}–{:.3}", bin.m_lo, bin.m_hi),
                with_error(bin.delta0_deg, bin.delta0_error_deg, decimals),
            ]);
        }
        table
    }
}

pub(crate) fn fraction_table(
    groups: &[semilep_fit::methods::fractions::BranchingFractions],
) -> Table {
    let mut table = Table::new([
        "Branching fraction in the bins (10⁻³)",
        "S wave",
        "P wave",
        "D wave",
    ]);
    for group in groups {
        let cell = |wave: semilep_fit::methods::diagnostics::Fitted| {
            with_error(
                Some(1e3 * wave.value),
                wave.error.map(|error| 1e3 * error),
                3,
            )
        };
        table.row(
            [format!("{}, {}", group.channel, group.lepton)]
                .into_iter()
                .chain(group.waves.all().map(cell)),
        );
    }
    table
}

/// One screen that ends in the result to quote. The report has the rest.
impl fmt::Display for Measured {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (method, form, samples, phases, further_term) = match &self.0 {
            Shown::Open(open) => {
                let fit = &open.analysis;
                let phases = PAIR_COLUMNS
                    .into_iter()
                    .fold(fit.phase_table(), Table::without);
                (
                    fit.method,
                    fit.form,
                    Samples::of(fit),
                    phases,
                    fit.further_term,
                )
            }
            Shown::Blind(fit, _) => {
                writeln!(out, "{BLINDED}\n")?;
                let samples = Samples::of_blinded(fit);
                (
                    fit.method,
                    fit.form,
                    samples,
                    fit.phase_table(),
                    fit.further_term,
                )
            }
        };
        writeln!(
            out,
            "Method {method}, form {form}\n\n{}\n{phases}",
            samples.yields
        )?;
        let fractions = self
            .analysis()
            .map(|analysis| analysis.fractions.branching_fractions());
        if let Some(groups) = fractions.filter(|groups| !groups.is_empty()) {
            writeln!(out, "{}", fraction_table(&groups))?;
        }
        let (errors, comparisons) = match &self.0 {
            Shown::Open(open) => (open.errors(), &open.comparisons),
            Shown::Blind(blinded, _) => (blinded.errors(), &blinded.comparisons),
        };
        if !errors.systematics.is_empty() {
            writeln!(out, "{}", errors.systematics_table(MOST_SYSTEMATICS))?;
        }
        let tests = (samples.goodness_text().into_iter())
            .chain(comparisons.iter().map(comparison_text))
            .chain(further_term.map(super::analysis::further_term_text))
            .chain(self.analysis().map(Analysis::exclusion_text));
        for line in tests {
            writeln!(out, "{line}")?;
        }
        write!(out, "\n{}", errors.result_table())?;
        self.analysis()
            .map_or_else(|| writeln!(out, "{BLINDED}"), |_| Ok(()))
    }
}
