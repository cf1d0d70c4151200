//! Distributions of the test statistic against the reference.

use super::density;
use crate::report::canvas::{Axis, Colour, Dash, Figure, Marker, Panel, Series, grid};
use crate::report::figures::labels::{self};
use crate::studies::significance::MedianSignificance;
use crate::studies::significance::Significances;
use crate::studies::toys::summary::ToySummary;
use semilep_fit::stats::distribution::Histogram;

const STATISTIC: &str = "Δ$χ^{2}$ of the reference";
const NOMINAL: &str = "$χ^{2}$ with two degrees of freedom";

fn panel(x: &str, histogram: &Histogram) -> Panel {
    Panel::new(
        Axis::linear(x).range(histogram.low, histogram.high),
        Axis::linear("Probability density").starting_at(0.0),
    )
}

fn name(point: &MedianSignificance) -> String {
    labels::scenario(&format!("{}/fb", point.luminosity_fb))
}

pub(super) fn of_toys(toys: &ToySummary) -> Figure {
    let (reference, own) = (
        &toys.reference_delta_chi2,
        &toys.true_pole_delta_chi2.histogram,
    );
    let median = reference
        .band
        .median
        .map(|median| Series::vertical(median).label("Median"));
    let nominal = grid(own.low, own.high, 200)
        .map(|delta_chi2| (delta_chi2, 0.5 * (-0.5 * delta_chi2).exp()));
    Figure::grid(
        2,
        [
            panel(STATISTIC, &reference.histogram)
                .with(
                    density(&reference.histogram)
                        .colour(Colour::BLUE)
                        .label("Toys"),
                )
                .with_all(median),
            panel("Δ$χ^{2}$ of the true pole", own)
                .with(density(own).colour(Colour::BLUE).label("Toys"))
                .with(
                    Series::curve(nominal)
                        .dash(Dash::Dashed)
                        .thin()
                        .label(NOMINAL),
                ),
        ],
    )
}

pub(super) fn under_both_hypotheses(scan: &Significances) -> Figure {
    let of_point = |point: &MedianSignificance| {
        let range = (point.under_model.low, point.under_model.high);
        Panel::new(
            Axis::linear(STATISTIC).range(range.0, range.1),
            Axis::log("Probability density"),
        )
        .title(name(point))
        .with_all([
            density(&point.under_reference)
                .colour(Colour::RED)
                .dash(Dash::Dashed)
                .label("Toys of the reference"),
            density(&point.under_model)
                .colour(Colour::BLUE)
                .label("Toys of the model"),
            Series::vertical(point.median_delta_chi2).label("The model's median"),
        ])
    };
    Figure::grid(3, scan.scenarios.iter().map(of_point)).shared_legend()
}

pub(super) fn tails(scan: &Significances) -> Figure {
    let of_point = |(i, point): (usize, &MedianSignificance)| {
        let end = (!point.is_bound).then_some((point.median_delta_chi2, point.p_value));
        let levels = point
            .reference_survival
            .iter()
            .map(|[statistic, share]| (*statistic, *share));
        let tail = Series::curve([(0.0, 1.0)].into_iter().chain(levels).chain(end));
        let median = Series::points(end).marker(Marker::nth(i));
        [tail, median].map(|series| series.colour(Colour::nth(i)).label(name(point)))
    };
    let nominal = Series::curve([0.0, 200.0].map(|chi2: f64| (chi2, (-0.5 * chi2).exp())));
    Figure::single(
        Panel::new(
            Axis::linear(STATISTIC).starting_at(0.0),
            Axis::log("$p$-value"),
        )
        .with(nominal.dash(Dash::Dashed).thin().clipped().label("Nominal"))
        .with_all(scan.scenarios.iter().enumerate().flat_map(of_point)),
    )
}
