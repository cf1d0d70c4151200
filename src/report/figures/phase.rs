//! The S-wave phase with a fit and its band: Fig. 5 of Du et al.

use super::labels::MASS;
use crate::analysis::Analysis;
use crate::report::canvas::{Axis, Colour, Dash, Figure, Panel, Series, literal};
use crate::report::text::analysis::capitalised;
use semilep_data::settings::Extra;
use semilep_fit::analysis::result::CurvePoint;
use semilep_fit::forms::effective_range::alice_phase_deg;
use std::f64::consts::PI;

/// The phase of the model's production amplitude, which a decay measures, continuous from threshold.
fn model_curve(analysis: &Analysis, masses: &[f64]) -> Series {
    let mut previous = 0.0;
    Series::curve(masses.iter().map(|&mass| {
        let phase = analysis.model.s_wave().production_amplitude(mass).arg();
        previous = phase - PI * ((phase - previous) / PI).round();
        (mass, previous.to_degrees())
    }))
}

/// `curve` is that of the fit which `fit_label` names.
pub(super) fn figure(
    analysis: &Analysis,
    curve: &[CurvePoint],
    fit_label: &str,
    data_label: &str,
) -> Figure {
    let threshold = analysis.model.channel().pair().threshold();
    let (low, high) = analysis
        .bins
        .iter()
        .fold((threshold, threshold), |(low, high), bin| {
            (low.min(bin.m_lo), high.max(bin.m_hi))
        });
    // Crowded at threshold, where the phase rises as a square root.
    let masses: Vec<_> = crate::report::canvas::grid(1e-4, 1.0, 160)
        .map(|t| threshold + t * t * (high - threshold))
        .collect();
    let measured = analysis
        .bins
        .iter()
        .filter_map(|bin| Some((bin, bin.delta0_deg?, bin.delta0_error_deg?)));
    let data = Series::measurements(
        measured
            .clone()
            .map(|(bin, phase, error)| (bin.m_mean, phase, error.min(90.0))),
    )
    .x_bars(measured.map(|(bin, ..)| (bin.m_lo.max(threshold), bin.m_hi)));
    let fit = [
        Series::band(
            curve
                .iter()
                .map(|point| (point.mass, point.lower_deg, point.upper_deg)),
        ),
        Series::curve(curve.iter().map(|point| (point.mass, point.delta0_deg))),
    ];
    let alice = Series::curve(
        masses
            .iter()
            .map(|&mass| (mass, alice_phase_deg(&analysis.model, mass))),
    );
    // A phase at a single mass would sit on the frame.
    let margin = if analysis.bins.iter().all(|bin| bin.m_lo == bin.m_hi) {
        0.04 * (high - low)
    } else {
        0.0
    };
    // Above the Dη threshold a decay's phase is no longer the scattering phase.
    let y = if high > 2.41 {
        "arg $F_{S}$ (degrees)"
    } else {
        "$δ_{0}$ (degrees)"
    };
    Figure::single(
        Panel::new(
            Axis::linear(MASS).range(low, high + margin),
            Axis::linear(y),
        )
        .with_all(
            fit.into_iter()
                .filter(|_| !curve.is_empty())
                .map(|series| series.colour(Colour::BLUE).label(fit_label)),
        )
        .with_all(analysis.style.shows(Extra::Model).then(|| {
            model_curve(analysis, &masses)
                .dash(Dash::Dotted)
                .label("Model")
        }))
        .with_all(analysis.style.shows(Extra::Alice).then(|| {
            alice
                .colour(Colour::RED)
                .dash(Dash::Dashed)
                .label("ALICE, $a$ = 0.02 fm")
        }))
        .with(
            Series::curve(analysis.reference.curve.iter().map(|point| (*point).into()))
                .colour(Colour::GREEN)
                .dash(Dash::Mixed)
                .label(literal(&capitalised(&analysis.reference.name))),
        )
        .with(data.label(data_label)),
    )
}
