//! What each sample holds, and how well the fit describes them.

use crate::analysis::Analysis;
use crate::measure::blinding::Blinded;
use semilep_core::table::Table;
use semilep_data::samples::Count;
use semilep_fit::analysis::result::Reading;
use semilep_fit::methods::diagnostics::{Constraint, Correlations, Fitted, Goodness, Yield};
use std::fmt;

pub(crate) struct Samples<'a> {
    pub(crate) read: Table,
    pub(crate) yields: Table,
    pub(crate) simulation: Table,
    pub(crate) goodness: Option<Goodness>,
    pub(crate) constraints: &'a [Constraint],
    pub(crate) correlations: &'a [Correlations],
}

/// A sample's name, its events, its signal, its goodness of fit, and its two kinds of backgrounds.
type Row<'a> = (
    &'a str,
    Option<Count>,
    Option<Fitted>,
    Option<Goodness>,
    [&'a [Yield]; 2],
);

const P_VALUE: &str = "p of the fit";

fn yields<'a>(samples: impl Iterator<Item = Row<'a>> + Clone) -> Table {
    let mut names: Vec<&str> = Vec::new();
    for own in samples
        .clone()
        .flat_map(|(.., backgrounds)| backgrounds)
        .flatten()
    {
        names.extend((!names.contains(&own.name.as_str())).then_some(own.name.as_str()));
    }
    let mut table = Table::new(
        ["Sample", "events", "signal"]
            .iter()
            .chain(&names)
            .chain([&P_VALUE]),
    );
    let whole = |value: Option<f64>| value.map_or("–".to_owned(), |value| format!("{value:.0}"));
    let has_tests = samples
        .clone()
        .filter(|(.., test, _)| test.is_some())
        .count()
        > 1;
    for (name, events, signal, test, backgrounds) in samples {
        let with_error = |found: Option<Fitted>| match found {
            Some(Fitted {
                value,
                error: Some(error),
            }) => format!("{value:.0} ± {error:.0}"),
            _ => whole(found.map(|own| own.value)),
        };
        let of_name = |name: &&str| {
            with_error(
                backgrounds
                    .into_iter()
                    .flatten()
                    .find(|own| own.name == *name)
                    .map(|own| own.events),
            )
        };
        table.row(
            [
                name.to_owned(),
                whole(events.map(|own| own.0)),
                with_error(signal),
            ]
            .into_iter()
            .chain(names.iter().map(of_name))
            .chain([test.map_or("–".to_owned(), |test| test.p_value_text())]),
        );
    }
    if has_tests {
        table
    } else {
        table.without(P_VALUE)
    }
}

fn read<'a>(samples: impl Iterator<Item = (&'a str, &'a [Reading])>) -> Table {
    let mut table = Table::new([
        "Files",
        "rows",
        "kept",
        "of those unphysical",
        "cut",
        "weight",
    ]);
    let or_none = |text: &Option<String>| text.clone().unwrap_or_else(|| "none".to_owned());
    for (name, parts) in samples {
        for own in parts {
            table.row([
                format!("{name}: {}", own.part),
                own.rows.to_string(),
                own.events.to_string(),
                own.outside_range.to_string(),
                or_none(&own.cut),
                or_none(&own.weight),
            ]);
        }
    }
    table
}

impl<'a> Samples<'a> {
    pub(crate) fn of(analysis: &'a Analysis) -> Self {
        let rows = analysis.samples.iter().map(|own| {
            (
                own.name.as_str(),
                own.events,
                own.signal.map(|value| Fitted {
                    value,
                    error: own.signal_error,
                }),
                own.goodness_of_fit,
                [&own.backgrounds[..], &own.simulated_backgrounds],
            )
        });
        let mut simulation = Table::new([
            "Sample",
            "cells",
            "effective simulated events",
            "their share of the variance",
        ]);
        for (name, size) in analysis.samples.iter().filter_map(|own| {
            Some((
                &own.name,
                own.templates.filter(|size| size.variance_share > 0.0)?,
            ))
        }) {
            simulation.row([
                name.clone(),
                size.cells.to_string(),
                format!("{:.0}", size.effective_events),
                format!("{:.1}%", 100.0 * size.variance_share),
            ]);
        }
        Self {
            read: read(
                analysis
                    .samples
                    .iter()
                    .map(|own| (own.name.as_str(), &own.read[..])),
            ),
            yields: yields(rows),
            simulation,
            goodness: analysis.goodness_of_fit,
            constraints: &analysis.constraints,
            correlations: &analysis.correlations,
        }
    }

    pub(crate) fn of_blinded(result: &'a Blinded) -> Self {
        let rows = result.samples.iter().map(|own| {
            (
                own.name.as_str(),
                own.events,
                own.signal.map(|value| Fitted {
                    value,
                    error: own.signal_error,
                }),
                own.goodness_of_fit,
                [&own.backgrounds[..], &own.simulated_backgrounds],
            )
        });
        Self {
            read: read(
                result
                    .samples
                    .iter()
                    .map(|own| (own.name.as_str(), &own.read[..])),
            ),
            yields: yields(rows),
            simulation: Table::new([""]),
            goodness: result.goodness_of_fit,
            constraints: &result.constraints,
            correlations: &result.correlations,
        }
    }

    pub(crate) fn goodness_text(&self) -> Option<String> {
        self.goodness
            .map(|test| format!("Goodness of fit: {}.", test.in_words()))
    }

    pub(crate) fn constraint_table(&self) -> Table {
        let mut table = Table::new(["Constraint", "pull", "fitted error over its width"]);
        self.constraints.iter().for_each(|own| {
            table.row([
                own.name.clone(),
                format!("{:+.2}", own.pull),
                format!("{:.2}", own.error),
            ])
        });
        table
    }
}

impl fmt::Display for Samples<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for table in [
            &self.read,
            &self.yields,
            &self.simulation,
            &self.constraint_table(),
        ] {
            if !table.rows().is_empty() {
                writeln!(out, "{table}")?;
            }
        }
        self.goodness_text()
            .map_or(Ok(()), |text| writeln!(out, "{text}"))
    }
}
