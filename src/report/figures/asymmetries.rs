//! The five asymmetries against the Dπ mass, and the cross-check of the two phase ratios.

use super::labels::MASS;
use crate::analysis::Analysis;
use crate::report::canvas::{Axis, Colour, Figure, Marker, Panel, Series};
use semilep_data::samples::cell_sums::asymmetries;
use semilep_data::settings::Extra;
use semilep_fit::analysis::result::{BinResult, PairPhase};
use semilep_physics::Model;
use semilep_physics::angular_integrals::{AngularIntegral, SpinDensity};

const LABELS: [&str; 5] = [
    "$A$(sin $χ$)",
    "$A$(cos $θ_{ℓ}$ cos $χ$)",
    "$A$(cos $χ$)",
    "$A$(cos $θ_{ℓ}$ sin $χ$)",
    "$A$(cos $θ$)",
];

/// The model's five asymmetries in each bin; NaN where it has no events.
fn expected(model: &Model, bins: &[BinResult]) -> Vec<[f64; 5]> {
    let forward = AngularIntegral::new(
        (0.0, 1.0),
        AngularIntegral::ALL_COSINES,
        AngularIntegral::ALL_CHI,
        |_| 1.0,
    );
    let of_bin = |bin: &BinResult| {
        let density = SpinDensity::new(model, (bin.m_lo, bin.m_hi), SpinDensity::ALL_Q2);
        let cells = AngularIntegral::sign_cells()
            .each_ref()
            .map(|cell| density.contract(cell));
        let [a, b, c, d] = asymmetries(&cells).unwrap_or([f64::NAN; 4]);
        [
            a,
            b,
            c,
            d,
            2.0 * density.contract(&forward) / cells.iter().sum::<f64>() - 1.0,
        ]
    };
    bins.iter().map(of_bin).collect()
}

fn model_steps(bins: &[BinResult], label: &str, heights: impl Iterator<Item = f64>) -> Series {
    let tops = bins
        .iter()
        .zip(heights)
        .flat_map(|(bin, height)| [(bin.m_lo, height), (bin.m_hi, height)]);
    Series::curve(tops).colour(Colour::BLUE).label(label)
}

pub(super) fn figure(analysis: &Analysis, data_label: &str) -> Figure {
    let bins = &analysis.bins;
    let (label, expected) = analysis
        .folded_asymmetries
        .clone()
        .unwrap_or_else(|| ("Model", expected(&analysis.model, bins)));
    let shows_model = analysis.style.shows(Extra::Model);
    let range = bins
        .iter()
        .fold((f64::INFINITY, 0.0_f64), |(low, high), bin| {
            (low.min(bin.m_lo), high.max(bin.m_hi))
        });
    let panel = |y: &str| Panel::new(Axis::linear(MASS).range(range.0, range.1), Axis::linear(y));
    let of_term = |term: usize| {
        let point = |bin: &BinResult| {
            Some((
                0.5 * (bin.m_lo + bin.m_hi),
                bin.asymmetries.all()[term]?,
                bin.asymmetry_errors.all()[term]?,
            ))
        };
        panel(LABELS[term])
            .with(Series::horizontal(0.0))
            .with_all(
                (shows_model || label != "Model")
                    .then(|| model_steps(bins, label, expected.iter().map(|bin| bin[term]))),
            )
            .with(Series::measurements(bins.iter().filter_map(point)).label(data_label))
    };
    let of_pair = |pair: fn(&BinResult) -> Option<PairPhase>, position: f64| {
        Series::measurements(bins.iter().filter_map(|bin| {
            let pair = pair(bin)?;
            Some((
                bin.m_lo + position * (bin.m_hi - bin.m_lo),
                pair.delta0_deg,
                pair.delta0_error_deg.min(90.0),
            ))
        }))
    };
    let pairs = panel("$δ_{0}$ (degrees)")
        .with_all(
            shows_model
                .then(|| model_steps(bins, "Model", bins.iter().map(|bin| bin.model_delta0_deg))),
        )
        .with_all([
            of_pair(|bin| bin.f_pair, 0.38)
                .colour(Colour::RED)
                .marker(Marker::Square)
                .label("From the top row"),
            of_pair(|bin| bin.g_pair, 0.62)
                .colour(Colour::GREEN)
                .marker(Marker::Diamond)
                .label("From the middle row"),
        ]);
    // Behind a detector the pairs' raw phases are not the true ones, and no curve of δ₀ belongs over them.
    let pairs = Some(pairs).filter(|_| analysis.folded_asymmetries.is_none());
    Figure::grid(2, (0..LABELS.len()).map(of_term).chain(pairs)).shared_legend()
}
