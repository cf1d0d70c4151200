//! The templates, eight cells side by side.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use crate::response::folding::Template;
use crate::response::waves::parameter::*;
use crate::response::waves::{Parameters, Terms};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nalgebra::SMatrix;
use semilep_core::math::lanes::{Lanes, WIDTH, flat_mut};
use semilep_core::math::precision::{Precision, SingleLanes};

/// The size of the waves' basis, and the number of [`Terms`].
pub(super) const BASIS: usize = 8;
const ENTRIES: usize = BASIS * (BASIS + 1) / 2;

/// The place of an entry in the lower half of a symmetric matrix.
#[inline(always)]
const fn lower(i: usize, j: usize) -> usize {
    if i < j {
        j * (j + 1) / 2 + i
    } else {
        i * (i + 1) / 2 + j
    }
}

/// `values`, with zeros in the last packet's spare lanes.
pub(super) fn packed(values: &[f64]) -> Vec<Lanes> {
    let mut lanes = vec![Lanes::ZERO; values.len().div_ceil(WIDTH)];
    flat_mut(&mut lanes)[..values.len()].copy_from_slice(values);
    lanes
}

#[inline(always)]
pub(super) fn dot<S: Simd, V: SimdFloat<S>>(
    vectors: &[V; BASIS],
    factors: &[V::Element; BASIS],
) -> V {
    let mut sum = vectors[0] * factors[0];
    for i in 1..BASIS {
        sum = vectors[i].mul_add(factors[i], sum);
    }
    sum
}

/// A symmetric matrix for each cell.
#[derive(Clone)]
pub(super) struct Symmetric<P = Lanes>([P; ENTRIES]);

impl<P: Precision> Default for Symmetric<P> {
    fn default() -> Self {
        Self([P::default(); ENTRIES])
    }
}

impl<P: Precision> Symmetric<P> {
    fn set(&mut self, lane: usize, matrix: &SMatrix<f64, BASIS, BASIS>) {
        for i in 0..BASIS {
            (0..=i)
                .for_each(|j| self.0[lower(i, j)].lanes_mut()[lane] = P::rounded(matrix[(i, j)]));
        }
    }

    pub(super) fn entry(&self, lane: usize, (i, j): (usize, usize)) -> P::Scalar {
        self.0[lower(i, j)].lanes()[lane]
    }

    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, i: usize, j: usize) -> P::Vector<S> {
        self.0[lower(i, j)].load(simd)
    }

    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, i: usize, vector: &[P::Scalar; BASIS]) -> P::Vector<S> {
        let mut sum = self.at(simd, i, 0) * vector[0];
        for j in 1..BASIS {
            sum = self.at(simd, i, j).mul_add(vector[j], sum);
        }
        sum
    }

    #[inline(always)]
    pub(super) fn times<S: Simd>(&self, simd: S, v: &[P::Scalar; BASIS]) -> [P::Vector<S>; BASIS] {
        // Spelt out, so that the places of the entries are constants.
        [
            self.row(simd, 0, v),
            self.row(simd, 1, v),
            self.row(simd, 2, v),
            self.row(simd, 3, v),
            self.row(simd, 4, v),
            self.row(simd, 5, v),
            self.row(simd, 6, v),
            self.row(simd, 7, v),
        ]
    }

    #[inline(always)]
    pub(super) fn add<S: Simd>(&mut self, simd: S, other: &Self, factor: P::Vector<S>) {
        for i in 0..ENTRIES {
            let sum = other.0[i].load(simd).mul_add(factor, self.0[i].load(simd));
            self.0[i].store(sum);
        }
    }

    /// The sum over the cells.
    pub(super) fn total(&self) -> SMatrix<f64, BASIS, BASIS> {
        let mut totals = [0.0; ENTRIES];
        (0..ENTRIES).for_each(|i| totals[i] = self.0[i].total());
        SMatrix::from_fn(|i, j| totals[lower(i, j)])
    }

    /// [`NormalisationIntegrals::terms`](crate::response::waves::NormalisationIntegrals::terms) of each cell.
    #[inline(always)]
    pub(super) fn terms<S: Simd>(&self, simd: S, x: &Parameters) -> [P::Vector<S>; BASIS] {
        let [gamma, eta, slope] = [x[G_RATIO], x[LONGITUDINAL_RATIO], x[S_SLOPE]].map(P::rounded);
        let mut p = [P::splat(simd, 0.0); BASIS];
        for i in 0..BASIS {
            p[i] = self.at(simd, i, 0) + self.at(simd, i, 1) * gamma + self.at(simd, i, 2) * eta;
        }
        let mixed = self.at(simd, 3, 5);
        [
            p[0] + p[1] * gamma + p[2] * eta,
            self.at(simd, 3, 3) + (mixed + mixed + self.at(simd, 5, 5) * slope) * slope,
            self.at(simd, 7, 7),
            p[3] + p[5] * slope,
            p[4] + p[6] * slope,
            p[7],
            self.at(simd, 3, 7) + self.at(simd, 5, 7) * slope,
            self.at(simd, 4, 7) + self.at(simd, 6, 7) * slope,
        ]
    }
}

/// A precision in which the templates are kept.
pub(super) trait Kept: Precision {
    fn templates(part: &Part) -> &Symmetric<Self>;
}

impl Kept for Lanes {
    #[inline(always)]
    fn templates(part: &Part) -> &Symmetric {
        &part.products
    }
}

impl Kept for SingleLanes {
    #[inline(always)]
    fn templates(part: &Part) -> &Symmetric<Self> {
        &part.rounded
    }
}

/// For the model's γ, η and p: the sums of the simulated events' terms, and of their products.
pub(super) struct Spread {
    terms: [Lanes; BASIS],
    squares: Symmetric,
}

impl Spread {
    /// The relative variance of the mean that these coefficients give.
    #[inline(always)]
    pub(super) fn relative<S: Simd>(&self, simd: S, of_terms: &[f64; BASIS]) -> f64x8<S> {
        let mut mean = f64x8::splat(simd, 0.0);
        for i in 0..BASIS {
            mean += self.terms[i].load(simd) * of_terms[i];
        }
        let variance = dot(&self.squares.times(simd, of_terms), of_terms);
        (variance / (mean * mean).max(f64::MIN_POSITIVE))
            .max(0.0)
            .min(1.0)
    }
}

/// What one block gives in a packet's cells.
pub(super) struct Part {
    pub(super) block: usize,
    /// The templates, as the products of [`NormalisationIntegrals`](crate::response::waves::NormalisationIntegrals).
    pub(super) products: Symmetric,
    /// The same, for the fits of toys.
    rounded: Symmetric<SingleLanes>,
    /// An exact response has none.
    pub(super) spread: Option<Box<Spread>>,
    /// What the raw products have more, where events of negative weight make them differ.
    pub(super) raw_excess: Option<Box<Symmetric>>,
}

/// What one component gives in a packet's cells.
pub(super) struct Shares {
    /// The row of its yield.
    pub(super) row: usize,
    pub(super) shares: Lanes,
    /// The place of its factor among the packet's morphs, if systematics change it.
    pub(super) morph: Option<usize>,
}

#[derive(Default)]
pub(super) struct Packet {
    pub(super) parts: Vec<Part>,
    pub(super) signal_morph: Option<usize>,
    pub(super) shapes: Vec<Shares>,
    /// The fitted parameters that the cells depend on, in order.
    pub(super) rows: Vec<usize>,
}

impl Packet {
    /// Blocks must come in order. `terms` are the template's for the model's waves, unless it is exact.
    pub(super) fn set(
        &mut self,
        block: usize,
        lane: usize,
        template: &Template,
        terms: Option<Terms>,
        raw_excess: Option<SMatrix<f64, BASIS, BASIS>>,
    ) {
        let earlier = self.parts.pop_if(|part| part.block == block);
        let mut part = earlier.unwrap_or(Part {
            block,
            products: Symmetric::default(),
            rounded: Symmetric::default(),
            spread: None,
            raw_excess: None,
        });
        part.products.set(lane, &template.norm.products);
        part.rounded.set(lane, &template.norm.products);
        if let Some(excess) = raw_excess {
            part.raw_excess.get_or_insert_default().set(lane, &excess);
        }
        if let Some(terms) = terms {
            let spread = part.spread.get_or_insert_with(|| {
                Box::new(Spread {
                    terms: [Lanes::ZERO; BASIS],
                    squares: Symmetric::default(),
                })
            });
            spread.squares.set(lane, &template.squares);
            spread
                .terms
                .iter_mut()
                .zip(&terms)
                .for_each(|(lanes, term)| lanes.0[lane] = *term);
        }
        self.parts.push(part);
    }
}
