//! Reading a different table entry for each lane.

use crate::plan::mass_table::{Cubics, cubic};
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};

/// Unrolled, since the loop's own counting would cost as much as its loads.
#[inline(always)]
pub(super) fn gather<T>(values: &mut [T], indices: &[u32], load: impl Fn(u32) -> T) {
    for (values, indices) in values
        .as_chunks_mut::<8>()
        .0
        .iter_mut()
        .zip(indices.as_chunks::<8>().0)
    {
        for (value, index) in values.iter_mut().zip(indices) {
            *value = load(*index);
        }
    }
}

/// Four columns of four lanes, each at its own position.
#[inline(always)]
pub(super) fn interpolate<S: Simd>(simd: S, [a, b, c, d]: [&Cubics; 4], t: &[f32]) -> f32x16<S> {
    let mut powers = [f32x16::splat(simd, 0.0); 4];
    for (i, power) in powers.iter_mut().enumerate() {
        *power = joined(simd, [a[i], b[i], c[i], d[i]]);
    }
    cubic(
        powers,
        joined(simd, [[t[0]; 4], [t[1]; 4], [t[2]; 4], [t[3]; 4]]),
    )
}

#[inline(always)]
fn joined<S: Simd>(simd: S, [a, b, c, d]: [[f32; 4]; 4]) -> f32x16<S> {
    let low = f32x4::simd_from(simd, a).combine(f32x4::simd_from(simd, b));
    low.combine(f32x4::simd_from(simd, c).combine(f32x4::simd_from(simd, d)))
}
