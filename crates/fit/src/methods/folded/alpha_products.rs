//! The part of the curvature that has a systematic's α on either side.
//!
//! With many systematics it is nearly all of a fit's time. Each α acts on most cells, so the lanes here are
//! eight parameters, and not eight cells. The sums are then an eighth of the size, and stay in the cache.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::envelope::EnvelopeMatrix;
use fearless_simd::prelude::*;
use semilep_core::math::lanes::WIDTH;
use semilep_core::math::precision::Precision;

#[derive(Default)]
pub(super) struct AlphaProducts<P> {
    first_alpha: usize,
    /// For each eight α, their slopes in each cell of one packet.
    slopes: Vec<[P; WIDTH]>,
    /// For each parameter, its products with each eight α.
    sums: Vec<P>,
}

impl<P: Precision> AlphaProducts<P> {
    /// For so many `parameters`, of which the α are the last.
    pub(super) fn reset(&mut self, first_alpha: usize, parameters: usize) {
        let blocks = (parameters - first_alpha).div_ceil(WIDTH);
        self.first_alpha = first_alpha;
        self.slopes.resize(blocks, [P::default(); WIDTH]);
        self.sums.clear();
        self.sums.resize(parameters * blocks, P::default());
    }

    /// Adds a packet's cells, with these `weights`. The parameters in its `rows` have `slopes`.
    #[inline(always)]
    pub(super) fn add<S: Simd>(&mut self, simd: S, rows: &[usize], slopes: &[P], weights: &P) {
        let alphas = &rows[rows.partition_point(|row| *row < self.first_alpha)..];
        let (Some(first), Some(last)) = (alphas.first(), alphas.last()) else {
            return;
        };
        let (start, end) = (
            (first - self.first_alpha) / WIDTH,
            (last - self.first_alpha) / WIDTH + 1,
        );
        self.slopes[start..end].fill([P::default(); WIDTH]);
        for &row in alphas {
            let alpha = row - self.first_alpha;
            for cell in 0..WIDTH {
                self.slopes[alpha / WIDTH][cell].lanes_mut()[alpha % WIDTH] =
                    slopes[row].lanes()[cell];
            }
        }
        for &row in rows {
            let weighted = *P::of(slopes[row].load(simd) * weights.load(simd)).lanes();
            let end = if row < self.first_alpha {
                end
            } else {
                (row - self.first_alpha) / WIDTH + 1
            };
            let sums = &mut self.sums[row * self.slopes.len()..][start..end];
            for (sum, of_cells) in sums.iter_mut().zip(&self.slopes[start..end]) {
                // Two chains of additions overlap in the processor.
                let (mut even, mut odd) = (
                    of_cells[0].load(simd).mul_add(weighted[0], sum.load(simd)),
                    of_cells[1].load(simd) * weighted[1],
                );
                for pair in 1..WIDTH / 2 {
                    even = of_cells[2 * pair]
                        .load(simd)
                        .mul_add(weighted[2 * pair], even);
                    odd = of_cells[2 * pair + 1]
                        .load(simd)
                        .mul_add(weighted[2 * pair + 1], odd);
                }
                sum.store(even + odd);
            }
        }
    }

    /// Fills the rows of the α.
    pub(super) fn write_to(&self, matrix: &mut EnvelopeMatrix<'_>) {
        let entry = |row: usize, alpha: usize| {
            self.sums[row * self.slopes.len() + alpha / WIDTH].lanes()[alpha % WIDTH].into()
        };
        for row in self.first_alpha..matrix.envelope.size() {
            for column in matrix.envelope.first_column(row)..=row {
                matrix[(row, column)] = match column.checked_sub(self.first_alpha) {
                    Some(alpha) => entry(row, alpha),
                    None => entry(column, row - self.first_alpha),
                };
            }
        }
    }
}
