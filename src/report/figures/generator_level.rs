//! The estimated density of each generator against its sample.

use crate::report::canvas::{Axis, Colour, Figure, Panel, Series, literal};
use crate::report::page::Report;
use semilep_data::generator_level::{GeneratorComparison, GeneratorProjection};

fn panel(projection: &GeneratorProjection) -> Panel {
    let edges = &projection.edges;
    let steps = edges
        .windows(2)
        .zip(&projection.sample)
        .zip(&projection.sample_errors);
    let points = steps.map(|((step, events), error)| (0.5 * (step[0] + step[1]), *events, *error));
    Panel::new(
        super::overlay::axis(projection.variable, edges, true),
        Axis::linear("Events / bin").starting_at(0.0),
    )
    .with(
        Series::steps(edges, projection.estimate.clone())
            .colour(Colour::BLUE)
            .label("Estimate"),
    )
    .with(Series::measurements(points).label("Generator-level sample"))
}

/// Each of the `samples` is a name, with the comparison of each part of its simulation.
pub(super) fn add_section<'a>(
    report: &mut Report,
    samples: impl Iterator<Item = (&'a str, &'a [GeneratorComparison])>,
) {
    let all = samples.flat_map(|(name, parts)| parts.iter().map(move |part| (name, part)));
    for (number, (name, part)) in (1..).zip(all) {
        if number == 1 {
            report.heading("Density of the simulation");
        }
        let caption = format!(
            "{}: the generator-level sample within the mass bins, which is worth {:.0} events, and its estimate of {} terms. The momenta are in the B frame.",
            literal(name),
            part.effective_events,
            part.terms
        );
        let figure = Figure::grid(3, part.projections.iter().map(panel)).shared_legend();
        report.figure(&format!("generator_level_{number}"), &figure, &caption);
    }
}
