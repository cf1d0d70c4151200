//! The branching fractions of the waves, and their spectra in the true mass.

use crate::report::canvas::{Axis, Colour, Figure, Panel, Series, literal};
use crate::report::page::Report;
use crate::report::text::measured::fraction_table;
use semilep_core::table::{Table, exact};
use semilep_fit::methods::fractions::{BranchingFractions, Fractions, WAVES};

fn panel(group: &BranchingFractions) -> Panel {
    let edges = Vec::from_iter(
        group
            .bins
            .iter()
            .take(1)
            .map(|bin| bin.m_lo)
            .chain(group.bins.iter().map(|bin| bin.m_hi)),
    );
    let of_wave = |(wave, name): (usize, &str)| {
        let points = group.bins.iter().map(move |bin| {
            let (fraction, width) = (bin.waves.all()[wave], bin.m_hi - bin.m_lo);
            // The waves stand side by side, so that their bars do not hide each other.
            let mass = bin.m_lo + width * (0.4 + 0.1 * wave as f64);
            (
                mass,
                1e3 * fraction.value / width,
                1e3 * fraction.error.unwrap_or(0.0) / width,
            )
        });
        [
            Series::steps(&edges, Vec::from_iter(points.clone().map(|point| point.1)))
                .colour(Colour::nth(wave))
                .thin(),
            Series::measurements(points)
                .colour(Colour::nth(wave))
                .label(format!("{name} wave")),
        ]
    };
    Panel::new(
        Axis::linear("True $M_{Dπ}$ (GeV)"),
        Axis::linear("d$B$/d$M$ (10^{−3}/GeV)").starting_at(0.0),
    )
    .title(literal(&format!("{}, {}", group.channel, group.lepton)))
    .with_all(WAVES.into_iter().enumerate().flat_map(of_wave))
}

pub(super) fn add_section(report: &mut Report, fractions: &Fractions) {
    let (groups, Some(covariance)) = (
        fractions.branching_fractions(),
        fractions.joint_covariance(),
    ) else {
        return;
    };
    report.heading("Branching fractions");
    report.table(&fraction_table(&groups));
    report.figure(
        "branching_fractions",
        &Figure::grid(groups.len().min(2), groups.iter().map(panel)).shared_legend(),
        "The spectrum of each wave, with the efficiency and the resolution unfolded. The errors are totals, and are correlated.",
    );
    let mut bins = Table::new([
        "channel",
        "lepton",
        "m_lo",
        "m_hi",
        "s_wave",
        "s_wave_error",
        "p_wave",
        "p_wave_error",
        "d_wave",
        "d_wave_error",
    ]);
    for (group, bin) in groups
        .iter()
        .flat_map(|group| group.bins.iter().map(move |bin| (group, bin)))
    {
        let numbers = bin
            .waves
            .all()
            .into_iter()
            .flat_map(|wave| [Some(wave.value), wave.error]);
        let names = [group.channel, group.lepton].map(str::to_owned).into_iter();
        bins.row(
            names.chain(
                [Some(bin.m_lo), Some(bin.m_hi)]
                    .into_iter()
                    .chain(numbers)
                    .map(exact),
            ),
        );
    }
    report.csv("branching_fractions", &bins);
    let mut matrix = Table::new(&covariance.parameters);
    covariance
        .matrix
        .into_iter()
        .for_each(|row| matrix.row(row.into_iter().map(exact)));
    report.csv("joint_covariance", &matrix);
}
