//! −2 ln L of a channel's cells and constraints, with its derivatives.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::channel::{Block, Channel, SMALLEST_MEAN};
use super::packets::{BASIS, Symmetric, dot, lower, packed, total};
use crate::math::elementary::Logarithm;
use crate::math::lanes::{Lanes, vectorised};
use crate::response::waves::parameter::*;
use crate::response::waves::{
    DIRECTIONS, Norm, Orientation, amplitude, bends, by_parameters, directions, lengths,
};
use crate::stats::cost::Cost;
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nalgebra::{DMatrix, SMatrix};
use std::array::from_fn;

/// The data of a channel, or a toy.
#[derive(Clone)]
pub(super) struct Observation {
    pub(super) counts: Vec<f64>,
    /// Of each prior.
    pub(super) centres: Vec<f64>,
}

pub(super) struct Deviance<'a> {
    pub(super) channel: &'a Channel,
    centres: &'a [f64],
    pub(super) counts: Vec<Lanes>,
    pub(super) scales: Vec<Lanes>,
}

/// A block at given parameters.
struct Linearised {
    amplitude: [f64; BASIS],
    factor: f64,
    /// With the amplitude's overlaps, each gives the means' derivative by the parameter of one of the `rows`.
    directions: [[f64; BASIS]; COUNT + 1],
    rows: [usize; COUNT + 1],
}

/// What the cells give to −ln L, lane by lane.
struct Sums {
    value: Lanes,
    gradient: Vec<Lanes>,
    /// The lower half of the weighted products of the means' derivatives.
    products: Vec<Lanes>,
    /// Each block's templates, times the derivative of −ln L by their cells' means.
    residuals: Vec<Symmetric>,
}

/// −2 ln of a Poisson probability over its highest value.
pub(super) fn poisson_deviance(count: f64, mean: f64) -> f64 {
    2.0 * (mean - count
        + if count > 0.0 {
            count * (count / mean).ln()
        } else {
            0.0
        })
}

impl<'a> Deviance<'a> {
    pub(super) fn new(channel: &'a Channel, observed: &'a Observation, scales: &[f64]) -> Self {
        Self {
            channel,
            centres: &observed.centres,
            counts: packed(&observed.counts),
            scales: packed(scales),
        }
    }

    /// How far each constrained parameter lies from its centre, in widths.
    pub(super) fn pulls(&self, x: &[f64]) -> impl Iterator<Item = f64> {
        let priors = self.channel.priors.iter().zip(self.centres);
        priors.map(|(prior, centre)| (x[prior.parameter] - centre) / prior.width)
    }

    fn linearised(&self, x: &[f64], block: &Block) -> Linearised {
        let (waves, rows) = (self.channel.waves(x, block.bin), self.channel.rows(block));
        let (amplitude, factor, all, lengths) = (
            amplitude(&waves),
            x[rows[COUNT]],
            directions(&waves),
            lengths(&waves),
        );
        let direction = |row: usize| {
            if row < COUNT {
                from_fn(|i| 2.0 * factor * lengths[row] * all[(row, i)])
            } else {
                amplitude
            }
        };
        Linearised {
            amplitude,
            factor,
            directions: from_fn(direction),
            rows,
        }
    }

    /// The products are weighted by the counts, or by their means if they are to be `expected`.
    fn sums(&self, x: &[f64], expected: bool) -> Sums {
        let blocks = Vec::from_iter(
            self.channel
                .blocks
                .iter()
                .map(|block| self.linearised(x, block)),
        );
        let mut sums = Sums {
            value: Lanes::ZERO,
            gradient: vec![Lanes::ZERO; x.len()],
            products: vec![Lanes::ZERO; lower(x.len(), 0)],
            residuals: vec![Symmetric::ZERO; blocks.len()],
        };
        vectorised!(simd => self.add_cells(simd, x, &blocks, expected, &mut sums));
        sums
    }

    #[inline(always)]
    fn add_cells<S: Simd>(
        &self,
        simd: S,
        x: &[f64],
        blocks: &[Linearised],
        expected: bool,
        sums: &mut Sums,
    ) {
        let mut slopes = vec![Lanes::ZERO; x.len()];
        for (index, packet) in self.channel.packets.iter().enumerate() {
            let mut mean = f64x8::splat(simd, 0.0);
            for &row in &packet.rows {
                slopes[row] = Lanes::ZERO;
            }
            for part in &packet.parts {
                let block = &blocks[part.block];
                let overlaps = part.products.times(simd, &block.amplitude);
                mean += dot(&overlaps, &block.amplitude) * block.factor;
                for i in 0..=COUNT {
                    slopes[block.rows[i]].add(dot(&overlaps, &block.directions[i]));
                }
            }
            for (component, shares) in &packet.shapes {
                let row = self.channel.yield_of(*component);
                mean += shares.load(simd) * x[row];
                slopes[row] = *shares;
            }

            let (mean, count, scale) = (
                mean.max(SMALLEST_MEAN),
                self.counts[index].load(simd),
                self.scales[index].load(simd),
            );
            let (inverse, ratio) = (1.0 / mean, count / mean);
            sums.value
                .add(scale * (mean - count + count * ratio.max(f64::MIN_POSITIVE).logarithm()));
            let (residual, weight) = (
                scale - scale * ratio,
                if expected {
                    scale * inverse
                } else {
                    scale * inverse * ratio
                },
            );
            for (place, &row) in packet.rows.iter().enumerate() {
                let slope = slopes[row].load(simd);
                sums.gradient[row].add(residual * slope);
                let (weighted, products) = (weight * slope, &mut sums.products[lower(row, 0)..]);
                for &other in &packet.rows[..=place] {
                    products[other].add(weighted * slopes[other].load(simd));
                }
            }
            for part in &packet.parts {
                sums.residuals[part.block].add(&part.products, residual);
            }
        }
    }

    /// Those of `sums` as a matrix, with the priors' precisions.
    fn products(&self, sums: &Sums) -> DMatrix<f64> {
        let (size, totals) = (
            sums.gradient.len(),
            Vec::from_iter(sums.products.iter().map(total)),
        );
        let mut matrix = DMatrix::from_fn(size, size, |i, j| totals[lower(i, j)]);
        for prior in &self.channel.priors {
            matrix[(prior.parameter, prior.parameter)] += prior.width.powi(-2);
        }
        matrix
    }

    /// Fisher's information, which unlike the curvature is never negative.
    pub(super) fn information(&self, x: &[f64]) -> DMatrix<f64> {
        self.products(&self.sums(x, true))
    }

    /// Adds the second derivatives of a block's means, each times its cell's residual.
    fn add_bends(
        &self,
        x: &[f64],
        block: &Block,
        residuals: &Symmetric,
        curvature: &mut DMatrix<f64>,
    ) {
        let (waves, rows) = (self.channel.waves(x, block.bin), self.channel.rows(block));
        let sum = Norm {
            products: residuals.total(),
            volume: 0.0,
        };
        let along = SMatrix::<f64, DIRECTIONS, DIRECTIONS>::from(
            sum.along(&Orientation::of(&waves), DIRECTIONS),
        );
        let lengths = lengths(&waves);
        let (slopes, factor) = (
            2.0 * along.fixed_columns::<SIZES>(0) * waves.fixed_rows::<SIZES>(0),
            x[rows[COUNT]],
        );
        let mut add = |i: usize, j: usize, entry: f64| {
            curvature[(rows[i], rows[j])] += entry;
            if i != j {
                curvature[(rows[j], rows[i])] += entry;
            }
        };
        for (i, slope) in by_parameters(&waves, &slopes).iter().enumerate() {
            add(COUNT, i, *slope);
            (0..=i).for_each(|j| add(i, j, 2.0 * factor * lengths[i] * lengths[j] * along[(i, j)]));
        }
        bends(&waves, &slopes)
            .into_iter()
            .for_each(|(i, j, bend)| add(i, j, factor * bend));
    }

    fn of_sums(&self, x: &[f64], sums: &Sums) -> f64 {
        2.0 * total(&sums.value) + self.pulls(x).map(|pull| pull * pull).sum::<f64>()
    }
}

/// The derivatives by what the channel holds fixed mean nothing.
impl Cost for Deviance<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        self.of_sums(x, &self.sums(x, false))
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let sums = self.sums(x, false);
        gradient
            .iter_mut()
            .zip(&sums.gradient)
            .for_each(|(slope, lanes)| *slope = 2.0 * total(lanes));
        for (prior, pull) in self.channel.priors.iter().zip(self.pulls(x)) {
            gradient[prior.parameter] += 2.0 * pull / prior.width;
        }
        let mut half = self.products(&sums);
        for (block, residuals) in self.channel.blocks.iter().zip(&sums.residuals) {
            self.add_bends(x, block, residuals, &mut half);
        }
        curvature
            .iter_mut()
            .zip(half.as_slice())
            .for_each(|(entry, half)| *entry = 2.0 * half);
        self.of_sums(x, &sums)
    }
}
