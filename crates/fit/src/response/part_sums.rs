//! A component's prediction in the finest cells, and the factor between two such predictions.
//!
//! The raw ratio in a cell has noise, above all if a variation moves events between cells. The data do not
//! show that pattern, and so would seem to rule the variation out. The factor is therefore built up in ever
//! finer groups of cells, in each only as far as the difference stands above its noise.

use super::cells::Cells;
use super::jackknife::PARTS;

/// Each finest cell's sum in each part of the events. An event must fall into the same part in a variation
/// as in the nominal prediction, since the parts then measure the noise of the difference alone.
#[derive(Clone)]
pub(super) struct PartSums(pub(super) Vec<[f64; PARTS]>);

impl PartSums {
    pub(super) fn new(finest_cells: usize) -> Self {
        Self(vec![[0.0; PARTS]; finest_cells])
    }

    pub(super) fn total(&self) -> f64 {
        self.0.iter().flatten().sum()
    }

    fn by_cell(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|parts| parts.iter().sum())
    }

    /// The factor on each of the `cells` that gives these sums the shape of the `varied` ones, and keeps their
    /// total. `groupings` are those of the cells.
    pub(super) fn factors_to(
        &self,
        varied: &Self,
        cells: &Cells,
        groupings: &[Vec<usize>],
    ) -> Vec<f64> {
        let ratio = varied.total() / self.total();
        if !(ratio.is_finite() && ratio > 0.0) {
            return vec![1.0; cells.len()];
        }
        let mut factors = vec![ratio; self.0.len()];
        for groups in groupings {
            self.correct(&mut factors, varied, groups);
        }
        let sums = self.by_cell().zip(&factors);
        let total: f64 = sums.map(|(sum, factor)| sum * factor).sum();
        // A cell without events has a smooth template all the same.
        let floor = 1e-9 * self.total();
        let mut merged = vec![[0.0; 2]; cells.len()];
        for ((sum, factor), &cell) in self.by_cell().zip(&factors).zip(&cells.of_finest) {
            merged[cell][0] += sum.max(floor) * factor;
            merged[cell][1] += sum.max(floor);
        }
        let keeping_total = self.total() / total;
        Vec::from_iter(
            merged
                .iter()
                .map(|[varied, nominal]| keeping_total * varied / nominal),
        )
    }

    /// Moves the `factors` of each group towards its `varied` sum. A group's true difference is taken to have
    /// a variance that goes as the square of its sum, and its noise one that goes as the sum itself.
    fn correct(&self, factors: &mut [f64], varied: &Self, groups: &[usize]) {
        let mut residuals = vec![[0.0; PARTS]; groups.len()];
        let mut expected = vec![0.0; groups.len()];
        for (cell, &group) in groups.iter().enumerate() {
            for (part, residual) in residuals[group].iter_mut().enumerate() {
                let predicted = factors[cell] * self.0[cell][part];
                *residual += varied.0[cell][part] - predicted;
                expected[group] += predicted;
            }
        }
        let (mut noise, mut excess) = (0.0, 0.0);
        for (parts, &expected) in residuals
            .iter()
            .zip(&expected)
            .filter(|(_, sum)| **sum > 0.0)
        {
            let sum: f64 = parts.iter().sum();
            let squares: f64 = parts.iter().map(|part| part * part).sum();
            let variance = (PARTS as f64 * squares - sum * sum) / (PARTS - 1) as f64;
            noise += variance;
            excess += (sum * sum - variance) / expected;
        }
        for (factor, &group) in factors.iter_mut().zip(groups) {
            let real = excess.max(0.0) * expected[group];
            let change =
                real / (real + noise) * residuals[group].iter().sum::<f64>() / expected[group];
            if expected[group] > 0.0 && change.is_finite() {
                *factor *= (1.0 + change).max(0.0);
            }
        }
    }
}
