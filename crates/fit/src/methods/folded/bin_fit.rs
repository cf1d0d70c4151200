//! The likelihood as a function of one bin's waves alone, with all else held.

#![allow(
    clippy::needless_range_loop,
    reason = "closures would not inherit the instruction set"
)]

use super::deviance::Deviance;
use super::packets::{BASIS, Kept, dot};
use crate::methods::curves::{Change, Node};
use crate::response::waves::parameter::*;
use crate::response::waves::{Parameters, coefficients};
use crate::stats::cost::Cost;
use crate::stats::minimiser::Minimiser;
use fearless_simd::prelude::*;
use nalgebra::{Const, Vector2};
use semilep_core::math::elementary::Logarithm;
use semilep_core::math::lanes::vectorised;
use std::cell::{Cell, RefCell};

const TERMS: usize = 7;
/// The fall of −2 ln L that is taken on trust.
const TOLERANCE: f64 = 0.05;
/// No mean falls below this share of that at the start.
const SMALLEST_RATIO: f64 = 1e-9;

/// Eight cells, with each mean in units of that at the start. An empty lane has no scale.
struct Packet<P> {
    /// What multiplies ρ², r², 2ρr cosΔ, 2ρr sinΔ, 2ρ, 2r cosΔ and 2r sinΔ.
    terms: [P; TERMS],
    /// What the D wave alone, other bins and the components give.
    rest: P,
    scaled_start: P,
    scaled_count: P,
}

pub(super) struct BinFit<P> {
    packets: Vec<Packet<P>>,
    minimiser: Minimiser<Const<2>>,
    /// Room for each packet's means.
    means: RefCell<Vec<P>>,
}

impl<P: Kept> BinFit<P> {
    /// The `whole` likelihood was last evaluated at `x`.
    pub(super) fn new(whole: &Deviance<'_, P>, x: &[f64], bin: usize) -> Self {
        let packets = vectorised!(simd => Self::gather(simd, whole, x, bin));
        Self {
            means: RefCell::new(vec![P::default(); packets.len()]),
            packets,
            minimiser: Minimiser::of_dimension(Const::<2>)
                .with_tolerance(TOLERANCE)
                .with_steps(30),
        }
    }

    #[inline(always)]
    fn gather<S: Simd>(simd: S, whole: &Deviance<'_, P>, x: &[f64], bin: usize) -> Vec<Packet<P>> {
        let (model, waves) = (whole.model, whole.model.waves(x, bin));
        let of_terms = <[f64; BASIS]>::from(coefficients(&waves)).map(P::rounded);
        let (d, places) = (P::rounded(waves[D_SIZE]), &model.parts_of_bins[bin]);
        let mut packets = Vec::with_capacity(places.len());
        for places in places.chunk_by(|one, next| one.0 == next.0) {
            let (index, mut t) = (places[0].0, [P::splat(simd, 0.0); BASIS]);
            let (start, scale) = (
                whole.sums.means[index].load(simd),
                whole.scales[index].load(simd),
            );
            let per_start = whole.sums.signal_factors[index].load(simd) / start;
            for &(_, place) in places {
                let part = &model.packets[index].parts[place];
                let factor =
                    P::narrowed(per_start * x[model.factor_row(&model.blocks[part.block])]);
                let terms = P::templates(part).terms(simd, &waves);
                for i in 0..BASIS {
                    t[i] = terms[i].mul_add(factor, t[i]);
                }
            }
            packets.push(Packet {
                terms: [
                    P::of(t[0]),
                    P::of(t[1]),
                    P::of(t[3]),
                    P::of(t[4]),
                    P::of(t[5] * d),
                    P::of(t[6] * d),
                    P::of(t[7] * d),
                ],
                rest: P::of(P::splat(simd, 1.0) - dot(&t, &of_terms) + t[2] * (d * d)),
                scaled_start: P::of(P::narrowed(scale * start)),
                scaled_count: P::of(P::narrowed(scale * whole.counts[index].load(simd))),
            });
        }
        packets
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
    fn sums<S: Simd>(&self, simd: S, sizes: [f64; 2], (sin, cos): (f64, f64)) -> Sums {
        let [p, s, sin, cos] = [sizes[0], sizes[1], sin, cos].map(P::rounded);
        let (zero, one) = (P::splat(simd, 0.0), P::splat(simd, 1.0));
        let (mut value, mut slopes, mut bends) = (zero, [zero; 3], [zero; 3]);
        // The logarithms get a loop of their own, since a long chain of operations keeps the processor waiting.
        let mut means = self.means.borrow_mut();
        for (packet, kept) in self.packets.iter().zip(means.iter_mut()) {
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
            let mean = (by_p + t[4])
                .mul_add(p, without_p)
                .max(P::splat(simd, SMALLEST_RATIO));
            kept.store(mean);
            let (start, inverse) = (packet.scaled_start.load(simd), one / mean);
            let ratio = packet.scaled_count.load(simd) * inverse;
            let (residual, weight) = (start - ratio, (ratio + ratio) * inverse);
            value = start.mul_add(mean - one, value);
            slopes[0] = residual.mul_add(by_p, slopes[0]);
            slopes[1] = residual.mul_add(by_s, slopes[1]);
            slopes[2] = residual.mul_add(by_phase, slopes[2]);
            bends[0] = (weight * by_p).mul_add(by_p, residual.mul_add(t[0], bends[0]));
            bends[1] = (weight * by_p).mul_add(by_s, residual.mul_add(with_p, bends[1]));
            bends[2] = (weight * by_s).mul_add(by_s, residual.mul_add(t[1], bends[2]));
        }
        for (packet, mean) in self.packets.iter().zip(means.iter()) {
            value -= packet.scaled_count.load(simd) * mean.load(simd).logarithm();
        }
        let mut totals = [[0.0; 3]; 2];
        for i in 0..3 {
            totals[0][i] = 4.0 * slopes[i].reduce_sum().into();
            totals[1][i] = 4.0 * bends[i].reduce_sum().into();
        }
        let [[by_p, by_s, by_phase], curvature] = totals;
        Sums {
            value: 2.0 * value.reduce_sum().into(),
            gradient: [by_p, by_s],
            by_phase: sizes[1] * by_phase,
            curvature,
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
struct AtPhase<'a, P> {
    fit: &'a BinFit<P>,
    sin_cos: (f64, f64),
    /// At the lowest point so far.
    lowest: Cell<Sums>,
}

impl<'a, P> AtPhase<'a, P> {
    fn new(fit: &'a BinFit<P>, phase: f64) -> Self {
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

impl<P: Kept> Cost for AtPhase<'_, P> {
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
