//! The pulls of the nuisance parameters and their impacts, ranked.

use crate::report::canvas::{Axis, Colour, Figure, Panel, Series, literal};
use crate::report::page::Report;
use crate::report::text::errors::{Errors, QUANTITIES};
use semilep_core::table::{Table, exact};
use semilep_fit::analysis::error_parts::Nuisance;

const MOST_SHOWN: usize = 20;
const LONGEST_NAME: usize = 48;
/// Half the height of a bar, in rows.
const BAR: f64 = 0.3;

/// The first of the `ranked` is at the top.
fn figure(ranked: &[&Nuisance]) -> Figure {
    let rows = || (0..).map(f64::from).zip(ranked.iter().rev());
    let y_axis = |is_named: bool| {
        let name = |nuisance: &Nuisance| {
            literal(&String::from_iter(nuisance.name.chars().take(LONGEST_NAME)))
        };
        Axis::named(
            rows()
                .map(|(_, nuisance)| {
                    if is_named {
                        name(nuisance)
                    } else {
                        String::new()
                    }
                })
                .collect(),
        )
    };
    let reach = rows()
        .map(|(_, nuisance)| nuisance.value.abs() + nuisance.error)
        .fold(2.0, f64::max)
        * 1.1;
    let top = ranked.len() as f64;
    let pulls = Panel::new(Axis::linear("Pull").range(-reach, reach), y_axis(true))
        .with(Series::band([(-1.0, -1.0, top), (1.0, -1.0, top)]).colour(Colour::GREY))
        .with(Series::vertical(0.0))
        .with(
            Series::points(rows().map(|(y, nuisance)| (nuisance.value, y))).x_bars(rows().map(
                |(_, nuisance)| {
                    (
                        nuisance.value - nuisance.error,
                        nuisance.value + nuisance.error,
                    )
                },
            )),
        );
    let impacts = QUANTITIES
        .into_iter()
        .enumerate()
        .map(|(at, (name, factor, _))| {
            let sizes = || {
                rows()
                    .map(|(y, nuisance)| (y, factor * nuisance.impact.all()[at]))
                    .filter(|(_, size)| size.is_finite())
            };
            let reach = 1.15 * sizes().map(|(_, size)| size.abs()).fold(1e-6, f64::max);
            let bar = |(y, size): (f64, f64)| {
                Series::band([(0.0, y - BAR, y + BAR), (size, y - BAR, y + BAR)])
                    .colour(Colour::BLUE)
            };
            Panel::new(Axis::linear(name).range(-reach, reach), y_axis(false))
                .with(Series::vertical(0.0))
                .with_all(sizes().map(bar))
        });
    Figure::of_rows(ranked.len(), [pulls].into_iter().chain(impacts))
}

pub(super) fn add_section(report: &mut Report, errors: &Errors<'_>) {
    let ranked = errors.ranked_nuisances();
    if ranked.is_empty() {
        return;
    }
    report.heading("Nuisance parameters");
    report.figure(
        "impacts",
        &figure(&ranked[..ranked.len().min(MOST_SHOWN)]),
        "The parameters with the largest impacts. A pull is the fitted value and its error, in widths of the constraint. An impact is the move of the result if the parameter is raised by that error, and all others follow.",
    );
    report.table(&errors.nuisance_table());
    let mut table = Table::new([
        "name",
        "value",
        "error",
        "mass_impact",
        "width_impact",
        "inverse_scattering_length_impact",
    ]);
    for nuisance in ranked {
        let numbers = [nuisance.value, nuisance.error]
            .into_iter()
            .chain(nuisance.impact.all());
        table.row(
            [nuisance.name.clone()]
                .into_iter()
                .chain(numbers.map(exact)),
        );
    }
    report.csv("nuisances", &table);
}
