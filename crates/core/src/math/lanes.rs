//! Numbers side by side, for kernels that are compiled for each instruction set and chosen at run time.
//!
//! The widths are fixed, so all instruction sets that can fuse a multiplication with an addition give the
//! same bits; those before AVX2 differ by rounding. A kernel has plain loops, since a closure would not
//! inherit its instruction set.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16, f64x8};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// Runs an expression with the best instruction set enabled for all that is inlined into it.
#[macro_export]
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {{
        // The library's own dispatch would add a copy for SSE4.2, which few processors need and is the slowest to compile.
        #[cfg(target_arch = "x86_64")]
        let result = {
            let level = fearless_simd::Level::new();
            match (level.as_avx512(), level.as_avx2(), level.as_sse2()) {
                (Some($simd), ..) => $crate::vectorised!(@with $simd, $body),
                (_, Some($simd), _) => $crate::vectorised!(@with $simd, $body),
                (.., Some($simd)) => $crate::vectorised!(@with $simd, $body),
                _ => unreachable!("every x86-64 processor has SSE2"),
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body);
        result
    }};
    (@with $simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
    ($body:expr) => {
        $crate::vectorised!(_simd => $body)
    };
}
pub use vectorised;

pub const WIDTH: usize = 8;

/// Eight numbers in memory, on one cache line.
#[repr(C, align(64))]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Lanes(pub [f64; WIDTH]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; WIDTH]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: f64x8<S>) {
        vector.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, vector: f64x8<S>) {
        self.store(self.load(vector.simd) + vector);
    }
}

pub fn flat(lanes: &[Lanes]) -> &[f64] {
    bytemuck::cast_slice(lanes)
}

pub fn flat_mut(lanes: &mut [Lanes]) -> &mut [f64] {
    bytemuck::cast_slice_mut(lanes)
}

/// One number or a vector of them, so that a formula is written once for both.
pub trait Number:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// `value` in the type of `self`.
    fn like(self, value: f64) -> Self;

    /// `self` × `factor` + `term`. A vector does both in one instruction where there is one.
    fn times_plus(self, factor: Self, term: Self) -> Self;
}

impl Number for f64 {
    #[inline(always)]
    fn like(self, value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }
}

macro_rules! vector_is_number {
    ($vector:ident, $scalar:ty) => {
        impl<S: Simd> Number for $vector<S> {
            #[inline(always)]
            fn like(self, value: f64) -> Self {
                Self::splat(self.simd, value as $scalar)
            }

            #[inline(always)]
            fn times_plus(self, factor: Self, term: Self) -> Self {
                self.mul_add(factor, term)
            }
        }
    };
}
vector_is_number!(f64x8, f64);
vector_is_number!(f32x8, f32);
vector_is_number!(f32x16, f32);

/// Eight complex numbers in memory.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct ComplexLanes {
    pub re: Lanes,
    pub im: Lanes,
}

impl ComplexLanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Complexes<S> {
        Complexes::new(self.re.load(simd), self.im.load(simd))
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: Complexes<S>) {
        self.re.store(vector.re);
        self.im.store(vector.im);
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> num_complex::Complex64 {
        num_complex::Complex64::new(self.re.0[lane], self.im.0[lane])
    }

    pub fn set(&mut self, lane: usize, value: num_complex::Complex64) {
        (self.re.0[lane], self.im.0[lane]) = (value.re, value.im);
    }
}

/// Eight complex numbers in registers.
#[derive(Clone, Copy)]
pub struct Complexes<S: Simd> {
    pub re: f64x8<S>,
    pub im: f64x8<S>,
}

impl<S: Simd> Complexes<S> {
    #[inline(always)]
    pub fn new(re: f64x8<S>, im: f64x8<S>) -> Self {
        Self { re, im }
    }

    /// Negative, since the compiler may leave out the addition of −0 and not that of +0.
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::new(f64x8::splat(simd, -0.0), f64x8::splat(simd, -0.0))
    }

    #[inline(always)]
    pub fn scale(self, factor: impl SimdInto<f64x8<S>, S>) -> Self {
        let factor: f64x8<S> = factor.simd_into(self.re.simd);
        Self::new(self.re * factor, self.im * factor)
    }

    /// `self` × `factor` + `term`.
    #[inline(always)]
    pub fn scale_plus(self, factor: f64x8<S>, term: Self) -> Self {
        Self::new(
            self.re.mul_add(factor, term.re),
            self.im.mul_add(factor, term.im),
        )
    }

    #[inline(always)]
    pub fn shift(self, real: impl SimdInto<f64x8<S>, S>) -> Self {
        let real: f64x8<S> = real.simd_into(self.re.simd);
        Self::new(self.re + real, self.im)
    }

    #[inline(always)]
    pub fn norm_sqr(self) -> f64x8<S> {
        self.re.mul_add(self.re, self.im * self.im)
    }

    #[inline(always)]
    pub fn inv(self) -> Self {
        Self::new(self.re, -self.im).scale(1.0 / self.norm_sqr())
    }
}

impl<S: Simd> Add for Complexes<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl<S: Simd> Sub for Complexes<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

impl<S: Simd> Mul for Complexes<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(
            self.re.mul_sub(other.re, self.im * other.im),
            self.re.mul_add(other.im, self.im * other.re),
        )
    }
}
