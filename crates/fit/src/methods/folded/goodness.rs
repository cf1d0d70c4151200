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

/// For each sample, runs of its cells. The last one takes what is left.
fn groups(model: &TemplateModel, fit: &Fit, scales: &[f64]) -> Vec<Vec<Range<usize>>> {
    let cells = model.means(&fit.x).into_iter().zip(scales);
    let (means, mut groups) = (
        Vec::from_iter(cells.map(|(mean, scale)| mean * scale)),
        Vec::new(),
    );
    for SampleRows { cells, .. } in &model.samples {
        let (mut runs, mut start, mut expected) = (Vec::new(), cells.start, 0.0);
        let mut left: f64 = means[cells.clone()].iter().sum();
        for cell in cells.clone() {
            expected += means[cell];
            left -= means[cell];
            if expected.min(left) >= FEWEST_EXPECTED || cell + 1 == cells.end {
                runs.push(start..cell + 1);
                (start, expected) = (cell + 1, 0.0);
            }
        }
        groups.push(runs);
    }
    groups
}

/// Pearson's χ² of each sample, and last that of all with the constraints.
/// Unlike the deviance's, its mean does not depend on the skewness of the
/// templates' noise, which toys do not copy. The `scales` are those of the smooth templates, whereas a fit's
/// own also turn its residuals into the raw ones.
fn statistics(
    model: &TemplateModel,
    fit: &Fit,
    scales: &[f64],
    groups: &[Vec<Range<usize>>],
) -> Vec<f64> {
    let means = model.means(&fit.x);
    let of_group = |cells: &Range<usize>| {
        let residual = |cell: usize| fit.scales[cell] * (fit.observed.counts[cell] - means[cell]);
        let variance: f64 = cells.clone().map(|cell| scales[cell] * means[cell]).sum();
        cells.clone().map(residual).sum::<f64>().powi(2) / variance
    };
    let mut all = Vec::from_iter(
        groups
            .iter()
            .map(|runs| runs.iter().map(of_group).sum::<f64>()),
    );
    all.push(all.iter().sum::<f64>() + fit.observed.of_constraints(model, &fit.x));
    all
}

/// The test of each sample, and last that of all. A statistic is shifted and scaled to the χ² that has the
/// mean and the spread of its toys.
pub(super) fn goodness(model: &TemplateModel, fit: &Fit) -> Vec<Option<Goodness>> {
    let (toys, scales) = (toy_generator(model, &fit.x), model.scales(&fit.x));
    let groups = groups(model, fit, &scales);
    let of_toy = |index| {
        let toy = toys.draw(&mut Stream::new(0, Purpose::Goodness, index));
        statistics(
            model,
            &fit_toy(model, &toy, &fit.observed.tilts),
            &scales,
            &groups,
        )
    };
    let toys: Vec<_> = (0..TOYS).into_par_iter().map(of_toy).collect();
    let test = |(at, found): (usize, f64)| {
        let mean = toys.iter().map(|toy| toy[at]).sum::<f64>() / TOYS as f64;
        let variance =
            toys.iter().map(|toy| (toy[at] - mean).powi(2)).sum::<f64>() / (TOYS - 1) as f64;
        let ndf = (2.0 * mean * mean / variance).round();
        Goodness::new(
            (ndf + (found - mean) * (2.0 * ndf / variance).sqrt()).max(0.0),
            ndf as usize,
        )
    };
    statistics(model, fit, &scales, &groups)
        .into_iter()
        .enumerate()
        .map(test)
        .collect()
}
