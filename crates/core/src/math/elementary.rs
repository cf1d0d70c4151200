//! Elementary functions as Taylor series without branches, which whole vectors can pass through.

use super::lanes::{Complexes, Number};
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16, f64x8};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, SQRT_2, TAU};

/// Σ cₖ xᵏ as two chains, of the even and of the odd powers, which the processor overlaps.
#[inline(always)]
fn series<T: Number>(coefficients: &[f64], x: T) -> T {
    let (pairs, square) = (coefficients.as_chunks::<2>().0, x * x);
    let last = pairs.len() - 1;
    let (mut even, mut odd) = (x.like(pairs[last][0]), x.like(pairs[last][1]));
    for pair in pairs[..last].iter().rev() {
        even = even.times_plus(square, x.like(pair[0]));
        odd = odd.times_plus(square, x.like(pair[1]));
    }
    odd.times_plus(x, even)
}

/// 1/(2k + `first`)!.
const fn inverse_factorials(first: usize) -> [f64; 8] {
    let (mut all, mut k) = ([1.0; 8], 1);
    while k < all.len() {
        all[k] = all[k - 1] / ((2 * k + first - 1) * (2 * k + first)) as f64;
        k += 1;
    }
    all
}

/// 1/(2k + 1): artanh(x)/x in x², and arctan(x)/x in −x².
const INVERSE_ODD_NUMBERS: [f64; 16] = {
    let (mut all, mut k) = ([1.0; 16], 1);
    while k < all.len() {
        all[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    all
};

/// cosh x and sinh x for a `sign` of 1, or cos x and sin x for −1, up to |x| = 0.85 × 2^`HALVINGS`.
#[inline(always)]
fn even_and_odd<T: Number, const HALVINGS: u32>(x: T, sign: f64) -> (T, T) {
    let part = x * x.like(1.0 / f64::from(1 << HALVINGS));
    let square = part * part * x.like(sign);
    let mut even = series(&const { inverse_factorials(0) }, square);
    let mut odd = series(&const { inverse_factorials(1) }, square) * part;
    for _ in 0..HALVINGS {
        let twice = odd + odd;
        (even, odd) = (
            (twice * x.like(sign)).times_plus(odd, x.like(1.0)),
            twice * even,
        );
    }
    (even, odd)
}

/// The cosine and the sine in f64, to 10⁻¹⁴ within a few turns.
#[inline(always)]
pub fn cos_sin<T: Number>(angle: T) -> (T, T) {
    // A sum of this size has no bits left for a fraction.
    let rounder = angle.like(1.5 / f64::EPSILON);
    let turns = (angle * angle.like(1.0 / TAU) + rounder) - rounder;
    even_and_odd::<T, 2>(angle - turns * angle.like(TAU), -1.0)
}

/// eˣ, for an `x` within ±13.6.
#[inline(always)]
pub fn exponential<T: Number>(x: T) -> T {
    const HALVINGS: u32 = 4;
    let (cosh, sinh) = even_and_odd::<_, 0>(x * x.like(1.0 / f64::from(1 << HALVINGS)), 1.0);
    let mut power = cosh + sinh;
    for _ in 0..HALVINGS {
        power = power * power;
    }
    power
}

/// cosh z and sinh z, for a real and an imaginary part within ±6.8.
#[inline(always)]
pub fn cosh_sinh<S: Simd>(z: Complexes<S>) -> (Complexes<S>, Complexes<S>) {
    let (cosh, sinh) = even_and_odd::<_, 3>(z.re, 1.0);
    let (cos, sin) = even_and_odd::<_, 3>(z.im, -1.0);
    (
        Complexes::new(cosh * cos, sinh * sin),
        Complexes::new(sinh * cos, cosh * sin),
    )
}

/// The argument modulo π, within ±π/2.
#[inline(always)]
pub fn argument_modulo_pi<S: Simd>(z: Complexes<S>) -> f64x8<S> {
    argument_from(&INVERSE_ODD_NUMBERS, z)
}

/// The same to 0.003.
#[inline(always)]
pub fn rough_argument_modulo_pi<S: Simd>(z: Complexes<S>) -> f64x8<S> {
    argument_from(&INVERSE_ODD_NUMBERS[..2], z)
}

/// With these `terms` of the arctangent's series.
#[inline(always)]
fn argument_from<S: Simd>(terms: &[f64], z: Complexes<S>) -> f64x8<S> {
    const TAN_EIGHTH: f64 = SQRT_2 - 1.0;
    let (x, y) = (z.re.abs(), z.im.abs());
    // Measured from the nearest of 0, π/4 and π/2, the tangent is small enough for the series.
    let (low, high) = (y.simd_le(x * TAN_EIGHTH), x.simd_lt(y * TAN_EIGHTH));
    let tangent = low.select(y, high.select(-x, y - x)) / low.select(x, high.select(y, y + x));
    let from = low.select(
        x.like(0.0),
        high.select(x.like(FRAC_PI_2), x.like(FRAC_PI_4)),
    );
    let angle = from + tangent * series(terms, -tangent * tangent);
    angle.copysign(z.re * z.im)
}

/// 1/√x of sixteen numbers below 10³⁸, in the precision of f32.
#[inline(always)]
pub fn rough_inverse_roots<S: Simd>(first: f64x8<S>, second: f64x8<S>) -> [f64x8<S>; 2] {
    let (first, second) = (1.0 / first.narrow(second).sqrt()).widen();
    [first, second]
}

/// 1/√x in f64, by one step of third order from its `rough` value.
#[inline(always)]
pub fn refined_inverse_root<S: Simd>(x: f64x8<S>, rough: f64x8<S>) -> f64x8<S> {
    let error = (-x).mul_add(rough * rough, 1.0);
    (rough * error).mul_add(error.mul_add(0.375, 0.5), rough)
}

/// Of positive, finite and normal numbers.
pub trait Logarithm {
    fn logarithm(self) -> Self;
}

/// ln(`mantissa` × 2^`exponent`), for a mantissa between √½ and √2.
#[inline(always)]
fn logarithm_of<T: Number>(mantissa: T, exponent: T, terms: usize) -> T {
    let ratio = (mantissa - mantissa.like(1.0)) / (mantissa + mantissa.like(1.0));
    let artanh_over_ratio = series(&INVERSE_ODD_NUMBERS[..terms], ratio * ratio);
    (ratio + ratio).times_plus(artanh_over_ratio, exponent * exponent.like(LN_2))
}

impl<S: Simd> Logarithm for f64x8<S> {
    #[inline(always)]
    fn logarithm(self) -> Self {
        const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        let bits = self.to_bits().cast_signed();
        let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i64) >> FRACTION_BITS;
        let mantissa = Self::from_bits((bits - (exponent << FRACTION_BITS)).cast_unsigned());
        // AVX2 cannot convert 64-bit integers, so the exponent is added to the last bits of a float.
        let carrier = 1.5 / f64::EPSILON;
        let carried = Self::from_bits((exponent + carrier.to_bits() as i64).cast_unsigned());
        logarithm_of(mantissa, carried - carrier, 8)
    }
}

macro_rules! single_logarithm {
    ($vector:ident) => {
        impl<S: Simd> Logarithm for $vector<S> {
            #[inline(always)]
            fn logarithm(self) -> Self {
                const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
                let bits = self.to_bits().cast_signed();
                let exponent = (bits - (FRAC_1_SQRT_2 as f32).to_bits() as i32) >> FRACTION_BITS;
                let mantissa =
                    Self::from_bits((bits - (exponent << FRACTION_BITS)).cast_unsigned());
                logarithm_of(mantissa, exponent.to_float(), 4)
            }
        }
    };
}
single_logarithm!(f32x8);
single_logarithm!(f32x16);

/// The expected values are those of the standard library and of num-complex.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::angles::modulo_pi;
    use crate::math::lanes::vectorised;
    use num_complex::Complex64;

    fn check<S: Simd>(simd: S, share: f64) {
        let all = |value: f64| f64x8::splat(simd, value);
        let complexes = |z: Complex64| Complexes::new(all(z.re), all(z.im));
        let angle = 10.0 * share;
        let (cos, sin) = cos_sin(angle);
        assert!((Complex64::new(cos, sin) - Complex64::cis(angle)).norm() < 1e-14);

        let found = argument_modulo_pi(complexes(Complex64::from_polar(3.0, angle)))[0];
        assert!(modulo_pi(found - angle).abs() < 1e-14 && found.abs() <= FRAC_PI_2);
        let rough = rough_argument_modulo_pi(complexes(Complex64::from_polar(3.0, angle)))[0];
        assert!(modulo_pi(rough - angle).abs() < 0.003);

        let z = Complex64::new(6.8 * share, 6.8 * (37.0 * share).sin());
        let (cosh, sinh) = cosh_sinh(complexes(z));
        for (found, exact) in [(cosh, z.cosh()), (sinh, z.sinh())] {
            assert!(
                (Complex64::new(found.re[0], found.im[0]) - exact).norm() < 1e-13 * z.re.cosh()
            );
        }

        let x = (80.0 * share).exp();
        let rough = rough_inverse_roots(all(1.0), all(x))[1];
        assert!((refined_inverse_root(all(x), rough)[0] * x.sqrt() - 1.0).abs() < 1e-15);
        assert!((all(x.powi(8)).logarithm()[0] - x.powi(8).ln()).abs() < 2e-13);
        let single = f32x16::splat(simd, x as f32).logarithm()[0];
        assert!((f64::from(single) - x.ln()).abs() < 2e-7 * (1.0 + x.ln().abs()));
    }

    #[test]
    fn the_series_agree_with_the_library_over_their_whole_range() {
        for step in -2000..=2000 {
            vectorised!(simd => check(simd, f64::from(step) / 2000.0));
        }
    }
}
