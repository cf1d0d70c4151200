//! The pulls of the toys' results.

use super::density;
use crate::report::canvas::{Axis, Colour, Dash, Figure, Panel, Series, grid};
use crate::studies::toys::summary::{Recovery, ToySummary};
use semilep_core::table::{Table, exact};
use std::f64::consts::TAU;

/// More panels than this would not fit a page.
const MOST_PHASES: usize = 12;

fn panel(name: &str, recovery: &Recovery) -> Panel {
    let moments = recovery.pull_mean.zip(recovery.pull_width);
    let moments = moments.map_or(String::new(), |(mean, width)| {
        format!(": mean {mean:.2}, width {width:.2}").replace('-', "−")
    });
    let (low, high) = (recovery.pulls.low, recovery.pulls.high);
    let gaussian = grid(low, high, 120).map(|pull| (pull, (-0.5 * pull * pull).exp() / TAU.sqrt()));
    Panel::new(
        Axis::linear("Pull").range(low, high),
        Axis::linear("Probability density").starting_at(0.0),
    )
    .title(format!("{name}{moments}"))
    .with(density(&recovery.pulls).colour(Colour::BLUE).label("Toys"))
    .with(
        Series::curve(gaussian)
            .dash(Dash::Dashed)
            .thin()
            .label("Unit Gaussian"),
    )
}

pub(super) fn figure(toys: &ToySummary) -> Figure {
    let fitted = [
        ("Pole mass", &toys.pole_mass),
        ("Pole width", &toys.pole_width),
        ("1/$a$", &toys.inverse_scattering_length),
    ];
    let phases = toys
        .delta0_deg
        .iter()
        .enumerate()
        .step_by(toys.delta0_deg.len().div_ceil(MOST_PHASES).max(1));
    let phases = phases.map(|(bin, phase)| panel(&format!("$δ_{{0}}$ in bin {bin}"), phase));
    Figure::grid(
        3,
        fitted
            .into_iter()
            .map(|(name, recovery)| panel(name, recovery))
            .chain(phases),
    )
    .shared_legend()
}

pub(super) fn csv_table(toys: &ToySummary) -> Table {
    let mut table = Table::new([
        "quantity",
        "truth",
        "median",
        "lower",
        "upper",
        "bias",
        "spread",
        "pull_mean",
        "pull_width",
        "coverage_68",
    ]);
    let fitted = [
        ("pole_mass", &toys.pole_mass),
        ("pole_width", &toys.pole_width),
        ("inverse_scattering_length", &toys.inverse_scattering_length),
    ];
    let phases = toys
        .delta0_deg
        .iter()
        .enumerate()
        .map(|(bin, phase)| (format!("delta0_deg_{bin}"), phase));
    for (name, own) in fitted
        .into_iter()
        .map(|(name, own)| (name.to_owned(), own))
        .chain(phases)
    {
        let numbers = [
            Some(own.truth),
            own.band.median,
            own.band.lower,
            own.band.upper,
            own.bias,
            own.spread,
            own.pull_mean,
            own.pull_width,
            Some(own.coverage_68),
        ];
        table.row([name].into_iter().chain(numbers.map(exact)));
    }
    table
}
