//! The likelihood as a function of one bin's waves alone, with all else held.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::deviance::Deviance;
use super::packets::{BASIS, Part, dot, total};
use super::template_model::SMALLEST_MEAN;
use crate::methods::curves::{Change, Node};
use crate::response::waves::parameter::*;
use crate::response::waves::{Parameters, coefficients};
use crate::stats::cost::Cost;
use crate::stats::minimiser::Minimiser;
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nalgebra::{Const, Vector2};
use semilep_core::math::elementary::Logarithm;
use semilep_core::math::lanes::{Lanes, vectorised};
use std::cell::Cell;

const TERMS: usize = 7;
const CHUNK: usize = 8;
/// The fall of −2 ln L that is taken on trust.
const TOLERANCE: f64 = 0.05;

/// Eight cells. An empty lane has no scale.
struct Packet {
    /// What multiplies ρ², r², 2ρr cosΔ, 2ρr sinΔ, 2ρ, 2r cosΔ and 2r sinΔ.
    terms: [Lanes; TERMS],
    /// What the D wave alone, other bins and the components give.
    rest: Lanes,
    scale: Lanes,
    scaled_count: Lanes,
    /// One over the mean at the start.
    per_start: Lanes,
}

pub(super) struct BinFit {
    packets: Vec<Packet>,
    /// Σ scale × mean at the start.
    offset: Lanes,
    minimiser: Minimiser<Const<2>>,
}

impl BinFit {
    /// The `whole` likelihood was last evaluated at `x`.
    pub(super) fn new(whole: &Deviance<'_>, x: &[f64], bin: usize) -> Self {
        let (model, is_of_bin) = (whole.model, |part: &Part| {
            whole.model.blocks[part.block].bin == bin
        });
        let reached = model
            .packets
            .iter()
            .filter(|packet| packet.parts.iter().any(is_of_bin));
        let mut fit = Self {
            packets: Vec::with_capacity(reached.count()),
            offset: Lanes::ZERO,
            minimiser: Minimiser::of_dimension(Const::<2>)
                .with_tolerance(TOLERANCE)
                .with_steps(30),
        };
        vectorised!(simd => fit.gather(simd, whole, x, bin));
        fit
    }

    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, whole: &Deviance<'_>, x: &[f64], bin: usize) {
        let (model, waves) = (whole.model, whole.model.waves(x, bin));
        let (of_terms, d) = (coefficients(&waves).into(), waves[D_SIZE]);
        for (index, packet) in model.packets.iter().enumerate() {
            let (mut t, mut is_reached) = ([f64x8::splat(simd, 0.0); BASIS], false);
            for part in packet
                .parts
                .iter()
                .filter(|part| model.blocks[part.block].bin == bin)
            {
                let (terms, factor) = (
                    part.products.terms(simd, &waves),
                    whole.sums.signal_factors[index].load(simd)
                        * x[model.factor_row(&model.blocks[part.block])],
                );
                for i in 0..BASIS {
                    t[i] += terms[i] * factor;
                }
                is_reached = true;
            }
            if is_reached {
                let (mean, scale) = (
                    whole.sums.means[index].load(simd),
                    whole.scales[index].load(simd),
                );
                let stored = |vector: f64x8<S>| Lanes(vector.to_array());
                self.offset.add(scale * mean);
                self.packets.push(Packet {
                    terms: [t[0], t[1], t[3], t[4], t[5] * d, t[6] * d, t[7] * d].map(stored),
                    rest: stored(mean - dot(&t, &of_terms) + t[2] * (d * d)),
                    scale: stored(scale),
                    scaled_count: stored(scale * whole.counts[index].load(simd)),
                    per_start: stored(1.0 / mean),
                });
            }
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
        let (
            Lowest {
                gradient, by_phase, ..
            },
            mut value,
        ) = (cost.lowest.get(), found.value);
        x.fixed_rows_mut::<2>(0).copy_from(&found.x);
        // The last step is taken on trust. The next node's start then needs no step of its own more often.
        if let Some(inverse) = found.curvature.try_inverse().filter(|_| found.converged()) {
            x.fixed_rows_mut::<2>(0)
                .copy_from(&(found.x - inverse * Vector2::from(gradient)));
            value -= found.distance;
        }
        Node {
            x,
            change: Change::x() * (0.5 * value),
            slope: Change::x() * by_phase,
        }
    }

    /// −ln L; the sums of each term times its cell's residual; and the lower half of Σ n/μ² of the
    /// products of the means' half derivatives.
    #[inline(always)]
    fn sums<S: Simd>(
        &self,
        simd: S,
        [p, s]: [f64; 2],
        (sin, cos): (f64, f64),
    ) -> (f64, [f64; TERMS], [f64; 3]) {
        let zero = f64x8::splat(simd, 0.0);
        let (mut value, mut linear, mut products) = (zero, [zero; TERMS], [zero; 3]);
        // The logarithms get a loop of their own, since a long chain of operations keeps the processor waiting.
        for packets in self.packets.chunks(CHUNK) {
            let mut means = [zero; CHUNK];
            for (packet, mean) in packets.iter().zip(&mut means) {
                let mut t = [zero; TERMS];
                for i in 0..TERMS {
                    t[i] = packet.terms[i].load(simd);
                }
                let with_p = t[2].mul_add(cos, t[3] * sin);
                let with_d = t[5].mul_add(cos, t[6] * sin);
                let by_p = with_p.mul_add(s, t[0].mul_add(p, t[4]));
                let by_s = with_p.mul_add(p, t[1].mul_add(s, with_d));
                *mean = (by_p + t[4])
                    .mul_add(p, (by_s + with_d).mul_add(s, packet.rest.load(simd)))
                    .max(SMALLEST_MEAN);
                let (scale, inverse) = (packet.scale.load(simd), 1.0 / *mean);
                let ratio = packet.scaled_count.load(simd) * inverse;
                let (residual, weight) = (scale - ratio, ratio * inverse);
                value = scale.mul_add(*mean, value);
                for i in 0..TERMS {
                    linear[i] = residual.mul_add(t[i], linear[i]);
                }
                products[0] = (weight * by_p).mul_add(by_p, products[0]);
                products[1] = (weight * by_p).mul_add(by_s, products[1]);
                products[2] = (weight * by_s).mul_add(by_s, products[2]);
            }
            for (packet, mean) in packets.iter().zip(means) {
                let logarithm = (mean * packet.per_start.load(simd)).logarithm();
                value -= packet.scaled_count.load(simd) * logarithm;
            }
        }
        let value = value - self.offset.load(simd);
        let total = |vector: f64x8<S>| total(&Lanes(vector.to_array()));
        (total(value), linear.map(total), products.map(total))
    }
}

/// The likelihood at one phase, as a function of the sizes of the P and the S wave.
struct AtPhase<'a> {
    fit: &'a BinFit,
    sin_cos: (f64, f64),
    lowest: Cell<Lowest>,
}

/// The lowest point so far.
#[derive(Clone, Copy)]
struct Lowest {
    value: f64,
    gradient: [f64; 2],
    /// The derivative of −ln L by the phase.
    by_phase: f64,
}

impl<'a> AtPhase<'a> {
    fn new(fit: &'a BinFit, phase: f64) -> Self {
        Self {
            fit,
            sin_cos: phase.sin_cos(),
            lowest: Cell::new(Lowest {
                value: f64::INFINITY,
                gradient: [0.0; 2],
                by_phase: 0.0,
            }),
        }
    }
}

impl Cost for AtPhase<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        self.expand(x, &mut [0.0; 2], &mut [0.0; 4])
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let ((p, s), (sin, cos)) = ((x[P_SIZE], x[S_SIZE]), self.sin_cos);
        let (value, t, products) = vectorised!(simd => self.fit.sums(simd, [p, s], self.sin_cos));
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
            .map(|entry| 4.0 * entry),
        );
        if value < self.lowest.get().value {
            self.lowest.set(Lowest {
                value,
                gradient: [gradient[0], gradient[1]],
                by_phase: 2.0 * s * (p * (t[3] * cos - t[2] * sin) + t[6] * cos - t[5] * sin),
            });
        }
        2.0 * value
    }
}
