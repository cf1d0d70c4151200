//! The result of a measurement file as text, open or blinded.

use super::analysis::{decimals_for, with_error, with_interval};
use super::samples::Samples;
use crate::analysis::Analysis;
use crate::measure::Measured;
use crate::measure::blinding::Blinded;
use crate::measure::result::{Open, Shown};
use crate::measure::systematics::{Basis, Quantities, Shift, Systematic};
use semilep_core::table::Table;
use semilep_fit::analysis::result::{FormPole, InverseLength};
use std::fmt;

pub(crate) const BLINDED: &str = "BLINDED: the phases, the pole and 1/a carry hidden offsets.";
pub(crate) const SYSTEMATICS_NOTE: &str =
    "Shifts are up / down. The total adds the larger side of each in quadrature.";
/// The columns of the table of phases that only cross-check it.
const PAIR_COLUMNS: [&str; 3] = ["f pair", "g pair", "pull"];
/// Of the mass, the width and 1/a: the name, the unit's factor, and the decimals.
const QUANTITIES: [(&str, f64, usize); 3] = [
    ("Pole mass (MeV)", 1e3, 1),
    ("Width (MeV)", 1e3, 1),
    ("1/a (1/fm)", 1.0, 3),
];

pub(crate) fn systematics_table(systematics: &[Systematic], total: Quantities<f64>) -> Table {
    let mut table = Table::new(
        ["Systematic"]
            .into_iter()
            .chain(QUANTITIES.map(|own| own.0))
            .chain(["found on"]),
    );
    for own in systematics {
        let cell = |(Shift { up, down }, (_, factor, decimals))| {
            let side = |shift: f64| {
                if shift.is_nan() {
                    "–".to_owned()
                } else {
                    format!("{:+.decimals$}", factor * shift)
                }
            };
            [up, down]
                .into_iter()
                .flatten()
                .map(side)
                .collect::<Vec<_>>()
                .join(" / ")
        };
        let basis = match own.basis {
            Basis::Data => "the data",
            Basis::Expected => "expected data",
            Basis::Model => "other line shapes",
        };
        table.row(
            [own.name.clone()]
                .into_iter()
                .chain(own.shifts.all().into_iter().zip(QUANTITIES).map(cell))
                .chain([basis.to_owned()]),
        );
    }
    let cell = |(size, (_, factor, decimals)): (f64, (_, f64, usize))| {
        format!("{:.decimals$}", factor * size)
    };
    if !systematics.is_empty() {
        table.row(
            ["total".to_owned()]
                .into_iter()
                .chain(total.all().into_iter().zip(QUANTITIES).map(cell)),
        );
    }
    table
}

fn result_table(
    pole: FormPole,
    inverse: InverseLength,
    total: Quantities<f64>,
    calibrated: bool,
) -> Table {
    let interval = if calibrated {
        "value [68%, calibrated]"
    } else {
        "value [68%, nominal]"
    };
    let mut table = Table::new(["Result", interval, "systematic"]);
    let estimates = [
        (pole.mass, pole.mass_interval),
        (pole.width, pole.width_interval),
        (inverse.value, inverse.interval),
    ];
    for (((name, factor, decimals), (value, interval)), size) in
        QUANTITIES.into_iter().zip(estimates).zip(total.all())
    {
        table.row([
            name.to_owned(),
            with_interval(value, interval, factor, decimals),
            if size.is_nan() {
                "not estimated".to_owned()
            } else {
                format!("± {:.decimals$}", factor * size)
            },
        ]);
    }
    table
}

impl Open {
    pub(crate) fn result_table(&self) -> Table {
        let analysis = &self.analysis;
        result_table(
            analysis.pole.estimate(),
            analysis.scattering_length.inverse,
            self.systematic_total,
            analysis.calibration.is_some(),
        )
    }
}

impl Blinded {
    pub(crate) fn result_table(&self) -> Table {
        result_table(
            self.pole.values,
            self.scattering_length.values.inverse,
            self.systematic_total,
            self.calibration.is_some(),
        )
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
        let (systematics, result) = match &self.0 {
            Shown::Open(open) => (
                systematics_table(&open.systematics, open.systematic_total),
                open.result_table(),
            ),
            Shown::Blind(blinded, _) => (
                systematics_table(&blinded.systematics, blinded.systematic_total),
                blinded.result_table(),
            ),
        };
        if !systematics.rows().is_empty() {
            writeln!(out, "{systematics}{SYSTEMATICS_NOTE}\n")?;
        }
        let tests = [
            samples.goodness_text(),
            further_term.map(super::analysis::further_term_text),
            self.analysis().map(Analysis::exclusion_text),
        ];
        tests
            .iter()
            .flatten()
            .try_for_each(|line| writeln!(out, "{line}"))?;
        write!(out, "\n{result}")?;
        self.analysis()
            .map_or_else(|| writeln!(out, "{BLINDED}"), |_| Ok(()))
    }
}
