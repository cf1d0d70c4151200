//! The distributions of the three angles and of q².

use crate::report::canvas::{Axis, Colour, Figure, Panel, Series};
use crate::studies::study::histograms::{Projections, Variable};
use semilep_physics::Model;

pub(super) fn figure(model: &Model, sample: &Projections) -> Figure {
    let panel = |(variable, label, density): (Variable, &str, &str)| {
        let histogram = &sample.histograms[variable as usize];
        let (width, (low, high)) = (histogram.bin_width(), histogram.range);
        let edges: Vec<_> = histogram.bins().map(|bin| bin.0).chain([high]).collect();
        let expected = histogram
            .expected_shares(model)
            .into_iter()
            .map(|share| share / width);
        let points = histogram.densities(1.0 / sample.total);
        Panel::new(
            Axis::linear(label).range(low, high),
            Axis::linear(density).starting_at(0.0),
        )
        .with(
            Series::steps(&edges, expected)
                .filled()
                .colour(Colour::BLUE)
                .label("Model"),
        )
        .with_all((sample.total > 0.0).then(|| Series::measurements(points).label("Sample")))
    };
    let variables = [
        (Variable::CosTheta, "cos $θ$", "Probability density"),
        (Variable::CosThetaL, "cos $θ_{ℓ}$", "Probability density"),
        (Variable::Chi, "$χ$ (rad)", "Probability density (1/rad)"),
        (
            Variable::Q2,
            "$q^{2}$ (GeV^{2})",
            "Probability density (1/GeV^{2})",
        ),
    ];
    Figure::grid(2, variables.map(panel)).shared_legend()
}
