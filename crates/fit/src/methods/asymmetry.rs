//! The `asymmetry` method: a χ² of the four terms, with their amplitudes u and v free in each bin.
//!
//! A pair is the vector u (cosΔ, sinΔ). Minimising over u and v leaves exactly the χ² of the
//! pairs' components across the direction Δ, so nothing larger than 2 × 2 is inverted. That χ² is a
//! ratio of two quartics in cosΔ and sinΔ, so a direction need not be of unit length.

use super::correlated::CorrelatedBins;
use super::directions::{Derivatives, Directions};
use super::objective::{
    Objective, PhaseEstimate, expand_by_lanes, expand_by_phasors, value_by_lanes, values_by_phasors,
};
use crate::response::binning::Phasor;
use crate::stats::cost::Cost;
use crate::stats::minimiser::Minimiser;
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nalgebra::Const;
use semilep_core::math::elementary::cos_sin;
use semilep_core::math::lanes::{Lanes, Number, WIDTH, vectorised};
use semilep_data::samples::observables::{Observables, Pairs};
use std::f64::consts::PI;

/// A symmetric 2 × 2 matrix, as its entries ff, fg and gg.
type Symmetric<T> = [T; 3];

#[inline(always)]
fn times<T: Number>([ff, fg, gg]: Symmetric<T>, [f, g]: [T; 2]) -> [T; 2] {
    [dot([ff, fg], [f, g]), dot([fg, gg], [f, g])]
}

#[inline(always)]
fn dot<T: Number>(a: [T; 2], b: [T; 2]) -> T {
    a[0].times_plus(b[0], a[1] * b[1])
}

/// a x + b y.
#[inline(always)]
fn combined<T: Number, const N: usize>(mut a: [T; N], x: T, b: [T; N], y: T) -> [T; N] {
    for i in 0..N {
        a[i] = a[i].times_plus(x, b[i] * y);
    }
    a
}

/// One bin, or eight. The covariance across Δ is `steady` + `by_cos` cos2Δ + `by_sin` sin2Δ.
#[derive(Clone, Copy)]
struct Bin<T> {
    cosines: [T; 2],
    sines: [T; 2],
    steady: Symmetric<T>,
    by_cos: Symmetric<T>,
    by_sin: Symmetric<T>,
}

/// The fields of a [`Bin`], in order.
const NUMBERS: usize = 13;
/// Its χ² is zero for any phase.
const EMPTY_BIN: [f64; NUMBERS] = [0., 0., 0., 0., 1., 0., 1., 0., 0., 0., 0., 0., 0.];

fn numbers_of(Pairs { values, covariance }: &Pairs) -> [f64; NUMBERS] {
    let mut numbers = [0.0; NUMBERS];
    numbers[..4].copy_from_slice(&[values[0], values[2], values[1], values[3]]);
    for (entry, (i, j)) in [(0, 0), (0, 2), (2, 2)].into_iter().enumerate() {
        let part = |row: usize, column: usize| 0.5 * covariance[(i + row, j + column)];
        numbers[4 + entry] = part(0, 0) + part(1, 1);
        numbers[7 + entry] = part(1, 1) - part(0, 0);
        numbers[10 + entry] = -(part(0, 1) + part(1, 0));
    }
    numbers
}

/// A bin's χ² in one direction.
struct Chi2<T> {
    value: T,
    /// The derivatives are by Δ.
    slope: T,
    second_derivative: T,
    /// Fisher's information on Δ, at the measured u and v.
    information: T,
}

impl<T: Number> Bin<T> {
    #[inline(always)]
    fn new(n: [T; NUMBERS]) -> Self {
        Self {
            cosines: [n[0], n[1]],
            sines: [n[2], n[3]],
            steady: [n[4], n[5], n[6]],
            by_cos: [n[7], n[8], n[9]],
            by_sin: [n[10], n[11], n[12]],
        }
    }

    /// What the caller does not read, the compiler does not compute.
    #[inline(always)]
    fn chi2(&self, cos: T, sin: T) -> Chi2<T> {
        let (one, two) = (cos.like(1.0), cos.like(2.0));
        let (doubled_cos, doubled_sin) = (dot([cos, sin], [cos, -sin]), (cos + cos) * sin);
        let across = combined(self.sines, cos, self.cosines, -sin);
        let along = combined(self.cosines, cos, self.sines, sin);
        let turning = combined(self.by_cos, doubled_cos, self.by_sin, doubled_sin);
        let [ff, fg, gg] = combined(self.steady, dot([cos, sin], [cos, sin]), turning, one);
        let (adjugate, per_determinant) = ([gg, -fg, ff], one / dot([ff, fg], [gg, -fg]));
        let [f, g] = times(adjugate, across);
        let value = dot([f, g], across) * per_determinant;
        let weighted = [f * per_determinant, g * per_determinant];
        let drift = times(
            combined(self.by_sin, doubled_cos, self.by_cos, -doubled_sin),
            weighted,
        );
        let change = combined(drift, two, along, one);
        let moved = dot(times(adjugate, change), change) * per_determinant;
        Chi2 {
            value,
            slope: -two * dot(weighted, combined(along, one, drift, one)),
            second_derivative: two
                * (moved - value + two * dot(times(turning, weighted), weighted)),
            information: dot(times(adjugate, along), along) * per_determinant,
        }
    }
}

impl Bin<f64> {
    #[inline(always)]
    fn at(&self, angle: f64) -> Chi2<f64> {
        let (cos, sin) = cos_sin(angle);
        self.chi2(cos, sin)
    }

    fn estimate(&self, start: f64) -> Option<PhaseEstimate> {
        let best = Minimiser::of_dimension(Const::<1>).minimise(self, &[start]);
        let error = self.at(best.x.x).information.sqrt().recip();
        (best.converged() && error < 1e6).then_some(PhaseEstimate {
            value: best.x.x,
            error,
        })
    }
}

impl Cost for Bin<f64> {
    fn value(&self, x: &[f64]) -> f64 {
        self.at(x[0]).value
    }

    #[inline(always)]
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let chi2 = self.at(x[0]);
        (gradient[0], curvature[0]) = (chi2.slope, chi2.second_derivative);
        chi2.value
    }
}

/// Eight bins.
struct Block {
    numbers: [Lanes; NUMBERS],
    filled: [bool; WIDTH],
}

impl Block {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> Bin<f64x8<S>> {
        let mut numbers = [f64x8::splat(simd, 0.0); NUMBERS];
        for (number, lanes) in numbers.iter_mut().zip(&self.numbers) {
            *number = lanes.load(simd);
        }
        Bin::new(numbers)
    }

    /// For each bin the best of a ring of phases. Its χ² has two minima at most.
    #[inline(always)]
    fn starts<S: Simd>(&self, simd: S) -> [f64; WIDTH] {
        const STARTS: u32 = 12;
        let (bins, mut best) = (self.load(simd), f64x8::splat(simd, 0.0));
        let mut lowest = best.like(f64::INFINITY);
        for step in 0..STARTS {
            let angle = PI * f64::from(step) / f64::from(STARTS);
            let (cos, sin) = cos_sin(angle);
            let value = bins.chi2(best.like(cos), best.like(sin)).value;
            let is_lower = value.simd_lt(lowest);
            (lowest, best) = (
                is_lower.select(value, lowest),
                is_lower.select(best.like(angle), best),
            );
        }
        best.to_array()
    }

    fn estimates(&self) -> impl Iterator<Item = Option<PhaseEstimate>> {
        let starts = vectorised!(simd => self.starts(simd));
        (0..WIDTH).map(move |lane| {
            let numbers =
                self.filled[lane].then(|| self.numbers.each_ref().map(|lanes| lanes.0[lane]));
            Bin::new(numbers?).estimate(starts[lane])
        })
    }
}

pub(crate) struct AsymmetryChi2 {
    blocks: Vec<Block>,
    bins: usize,
    correlated: Option<CorrelatedBins>,
}

impl AsymmetryChi2 {
    pub(crate) fn new(observables: &Observables) -> Self {
        let bins = observables.bins.len();
        let empty = |_| Block {
            numbers: EMPTY_BIN.map(|number| Lanes([number; WIDTH])),
            filled: [false; WIDTH],
        };
        let mut blocks: Vec<Block> = (0..bins).step_by(WIDTH).map(empty).collect();
        for (bin, pairs) in observables.pairs().enumerate() {
            let Some(pairs) = pairs else { continue };
            let (block, lane) = (&mut blocks[bin / WIDTH], bin % WIDTH);
            block.filled[lane] = true;
            for (lanes, number) in block.numbers.iter_mut().zip(numbers_of(&pairs)) {
                lanes.0[lane] = number;
            }
        }
        Self {
            blocks,
            bins,
            correlated: CorrelatedBins::new(observables),
        }
    }

    #[inline(always)]
    fn independent_values<S: Simd>(&self, simd: S, points: &[Directions], values: &mut [f64]) {
        for (index, block) in self.blocks.iter().enumerate() {
            let bins = block.load(simd);
            for (point, value) in values.iter_mut().enumerate() {
                let direction = points[point * self.blocks.len() + index].load(simd);
                let of_block = bins.chi2(direction.re, direction.im).value.reduce_sum();
                *value = if index == 0 {
                    of_block
                } else {
                    *value + of_block
                };
            }
        }
    }

    #[inline(always)]
    fn independent_expansion<S: Simd>(
        &self,
        simd: S,
        point: &[Directions],
        derivatives: Derivatives<'_>,
    ) -> f64 {
        let mut total = f64x8::splat(simd, 0.0);
        for (index, block) in self.blocks.iter().enumerate() {
            let direction = point[index].load(simd);
            let chi2 = block.load(simd).chi2(direction.re, direction.im);
            derivatives.gradient[index].store(chi2.slope);
            derivatives.curvature[index].store(chi2.second_derivative);
            total += chi2.value;
        }
        total.reduce_sum()
    }
}

impl Objective for AsymmetryChi2 {
    fn value(&self, phases: &[Phasor]) -> f64 {
        match &self.correlated {
            Some(correlated) => correlated.value(phases),
            None => value_by_lanes(self, phases),
        }
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        match &self.correlated {
            Some(correlated) => correlated.expand(phases, gradient, curvature),
            None => expand_by_lanes(self, phases, gradient, curvature),
        }
    }

    fn values_in_lanes(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        match self.correlated {
            Some(_) => values_by_phasors(self, bins, points, values),
            None => vectorised!(simd => self.independent_values(simd, points, values)),
        }
    }

    fn expand_in_lanes(
        &self,
        bins: usize,
        point: &[Directions],
        derivatives: Derivatives<'_>,
    ) -> f64 {
        match self.correlated {
            Some(_) => expand_by_phasors(self, bins, point, derivatives),
            None => vectorised!(simd => self.independent_expansion(simd, point, derivatives)),
        }
    }

    fn couples_bins(&self) -> bool {
        self.correlated.is_some()
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        self.blocks
            .iter()
            .flat_map(Block::estimates)
            .take(self.bins)
            .collect()
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        let filled = self.blocks.iter().flat_map(|block| block.filled);
        Some(2 * filled.filter(|filled| *filled).count())
    }
}
