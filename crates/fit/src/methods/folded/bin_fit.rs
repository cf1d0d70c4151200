//! The likelihood as a function of one bin's waves alone, with all else held.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::deviance::Deviance;
use super::packets::{BASIS, Part, dot};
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
use std::cell::{Cell, RefCell};

const TERMS: usize = 7;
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
    /// Room for each packet's means over those at the start.
    ratios: RefCell<Vec<Lanes>>,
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
        let count = reached.count();
        let mut fit = Self {
            packets: Vec::with_capacity(count),
            ratios: RefCell::new(vec![Lanes::ZERO; count]),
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
        let found = self.minimiser.minimise(&cost, start.as_slice());
        let (lowest, mut sizes, mut value) = (cost.lowest.get(), found.x, found.value);
        // The last step is taken on trust, which gives the next node a better start.
        if let Some(inverse) = found.curvature.try_inverse().filter(|_| found.converged()) {
            sizes -= inverse * Vector2::from(lowest.gradient);
            value -= found.distance;
        }
        let mut x = start;
        x.fixed_rows_mut::<2>(0).copy_from(&sizes);
        Node {
            x,
            change: Change::x() * (0.5 * value),
            slope: Change::x() * (0.5 * lowest.by_phase),
        }
    }

    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, [p, s]: [f64; 2], (sin, cos): (f64, f64)) -> Sums {
        let zero = f64x8::splat(simd, 0.0);
        let (mut value, mut slopes, mut bends) = (zero, [zero; 3], [zero; 3]);
        // The logarithms get a loop of their own, since a long chain of operations keeps the processor waiting.
        let mut ratios = self.ratios.borrow_mut();
        for (packet, to_start) in self.packets.iter().zip(ratios.iter_mut()) {
            let mut t = [zero; TERMS];
            for i in 0..TERMS {
                t[i] = packet.terms[i].load(simd);
            }
            let with_p = t[2].mul_add(cos, t[3] * sin);
            let with_d = t[5].mul_add(cos, t[6] * sin);
            // Half the derivatives of the mean, the last divided by the S wave's size.
            let by_p = with_p.mul_add(s, t[0].mul_add(p, t[4]));
            let by_s = with_p.mul_add(p, t[1].mul_add(s, with_d));
            let by_phase = t[3]
                .mul_add(p, t[6])
                .mul_sub(cos, t[2].mul_add(p, t[5]) * sin);
            let without_p = (by_s + with_d).mul_add(s, packet.rest.load(simd));
            let mean = (by_p + t[4]).mul_add(p, without_p).max(SMALLEST_MEAN);
            to_start.store(mean * packet.per_start.load(simd));
            let (scale, inverse) = (packet.scale.load(simd), 1.0 / mean);
            let ratio = packet.scaled_count.load(simd) * inverse;
            let (residual, weight) = (scale - ratio, (ratio + ratio) * inverse);
            value = scale.mul_add(mean, value);
            slopes[0] = residual.mul_add(by_p, slopes[0]);
            slopes[1] = residual.mul_add(by_s, slopes[1]);
            slopes[2] = residual.mul_add(by_phase, slopes[2]);
            bends[0] = (weight * by_p).mul_add(by_p, residual.mul_add(t[0], bends[0]));
            bends[1] = (weight * by_p).mul_add(by_s, residual.mul_add(with_p, bends[1]));
            bends[2] = (weight * by_s).mul_add(by_s, residual.mul_add(t[1], bends[2]));
        }
        for (packet, to_start) in self.packets.iter().zip(ratios.iter()) {
            value -= packet.scaled_count.load(simd) * to_start.load(simd).logarithm();
        }
        Sums {
            value: 2.0 * (value - self.offset.load(simd)).reduce_sum(),
            gradient: [4.0 * slopes[0].reduce_sum(), 4.0 * slopes[1].reduce_sum()],
            by_phase: 4.0 * s * slopes[2].reduce_sum(),
            curvature: [
                4.0 * bends[0].reduce_sum(),
                4.0 * bends[1].reduce_sum(),
                4.0 * bends[2].reduce_sum(),
            ],
        }
    }
}

/// −2 ln L, with its derivatives by the two sizes and by the phase.
#[derive(Clone, Copy, Default)]
struct Sums {
    value: f64,
    gradient: [f64; 2],
    by_phase: f64,
    /// The lower half.
    curvature: [f64; 3],
}

/// The likelihood at one phase, as a function of the sizes of the P and the S wave.
struct AtPhase<'a> {
    fit: &'a BinFit,
    sin_cos: (f64, f64),
    /// At the lowest point so far.
    lowest: Cell<Sums>,
}

impl<'a> AtPhase<'a> {
    fn new(fit: &'a BinFit, phase: f64) -> Self {
        Self {
            fit,
            sin_cos: phase.sin_cos(),
            lowest: Cell::new(Sums {
                value: f64::INFINITY,
                ..Sums::default()
            }),
        }
    }
}

impl Cost for AtPhase<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        self.expand(x, &mut [0.0; 2], &mut [0.0; 4])
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let sums = vectorised!(simd => self.fit.sums(simd, [x[P_SIZE], x[S_SIZE]], self.sin_cos));
        let [of_p, mixed, of_s] = sums.curvature;
        gradient.copy_from_slice(&sums.gradient);
        curvature.copy_from_slice(&[of_p, mixed, mixed, of_s]);
        if sums.value < self.lowest.get().value {
            self.lowest.set(sums);
        }
        sums.value
    }
}
