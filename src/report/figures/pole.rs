//! Confidence regions of the pole in mass and width: Fig. 4 of Du et al.

use super::labels::PDG;
use crate::analysis::Analysis;
use crate::report::canvas::{Axis, Colour, Dash, Figure, Marker, Panel, Series};
use semilep_data::settings::Extra;
use semilep_fit::analysis::result::Contour;
use semilep_physics::constants::{PDG_MASS, PDG_MASS_ERROR, PDG_WIDTH, PDG_WIDTH_ERROR};
use semilep_physics::s_wave::SWave;

/// Regions of small samples have long arms, which would squeeze the rest of the figure.
const WIDEST_VIEW: [(f64, f64); 2] = [(1.85, 2.6), (0.0, 0.7)];

fn in_mev([mass, width]: [f64; 2]) -> (f64, f64) {
    (1e3 * mass, 1e3 * width)
}

fn region(contour: &Contour) -> Series {
    Series::contour(contour.points.iter().copied().map(in_mev))
        .filled()
        .clipped()
}

/// The regions, with the model's pole, the PDG's and any other reference of the `analysis` on top.
fn panel<'a>(
    analysis: Option<&Analysis>,
    contours: impl Iterator<Item = &'a Contour>,
    regions: Vec<Series>,
) -> Panel {
    let clamped = |point: &[f64; 2]| {
        in_mev([0, 1].map(|k| point[k].clamp(WIDEST_VIEW[k].0, WIDEST_VIEW[k].1)))
    };
    let view = Series::invisible(contours.flat_map(|contour| &contour.points).map(clamped));
    let tested = analysis.and_then(|own| own.reference.mass.zip(own.reference.width));
    // The PDG's numbers are drawn as a pole only where they are tested as one, as in Du et al.
    let (listed, label) = analysis
        .filter(|_| tested != Some((PDG_MASS, PDG_WIDTH)))
        .and_then(|own| SWave::pdg_breit_wigner(own.model.channel().pair()).pole())
        .map_or(((PDG_MASS, PDG_WIDTH), PDG), |pole| {
            ((pole.mass, pole.width), "Pole of the PDG's Breit–Wigner")
        });
    let tested = tested.filter(|pole| *pole != listed).map(|pole| {
        Series::points([in_mev(pole.into())])
            .marker(Marker::Diamond)
            .colour(Colour::RED)
            .label("Tested pole")
    });
    let own = analysis
        .filter(|own| own.style.shows(Extra::Model))
        .and_then(|own| own.model.s_wave().pole())
        .map(|pole| {
            Series::points([in_mev([pole.mass, pole.width])])
                .marker(Marker::Star)
                .label("Model")
        });
    let around = |value: f64, error: f64| [(1e3 * (value - error), 1e3 * (value + error))];
    let pdg = Series::points([in_mev(listed.into())])
        .x_bars(around(listed.0, PDG_MASS_ERROR))
        .y_bars(around(listed.1, PDG_WIDTH_ERROR))
        .marker(Marker::Square)
        .label(label);
    Panel::new(
        Axis::linear("Pole mass (MeV)"),
        Axis::linear("Pole width (MeV)").starting_at(0.0),
    )
    .with(view)
    .with_all(regions)
    .with_all(own)
    .with(pdg)
    .with_all(tested)
}

/// The 68% region of each scenario.
pub(super) fn of_scenarios(scenarios: &[(String, &Analysis)]) -> Figure {
    let contours = scenarios
        .iter()
        .filter_map(|(label, analysis)| Some((label, analysis.pole.contours.first()?)));
    let styled = |(i, (label, contour)): (usize, (&String, &Contour))| {
        region(contour)
            .colour(Colour::nth(i))
            .dash(Dash::nth(i))
            .label(format!("{label}, {:.0}%", 100.0 * contour.confidence))
    };
    let regions = contours.clone().enumerate().map(styled).collect();
    Figure::single(panel(
        scenarios.first().map(|own| own.1),
        contours.map(|(_, contour)| contour),
        regions,
    ))
    .shared_legend()
}

/// All regions of one data set, and its best fit.
pub(super) fn of_analysis(analysis: &Analysis) -> Figure {
    let contours = analysis.pole.contours.iter();
    let styled = |(i, contour): (usize, &Contour)| {
        let label = format!(
            "{:.0}% region{}",
            100.0 * contour.confidence,
            if contour.closed { "" } else { " (open)" }
        );
        region(contour)
            .colour(Colour::BLUE)
            .dash(Dash::nth(i))
            .label(label)
    };
    let best = analysis.pole().map(|(mass, width)| {
        Series::points([in_mev([mass, width])])
            .colour(Colour::BLUE)
            .label("Best fit")
    });
    Figure::single(panel(
        Some(analysis),
        contours.clone(),
        contours.enumerate().map(styled).chain(best).collect(),
    ))
}
