//! −2 ln L of the cells and constraints, with its derivatives.
//!
//! It is 2 Σ s (μ − n + n ln(n/μ)) over the cells, plus the constraints' squared pulls, less 2 Σ tilt · x.
//! n is a cell's count and μ its mean. The scale s, which is μ over the cell's whole variance, is held
//! while the parameters move.
//!
//! The signal and the derivatives have the precision P. The value is summed in f64 in any case, so an error ε of
//! a mean changes it only by 2ε (μ − n).

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::alpha_products::AlphaProducts;
use super::block_at::BlockAt;
use super::envelope::EnvelopeMatrix;
use super::morphing::Position;
use super::packets::{BASIS, Kept, Symmetric, packed};
use super::products::{BATCH, Products};
use super::template_model::{SMALLEST_MEAN, TemplateModel};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use semilep_core::math::elementary::Logarithm;
use semilep_core::math::lanes::{Lanes, vectorised};
use semilep_core::math::precision::Precision;

/// The data, or a toy.
#[derive(Clone)]
pub(super) struct Observation {
    pub(super) counts: Vec<f64>,
    /// For each parameter, the centre of its constraint if it has one.
    pub(super) centres: Vec<f64>,
    /// For each parameter, a constant that is added to the derivative of ln L. Only yields have one,
    /// which cancels their bias: see `yield_bias`.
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

pub(super) struct Deviance<'a, P = Lanes> {
    pub(super) model: &'a TemplateModel,
    observed: &'a Observation,
    pub(super) counts: Vec<Lanes>,
    pub(super) scales: Vec<Lanes>,
    /// It is kept between evaluations to spare its allocation.
    pub(super) sums: Sums<P>,
}

/// What the cells give to −ln L, lane by lane.
#[derive(Default)]
pub(super) struct Sums<P> {
    value: Lanes,
    /// The means of each packet's cells.
    pub(super) means: Vec<Lanes>,
    /// The morphing's factor on the signal of each packet's cells.
    pub(super) signal_factors: Vec<Lanes>,
    /// For each morph of one packet: its factor, and the part of the means that has this factor.
    morphed: Vec<[Lanes; 2]>,
    /// The second derivatives of the means by each α, times their cells' residuals. The mixed ones are left
    /// out, since they are small beside the information and zero on average.
    alpha_curvatures: Vec<Lanes>,
    gradient: Vec<P>,
    products: Products<P>,
    alpha_products: AlphaProducts<P>,
    /// Each block's templates, times the derivative of −ln L by their cells' means.
    residuals: Vec<Symmetric<P>>,
}

fn reset<T: Default>(values: &mut Vec<T>, length: usize) {
    values.clear();
    values.resize_with(length, T::default);
}

impl<'a, P: Kept> Deviance<'a, P> {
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
    fn sum<const EXPECTED: bool>(&mut self, x: &[f64], with_products: bool) -> Vec<BlockAt<P>> {
        let (model, sums) = (self.model, &mut self.sums);
        let blocks = BlockAt::all(model, x);
        sums.value = Lanes::ZERO;
        sums.means.resize(model.packets.len(), Lanes::ZERO);
        sums.signal_factors.resize(model.packets.len(), Lanes::ZERO);
        reset(&mut sums.alpha_curvatures, x.len() - model.first_alpha);
        reset(&mut sums.gradient, x.len());
        sums.products.reset(model);
        sums.alpha_products.reset(model.first_alpha, x.len());
        if !EXPECTED {
            reset(&mut sums.residuals, blocks.len());
        }
        let positions = model.positions(x);
        vectorised!(simd => self.add_cells::<_, EXPECTED>(simd, x, &blocks, &positions, with_products));
        blocks
    }

    #[inline(always)]
    fn add_cells<S: Simd, const EXPECTED: bool>(
        &mut self,
        simd: S,
        x: &[f64],
        blocks: &[BlockAt<P>],
        positions: &[Position],
        with_products: bool,
    ) {
        let Sums {
            value,
            means,
            signal_factors,
            morphed,
            alpha_curvatures,
            gradient,
            products,
            alpha_products,
            residuals,
        } = &mut self.sums;
        for (index, packet) in self.model.packets.iter().enumerate() {
            let batch_rows = &self.model.batch_rows[index / BATCH];
            if index % BATCH == 0 {
                products.start(batch_rows);
            }
            let slopes = &mut products.slopes[index % BATCH][..];
            let morphs = self.model.morphing.of_packet(index);
            morphed.clear();
            for morph in morphs {
                morphed.push([Lanes(morph.factor(simd, positions).to_array()), Lanes::ZERO]);
            }
            let signal_factor = match packet.signal_morph {
                Some(at) => morphed[at][0].load(simd),
                None => f64x8::splat(simd, 1.0),
            };
            signal_factors[index].store(signal_factor);
            let (mut signal, rounded_factor) = (P::splat(simd, 0.0), P::narrowed(signal_factor));
            for part in &packet.parts {
                let block = &blocks[part.block];
                let mut overlaps = P::templates(part).times(simd, &block.amplitude);
                if packet.signal_morph.is_some() {
                    for i in 0..BASIS {
                        overlaps[i] *= rounded_factor;
                    }
                }
                signal += block.add_slopes(overlaps, slopes);
            }
            let mut mean = P::widened(signal);
            if let Some(at) = packet.signal_morph {
                morphed[at][1].store(mean);
            }
            for shape in &packet.shapes {
                let mut shares = shape.shares.load(simd);
                if let Some(at) = shape.morph {
                    shares *= morphed[at][0].load(simd);
                    morphed[at][1].store(shares * x[shape.row]);
                }
                mean += shares * x[shape.row];
                slopes[shape.row].add(P::narrowed(shares));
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
                let factor = P::narrowed(residual * signal_factor);
                for part in &packet.parts {
                    residuals[part.block].add(simd, P::templates(part), factor);
                }
            }
            for (morph, [_, part]) in morphs.iter().zip(morphed.iter()) {
                let part = part.load(simd);
                for term in &morph.terms {
                    let (at, even) = (&positions[term.parameter], term.even.load(simd));
                    let relative = even.mul_add(at.slope, term.odd.load(simd));
                    slopes[self.model.first_alpha + term.parameter]
                        .add(P::narrowed(part * relative));
                    if !EXPECTED {
                        alpha_curvatures[term.parameter]
                            .add(residual * part * relative.mul_add(relative, even * at.curvature));
                    }
                }
            }
            let residual = P::narrowed(residual);
            for &row in &packet.rows {
                gradient[row].add(residual * slopes[row].load(simd));
            }
            if with_products {
                products.weights[index % BATCH].store(P::narrowed(weight));
                alpha_products.add(simd, &packet.rows, slopes, &products.weights[index % BATCH]);
                if (index + 1) % BATCH == 0 || index + 1 == self.model.packets.len() {
                    let before_alphas =
                        batch_rows.partition_point(|row| *row < self.model.first_alpha);
                    products.add(simd, &self.model.envelope, &batch_rows[..before_alphas]);
                }
            }
        }
    }

    /// The sums' products as a matrix, with the constraints' precisions.
    fn products(&self) -> EnvelopeMatrix<'a> {
        let mut matrix = self.sums.products.matrix(&self.model.envelope);
        self.sums.alpha_products.write_to(&mut matrix);
        for (row, constraint) in self.model.parameters.constraints() {
            matrix[(row, row)] += constraint.width.powi(-2);
        }
        matrix
    }

    /// The gradient of the cells' −ln L, without the constraints.
    pub(super) fn gradient_of_cells(&mut self, x: &[f64]) -> Vec<f64> {
        self.sum::<true>(x, false);
        self.sums.gradient.iter().map(Precision::total).collect()
    }

    /// What the second derivatives of the means by each α add to the curvature of −ln L.
    pub(super) fn alpha_curvatures(&mut self, x: &[f64]) -> Vec<f64> {
        self.sum::<false>(x, false);
        self.sums
            .alpha_curvatures
            .iter()
            .map(Precision::total)
            .collect()
    }

    /// Brings the sums' means and factors to `x`.
    pub(super) fn evaluate_means(&mut self, x: &[f64]) {
        self.sum::<true>(x, false);
    }

    /// Fisher's information, which unlike the curvature is never negative.
    pub(super) fn information(&mut self, x: &[f64]) -> EnvelopeMatrix<'a> {
        self.sum::<true>(x, true);
        self.products()
    }

    pub(super) fn expand(&mut self, x: &[f64]) -> Expansion<'a> {
        let blocks = self.sum::<false>(x, true);
        let (model, observed) = (self.model, self.observed);
        let mut value = 2.0 * self.sums.value.total() + observed.of_constraints(model, x);
        let mut gradient = Vec::from_iter(self.sums.gradient.iter().map(Precision::total));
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
        for (row, sum) in (model.first_alpha..).zip(&self.sums.alpha_curvatures) {
            curvature[(row, row)] += sum.total();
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
