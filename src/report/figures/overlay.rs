//! Data against the fit, with stacked components and pulls.

use super::labels::MASS;
use crate::analysis::Analysis;
use crate::measure::blinding::{BlindProjection, Blinded};
use crate::report::canvas::{Axis, Colour, Dash, Figure, Panel, Series, literal};
use crate::report::page::Report;
use semilep_core::table::{Table, exact};
use semilep_fit::response::overlay::{PHASE_VIEW, Projection};

const HEADING: &str = "Data against the fit";
const PULLS: &str = "A pull is the data less the fit, over the error that is expected of the data and the simulation together.";

pub(super) fn axis(variable: &str, edges: &[f64], labelled: bool) -> Axis {
    let label = match variable {
        _ if !labelled => "",
        "q2" => "$q^{2}$ (GeV^{2})",
        "m_dpi" => MASS,
        "cos_theta" => "cos $θ$",
        "cos_theta_l" => "cos $θ_{ℓ}$",
        "chi" => "$χ$ (rad)",
        "pion_momentum" => "$p_{π}$ (GeV)",
        "lepton_momentum" => "$p_{ℓ}$ (GeV)",
        PHASE_VIEW => "arg($a_{P}/a_{S}$) (degrees)",
        column => &literal(column),
    };
    Axis::linear(label).range(edges[0], edges[edges.len() - 1])
}

/// With the width of a step, if all have the same.
fn events_label(projection: &Projection) -> String {
    let mut widths = projection.edges.windows(2).map(|step| step[1] - step[0]);
    let first = widths.next().unwrap_or(1.0);
    if widths.any(|width| (width / first - 1.0).abs() > 1e-6) {
        return "Events / bin".to_owned();
    }
    let (width, unit) = match projection.variable.as_str() {
        "q2" => (first, " GeV^{2}"),
        "m_dpi" => (1e3 * first, " MeV"),
        "chi" => (first, " rad"),
        PHASE_VIEW => (first, "°"),
        _ => (first, ""),
    };
    let two_digits: f64 = format!("{width:.1e}").parse().unwrap_or(width);
    format!("Events / {two_digits}{unit}")
}

fn title(variable: &str, (low, high): (f64, f64)) -> String {
    if variable == PHASE_VIEW {
        format!("{low:.3}–{high:.3} GeV")
    } else {
        String::new()
    }
}

/// Between two heights in each step.
fn bars(edges: &[f64], ends: impl Iterator<Item = (f64, f64)>) -> Series {
    Series::band(
        edges
            .windows(2)
            .zip(ends)
            .flat_map(|(step, (low, high))| [(step[0], low, high), (step[1], low, high)]),
    )
}

fn pull_panel(variable: &str, edges: &[f64], pulls: &[f64]) -> Panel {
    let reach = pulls
        .iter()
        .filter(|pull| pull.is_finite())
        .fold(3.0, |most, pull| pull.abs().max(most))
        .ceil()
        + 0.5;
    Panel::new(
        axis(variable, edges, true),
        Axis::linear("Pull")
            .range(-reach, reach)
            .with_ticks(&[1.5 - reach, 0.0, reach - 1.5]),
    )
    .with(Series::horizontal(0.0))
    .with(bars(edges, pulls.iter().map(|pull| (0.0, *pull))))
}

/// `names` gives the backgrounds their colours.
fn stacked(own: &Projection, names: &[&str]) -> Panel {
    let mut panel = Panel::new(
        axis(&own.variable, &own.edges, false),
        Axis::linear(events_label(own)).starting_at(0.0),
    )
    .title(title(&own.variable, own.masses));
    let mut below = vec![0.0; own.data.len()];
    for component in &own.components {
        let colour = Colour::nth(
            names
                .iter()
                .position(|name| *name == component.name)
                .map_or(0, |index| 1 + index % 5),
        );
        let ends = below
            .iter_mut()
            .zip(&component.events)
            .map(|(sum, events)| (std::mem::replace(sum, *sum + events), *sum));
        panel = panel.with(
            bars(&own.edges, ends)
                .colour(colour)
                .label(literal(&component.name)),
        );
    }
    let points = own
        .edges
        .windows(2)
        .zip(&own.data)
        .zip(&own.data_errors)
        .map(|((step, data), error)| (0.5 * (step[0] + step[1]), *data, *error));
    let band = below
        .iter()
        .zip(&own.fit_errors)
        .map(|(fit, error)| (fit - error, fit + error));
    let waves = own
        .waves
        .iter()
        .enumerate()
        .filter(|(_, wave)| wave.events.iter().any(|events| *events > 0.0));
    panel
        .with(
            bars(&own.edges, band)
                .colour(Colour::BLACK)
                .label("Templates' error"),
        )
        .with_all(waves.map(|(index, wave)| {
            Series::steps(&own.edges, wave.events.clone())
                .colour(Colour::BLACK)
                .dash(Dash::nth(1 + index))
                .thin()
                .label(&wave.name)
        }))
        .with(
            Series::steps(&own.edges, below)
                .colour(Colour::BLUE)
                .label("Fit"),
        )
        .with(Series::measurements(points).label("Data"))
}

fn figure<'a>(projections: impl Iterator<Item = &'a Projection> + Clone, names: &[&str]) -> Figure {
    let strips = projections
        .clone()
        .map(|own| pull_panel(&own.variable, &own.edges, &own.pulls));
    Figure::grid(3, projections.map(|own| stacked(own, names)))
        .with_strips(strips)
        .shared_legend()
}

/// Adds up the projections that have the same steps of the same variable.
fn joined<'a, I: IntoIterator<Item = &'a Projection>>(
    samples: impl Iterator<Item = I>,
) -> Vec<Projection> {
    let mut all: Vec<Projection> = Vec::new();
    for more in samples.flatten() {
        let is_alike = |sum: &&mut Projection| {
            (&sum.variable, sum.masses, &sum.edges, sum.is_column)
                == (&more.variable, more.masses, &more.edges, more.is_column)
        };
        match all.iter_mut().find(is_alike) {
            Some(sum) => *sum = sum.clone().joined(more),
            None => all.push(more.clone()),
        }
    }
    all
}

fn background_names(projection: &Projection) -> Vec<&str> {
    let names = projection
        .components
        .iter()
        .map(|component| component.name.as_str());
    names.filter(|name| *name != "signal").collect()
}

/// The discriminant and the plots among `all` projections, if there are any.
fn add_columns(report: &mut Report, all: &[Projection], caption: &str) {
    let columns = all.iter().filter(|projection| projection.is_column);
    if let Some(first) = columns.clone().next() {
        report.figure("plots", &figure(columns, &background_names(first)), caption);
    }
}

pub(super) fn add_projections(report: &mut Report, analysis: &Analysis) {
    let samples = Vec::from_iter(
        analysis
            .samples
            .iter()
            .filter(|own| !own.projections.is_empty()),
    );
    let all = joined(samples.iter().map(|sample| &sample.projections));
    let Some(first) = all.first() else {
        return;
    };
    let names = background_names(first);
    let is_variable = |own: &&Projection| own.variable != PHASE_VIEW && !own.is_column;
    report.heading(HEADING);
    report.paragraph(&format!("The fit has a free phase in each mass bin, and has passed through the detector as the data have. The outer steps also hold the events beyond them. {PULLS}"));
    report.figure(
        "projections",
        &figure(all.iter().filter(is_variable), &names),
        "All samples together, in the five variables. The lines are the waves alone; the rest of the signal is their interference.",
    );
    add_columns(
        report,
        &all,
        "All samples together, in the further columns.",
    );
    report.figure(
        "interference",
        &figure(all.iter().filter(|own| own.variable == PHASE_VIEW), &names),
        "The view that shows the phase. Each event has an angle between the P and the S wave's parts of its amplitude, and the waves add where that angle is $δ_{0} − δ_{1}$. So the pattern turns with the phase from one mass bin to the next.",
    );
    let mut table = Table::new([
        "sample",
        "variable",
        "m_lo",
        "m_hi",
        "low",
        "high",
        "data",
        "data_error",
        "fit",
        "signal",
        "pull",
        "fit_error",
        "s_wave",
        "p_wave",
        "d_wave",
    ]);
    for (number, sample) in (1..).zip(&samples) {
        if samples.len() > 1 {
            report.figure(
                &format!("projections_{number}"),
                &figure(
                    sample
                        .projections
                        .iter()
                        .filter(|own| own.variable != PHASE_VIEW),
                    &names,
                ),
                &literal(&format!("The same for the sample {} alone.", sample.name)),
            );
        }
        for own in &sample.projections {
            for (step, fit) in own.fit().into_iter().enumerate() {
                let signal = own
                    .components
                    .last()
                    .map_or(0.0, |signal| signal.events[step]);
                let numbers = [
                    own.masses.0,
                    own.masses.1,
                    own.edges[step],
                    own.edges[step + 1],
                    own.data[step],
                    own.data_errors[step],
                    fit,
                    signal,
                    own.pulls[step],
                    own.fit_errors[step],
                ];
                table.row(
                    [sample.name.clone(), own.variable.clone()]
                        .into_iter()
                        .chain(numbers.map(exact))
                        .chain(own.waves.iter().map(|wave| exact(wave.events[step]))),
                );
            }
        }
    }
    report.csv("projections", &table);
}

pub(super) fn add_pulls(report: &mut Report, result: &Blinded) {
    report.heading(HEADING);
    report.paragraph(&format!(
        "Of a distribution that would show the phase, only the pulls are drawn. {PULLS}"
    ));
    let whole = result
        .samples
        .iter()
        .map(|sample| sample.projections.iter().filter_map(BlindProjection::whole));
    add_columns(
        report,
        &joined(whole),
        "All samples together, in the columns that cannot show the phase.",
    );
    for (number, sample) in (1..)
        .zip(&result.samples)
        .filter(|(_, own)| !own.projections.is_empty())
    {
        let panels = sample
            .projections
            .iter()
            .map(BlindProjection::pulls)
            .map(|own| {
                pull_panel(&own.variable, &own.edges, &own.pulls)
                    .title(title(&own.variable, own.masses))
            });
        report.figure(
            &format!("pulls_{number}"),
            &Figure::grid(3, panels),
            &literal(&format!("The pulls of the sample {}. The last panels show the angle between the P and the S wave's parts of each event's amplitude.", sample.name)),
        );
    }
}
