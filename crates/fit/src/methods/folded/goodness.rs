//! The goodness of fit, which toys calibrate for any number of events.

use super::fit::Fit;
use super::template_model::{SampleRows, TemplateModel};
use super::toys::{fit_toy, toy_generator};
use crate::methods::diagnostics::Goodness;
use rayon::prelude::*;
use semilep_core::rng::{Purpose, Stream};
use std::ops::Range;

/// They place the statistic's mean to 0.05 of its spread.
const TOYS: u64 = 400;
/// Neighbouring cells are tested together until they expect this many events, since nearly empty cells
/// add noise and no power.
const FEWEST_EXPECTED: f64 = 5.0;

/// Runs of cells within one sample. The last one takes what is left.
fn groups(model: &TemplateModel, fit: &Fit, scales: &[f64]) -> Vec<Range<usize>> {
    let cells = model.means(&fit.x).into_iter().zip(scales);
    let (means, mut groups) = (
        Vec::from_iter(cells.map(|(mean, scale)| mean * scale)),
        Vec::new(),
    );
    for SampleRows { cells, .. } in &model.samples {
        let (mut start, mut expected) = (cells.start, 0.0);
        let mut left: f64 = means[cells.clone()].iter().sum();
        for cell in cells.clone() {
            expected += means[cell];
            left -= means[cell];
            if expected.min(left) >= FEWEST_EXPECTED || cell + 1 == cells.end {
                groups.push(start..cell + 1);
                (start, expected) = (cell + 1, 0.0);
            }
        }
    }
    groups
}

/// Pearson's χ² with the constraints. Unlike the deviance's, its mean does not depend on the skewness of the
/// templates' noise, which toys do not copy. The `scales` are those of the smooth templates, whereas a fit's
/// own also turn its residuals into the raw ones.
fn statistic(model: &TemplateModel, fit: &Fit, scales: &[f64], groups: &[Range<usize>]) -> f64 {
    let means = model.means(&fit.x);
    let of_group = |cells: &Range<usize>| {
        let residual = |cell: usize| fit.scales[cell] * (fit.observed.counts[cell] - means[cell]);
        let variance: f64 = cells.clone().map(|cell| scales[cell] * means[cell]).sum();
        cells.clone().map(residual).sum::<f64>().powi(2) / variance
    };
    groups.iter().map(of_group).sum::<f64>() + fit.observed.of_constraints(model, &fit.x)
}

/// The statistic, shifted and scaled to the χ² that has the mean and the spread of its toys.
pub(super) fn goodness(model: &TemplateModel, fit: &Fit) -> Option<Goodness> {
    let (toys, scales) = (toy_generator(model, &fit.x), model.scales(&fit.x));
    let groups = groups(model, fit, &scales);
    let of_toy = |index| {
        let toy = toys.draw(&mut Stream::new(0, Purpose::Goodness, index));
        statistic(
            model,
            &fit_toy(model, &toy, &fit.observed.tilts),
            &scales,
            &groups,
        )
    };
    let values: Vec<f64> = (0..TOYS).into_par_iter().map(of_toy).collect();
    let mean = values.iter().sum::<f64>() / TOYS as f64;
    let variance = values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / (TOYS - 1) as f64;
    let ndf = (2.0 * mean * mean / variance).round();
    Goodness::new(
        (ndf + (statistic(model, fit, &scales, &groups) - mean) * (2.0 * ndf / variance).sqrt())
            .max(0.0),
        ndf as usize,
    )
}
