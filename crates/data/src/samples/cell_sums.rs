//! Sums over the sign cells, and the asymmetries that follow from them.
//!
//! A mass bin has eight, by the signs of cosθℓ, cosχ and sinχ. The method `folded` fits other cells.

use super::observables::{BinMeans, Observables, Projectors};
use super::weight_sums::WeightSums;
use nalgebra::{DMatrix, Matrix4, Vector4};
use semilep_core::events::{CELLS_PER_BIN, CellCounts, Events, MassBins, sign_cell};

pub type Cells = [f64; CELLS_PER_BIN];

/// The signs of sinχ, cosθℓ cosχ, cosχ and cosθℓ sinχ in a cell.
#[inline(always)]
pub fn signs(cell: usize) -> [f64; 4] {
    let sign = |bit: usize| if cell & bit == 0 { -1.0 } else { 1.0 };
    let (cos_l, cos_chi, sin_chi) = (sign(4), sign(2), sign(1));
    [sin_chi, cos_l * cos_chi, cos_chi, cos_l * sin_chi]
}

/// The four asymmetries of a bin, unless its yield is not positive.
#[inline]
pub fn asymmetries(yields: &Cells) -> Option<[f64; 4]> {
    let total: f64 = yields.iter().sum();
    let mut signed = [0.0; 4];
    for (cell, events) in yields.iter().enumerate() {
        for (sum, sign) in signed.iter_mut().zip(signs(cell)) {
            *sum += sign * events;
        }
    }
    (total > 0.0).then(|| signed.map(|sum| sum / total))
}

/// The derivatives of the asymmetries by one cell's yield, times the bin's yield.
#[inline(always)]
fn influence(cell: usize, means: &[f64; 4]) -> Vector4<f64> {
    Vector4::from(signs(cell)) - Vector4::from(*means)
}

/// For independent cells. With the yields as their variances, the covariance is the multinomial one.
pub fn bin_means(yields: &Cells, variances: &Cells) -> Option<BinMeans> {
    let means = asymmetries(yields)?;
    let mut covariance = Matrix4::zeros();
    for (cell, variance) in variances.iter().enumerate() {
        let influence = influence(cell, &means);
        let weighted = influence * *variance;
        for (column, factor) in covariance.data.0.iter_mut().zip(influence.as_slice()) {
            column
                .iter_mut()
                .zip(weighted.as_slice())
                .for_each(|(entry, term)| *entry += term * factor);
        }
    }
    covariance *= yields.iter().sum::<f64>().powi(-2);
    Some(BinMeans { means, covariance })
}

/// For yields with a covariance of eight rows for each bin.
pub fn observables_of_yields(yields: &[Cells], covariance: &DMatrix<f64>) -> Observables {
    let means: Vec<_> = yields.iter().map(asymmetries).collect();
    let mut slopes = DMatrix::zeros(4 * yields.len(), CELLS_PER_BIN * yields.len());
    for (bin, means) in means
        .iter()
        .enumerate()
        .filter_map(|(bin, means)| Some((bin, (*means)?)))
    {
        let total: f64 = yields[bin].iter().sum();
        for cell in 0..CELLS_PER_BIN {
            let mut column = slopes.fixed_view_mut::<4, 1>(4 * bin, CELLS_PER_BIN * bin + cell);
            column.copy_from(&(influence(cell, &means) / total));
        }
    }
    let of_asymmetries = &slopes * covariance * slopes.transpose();
    Observables::correlated(&means, of_asymmetries)
}

/// Streamed sums of weights and of squared weights, by mass bin and sign cell.
#[derive(Clone, Debug, PartialEq)]
pub struct CellSums {
    pub weights: Vec<Cells>,
    pub squares: Vec<Cells>,
    pub totals: Vec<WeightSums>,
    /// Both sums over the events with cosθ ≥ 0.
    forward: Vec<[f64; 2]>,
    /// The number of events within the bins.
    pub events: u64,
    /// The lowest and the highest mass among them.
    pub masses: (f64, f64),
}

impl CellSums {
    pub fn new(bins: usize) -> Self {
        Self::from(&CellCounts::zero(bins))
    }

    pub fn add(&mut self, events: &Events, bins: &MassBins) {
        let (mut count, (mut lightest, mut heaviest)) = (self.events, self.masses);
        // Without weights one count for each cell and sign of cosθ gives all sums, in half the time.
        let (is_weighted, mut counts) = (
            events.weights().is_some(),
            vec![[[0_u64; 2]; CELLS_PER_BIN]; bins.len()],
        );
        for (event, weight) in events.weighted() {
            let Some(bin) = bins.index(event.m_dpi) else {
                continue;
            };
            let (cell, is_forward) = (
                sign_cell(event.cos_theta_l, event.chi),
                event.cos_theta >= 0.0,
            );
            match is_weighted {
                true => self.add_alike(bin, cell, is_forward, weight, 1.0),
                false => counts[bin][cell][usize::from(is_forward)] += 1,
            }
            count += 1;
            // Unlike `min` and `max`, these take one instruction each.
            lightest = if event.m_dpi < lightest {
                event.m_dpi
            } else {
                lightest
            };
            heaviest = if event.m_dpi > heaviest {
                event.m_dpi
            } else {
                heaviest
            };
        }
        for (bin, cells) in counts.iter().enumerate() {
            for (cell, [backward, forward]) in cells.iter().enumerate() {
                self.add_alike(bin, cell, false, 1.0, *backward as f64);
                self.add_alike(bin, cell, true, 1.0, *forward as f64);
            }
        }
        (self.events, self.masses) = (count, (lightest, heaviest));
    }

    /// Adds `count` events of one weight.
    #[inline]
    fn add_alike(&mut self, bin: usize, cell: usize, is_forward: bool, weight: f64, count: f64) {
        self.add_to_cell(bin, cell, weight, count);
        let forward = weight * f64::from(is_forward);
        self.forward[bin][0] += count * forward;
        self.forward[bin][1] += count * forward * forward;
    }

    /// For unweighted events, with `forward` of each bin's at cosθ ≥ 0.
    pub fn of_yields(weights: Vec<Cells>, forward: impl Iterator<Item = f64>) -> Self {
        let total = |cells: &Cells| {
            let mut sums = WeightSums::default();
            sums.add(1.0, cells.iter().sum());
            sums
        };
        Self {
            totals: weights.iter().map(total).collect(),
            squares: weights.clone(),
            weights,
            forward: forward.map(|events| [events; 2]).collect(),
            events: 0,
            masses: (f64::INFINITY, f64::NEG_INFINITY),
        }
    }

    /// Adds `count` events of one weight to a cell.
    #[inline]
    pub fn add_to_cell(&mut self, bin: usize, cell: usize, weight: f64, count: f64) {
        self.weights[bin][cell] += count * weight;
        self.squares[bin][cell] += count * weight * weight;
        self.totals[bin].add(weight, count);
    }

    /// Widens the errors of bins in which a few events hold much of Σw². A sign's square is one.
    pub fn allow_for_heavy_weights(&self, asymmetries: &mut Observables) {
        for (bin, totals) in asymmetries.bins.iter_mut().zip(&self.totals) {
            bin.iter_mut()
                .for_each(|bin| bin.covariance += Matrix4::identity() * totals.further_variance());
        }
    }

    /// What a sample `factor` times as large would be expected to give.
    pub fn scaled(&self, factor: f64) -> Self {
        let mut scaled = self.clone();
        let cells = scaled
            .weights
            .iter_mut()
            .chain(&mut scaled.squares)
            .flatten();
        cells
            .chain(scaled.forward.iter_mut().flatten())
            .for_each(|sum| *sum *= factor);
        scaled
            .totals
            .iter_mut()
            .for_each(|bin| *bin = bin.scaled(factor));
        scaled
    }

    pub fn observables(&self) -> Observables {
        let sums = self.weights.iter().zip(&self.squares);
        let bins = sums.map(|(weights, squares)| bin_means(weights, squares));
        Observables::new(bins.collect(), Projectors::OF_SIGNS)
    }

    /// A(cosθ) and its error.
    pub fn cos_theta_asymmetry(&self, bin: usize) -> Option<(f64, f64)> {
        let [total, squares] =
            [&self.weights, &self.squares].map(|sums| sums[bin].iter().sum::<f64>());
        let [forward, forward_squares] = self.forward[bin];
        let mean = 2.0 * forward / total - 1.0;
        let spread = forward_squares * (1.0 - mean).powi(2)
            + (squares - forward_squares) * (1.0 + mean).powi(2);
        let variance = spread.max(0.0) / (total * total) + self.totals[bin].further_variance();
        (total > 0.0).then(|| (mean, variance.sqrt()))
    }
}

impl From<&CellCounts> for CellSums {
    fn from(counts: &CellCounts) -> Self {
        let cells = counts.cells.iter().map(|bin| bin.map(|count| count as f64));
        let forward = counts.forward.iter().map(|&count| count as f64);
        Self {
            events: counts.total(),
            ..Self::of_yields(cells.collect(), forward)
        }
    }
}
