//! −2 ln L of a channel's cells and constraints, with its derivatives.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::envelope::EnvelopeMatrix;
use super::packets::{BASIS, Symmetric, packed, total};
use super::template_model::{Block, SMALLEST_MEAN, TemplateModel};
use crate::response::waves::parameter::*;
use crate::response::waves::{
    DIRECTIONS, NormalisationIntegrals, Orientation, Parameters, amplitude, by_parameters, lengths,
    second_derivatives,
};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nalgebra::{DMatrix, SMatrix};
use semilep_core::math::elementary::Logarithm;
use semilep_core::math::lanes::{Lanes, WIDTH, vectorised};

/// The data of a channel, or a toy.
#[derive(Clone)]
pub(super) struct Observation {
    pub(super) counts: Vec<f64>,
    /// For each parameter, the centre of its constraint if it has one.
    pub(super) centres: Vec<f64>,
    /// For each parameter, a constant that is added to the derivative of ln L. Only yields have one.
    pub(super) tilts: Vec<f64>,
}

impl Observation {
    /// With the constraints at their stated centres.
    pub(super) fn new(model: &TemplateModel, counts: Vec<f64>) -> Self {
        let mut centres = vec![0.0; model.parameters.len()];
        for (row, constraint) in model.parameters.constraints() {
            centres[row] = constraint.centre;
        }
        Self {
            counts,
            tilts: vec![0.0; centres.len()],
            centres,
        }
    }

    /// The constraints' part of −2 ln L.
    pub(super) fn of_constraints(&self, model: &TemplateModel, x: &[f64]) -> f64 {
        let constraints = model.parameters.constraints();
        let pulls =
            constraints.map(|(row, constraint)| (x[row] - self.centres[row]) / constraint.width);
        pulls.map(|pull| pull * pull).sum()
    }
}

/// −2 ln L at a point, and the derivatives of −ln L there by the fitted parameters.
pub(super) struct Expansion<'a> {
    pub(super) value: f64,
    pub(super) gradient: Vec<f64>,
    pub(super) curvature: EnvelopeMatrix<'a>,
    /// The size of the curvature's diagonal, or of the part that first derivatives give if that is larger.
    pub(super) stiffness: Vec<f64>,
}

pub(super) struct Deviance<'a> {
    pub(super) model: &'a TemplateModel,
    observed: &'a Observation,
    pub(super) counts: Vec<Lanes>,
    pub(super) scales: Vec<Lanes>,
    /// It is kept between evaluations to spare its allocation.
    pub(super) sums: Sums,
}

/// A block at given parameters.
struct BlockAt {
    waves: Parameters,
    orientation: Orientation,
    amplitude: [f64; BASIS],
    factor: f64,
    rows: [usize; COUNT + 1],
}

/// What the cells give to −ln L, lane by lane.
#[derive(Default)]
pub(super) struct Sums {
    value: Lanes,
    /// The means of each packet's cells.
    pub(super) means: Vec<Lanes>,
    /// The derivatives of one packet's means by each parameter.
    slopes: Vec<Lanes>,
    gradient: Vec<Lanes>,
    /// The weighted products of the means' derivatives, within the model's envelope.
    products: Vec<Lanes>,
    /// Each block's templates, times the derivative of −ln L by their cells' means.
    residuals: Vec<Symmetric>,
}

fn reset<T: Clone>(values: &mut Vec<T>, length: usize, zero: T) {
    values.clear();
    values.resize(length, zero);
}

impl BlockAt {
    fn new(model: &TemplateModel, x: &[f64], block: &Block) -> Self {
        let waves = model.waves(x, block.bin);
        Self {
            orientation: Orientation::of(&waves),
            amplitude: amplitude(&waves),
            factor: x[model.factor_row(block)],
            rows: model.rows(block),
            waves,
        }
    }

    /// Returns the block's part of the means, and adds its derivatives to the `slopes`. The `overlaps` are
    /// the templates times the amplitude.
    #[inline(always)]
    fn add_slopes<S: Simd>(&self, overlaps: [f64x8<S>; BASIS], slopes: &mut [Lanes]) -> f64x8<S> {
        let [f, g, l, s, is, zs, izs, d] = overlaps;
        let Orientation {
            cos,
            sin,
            gamma,
            eta,
            p,
        } = self.orientation;
        let (p_size, s_size, twice) = (self.waves[P_SIZE], self.waves[S_SIZE], 2.0 * self.factor);
        let (real, imaginary) = (zs.mul_add(p, s), izs.mul_add(p, is));
        let (p_wave, s_wave) = (
            l.mul_add(eta, g.mul_add(gamma, f)),
            real.mul_add(cos, imaginary * sin),
        );
        let rate = p_wave.mul_add(p_size, s_wave.mul_add(s_size, d * self.waves[D_SIZE]));
        let rows = &self.rows;
        slopes[rows[P_SIZE]].add(p_wave * twice);
        slopes[rows[S_SIZE]].add(s_wave * twice);
        slopes[rows[D_SIZE]].add(d * twice);
        slopes[rows[PHASE]].add((imaginary * cos - real * sin) * (twice * s_size));
        slopes[rows[G_RATIO]].add(g * (twice * p_size));
        slopes[rows[LONGITUDINAL_RATIO]].add(l * (twice * p_size));
        slopes[rows[S_SLOPE]].add(zs.mul_add(cos, izs * sin) * (twice * s_size));
        slopes[rows[COUNT]].add(rate);
        rate * self.factor
    }

    /// Adds the second derivatives of the block's means, each times its cell's residual.
    fn add_second_derivatives(
        &self,
        residuals: &Symmetric,
        is_fitted: &[bool],
        curvature: &mut EnvelopeMatrix<'_>,
    ) {
        let Self {
            waves,
            rows,
            factor,
            ..
        } = self;
        let sum = NormalisationIntegrals {
            products: residuals.total(),
            volume: 0.0,
        };
        let along =
            SMatrix::<f64, DIRECTIONS, DIRECTIONS>::from(sum.along(&self.orientation, DIRECTIONS));
        let lengths = lengths(waves);
        let slopes = 2.0 * along.fixed_columns::<SIZES>(0) * waves.fixed_rows::<SIZES>(0);
        let mut add = |i: usize, j: usize, entry: f64| {
            if is_fitted[rows[i]] && is_fitted[rows[j]] {
                curvature[(rows[i], rows[j])] += entry;
            }
        };
        for (i, slope) in by_parameters(waves, &slopes).iter().enumerate() {
            add(COUNT, i, *slope);
            (0..=i).for_each(|j| add(i, j, 2.0 * factor * lengths[i] * lengths[j] * along[(i, j)]));
        }
        for (i, j, entry) in second_derivatives(waves, &slopes) {
            add(i, j, factor * entry);
        }
    }
}

/// The derivatives of the smooth means and of the raw means, with a row for each cell and a column for each
/// parameter. Those by a parameter that is `held` are zero.
pub(super) fn smooth_and_raw_slopes(
    model: &TemplateModel,
    x: &[f64],
    held: &[bool],
) -> [DMatrix<f64>; 2] {
    let blocks = Vec::from_iter(
        model
            .blocks
            .iter()
            .map(|block| BlockAt::new(model, x, block)),
    );
    let mut matrices = [(); 2].map(|()| DMatrix::zeros(model.cell_bins.len(), x.len()));
    for (index, packet) in model.packets.iter().enumerate() {
        let mut slopes = vec![Lanes::ZERO; x.len()];
        for (matrix, is_raw) in matrices.iter_mut().zip([false, true]) {
            for part in &packet.parts {
                let products = if is_raw {
                    part.raw_excess.as_deref()
                } else {
                    Some(&part.products)
                };
                if let Some(products) = products {
                    let block = &blocks[part.block];
                    vectorised!(simd => { block.add_slopes(products.times(simd, &block.amplitude), &mut slopes); });
                }
            }
            for &row in packet.rows.iter().filter(|row| !held[**row]) {
                for (cell, slope) in (index * WIDTH..matrix.nrows()).zip(slopes[row].0) {
                    matrix[(cell, row)] = slope;
                }
            }
        }
    }
    for component in model
        .components
        .iter()
        .filter(|component| !held[component.row])
    {
        for (matrix, shares) in matrices
            .iter_mut()
            .zip([&component.shape.weights, &component.raw_shares])
        {
            matrix
                .column_mut(component.row)
                .copy_from_slice(&model.in_all_cells(component, shares));
        }
    }
    matrices
}

impl<'a> Deviance<'a> {
    pub(super) fn new(model: &'a TemplateModel, observed: &'a Observation, scales: &[f64]) -> Self {
        Self {
            model,
            observed,
            counts: packed(&observed.counts),
            scales: packed(scales),
            sums: Sums::default(),
        }
    }

    /// Fills the sums. If `EXPECTED`, the products are weighted by the means in place of the counts, and
    /// there is neither a value nor residuals.
    fn sum<const EXPECTED: bool>(&mut self, x: &[f64]) -> Vec<BlockAt> {
        let (model, sums) = (self.model, &mut self.sums);
        let blocks = Vec::from_iter(
            model
                .blocks
                .iter()
                .map(|block| BlockAt::new(model, x, block)),
        );
        sums.value = Lanes::ZERO;
        sums.means.resize(model.packets.len(), Lanes::ZERO);
        sums.slopes.resize(x.len(), Lanes::ZERO);
        reset(&mut sums.gradient, x.len(), Lanes::ZERO);
        reset(&mut sums.products, model.envelope.entries(), Lanes::ZERO);
        if !EXPECTED {
            reset(&mut sums.residuals, blocks.len(), Symmetric::ZERO);
        }
        vectorised!(simd => self.add_cells::<_, EXPECTED>(simd, x, &blocks));
        blocks
    }

    #[inline(always)]
    fn add_cells<S: Simd, const EXPECTED: bool>(&mut self, simd: S, x: &[f64], blocks: &[BlockAt]) {
        let Sums {
            value,
            means,
            slopes,
            gradient,
            products,
            residuals,
        } = &mut self.sums;
        let (slopes, products) = (&mut slopes[..], &mut products[..]);
        for (index, packet) in self.model.packets.iter().enumerate() {
            let mut mean = f64x8::splat(simd, 0.0);
            for &row in &packet.rows {
                slopes[row] = Lanes::ZERO;
            }
            for part in &packet.parts {
                let block = &blocks[part.block];
                mean += block.add_slopes(part.products.times(simd, &block.amplitude), slopes);
            }
            for (row, shares) in &packet.shapes {
                mean += shares.load(simd) * x[*row];
                slopes[*row].add(shares.load(simd));
            }
            let mean = mean.max(SMALLEST_MEAN);
            means[index].store(mean);

            let (count, scale) = (self.counts[index].load(simd), self.scales[index].load(simd));
            let inverse = 1.0 / mean;
            let ratio = count * inverse;
            let (residual, mut weight) = (scale - scale * ratio, scale * inverse);
            if !EXPECTED {
                weight *= ratio;
                value
                    .add(scale * (mean - count + count * ratio.max(f64::MIN_POSITIVE).logarithm()));
                for part in &packet.parts {
                    residuals[part.block].add(&part.products, residual);
                }
            }
            for (place, &row) in packet.rows.iter().enumerate() {
                let slope = slopes[row].load(simd);
                gradient[row].add(residual * slope);
                let weighted = weight * slope;
                let (sums, slopes) = (
                    &mut products[self.model.envelope.origin(row)..][..=row],
                    &slopes[..=row],
                );
                for &other in &packet.rows[..=place] {
                    let sum = weighted.mul_add(slopes[other].load(simd), sums[other].load(simd));
                    sums[other].store(sum);
                }
            }
        }
    }

    /// The sums' products as a matrix, with the constraints' precisions.
    fn products(&self) -> EnvelopeMatrix<'a> {
        let mut matrix = EnvelopeMatrix {
            envelope: &self.model.envelope,
            entries: self.sums.products.iter().map(total).collect(),
        };
        for (row, constraint) in self.model.parameters.constraints() {
            matrix[(row, row)] += constraint.width.powi(-2);
        }
        matrix
    }

    /// The gradient of the cells' −ln L, without the constraints.
    pub(super) fn gradient_of_cells(&mut self, x: &[f64]) -> Vec<f64> {
        self.sum::<true>(x);
        self.sums.gradient.iter().map(total).collect()
    }

    /// Fisher's information, which unlike the curvature is never negative.
    pub(super) fn information(&mut self, x: &[f64]) -> EnvelopeMatrix<'a> {
        self.sum::<true>(x);
        self.products()
    }

    pub(super) fn expand(&mut self, x: &[f64]) -> Expansion<'a> {
        let blocks = self.sum::<false>(x);
        let (model, observed) = (self.model, self.observed);
        let mut value = 2.0 * total(&self.sums.value) + observed.of_constraints(model, x);
        let mut gradient = Vec::from_iter(self.sums.gradient.iter().map(total));
        for (row, constraint) in model.parameters.constraints() {
            gradient[row] += (x[row] - observed.centres[row]) / constraint.width.powi(2);
        }
        for (row, tilt) in observed.tilts.iter().enumerate() {
            value -= 2.0 * tilt * x[row];
            gradient[row] -= tilt;
        }
        let mut curvature = self.products();
        let mut stiffness = Vec::from_iter((0..x.len()).map(|row| curvature[(row, row)]));
        for (block, residuals) in blocks.iter().zip(&self.sums.residuals) {
            block.add_second_derivatives(residuals, &model.is_fitted, &mut curvature);
        }
        for (row, stiffness) in stiffness.iter_mut().enumerate() {
            *stiffness = stiffness.max(curvature[(row, row)].abs()).max(1e-12);
        }
        Expansion {
            value,
            gradient,
            curvature,
            stiffness,
        }
    }
}
