//! The significance against the luminosity.

use crate::report::canvas::{Axis, Colour, Dash, Figure, Marker, Panel, Series};
use crate::studies::significance::MedianSignificance;
use crate::studies::significance::Significances;
use semilep_core::table::{Table, exact};

/// The scenarios and the points of the search, by luminosity.
fn points(scan: &Significances) -> Vec<&MedianSignificance> {
    let mut points: Vec<_> = scan.scenarios.iter().chain(&scan.search).collect();
    points.sort_by(|a, b| a.luminosity_fb.total_cmp(&b.luminosity_fb));
    points
}

pub(super) fn figure(scan: &Significances) -> Figure {
    let points = points(scan);
    let (bounds, found): (Vec<&MedianSignificance>, Vec<_>) =
        points.iter().partition(|point| point.is_bound);
    let calibrated = found.iter().map(|point| {
        (
            point.luminosity_fb,
            point.significance,
            point.significance_error.unwrap_or(0.0),
        )
    });
    let bounds = (!bounds.is_empty()).then(|| {
        Series::points(
            bounds
                .iter()
                .map(|point| (point.luminosity_fb, point.significance)),
        )
    });
    let nominal = points
        .iter()
        .map(|point| (point.luminosity_fb, point.nominal_significance));
    Figure::single(
        Panel::new(
            Axis::log("Luminosity (fb^{−1})"),
            Axis::linear("Significance ($σ$)").starting_at(0.0),
        )
        .title(format!("Method {}", scan.method))
        .with_all([3.0, 5.0].map(Series::horizontal))
        .with(
            Series::points(nominal)
                .joined()
                .colour(Colour::RED)
                .dash(Dash::Dashed)
                .marker(Marker::Square)
                .label("Nominal, on expected data"),
        )
        .with(
            Series::measurements(calibrated)
                .joined()
                .colour(Colour::BLUE)
                .label("Median, calibrated"),
        )
        .with_all(bounds.map(|bounds| {
            bounds
                .colour(Colour::BLUE)
                .marker(Marker::Triangle)
                .label("Lower bound")
        })),
    )
}

pub(super) fn csv_table(scan: &Significances) -> Table {
    let mut table = Table::new([
        "luminosity_fb",
        "events",
        "expected_delta_chi2",
        "nominal_significance",
        "median_delta_chi2",
        "p_value",
        "significance",
        "significance_error",
        "is_bound",
    ]);
    for point in points(scan) {
        let numbers = [
            point.luminosity_fb,
            point.events,
            point.expected_delta_chi2,
            point.nominal_significance,
            point.median_delta_chi2,
            point.p_value,
            point.significance,
        ];
        table.row(
            numbers
                .map(exact)
                .into_iter()
                .chain([exact(point.significance_error), point.is_bound.to_string()]),
        );
    }
    table
}
