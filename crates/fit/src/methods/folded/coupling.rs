//! Joins the bins' own likelihoods into that of all phases.
//!
//! If a bin's −2 ln L is 2x with the other bins held, and y is its signed root, the whole −2 ln L is
//! Σ 2xᵢ Cᵢᵢ + Σ yᵢ Cᵢⱼ yⱼ over i ≠ j. C is the inverse covariance of the phases, in units of the errors
//! that they have with the other bins held.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use crate::methods::curves::Curve;
use crate::methods::directions::{Derivatives, Directions, blocks};
use crate::response::folding::MOST_BINS;
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};
use nalgebra::DMatrix;
use semilep_core::math::elementary::argument_modulo_pi;
use semilep_core::math::lanes::{Lanes, WIDTH, flat, flat_mut, vectorised};

/// The four channels, each with two groups of samples that are compared.
const MOST_BLOCKS: usize = 8 * MOST_BINS / WIDTH;

/// A number for each bin. Clearing the longest row would take most of the time of a usual fit.
type Row<const BLOCKS: usize> = [Lanes; BLOCKS];

/// The matrix C, with zeros for the bins that have no phase.
#[derive(Clone)]
pub(super) struct Coupling {
    diagonal: Vec<Lanes>,
    /// A row of blocks for each bin.
    off_diagonal: Vec<Lanes>,
}

/// Fills x and y of each bin, and if there is room their first and then their second derivatives.
#[inline(always)]
fn interpolate<S: Simd, const ORDERS: usize, const BLOCKS: usize>(
    simd: S,
    curves: &[(usize, Curve)],
    point: &[Directions],
    terms: &mut [[Row<BLOCKS>; 2]; ORDERS],
) {
    for curves in curves.chunk_by(|a, b| a.0 / WIDTH == b.0 / WIDTH) {
        let block = curves[0].0 / WIDTH;
        let angles = argument_modulo_pi(point[block].load(simd)).to_array();
        for (bin, curve) in curves {
            let found = curve.at_angle(simd, angles[bin % WIDTH]).0;
            for order in 0..ORDERS {
                terms[order][0][block].0[bin % WIDTH] = found[order][0];
                terms[order][1][block].0[bin % WIDTH] = found[order][1];
            }
        }
    }
}

impl Coupling {
    /// `matrix` has a row for each of the `fitted` bins, among all `bins`.
    pub(super) fn new(bins: usize, fitted: &[usize], matrix: &DMatrix<f64>) -> Self {
        let mut coupling = Self {
            diagonal: vec![Lanes::ZERO; blocks(bins)],
            off_diagonal: vec![Lanes::ZERO; bins * blocks(bins)],
        };
        for (i, &bin) in fitted.iter().enumerate() {
            flat_mut(&mut coupling.diagonal)[bin] = matrix[(i, i)];
            let row = flat_mut(&mut coupling.off_diagonal[bin * blocks(bins)..]);
            for (j, &other) in fitted.iter().enumerate().filter(|(j, _)| *j != i) {
                row[other] = matrix[(i, j)];
            }
        }
        coupling
    }

    pub(super) fn entry(&self, bin: usize, other: usize) -> f64 {
        match bin == other {
            true => flat(&self.diagonal)[bin],
            false => flat(&self.off_diagonal[bin * self.diagonal.len()..])[other],
        }
    }

    /// Σ Cᵢⱼ yⱼ over j ≠ i, for the bins i of one block.
    #[inline(always)]
    fn of_others<S: Simd>(&self, simd: S, roots: &[Lanes], block: usize) -> f64x8<S> {
        let mut sum = f64x8::splat(simd, 0.0);
        for (bin, row) in self
            .off_diagonal
            .chunks_exact(self.diagonal.len())
            .enumerate()
        {
            sum = row[block]
                .load(simd)
                .mul_add(roots[bin / WIDTH].0[bin % WIDTH], sum);
        }
        sum
    }

    pub(super) fn values(
        &self,
        curves: &[(usize, Curve)],
        points: &[Directions],
        values: &mut [f64],
    ) {
        match self.diagonal.len() {
            ..=2 => vectorised!(simd => self.values_in::<_, 2>(simd, curves, points, values)),
            3..=5 => vectorised!(simd => self.values_in::<_, 5>(simd, curves, points, values)),
            _ => {
                vectorised!(simd => self.values_in::<_, MOST_BLOCKS>(simd, curves, points, values))
            }
        }
    }

    pub(super) fn expand(
        &self,
        curves: &[(usize, Curve)],
        point: &[Directions],
        out: Derivatives<'_>,
    ) -> f64 {
        match self.diagonal.len() {
            ..=2 => vectorised!(simd => self.expand_in::<_, 2>(simd, curves, point, out)),
            3..=5 => vectorised!(simd => self.expand_in::<_, 5>(simd, curves, point, out)),
            _ => vectorised!(simd => self.expand_in::<_, MOST_BLOCKS>(simd, curves, point, out)),
        }
    }

    #[inline(always)]
    fn values_in<S: Simd, const BLOCKS: usize>(
        &self,
        simd: S,
        curves: &[(usize, Curve)],
        points: &[Directions],
        values: &mut [f64],
    ) {
        let mut terms = [[[Lanes::ZERO; BLOCKS]; 2]];
        for (point, value) in points.chunks(self.diagonal.len()).zip(values) {
            interpolate(simd, curves, point, &mut terms);
            let ([[x, y]], mut sum) = (&terms, f64x8::splat(simd, 0.0));
            for (block, diagonal) in self.diagonal.iter().enumerate() {
                sum += diagonal.load(simd) * x[block].load(simd) * 2.0
                    + self.of_others(simd, y, block) * y[block].load(simd);
            }
            *value = sum.reduce_sum();
        }
    }

    #[inline(always)]
    fn expand_in<S: Simd, const BLOCKS: usize>(
        &self,
        simd: S,
        curves: &[(usize, Curve)],
        point: &[Directions],
        out: Derivatives<'_>,
    ) -> f64 {
        let mut terms = [[[Lanes::ZERO; BLOCKS]; 2]; 3];
        interpolate(simd, curves, point, &mut terms);
        let (count, mut sum) = (self.diagonal.len(), f64x8::splat(simd, 0.0));
        let [[x, y], [dx, dy], [ddx, ddy]] = &terms;
        for block in 0..count {
            let (diagonal, others) = (
                self.diagonal[block].load(simd),
                self.of_others(simd, y, block),
            );
            let root_slopes = dy[block].load(simd);
            sum += diagonal * x[block].load(simd) * 2.0 + others * y[block].load(simd);
            out.gradient[block]
                .store((diagonal * dx[block].load(simd) + others * root_slopes) * 2.0);
            let on_diagonal = diagonal * ddx[block].load(simd) + others * ddy[block].load(simd);
            for (bin, row) in out.curvature.chunks_exact_mut(count).enumerate() {
                let mixed = self.off_diagonal[bin * count + block].load(simd)
                    * root_slopes
                    * dy[bin / WIDTH].0[bin % WIDTH];
                let is_diagonal =
                    mask64x8::from_bitmask(simd, u64::from(bin / WIDTH == block) << (bin % WIDTH));
                row[block].store(is_diagonal.select(on_diagonal, mixed) * 2.0);
            }
        }
        sum.reduce_sum()
    }
}
