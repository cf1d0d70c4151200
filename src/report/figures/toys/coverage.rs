//! How often the toys' intervals hold the truth.

use crate::report::canvas::{Axis, Colour, Dash, Figure, Marker, Panel, Series, grid};
use crate::studies::toys::summary::ToySummary;
use semilep_fit::stats::confidence::{CONFIDENCE_68, nominal_region};

/// As many as have room for a label.
const MOST_PHASES: usize = 6;

fn by_quantity(toys: &ToySummary) -> Panel {
    let fitted = [
        ("Pole".to_owned(), toys.coverage.pole_68),
        ("$a$".to_owned(), toys.coverage.scattering_length_68),
    ];
    let phases = toys
        .delta0_deg
        .iter()
        .enumerate()
        .step_by(toys.delta0_deg.len().div_ceil(MOST_PHASES).max(1));
    let (names, shares): (Vec<_>, Vec<_>) = fitted
        .into_iter()
        .chain(phases.map(|(bin, phase)| (format!("Bin {bin}"), phase.coverage_68)))
        .unzip();
    let point = |(place, share): (usize, &f64)| {
        (
            place as f64,
            100.0 * share,
            100.0 * (share * (1.0 - share) / toys.toys as f64).sqrt(),
        )
    };
    let points = shares.iter().enumerate().map(point);
    Panel::new(
        Axis::named(names),
        Axis::linear("Coverage (%)").range(0.0, 100.0),
    )
    .with_all([
        Series::horizontal(100.0 * CONFIDENCE_68)
            .dash(Dash::Dashed)
            .label("68.3%"),
        Series::measurements(points.clone().take(2))
            .colour(Colour::BLUE)
            .label(if toys.calibrated {
                "Fits, calibrated"
            } else {
                "Fits, nominal"
            }),
        Series::measurements(points.skip(2))
            .colour(Colour::RED)
            .marker(Marker::Square)
            .label("Phases"),
    ])
}

fn by_level(toys: &ToySummary) -> Panel {
    let histogram = &toys.true_pole_delta_chi2.histogram;
    let covered = histogram.shares.iter().scan(0.0, |sum, share| {
        *sum += 100.0 * share;
        Some(*sum)
    });
    let edges = grid(histogram.low, histogram.high, histogram.shares.len() + 1);
    let nominal = grid(histogram.low, histogram.high, 200)
        .map(|delta_chi2| (delta_chi2, -100.0 * (-0.5 * delta_chi2).exp_m1()));
    Panel::new(
        Axis::linear("Δ$χ^{2}$ of the region").range(histogram.low, histogram.high),
        Axis::linear("Coverage of the pole (%)").range(0.0, 100.0),
    )
    .with_all([
        Series::curve([
            (nominal_region(CONFIDENCE_68), 0.0),
            (nominal_region(CONFIDENCE_68), 100.0 * CONFIDENCE_68),
            (0.0, 100.0 * CONFIDENCE_68),
        ])
        .colour(Colour::GREY)
        .thin(),
        Series::curve(nominal)
            .dash(Dash::Dashed)
            .thin()
            .label("Nominal"),
        Series::curve(edges.zip([0.0].into_iter().chain(covered)))
            .colour(Colour::BLUE)
            .label("Toys"),
    ])
}

pub(super) fn figure(toys: &ToySummary) -> Figure {
    Figure::grid(2, [by_quantity(toys), by_level(toys)])
}
