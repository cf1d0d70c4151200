//! A measurement's errors as tables: the result with their parts, the systematics, and the nuisance parameters.

use super::analysis::{with_error, with_interval};
use crate::measure::systematics::{Basis, Shift, Systematic};
use semilep_core::table::Table;
use semilep_fit::analysis::error_parts::Nuisance;
use semilep_fit::analysis::groups::GroupComparison;
use semilep_fit::analysis::quantity::Quantities;
use semilep_fit::stats::profile::Interval;

pub(crate) const SYSTEMATICS_NOTE: &str = "Shifts are up / down, before the data constrain them. The total adds the larger side of each in quadrature.";
/// Of the mass, the width and 1/a: the name, the unit's factor, and the decimals.
pub(crate) const QUANTITIES: [(&str, f64, usize); 3] = [
    ("Pole mass (MeV)", 1e3, 1),
    ("Width (MeV)", 1e3, 1),
    ("1/a (1/fm)", 1.0, 3),
];

/// One quantity of a result.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub(crate) value: Option<f64>,
    pub(crate) total: Interval,
    pub(crate) statistical: Interval,
}

impl Estimate {
    /// The distances to the upper and to the lower end.
    pub(crate) fn sides(&self, interval: Interval) -> [Option<f64>; 2] {
        [interval.upper, interval.lower].map(|end| Some((end? - self.value?).abs()))
    }

    /// What the total has more on each side, in quadrature.
    pub(crate) fn systematic_sides(&self) -> [Option<f64>; 2] {
        let (total, statistical) = (self.sides(self.total), self.sides(self.statistical));
        [0, 1].map(|side| {
            Some(
                (total[side]?.powi(2) - statistical[side]?.powi(2))
                    .max(0.0)
                    .sqrt(),
            )
        })
    }
}

/// What the errors of an open and of a blinded result have in common.
pub(crate) struct Errors<'a> {
    pub(crate) estimates: [Estimate; 3],
    pub(crate) is_calibrated: bool,
    pub(crate) systematics: &'a [Systematic],
    pub(crate) total: Quantities<f64>,
    pub(crate) nuisances: &'a [Nuisance],
}

fn signed(shift: f64, (_, factor, decimals): (&str, f64, usize)) -> String {
    match shift.is_nan() {
        true => "–".to_owned(),
        false => format!("{:+.decimals$}", factor * shift),
    }
}

impl Errors<'_> {
    pub(crate) fn result_table(&self) -> Table {
        let kind = if self.is_calibrated {
            "calibrated"
        } else {
            "nominal"
        };
        let mut table = Table::new([
            "Result",
            &format!("value [68%, {kind}]"),
            "statistical",
            "systematic",
        ]);
        for (quantity @ (name, factor, decimals), estimate) in
            QUANTITIES.into_iter().zip(self.estimates)
        {
            let sides = |[up, down]: [Option<f64>; 2]| {
                [up, down.map(|down| -down)]
                    .map(|side| signed(side.unwrap_or(f64::NAN), quantity))
                    .join(" ")
            };
            let is_estimated = !self.systematics.is_empty() || !self.nuisances.is_empty();
            table.row([
                name.to_owned(),
                with_interval(estimate.value, estimate.total, factor, decimals),
                sides(estimate.sides(estimate.statistical)),
                if is_estimated {
                    sides(estimate.systematic_sides())
                } else {
                    "not estimated".to_owned()
                },
            ]);
        }
        table
    }

    /// How much `shifts` of the three quantities matter beside their errors.
    fn importance(&self, shifts: [f64; 3]) -> f64 {
        let relative = |(shift, estimate): (f64, Estimate)| {
            let error = estimate
                .sides(estimate.total)
                .into_iter()
                .flatten()
                .reduce(f64::min)?;
            Some((shift / error).powi(2)).filter(|square| square.is_finite())
        };
        shifts
            .into_iter()
            .zip(self.estimates)
            .filter_map(relative)
            .sum()
    }

    /// The `most` largest systematics, in their own order, and the total of all.
    pub(crate) fn systematics_table(&self, most: usize) -> Table {
        let mut table = Table::new(
            ["Systematic"]
                .into_iter()
                .chain(QUANTITIES.map(|(name, ..)| name))
                .chain(["treated as"]),
        );
        let size = |row: &Systematic| self.importance(row.shifts.all().map(Shift::larger));
        let mut largest = Vec::from_iter(self.systematics.iter().enumerate());
        largest.sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));
        largest.truncate(most);
        largest.sort_by_key(|(index, _)| *index);
        for (_, row) in &largest {
            let cell = |(Shift { up, down }, quantity)| {
                Vec::from_iter(
                    [up, down]
                        .into_iter()
                        .flatten()
                        .map(|shift| signed(shift, quantity)),
                )
                .join(" / ")
            };
            let basis = match row.basis {
                Basis::Data => "shift of the data's fit",
                Basis::Expected => "nuisance parameter",
                Basis::Model => "bias on other shapes",
            };
            let cells = row.shifts.all().into_iter().zip(QUANTITIES).map(cell);
            table.row(
                [row.name.clone()]
                    .into_iter()
                    .chain(cells)
                    .chain([basis.to_owned()]),
            );
        }
        if !largest.is_empty() {
            let name = match self.systematics.len() - largest.len() {
                0 => "total".to_owned(),
                left_out => format!("total, with {left_out} smaller ones"),
            };
            let cell = |(size, (_, factor, decimals)): (f64, (_, f64, usize))| {
                format!("{:.decimals$}", factor * size)
            };
            table.row(
                [name]
                    .into_iter()
                    .chain(self.total.all().into_iter().zip(QUANTITIES).map(cell)),
            );
        }
        table
    }

    /// With the largest impact first.
    pub(crate) fn ranked_nuisances(&self) -> Vec<&Nuisance> {
        let mut ranked = Vec::from_iter(self.nuisances);
        ranked.sort_by(|a, b| {
            self.importance(b.impact.all())
                .total_cmp(&self.importance(a.impact.all()))
        });
        ranked
    }

    pub(crate) fn nuisance_table(&self) -> Table {
        let mut table = Table::new(
            ["Nuisance parameter", "pull"]
                .into_iter()
                .chain(QUANTITIES.map(|(name, ..)| name)),
        );
        for nuisance in self.ranked_nuisances() {
            let impacts = nuisance
                .impact
                .all()
                .into_iter()
                .zip(QUANTITIES)
                .map(|(impact, quantity)| signed(impact, quantity));
            table.row(
                [
                    nuisance.name.clone(),
                    with_error(Some(nuisance.value), Some(nuisance.error), 2),
                ]
                .into_iter()
                .chain(impacts),
            );
        }
        table
    }
}

pub(crate) fn comparison_text(comparison: &GroupComparison) -> String {
    let ([one, other], test) = (
        comparison.groups,
        comparison.test.map(|test| format!("Δ{}", test.in_words())),
    );
    format!(
        "Phases of {one} against {other}: {}.",
        test.unwrap_or_else(|| "no bin has both".to_owned())
    )
}

pub(crate) fn comparison_table(comparison: &GroupComparison) -> Table {
    let [one, other] = comparison.groups;
    let mut table = Table::new([
        "M (GeV)".to_owned(),
        format!("δ₀ of {one} less that of {other} (°)"),
    ]);
    for bin in &comparison.bins {
        table.row([
            format!("{:.3}–{:.3}", bin.m_lo, bin.m_hi),
            with_error(bin.difference_deg, bin.error_deg, 1),
        ]);
    }
    table
}
