//! The convergence of the bootstrap with replicas and with events, and the report of `bootstrap`.

use crate::report::canvas::{Axis, Colour, Dash, Figure, Marker, Panel, Series, literal};
use crate::report::page::Report;
use crate::report::text::convergence::STATISTICS;
use crate::studies::bootstrap::{Convergence, Deviations, Rung};
use semilep_core::error::Result;
use std::path::Path;

fn y_axis(statistic: usize) -> Axis {
    Axis::log(if statistic < 2 {
        "Relative deviation"
    } else {
        "Deviation"
    })
}

/// The scatter of a Gaussian standard deviation, or of a correlation near zero, from `replicas` values.
fn noise(statistic: usize, replicas: f64) -> f64 {
    (if statistic < 2 { 0.5 } else { 1.0 } / (replicas - 1.0)).sqrt()
}

fn by_replicas(result: &Convergence) -> Figure {
    let panel =
        |statistic: usize| {
            let points = |rungs: &[Rung], of: fn(&Rung) -> Deviations| {
                Series::points(
                    rungs
                        .iter()
                        .map(|rung| (rung.replicas as f64, of(rung).to_array()[statistic])),
                )
            };
            let levels =
                result.levels().enumerate().flat_map(|(i, (name, level))| {
                    [
                        points(&level.by_replicas, |rung| rung.scatter)
                            .marker(Marker::nth(i))
                            .label(format!("{name}: scatter")),
                        Series::curve(level.by_replicas.iter().map(|rung| {
                            (rung.replicas as f64, rung.distance.to_array()[statistic])
                        }))
                        .dash(Dash::nth(i))
                        .label(format!("{name}: distance from the formula")),
                    ]
                    .map(|series| series.colour(Colour::nth(i)))
                });
            let expected = result
                .event_level
                .by_replicas
                .iter()
                .map(|rung| (rung.replicas as f64, noise(statistic, rung.replicas as f64)));
            Panel::new(Axis::log("Replicas"), y_axis(statistic))
                .title(STATISTICS[statistic])
                .with_all(levels)
                .with(
                    Series::curve(expected)
                        .dash(Dash::Dotted)
                        .label("Gaussian expectation"),
                )
        };
    Figure::grid(3, (0..3).map(panel)).shared_legend()
}

fn by_events(result: &Convergence) -> Figure {
    let panel = |statistic: usize| {
        let point =
            |events: u64, deviations: Deviations| (events as f64, deviations.to_array()[statistic]);
        let from_exact = result
            .by_events
            .iter()
            .map(|size| point(size.events, size.from_exact));
        let from_toys: Vec<_> = result
            .by_events
            .iter()
            .filter_map(|size| Some(point(size.events, size.from_toys?)))
            .collect();
        let from_toys = (!from_toys.is_empty()).then(|| {
            Series::points(from_toys)
                .joined()
                .colour(Colour::RED)
                .marker(Marker::Square)
                .label("From the spread over toys")
        });
        Panel::new(Axis::log("Events"), y_axis(statistic))
            .title(STATISTICS[statistic])
            .with(
                Series::points(from_exact)
                    .joined()
                    .colour(Colour::BLUE)
                    .label("From the multinomial formula"),
            )
            .with_all(from_toys)
            .with(
                Series::horizontal(noise(statistic, result.replicas as f64))
                    .dash(Dash::Dashed)
                    .label("Noise of the replicas"),
            )
    };
    Figure::grid(3, (0..3).map(panel)).shared_legend()
}

impl Convergence {
    /// Writes `report.html`, its figures as SVG, and the numbers as JSON and CSV into `folder`.
    pub fn write_report(&self, folder: &Path, overwrite: bool) -> Result<()> {
        self.report()?.write(folder, overwrite)
    }

    #[doc(hidden)]
    pub fn report(&self) -> Result<Report> {
        let mut report = Report::new("Convergence of the bootstrap", "bootstrap", self)?;
        report.paragraph(&literal(&self.description()));
        report.figure(
            "by_replicas",
            &by_replicas(self),
            "The error of the bootstrap's result against the number of replicas, as the root mean square over mass bins and observables.",
        );
        report.figure(
            "by_events",
            &by_events(self),
            "How far the event-level bootstrap of the sample's first events lies from the formula and from the true spread.",
        );
        for (title, table) in self.tables() {
            report.heading(title);
            report.table(&table);
        }
        for (name, table) in self.csv_tables() {
            report.csv(name, &table);
        }
        report.provenance("Seed", self.seed);
        report.provenance("Backend", &self.device);
        if let Some(input) = &self.input {
            report.provenance("Input", input);
        }
        if let Some(model) = &self.model {
            report.attachment("Model", "model.toml", model.to_toml());
        }
        Ok(report)
    }
}
