//! The signal of one bin of true mass at given parameters, with its derivatives by them.

use super::envelope::EnvelopeMatrix;
use super::packets::{BASIS, Symmetric};
use super::template_model::{Block, TemplateModel};
use crate::response::waves::parameter::*;
use crate::response::waves::{
    DIRECTIONS, NormalisationIntegrals, Orientation, Parameters, amplitude, by_parameters, lengths,
    second_derivatives,
};
use fearless_simd::prelude::*;
use nalgebra::SMatrix;
use semilep_core::math::precision::Precision;

pub(super) struct BlockAt<P: Precision> {
    waves: Parameters,
    orientation: Orientation,
    factor: f64,
    rows: [usize; COUNT + 1],
    pub(super) amplitude: [P::Scalar; BASIS],
    /// The orientation, the three sizes and the factor.
    rounded: [P::Scalar; 9],
}

impl<P: Precision> BlockAt<P> {
    pub(super) fn all(model: &TemplateModel, x: &[f64]) -> Vec<Self> {
        Vec::from_iter(model.blocks.iter().map(|block| Self::new(model, x, block)))
    }

    fn new(model: &TemplateModel, x: &[f64], block: &Block) -> Self {
        let (waves, factor) = (model.waves(x, block.bin), x[model.factor_row(block)]);
        let orientation = Orientation::of(&waves);
        let Orientation {
            cos,
            sin,
            gamma,
            eta,
            p,
        } = orientation;
        let [p_size, s_size, d_size] = [P_SIZE, S_SIZE, D_SIZE].map(|size| waves[size]);
        Self {
            amplitude: amplitude(&waves).map(P::rounded),
            rounded: [cos, sin, gamma, eta, p, p_size, s_size, d_size, factor].map(P::rounded),
            rows: model.rows(block),
            orientation,
            factor,
            waves,
        }
    }

    /// Returns the block's part of the means, and adds its derivatives to the `slopes`. The `overlaps` are
    /// the templates times the amplitude.
    #[inline(always)]
    pub(super) fn add_slopes<S: Simd>(
        &self,
        overlaps: [P::Vector<S>; BASIS],
        slopes: &mut [P],
    ) -> P::Vector<S> {
        let [f, g, l, s, is, zs, izs, d] = overlaps;
        let [cos, sin, gamma, eta, p, p_size, s_size, d_size, factor] = self.rounded;
        let (real, imaginary) = (zs.mul_add(p, s), izs.mul_add(p, is));
        let (p_wave, s_wave) = (
            l.mul_add(eta, g.mul_add(gamma, f)),
            real.mul_add(cos, imaginary * sin),
        );
        let rate = p_wave.mul_add(p_size, s_wave.mul_add(s_size, d * d_size));
        let (rows, twice) = (&self.rows, factor + factor);
        slopes[rows[P_SIZE]].add(p_wave * twice);
        slopes[rows[S_SIZE]].add(s_wave * twice);
        slopes[rows[D_SIZE]].add(d * twice);
        slopes[rows[PHASE]].add((imaginary * cos - real * sin) * (twice * s_size));
        slopes[rows[G_RATIO]].add(g * (twice * p_size));
        slopes[rows[LONGITUDINAL_RATIO]].add(l * (twice * p_size));
        slopes[rows[S_SLOPE]].add(zs.mul_add(cos, izs * sin) * (twice * s_size));
        slopes[rows[COUNT]].add(rate);
        rate * factor
    }

    /// Adds the second derivatives of the block's means, each times its cell's residual.
    pub(super) fn add_second_derivatives(
        &self,
        residuals: &Symmetric<P>,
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
