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
use semilep_core::math::elementary::argument_modulo_pi;
use semilep_core::math::lanes::{Lanes, WIDTH, vectorised};
use std::f64::consts::{FRAC_PI_2, PI};

const STEPS: usize = 32;

/// One bin's x and y of the [`Coupling`] at phases from −π/2 on.
type Table = [[f64; 2]; STEPS + 1];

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
            let mut table = [[0.0; 2]; STEPS + 1];
            vectorised!(simd => for step in 0..=STEPS {
                let ([found, ..], _) = curve.at_angle(simd, PI * step as f64 / STEPS as f64 - FRAC_PI_2);
                table[step] = [found[0], found[1]];
            });
            tables.push((*bin, table));
            let columns = curves[..=row].iter();
            factors.extend(columns.map(|(other, _)| 2.0 * coupling.entry(*bin, *other)));
        }
        Self { tables, factors }
    }

    pub(super) fn values(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        let mut places = vec![Lanes::ZERO; WIDTH * blocks(bins)];
        let mut terms = vec![[Lanes::ZERO; 2]; self.tables.len()];
        let batches = points.chunks(places.len()).zip(values.chunks_mut(WIDTH));
        vectorised!(simd => for (points, values) in batches {
            for (point, place) in points.iter().zip(&mut places) {
                place.store((argument_modulo_pi(point.load(simd)) + FRAC_PI_2) * (STEPS as f64 / PI));
            }
            self.look_up(&places, &mut terms);
            values.copy_from_slice(&self.coupled(simd, &terms).to_array()[..values.len()]);
        });
    }

    /// Fills each bin's x and y with one lane for each of eight points, whose `places` in the tables are given.
    #[inline(always)]
    fn look_up(&self, places: &[Lanes], terms: &mut [[Lanes; 2]]) {
        let row = places.len() / WIDTH;
        for ((bin, table), [x, y]) in self.tables.iter().zip(terms) {
            for point in 0..WIDTH {
                let place = places[point * row + bin / WIDTH].0[bin % WIDTH];
                let step = (place as u32).min(STEPS as u32 - 1);
                let (low, high) = (table[step as usize], table[step as usize + 1]);
                let share = place - f64::from(step);
                x.0[point] = low[0] + share * (high[0] - low[0]);
                y.0[point] = low[1] + share * (high[1] - low[1]);
            }
        }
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
