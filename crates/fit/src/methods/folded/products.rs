//! The part of the curvature that the products of the means' derivatives give, without the systematics' α.
//!
//! To fetch and store a sum takes longer than to add to it, so each gets a batch of packets at once.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::envelope::{Envelope, EnvelopeMatrix};
use super::template_model::TemplateModel;
use fearless_simd::prelude::*;
use semilep_core::math::precision::Precision;

/// The packets in a batch.
pub(super) const BATCH: usize = 4;

#[derive(Default)]
pub(super) struct Products<P> {
    /// For each packet of the batch, the derivatives of its means by each parameter.
    pub(super) slopes: [Vec<P>; BATCH],
    pub(super) weights: [P; BATCH],
    /// Within the model's envelope.
    sums: Vec<P>,
}

impl<P: Precision> Products<P> {
    pub(super) fn reset(&mut self, model: &TemplateModel) {
        for slopes in &mut self.slopes {
            slopes.resize(model.parameters.len(), P::default());
        }
        self.sums.clear();
        self.sums
            .resize(model.envelope.entries(model.first_alpha), P::default());
    }

    /// Starts a batch on whose cells the parameters in these `rows` act.
    #[inline(always)]
    pub(super) fn start(&mut self, rows: &[usize]) {
        self.weights = [P::default(); BATCH];
        for slopes in &mut self.slopes {
            for &row in rows {
                slopes[row] = P::default();
            }
        }
    }

    /// Adds the batch, for the pairs of these `rows`.
    #[inline(always)]
    pub(super) fn add<S: Simd>(&mut self, simd: S, envelope: &Envelope, rows: &[usize]) {
        for (place, &row) in rows.iter().enumerate() {
            let [a, b, c, d] = &self.slopes;
            let slopes = [&a[..=row], &b[..=row], &c[..=row], &d[..=row]];
            let mut weighted = [P::splat(simd, 0.0); BATCH];
            for at in 0..BATCH {
                weighted[at] = self.weights[at].load(simd) * slopes[at][row].load(simd);
            }
            let sums = &mut self.sums[envelope.origin(row)..][..=row];
            let first = envelope.first_column(row);
            for &other in rows[..=place].iter().rev() {
                // No packet has both of these parameters.
                if other < first {
                    break;
                }
                let mut sum = sums[other].load(simd);
                for at in 0..BATCH {
                    sum = weighted[at].mul_add(slopes[at][other].load(simd), sum);
                }
                sums[other].store(sum);
            }
        }
    }

    /// Its rows of the α are zero.
    pub(super) fn matrix<'a>(&self, envelope: &'a Envelope) -> EnvelopeMatrix<'a> {
        let mut entries = Vec::from_iter(self.sums.iter().map(P::total));
        entries.resize(envelope.entries(envelope.size()), 0.0);
        EnvelopeMatrix { envelope, entries }
    }
}
