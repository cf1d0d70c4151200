//! Each bin's ∫ w e^{iδ₀} for a form, with its derivatives by the form's parameters.
//!
//! A lane holds one group of nodes. The first group of bin b lies in lane b, so the sums come out in the
//! order of the bins. Further groups fill the lanes behind them, and are added to their bins at the end.

use crate::forms::form::{Form, Node};
use crate::response::binning::{Binning, LANES as GROUP_SIZE};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use num_complex::Complex64;
use semilep_core::math::elementary::{refined_inverse_root, rough_inverse_roots};
use semilep_core::math::lanes::{ComplexLanes, Complexes, Lanes, WIDTH};

/// One node of each of eight groups.
#[derive(Clone, Copy, Default)]
struct Row {
    node: Node<Lanes>,
    weight: ComplexLanes,
}

/// A group that is not the first of its bin.
struct Further {
    position: usize,
    /// Its bin's block, and one in its bin's lane.
    block: usize,
    mask: Lanes,
}

pub(super) struct BinIntegrals {
    blocks: Vec<[Row; GROUP_SIZE]>,
    further: Vec<Further>,
}

/// The derivatives of the integrals of one block.
#[derive(Clone, Copy)]
pub(super) struct Slopes<const N: usize> {
    pub(super) first: [ComplexLanes; N],
    /// The lower triangle. It leaves out the second derivatives of cotδ₀ itself.
    pub(super) second: [[ComplexLanes; N]; N],
}

impl<const N: usize> Slopes<N> {
    pub(super) fn new() -> Self {
        let zeros = [ComplexLanes::default(); N];
        Self {
            first: zeros,
            second: [zeros; N],
        }
    }
}

/// The nodes of one block at some parameters.
struct Evaluated<S: Simd, const N: usize> {
    cotangents: [f64x8<S>; GROUP_SIZE],
    sines: [f64x8<S>; GROUP_SIZE],
    /// Of the cotangents.
    slopes: [[f64x8<S>; N]; GROUP_SIZE],
    /// w e^{iδ₀}.
    terms: [Complexes<S>; GROUP_SIZE],
}

impl<S: Simd, const N: usize> Evaluated<S, N> {
    #[inline(always)]
    fn new<F: Form<N>, const ROUGH: bool>(simd: S, rows: &[Row; GROUP_SIZE], x: &[f64; N]) -> Self {
        let zero = f64x8::splat(simd, 0.0);
        let mut parameters = [zero; N];
        for j in 0..N {
            parameters[j] = f64x8::splat(simd, x[j]);
        }
        let mut at = Self {
            cotangents: [zero; GROUP_SIZE],
            sines: [zero; GROUP_SIZE],
            slopes: [parameters; GROUP_SIZE],
            terms: [Complexes::zero(simd); GROUP_SIZE],
        };
        let mut cosecants_squared = [zero; GROUP_SIZE];
        for (
            n,
            Row {
                node: [a, b, c], ..
            },
        ) in rows.iter().enumerate()
        {
            (at.cotangents[n], at.slopes[n]) =
                F::cotangent([a.load(simd), b.load(simd), c.load(simd)], &parameters);
            cosecants_squared[n] = at.cotangents[n].mul_add(at.cotangents[n], 1.0);
        }
        for n in [0, 2] {
            [at.sines[n], at.sines[n + 1]] =
                rough_inverse_roots(cosecants_squared[n], cosecants_squared[n + 1]);
        }
        for (n, row) in rows.iter().enumerate() {
            if !ROUGH {
                at.sines[n] = refined_inverse_root(cosecants_squared[n], at.sines[n]);
            }
            let (weight, cotangent) = (row.weight.load(simd), at.cotangents[n]);
            let turned = weight.scale_plus(cotangent, Complexes::new(-weight.im, weight.re));
            at.terms[n] = turned.scale(at.sines[n]);
        }
        at
    }

    #[inline(always)]
    fn sum(&self) -> Complexes<S> {
        let [a, b, c, d] = self.terms;
        (a + b) + (c + d)
    }

    /// By the parameters from `FIRST` on. With c = cotδ₀, dδ₀/dc = −sin²δ₀ and d²δ₀/dc² = 2c sin⁴δ₀.
    #[inline(always)]
    #[allow(
        clippy::needless_range_loop,
        reason = "the indices are those of a matrix"
    )]
    fn differentiate<const FIRST: usize>(&self, simd: S, out: &mut Slopes<N>) {
        let (mut once, mut twice) = (self.terms, self.terms);
        for n in 0..GROUP_SIZE {
            let square = self.sines[n] * self.sines[n];
            let scaled = self.terms[n].scale(square);
            once[n] = Complexes::new(scaled.im, -scaled.re);
            twice[n] = once[n]
                .scale_plus(2.0 * self.cotangents[n], scaled)
                .scale(-square);
        }
        for j in FIRST..N {
            let (mut first, mut along) = (Complexes::zero(simd), twice);
            for n in 0..GROUP_SIZE {
                first = once[n].scale_plus(self.slopes[n][j], first);
                along[n] = twice[n].scale(self.slopes[n][j]);
            }
            out.first[j].store(first);
            for k in FIRST..j + 1 {
                let mut second = Complexes::zero(simd);
                for n in 0..GROUP_SIZE {
                    second = along[n].scale_plus(self.slopes[n][k], second);
                }
                out.second[j][k].store(second);
            }
        }
    }
}

impl Further {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, own: Complex64, sums: &mut ComplexLanes) {
        let own = Complexes::new(f64x8::splat(simd, own.re), f64x8::splat(simd, own.im));
        sums.store(own.scale_plus(self.mask.load(simd), sums.load(simd)));
    }
}

impl BinIntegrals {
    pub(super) fn new<const N: usize>(form: &impl Form<N>, binning: &Binning) -> Self {
        // A lane without a group has cotδ₀ = 0, and this weight makes its sum one.
        let mut unused = [Row::default(); GROUP_SIZE];
        unused[0].weight.im = Lanes([-1.0; WIDTH]);
        let mut integrals = Self {
            blocks: vec![unused; binning.bins().div_ceil(WIDTH)],
            further: Vec::new(),
        };
        let mut last_bin = None;
        for group in &binning.groups {
            let mut position = group.bin;
            if last_bin.replace(group.bin) == Some(group.bin) {
                position = binning.bins() + integrals.further.len();
                let mut mask = Lanes::ZERO;
                mask.0[group.bin % WIDTH] = 1.0;
                integrals.further.push(Further {
                    position,
                    block: group.bin / WIDTH,
                    mask,
                });
            }
            if position / WIDTH == integrals.blocks.len() {
                integrals.blocks.push(unused);
            }
            for (n, row) in integrals.blocks[position / WIDTH].iter_mut().enumerate() {
                for (lanes, number) in row.node.iter_mut().zip(form.node(group.masses[n])) {
                    lanes.0[position % WIDTH] = number;
                }
                row.weight
                    .set(position % WIDTH, Complex64::new(group.re[n], group.im[n]));
            }
        }
        integrals
    }

    /// The length of the sums and of the slopes below. Those of the bins come first.
    #[inline(always)]
    pub(super) fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// If `ROUGH`, in the precision of f32.
    #[inline(always)]
    pub(super) fn sum<S: Simd, F: Form<N>, const N: usize, const ROUGH: bool>(
        &self,
        simd: S,
        x: &[f64; N],
        sums: &mut [ComplexLanes],
    ) {
        for (rows, sum) in self.blocks.iter().zip(&mut *sums) {
            sum.store(Evaluated::new::<F, ROUGH>(simd, rows, x).sum());
        }
        self.add_further(simd, sums);
    }

    #[inline(always)]
    fn add_further<S: Simd>(&self, simd: S, sums: &mut [ComplexLanes]) {
        for group in &self.further {
            let own = sums[group.position / WIDTH].get(group.position % WIDTH);
            group.add(simd, own, &mut sums[group.block]);
        }
    }

    /// With the derivatives by the parameters from `FIRST` on.
    #[inline(always)]
    pub(super) fn expand<S: Simd, F: Form<N>, const N: usize, const FIRST: usize>(
        &self,
        simd: S,
        x: &[f64; N],
        sums: &mut [ComplexLanes],
        slopes: &mut [Slopes<N>],
    ) {
        for (block, rows) in self.blocks.iter().enumerate() {
            let at = Evaluated::new::<F, false>(simd, rows, x);
            sums[block].store(at.sum());
            at.differentiate::<FIRST>(simd, &mut slopes[block]);
        }
        self.add_further(simd, sums);
        for group in &self.further {
            let (from, lane) = (group.position / WIDTH, group.position % WIDTH);
            for j in FIRST..N {
                group.add(
                    simd,
                    slopes[from].first[j].get(lane),
                    &mut slopes[group.block].first[j],
                );
                for k in FIRST..j + 1 {
                    group.add(
                        simd,
                        slopes[from].second[j][k].get(lane),
                        &mut slopes[group.block].second[j][k],
                    );
                }
            }
        }
    }
}
