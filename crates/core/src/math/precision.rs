//! Eight numbers in double or in single precision, so that a kernel is written once for both.

use super::elementary::Logarithm;
use super::lanes::{Lanes, WIDTH};
use fearless_simd::prelude::*;
use fearless_simd::{SimdFloatElement, f32x8, f64x8};

/// As [`Lanes`], in half the memory and with twice as many in a register.
#[repr(C, align(32))]
#[derive(Clone, Copy, Debug, Default)]
pub struct SingleLanes(pub [f32; WIDTH]);

/// Eight numbers in memory. The default is zeros.
pub trait Precision: Copy + Default + 'static {
    type Scalar: SimdFloatElement + Into<f64>;
    type Vector<S: Simd>: SimdFloat<S, Element = Self::Scalar> + Logarithm;

    fn rounded(value: f64) -> Self::Scalar;

    fn narrowed<S: Simd>(vector: f64x8<S>) -> Self::Vector<S>;

    fn widened<S: Simd>(vector: Self::Vector<S>) -> f64x8<S>;

    fn lanes(&self) -> &[Self::Scalar; WIDTH];

    fn lanes_mut(&mut self) -> &mut [Self::Scalar; WIDTH];

    #[inline(always)]
    fn splat<S: Simd>(simd: S, value: f64) -> Self::Vector<S> {
        Self::Vector::simd_from(simd, Self::rounded(value))
    }

    #[inline(always)]
    fn of<S: Simd>(vector: Self::Vector<S>) -> Self {
        let mut stored = Self::default();
        stored.store(vector);
        stored
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> Self::Vector<S> {
        Self::Vector::from_slice(simd, self.lanes())
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, vector: Self::Vector<S>) {
        vector.store_slice(self.lanes_mut());
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, vector: Self::Vector<S>) {
        self.store(self.load(vector.token()) + vector);
    }

    #[inline(always)]
    fn total(&self) -> f64 {
        let [a, b, c, d, e, f, g, h] = *self.lanes();
        (((a + e) + (c + g)) + ((b + f) + (d + h))).into()
    }
}

impl Precision for Lanes {
    type Scalar = f64;
    type Vector<S: Simd> = f64x8<S>;

    #[inline(always)]
    fn rounded(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn narrowed<S: Simd>(vector: f64x8<S>) -> f64x8<S> {
        vector
    }

    #[inline(always)]
    fn widened<S: Simd>(vector: f64x8<S>) -> f64x8<S> {
        vector
    }

    #[inline(always)]
    fn lanes(&self) -> &[f64; WIDTH] {
        &self.0
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f64; WIDTH] {
        &mut self.0
    }
}

impl Precision for SingleLanes {
    type Scalar = f32;
    type Vector<S: Simd> = f32x8<S>;

    #[inline(always)]
    fn rounded(value: f64) -> f32 {
        value as f32
    }

    #[inline(always)]
    fn narrowed<S: Simd>(vector: f64x8<S>) -> f32x8<S> {
        let (low, high) = vector.split();
        low.narrow(high)
    }

    #[inline(always)]
    fn widened<S: Simd>(vector: f32x8<S>) -> f64x8<S> {
        let (low, high) = vector.widen();
        low.combine(high)
    }

    #[inline(always)]
    fn lanes(&self) -> &[f32; WIDTH] {
        &self.0
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f32; WIDTH] {
        &mut self.0
    }
}
