//! A background's shape in the cells: as its sample has it, and smoothed.
//!
//! The smooth shape starts as flat phase space. It is then corrected in ever finer groups of cells, in each
//! only as far as the sample can tell a difference from its own noise (empirical Bayes: Efron and Morris,
//! J. Am. Stat. Assoc. 70, 311). So it is always positive, and tends to the raw shape as the sample grows.

use super::cells::{Cells, Histogram};
use super::jackknife::{PARTS, part_of};
use semilep_core::events::Event;

/// Both histograms add up to one, unless the sample is empty.
#[derive(Clone, Debug)]
pub(crate) struct BackgroundTemplate {
    pub(crate) raw: Histogram,
    pub(crate) smooth: Histogram,
}

/// Σw, Σw² and Σw⁴ of a sample, in each of the finest cells and each part of the jackknife.
#[derive(Clone, Debug)]
pub(crate) struct BackgroundSums(Vec<[[f64; 3]; PARTS]>);

impl BackgroundSums {
    pub(crate) fn new(finest_cells: usize) -> Self {
        Self(vec![Default::default(); finest_cells])
    }

    pub(crate) fn add(&mut self, finest_cell: usize, event: &Event, weight: f64) {
        let [weights, squares, fourths] = &mut self.0[finest_cell][part_of(event)];
        *weights += weight;
        *squares += weight.powi(2);
        *fourths += weight.powi(4);
    }

    pub(crate) fn total(&self) -> f64 {
        self.0.iter().flatten().map(|sums| sums[0]).sum()
    }

    fn without(&self, left_out: Option<usize>) -> [Vec<f64>; 3] {
        let kept = (0..PARTS).filter(|part| Some(*part) != left_out);
        [0, 1, 2].map(|power| {
            let in_cell =
                |parts: &[[f64; 3]; PARTS]| kept.clone().map(|part| parts[part][power]).sum();
            self.0.iter().map(in_cell).collect()
        })
    }

    /// The template of quasi-random points, which need no smoothing.
    pub(crate) fn unsmoothed(&self, cells: &Cells) -> BackgroundTemplate {
        let [weights, squares, _] = self.without(None);
        let raw = cells.merge(&Histogram { weights, squares }).normalised();
        BackgroundTemplate {
            smooth: raw.clone(),
            raw,
        }
    }

    /// The template of all events but those of the part that is `left_out`.
    pub(crate) fn template(&self, cells: &Cells, left_out: Option<usize>) -> BackgroundTemplate {
        let [weights, squares, fourths] = self.without(left_out);
        let finest = Histogram { weights, squares };
        let raw = cells.merge(&finest).normalised();
        BackgroundTemplate {
            smooth: if finest.total() > 0.0 {
                cells
                    .merge(&smoothed(cells, &finest, &fourths))
                    .normalised()
            } else {
                raw.clone()
            },
            raw,
        }
    }
}

/// The squares are smoothed beside the weights, since with negative weights they have another shape.
fn smoothed(cells: &Cells, raw: &Histogram, fourths: &[f64]) -> Histogram {
    let scaled = |shares: &[f64], factor: f64| Vec::from_iter(shares.iter().map(|x| x * factor));
    let all_squares: f64 = raw.squares.iter().sum();
    let typical_square = fourths.iter().sum::<f64>() / all_squares;
    let mut smooth = Histogram {
        weights: scaled(cells.phase_space(), raw.total()),
        squares: scaled(cells.phase_space(), all_squares),
    };
    for groups in cells.groupings() {
        let observed = [&raw.weights[..], &raw.squares];
        correct(&mut smooth.weights, &smooth.squares, observed, &groups);
        let smooth_fourths = scaled(&smooth.squares, typical_square);
        let observed = [&raw.squares[..], fourths];
        correct(&mut smooth.squares, &smooth_fourths, observed, &groups);
    }
    smooth
}

/// Moves the prediction of each group of cells towards the group's observed sum. The true sums are taken
/// to scatter about the predicted ones by one relative amount, which is what noise leaves unexplained.
fn correct(
    predicted: &mut [f64],
    predicted_variances: &[f64],
    [observed, observed_variances]: [&[f64]; 2],
    groups: &[usize],
) {
    let by_group = |values: &[f64]| {
        let mut sums = vec![0.0; values.len()];
        for (group, value) in groups.iter().zip(values) {
            sums[*group] += value;
        }
        sums
    };
    let [expected, variances, found, found_variances] =
        [predicted, predicted_variances, observed, observed_variances].map(by_group);
    let (mut excess, mut sensitivity) = (0.0, 0.0);
    for group in (0..groups.len()).filter(|group| variances[*group] > 0.0) {
        let deviation = found[group] - expected[group];
        excess += (deviation.powi(2) - found_variances[group]) / variances[group];
        sensitivity += expected[group].powi(2) / variances[group];
    }
    let scatter = (excess / sensitivity).max(0.0);
    for (value, &group) in predicted.iter_mut().zip(groups) {
        // This is the mean of a gamma distribution, whose prior is worth `prior` in the group's sum.
        let prior = variances[group] / (scatter * expected[group]);
        let factor = (found[group].max(0.0) + prior) / (expected[group] + prior);
        if factor.is_finite() {
            *value *= factor;
        }
    }
}
