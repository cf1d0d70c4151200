//! The profile of the phases from tables with even steps, for the many points among which a fit chooses its start.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::coupling::Coupling;
use crate::methods::curves::Curve;
use crate::methods::directions::{Directions, blocks};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use semilep_core::math::elementary::rough_argument_modulo_pi;
use semilep_core::math::lanes::{Lanes, WIDTH, vectorised};
use std::f64::consts::{FRAC_PI_2, PI};

const STEPS: usize = 32;

/// For each step of a bin's phase from −π/2 on: its x and y of the [`Coupling`], and their rises to the next.
type Table = [[f64; 4]; STEPS];

#[derive(Clone)]
pub(super) struct RoughProfile {
    tables: Vec<(usize, Table)>,
    /// Twice the lower half of the coupling's matrix, row by row.
    factors: Vec<f64>,
}

impl RoughProfile {
    pub(super) fn new(curves: &[(usize, Curve)], coupling: &Coupling) -> Self {
        let (mut tables, mut factors) = (Vec::with_capacity(curves.len()), Vec::new());
        for (row, (bin, curve)) in curves.iter().enumerate() {
            let mut ends = [[0.0; 2]; STEPS + 1];
            vectorised!(simd => for step in 0..=STEPS {
                let ([found, ..], _) = curve.at_angle(simd, PI * step as f64 / STEPS as f64 - FRAC_PI_2);
                ends[step] = [found[0], found[1]];
            });
            let table = std::array::from_fn(|step| {
                let ([x, y], [next_x, next_y]) = (ends[step], ends[step + 1]);
                [x, y, next_x - x, next_y - y]
            });
            tables.push((*bin, table));
            let columns = curves[..=row].iter();
            factors.extend(columns.map(|(other, _)| 2.0 * coupling.entry(*bin, *other)));
        }
        Self { tables, factors }
    }

    pub(super) fn values(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        // For each bin its x and y, with a lane for each of eight points.
        let mut terms = vec![[Lanes::ZERO; 2]; self.tables.len()];
        let (row, mut places) = (blocks(bins), vec![[Lanes::ZERO; 2]; WIDTH * blocks(bins)]);
        let batches = points.chunks(places.len()).zip(values.chunks_mut(WIDTH));
        vectorised!(simd => for (points, values) in batches {
            for (point, [step, share]) in points.iter().zip(&mut places) {
                let place = (rough_argument_modulo_pi(point.load(simd)) + FRAC_PI_2) * (STEPS as f64 / PI);
                let whole = place.floor();
                share.store(place - whole);
                // This leaves the whole number in the last bits.
                step.store(whole + f64::EPSILON.recip());
            }
            for ((bin, table), [x, y]) in self.tables.iter().zip(&mut terms) {
                for point in 0..WIDTH {
                    let [step, share] = &places[point * row + bin / WIDTH];
                    let entry = &table[step.0[bin % WIDTH].to_bits() as usize % STEPS];
                    x.0[point] = entry[0] + share.0[bin % WIDTH] * entry[2];
                    y.0[point] = entry[1] + share.0[bin % WIDTH] * entry[3];
                }
            }
            values.copy_from_slice(&self.coupled(simd, &terms).to_array()[..values.len()]);
        });
    }

    #[inline(always)]
    fn coupled<S: Simd>(&self, simd: S, terms: &[[Lanes; 2]]) -> f64x8<S> {
        let (mut sum, mut factors) = (f64x8::splat(simd, 0.0), &self.factors[..]);
        for (row, [x, y]) in terms.iter().enumerate() {
            let mut others = f64x8::splat(simd, 0.0);
            for (factor, [_, root]) in factors[..row].iter().zip(terms) {
                others = root.load(simd).mul_add(*factor, others);
            }
            sum += others.mul_add(y.load(simd), x.load(simd) * factors[row]);
            factors = &factors[row + 1..];
        }
        sum
    }
}
