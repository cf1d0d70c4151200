//! The sections of a report that a reviewer asks for: yields, constraints, correlations and profiles.

use crate::report::canvas::{Axis, Colour, Dash, Figure, Panel, Series, literal};
use crate::report::page::Report;
use crate::report::text::samples::Samples;
use semilep_core::table::{Table, exact};
use semilep_fit::analysis::result::Profiles;
use semilep_fit::methods::diagnostics::Correlations;

/// Its columns are numbered, since names would not fit a page.
fn correlation_table(own: &Correlations, cell: fn(f64) -> String) -> Table {
    let mut table = Table::new(
        [own.channel.to_owned()]
            .into_iter()
            .chain((1..=own.parameters.len()).map(|number| number.to_string())),
    );
    for (number, (name, row)) in (1..).zip(own.parameters.iter().zip(&own.matrix)) {
        table.row(
            [format!("{number}. {name}")]
                .into_iter()
                .chain(row.iter().copied().map(cell)),
        );
    }
    table
}

pub(super) fn add_samples(report: &mut Report, samples: &Samples<'_>) {
    report.heading("Samples and goodness of fit");
    for table in [
        &samples.read,
        &samples.yields,
        &samples.simulation,
        &samples.constraint_table(),
    ] {
        if !table.rows().is_empty() {
            report.table(table);
        }
    }
    samples
        .goodness_text()
        .iter()
        .for_each(|text| report.paragraph(&literal(text)));
    if !samples.correlations.is_empty() {
        report.heading("Correlations");
        report.paragraph("In per cent, in a fit in which each channel has its own phases.");
    }
    for (number, own) in (1..).zip(samples.correlations) {
        report.table(&correlation_table(own, |entry| {
            format!("{}", (100.0 * entry).round() as i32)
        }));
        report.csv(
            &format!("correlations_{number}"),
            &correlation_table(own, exact),
        );
    }
}

fn table_of<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [f64; N]>) -> Table {
    let mut table = Table::new(header);
    rows.into_iter().for_each(|row| table.row(row.map(exact)));
    table
}

pub(super) fn add_profiles(report: &mut Report, profiles: &Profiles) {
    let panel = |label: &str| {
        Panel::new(
            Axis::linear(label),
            Axis::linear("Δ$χ^{2}$").range(0.0, 10.0),
        )
        .with(Series::horizontal(1.0))
    };
    let curves = profiles.phases.iter().enumerate().map(|(index, own)| {
        let points = own
            .delta0_deg
            .iter()
            .copied()
            .zip(own.delta_chi2.iter().copied());
        Series::curve(points)
            .colour(Colour::nth(index))
            .dash(Dash::nth(index))
            .label(format!("{:.3}–{:.3} GeV", own.m_lo, own.m_hi))
    });
    let length = Series::curve(
        profiles
            .inverse_scattering_length
            .iter()
            .map(|point| (*point).into()),
    );
    report.heading("Profiles");
    report.figure(
        "profiles",
        &Figure::grid(2, [panel("$δ_{0}$ (degrees)").with_all(curves), panel("1/$a$ (1/fm)").with(length)]).shared_legend(),
        "Δ$χ^{2}$ in each bin's phase and in 1/$a$, with all else at its best. The tables that begin with “profile” hold these and that of the pole, for a combination with other experiments.",
    );
    let rows = profiles.phases.iter().flat_map(|own| {
        own.delta0_deg
            .iter()
            .zip(&own.delta_chi2)
            .map(|(phase, value)| [own.m_lo, own.m_hi, *phase, *value])
    });
    report.csv(
        "profile_phases",
        &table_of(["m_lo", "m_hi", "delta0_deg", "delta_chi2"], rows),
    );
    report.csv(
        "profile_pole",
        &table_of(["mass", "width", "delta_chi2"], profiles.pole.clone()),
    );
    report.csv(
        "profile_inverse_scattering_length",
        &table_of(
            ["inverse_scattering_length", "delta_chi2"],
            profiles.inverse_scattering_length.clone(),
        ),
    );
}
