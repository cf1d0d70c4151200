//! The Dπ mass spectrum by partial wave.

use super::labels::MASS;
use crate::report::canvas::{Axis, Colour, Dash, Figure, Panel, Series, grid};
use crate::studies::study::histograms::{Projections, Variable};
use semilep_physics::Model;

pub(super) fn figure(model: &Model, sample: &Projections) -> Figure {
    let (low, high) = model.mass_range();
    // The quadrature's nodes follow the D* peak, which an even grid would miss.
    let nodes = model
        .mass_nodes(low, high)
        .into_iter()
        .map(|(mass, _)| mass);
    let mut masses: Vec<f64> = grid(low, high, 200).chain(nodes).collect();
    masses.sort_by(f64::total_cmp);
    let spectrum: Vec<_> = masses
        .iter()
        .map(|mass| {
            (
                *mass,
                model.mass_spectrum(*mass).map(|density| 1e3 * density),
            )
        })
        .collect();
    let wave = |l: usize| {
        Series::curve(spectrum.iter().map(|(mass, waves)| (*mass, waves[l])))
            .label(["S wave", "P wave", "D wave"][l])
            .colour(Colour::nth(l))
            .dash(Dash::nth(l + 1))
    };
    let total = Series::curve(
        spectrum
            .iter()
            .map(|(mass, waves)| (*mass, waves.iter().sum())),
    )
    .colour(Colour::GREY)
    .label("Total");

    let histogram = &sample.histograms[Variable::Mass as usize];
    let points = histogram.densities(1e3 * model.branching_fraction() / sample.total);

    let y = "d$B$/d$M_{Dπ}$ (10^{−3}/GeV)";
    let peak = spectrum
        .iter()
        .map(|(_, waves)| waves.iter().sum())
        .fold(0.0, f64::max);
    let mean = 1e3 * model.branching_fraction() / (high - low);
    let y = if peak > 30.0 * mean {
        Axis::log(y).starting_at(1e-6 * peak)
    } else {
        Axis::linear(y).starting_at(0.0)
    };
    Figure::single(
        Panel::new(Axis::linear(MASS).range(low - 0.02 * (high - low), high), y)
            .with(total)
            .with_all((0..if model.has_d_wave() { 3 } else { 2 }).map(wave))
            .with_all((sample.total > 0.0).then(|| Series::measurements(points).label("Sample"))),
    )
}
