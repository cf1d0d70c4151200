//! The likelihood as a function of one bin's waves alone, with all else held.

use super::channel::SMALLEST_MEAN;
use super::deviance::Deviance;
use crate::methods::curves::{Change, Node};
use crate::response::waves::parameter::*;
use crate::response::waves::{Parameters, coefficients};
use crate::stats::cost::Cost;
use crate::stats::minimiser::Minimiser;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use nalgebra::Const;
use std::cell::Cell;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

const LANES: usize = 8;
const TERMS: usize = 7;
/// The fall of −2 ln L that is taken on trust.
const TOLERANCE: f64 = 0.05;

/// Eight cells. An empty lane has no scale.
#[derive(Clone)]
struct Packet {
    /// What multiplies ρ², r², 2ρr cosΔ, 2ρr sinΔ, 2ρ, 2r cosΔ and 2r sinΔ.
    terms: [[f64; LANES]; TERMS],
    /// What the D wave alone, other bins and the components give.
    rest: [f64; LANES],
    scale: [f64; LANES],
    scaled_count: [f64; LANES],
    /// One over the mean at the start.
    per_start: [f64; LANES],
}

pub(super) struct BinFit {
    packets: Vec<Packet>,
    /// Σ scale × mean at the start.
    offset: f64,
    minimiser: Minimiser<Const<2>>,
}

/// ln x of a normal positive number, in operations that vectorise: 2 artanh of the reduced mantissa.
#[inline(always)]
fn logarithm(x: f64) -> f64 {
    const TWO_TO_52: f64 = 4_503_599_627_370_496.0;
    let shifted = x
        .to_bits()
        .wrapping_add(1_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(shifted >> 52 | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let mantissa = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let w = z * z;
    let series = 1.0
        + w * (1.0 / 3.0
            + w * (0.2
                + w * (1.0 / 7.0
                    + w * (1.0 / 9.0 + w * (1.0 / 11.0 + w * (1.0 / 13.0 + w / 15.0))))));
    exponent * LN_2 + 2.0 * z * series
}

impl BinFit {
    /// `means` are those at `x`.
    pub(super) fn new(whole: &Deviance<'_>, x: &[f64], means: &[f64], bin: usize) -> Self {
        let empty = Packet {
            terms: [[0.0; LANES]; TERMS],
            rest: [1.0; LANES],
            scale: [0.0; LANES],
            scaled_count: [0.0; LANES],
            per_start: [1.0; LANES],
        };
        let (channel, mut packets, mut offset, mut filled) = (whole.channel, Vec::new(), 0.0, 0);
        let waves = channel.waves(x, bin);
        let (of_terms, d) = (coefficients(&waves), waves[D_SIZE]);
        for block in channel.blocks.iter().filter(|block| block.bin == bin) {
            for (&cell, norm) in block.cells.iter().zip(&block.norms) {
                let (terms, lane) = (
                    norm.terms(&waves) * x[channel.factor(block.sample)],
                    filled % LANES,
                );
                packets.resize(filled / LANES + 1, empty.clone());
                let packet = &mut packets[filled / LANES];
                let own = [
                    terms[0],
                    terms[1],
                    terms[3],
                    terms[4],
                    d * terms[5],
                    d * terms[6],
                    d * terms[7],
                ];
                packet
                    .terms
                    .iter_mut()
                    .zip(own)
                    .for_each(|(lanes, term)| lanes[lane] = term);
                packet.rest[lane] = means[cell] - terms.dot(&of_terms) + d * d * terms[2];
                packet.scale[lane] = whole.scales[cell];
                packet.scaled_count[lane] = whole.scales[cell] * whole.observed.counts[cell];
                packet.per_start[lane] = means[cell].recip();
                offset += whole.scales[cell] * means[cell];
                filled += 1;
            }
        }
        let minimiser = Minimiser::of_dimension(Const::<2>)
            .with_tolerance(TOLERANCE)
            .with_steps(30);
        Self {
            packets,
            offset,
            minimiser,
        }
    }

    /// The change of −2 ln L from the start.
    pub(super) fn value(&self, waves: &Parameters) -> f64 {
        AtPhase::new(self, waves[PHASE]).value(waves.as_slice())
    }

    /// The minimum over the sizes at the phase of `start`.
    pub(super) fn node_from(&self, start: Parameters) -> Node {
        let cost = AtPhase::new(self, start[PHASE]);
        let (found, mut x) = (self.minimiser.minimise(&cost, start.as_slice()), start);
        x.fixed_rows_mut::<2>(0).copy_from(&found.x);
        let value = found.value
            - if found.converged() {
                found.distance
            } else {
                0.0
            };
        Node {
            x,
            change: Change::x() * (0.5 * value),
            slope: Change::x() * cost.lowest.get().1,
        }
    }

    /// −ln L; the sums of each term times its cell's residual; and the lower half of Σ n/μ² of the
    /// products of the means' half derivatives.
    #[inline(always)]
    #[allow(
        clippy::needless_range_loop,
        reason = "closures would not inherit the target features"
    )]
    fn sums<S: Simd>(
        &self,
        simd: S,
        [p, s]: [f64; 2],
        (sin, cos): (f64, f64),
    ) -> (f64, [f64; TERMS], [f64; 3]) {
        let zero = f64x8::splat(simd, 0.0);
        let (mut value, mut linear, mut products) = (zero, [zero; TERMS], [zero; 3]);
        for packet in &self.packets {
            let mut t = [zero; TERMS];
            for i in 0..TERMS {
                t[i] = f64x8::from_slice(simd, &packet.terms[i]);
            }
            let (with_p, with_d) = (t[2] * cos + t[3] * sin, t[5] * cos + t[6] * sin);
            let (by_p, by_s) = (t[0] * p + with_p * s + t[4], with_p * p + t[1] * s + with_d);
            let mean =
                (f64x8::from_slice(simd, &packet.rest) + (by_p + t[4]) * p + (by_s + with_d) * s)
                    .max(zero + SMALLEST_MEAN);
            let (scale, count) = (
                f64x8::from_slice(simd, &packet.scale),
                f64x8::from_slice(simd, &packet.scaled_count),
            );
            let mut logarithms = [0.0; LANES];
            (mean * f64x8::from_slice(simd, &packet.per_start)).store_slice(&mut logarithms);
            for lane in 0..LANES {
                logarithms[lane] = logarithm(logarithms[lane]);
            }
            value += scale * mean - count * f64x8::from_slice(simd, &logarithms);
            let inverse = (zero + 1.0) / mean;
            let (residual, weight) = (scale - count * inverse, count * inverse * inverse);
            for i in 0..TERMS {
                linear[i] += residual * t[i];
            }
            products[0] += weight * by_p * by_p;
            products[1] += weight * by_p * by_s;
            products[2] += weight * by_s * by_s;
        }
        let total = |lanes: f64x8<S>| lanes.as_slice().iter().sum::<f64>();
        (
            total(value) - self.offset,
            linear.map(total),
            products.map(total),
        )
    }
}

/// As a function of the sizes of the P and the S wave.
struct AtPhase<'a> {
    fit: &'a BinFit,
    sin_cos: (f64, f64),
    /// The lowest value so far, and there the derivative of −ln L by the phase.
    lowest: Cell<(f64, f64)>,
}

impl<'a> AtPhase<'a> {
    fn new(fit: &'a BinFit, phase: f64) -> Self {
        Self {
            fit,
            sin_cos: phase.sin_cos(),
            lowest: Cell::new((f64::INFINITY, 0.0)),
        }
    }
}

impl Cost for AtPhase<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        self.expand(x, &mut [0.0; 2], &mut [0.0; 4])
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let ((p, s), (sin, cos)) = ((x[P_SIZE], x[S_SIZE]), self.sin_cos);
        let (value, t, products) =
            dispatch!(Level::new(), simd => self.fit.sums(simd, [p, s], self.sin_cos));
        let (with_p, with_d) = (t[2] * cos + t[3] * sin, t[5] * cos + t[6] * sin);
        let mixed = with_p + 2.0 * products[1];
        gradient.copy_from_slice(
            &[t[0] * p + with_p * s + t[4], with_p * p + t[1] * s + with_d]
                .map(|slope| 4.0 * slope),
        );
        curvature.copy_from_slice(
            &[
                t[0] + 2.0 * products[0],
                mixed,
                mixed,
                t[1] + 2.0 * products[2],
            ]
            .map(|bend| 4.0 * bend),
        );
        if value < self.lowest.get().0 {
            self.lowest.set((
                value,
                2.0 * s * (p * (t[3] * cos - t[2] * sin) + t[6] * cos - t[5] * sin),
            ));
        }
        2.0 * value
    }
}
