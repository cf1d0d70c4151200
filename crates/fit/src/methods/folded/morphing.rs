//! The factors by which the systematics' parameters α multiply the cells of the signal and of each background.
//!
//! A factor is 1 at α = 0, and that of a variation's two sides at ±1. Beyond those it is exponential, and
//! between them a polynomial of sixth degree joins the two ends with two continuous derivatives. That is
//! HistFactory's interpolation (Cranmer et al., CERN-OPEN-2012-016), here of the factor's logarithm.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use semilep_core::math::elementary::exponential;
use semilep_core::math::lanes::{Lanes, WIDTH, vectorised};
use std::collections::BTreeMap;

/// No side's factor lies beyond this or its inverse.
const LARGEST_FACTOR: f64 = 100.0;
/// Nor the logarithm of all factors together beyond this.
const LARGEST_EXPONENT: f64 = 13.0;

/// What a factor multiplies: the signal, or the component with this index.
pub(super) type Target = Option<usize>;

/// A parameter's α, with the even function g(α) that is |α| beyond ±1, and its two derivatives.
#[derive(Clone, Copy)]
pub(super) struct Position {
    alpha: f64,
    even: f64,
    pub(super) slope: f64,
    pub(super) curvature: f64,
}

impl Position {
    /// The logarithm of the factor that has these `sides` at +1 and at −1.
    pub(super) fn logarithm(self, sides: [Option<f64>; 2]) -> f64 {
        let (odd, even) = odd_and_even(sides);
        odd * self.alpha + even * self.even
    }

    pub(super) fn of(alpha: f64) -> Self {
        let square = alpha * alpha;
        let [even, slope, curvature] = match square < 1.0 {
            true => [
                square * (15.0 + square * (3.0 * square - 10.0)) / 8.0,
                alpha * (15.0 + square * (9.0 * square - 20.0)) / 4.0,
                (15.0 + square * (45.0 * square - 60.0)) / 4.0,
            ],
            false => [alpha.abs(), alpha.signum(), 0.0],
        };
        Self {
            alpha,
            even,
            slope,
            curvature,
        }
    }
}

/// The parts of the logarithm of a factor that has these `sides`. One that is missing is the inverse of the other.
fn odd_and_even(sides: [Option<f64>; 2]) -> (f64, f64) {
    let [up, down] = sides
        .map(|side| side.map(|factor| factor.clamp(LARGEST_FACTOR.recip(), LARGEST_FACTOR).ln()));
    let mirrored = |side: Option<f64>, other: Option<f64>| side.unwrap_or(-other.unwrap_or(0.0));
    let (up, down) = (mirrored(up, down), mirrored(down, up));
    (0.5 * (up - down), 0.5 * (up + down))
}

/// One parameter adds `odd` α + `even` g(α) to the logarithm of each cell's factor.
pub(super) struct Term {
    pub(super) parameter: usize,
    pub(super) odd: Lanes,
    pub(super) even: Lanes,
}

/// The terms of one target in a packet of cells.
pub(super) struct Morph {
    pub(super) target: Target,
    pub(super) terms: Vec<Term>,
}

impl Morph {
    #[inline(always)]
    pub(super) fn factor<S: Simd>(&self, simd: S, positions: &[Position]) -> f64x8<S> {
        let mut sum = f64x8::splat(simd, 0.0);
        for term in &self.terms {
            let at = &positions[term.parameter];
            sum += term
                .odd
                .load(simd)
                .mul_add(at.alpha, term.even.load(simd) * at.even);
        }
        exponential(sum.max(-LARGEST_EXPONENT).min(LARGEST_EXPONENT))
    }
}

#[derive(Default)]
pub(super) struct Morphing {
    pub(super) names: Vec<String>,
    packets: Vec<Vec<Morph>>,
}

/// Each target's factor in all cells, unless no parameter changes it.
#[derive(Default)]
pub(super) struct Factors(BTreeMap<Target, Vec<f64>>);

impl Factors {
    /// Of the cells from the `first` on.
    pub(super) fn of(&self, target: Target, first: usize) -> impl Iterator<Item = f64> {
        let known = self
            .0
            .get(&target)
            .and_then(|all| all.get(first..))
            .unwrap_or_default();
        known.iter().copied().chain(std::iter::repeat(1.0))
    }

    pub(super) fn changes(&self, target: Target) -> bool {
        self.0.contains_key(&target)
    }
}

impl Morphing {
    pub(super) fn new(names: Vec<String>) -> Self {
        Self {
            names,
            packets: Vec::new(),
        }
    }

    /// Lets a `parameter` multiply a `target` in the cells from the `first` on. `sides` has each cell's factor
    /// at +1 and at −1.
    pub(super) fn add(
        &mut self,
        parameter: usize,
        target: Target,
        first: usize,
        sides: impl Iterator<Item = [Option<f64>; 2]>,
    ) {
        for (cell, sides) in (first..).zip(sides) {
            let term = self.term(cell / WIDTH, target, parameter);
            (term.odd.0[cell % WIDTH], term.even.0[cell % WIDTH]) = odd_and_even(sides);
        }
    }

    fn term(&mut self, packet: usize, target: Target, parameter: usize) -> &mut Term {
        self.packets
            .resize_with(self.packets.len().max(packet + 1), Vec::new);
        let morphs = &mut self.packets[packet];
        let at = morphs
            .iter()
            .position(|morph| morph.target == target)
            .unwrap_or_else(|| {
                morphs.push(Morph {
                    target,
                    terms: Vec::new(),
                });
                morphs.len() - 1
            });
        let terms = &mut morphs[at].terms;
        let at = terms
            .iter()
            .rposition(|term| term.parameter == parameter)
            .unwrap_or_else(|| {
                terms.push(Term {
                    parameter,
                    odd: Lanes::ZERO,
                    even: Lanes::ZERO,
                });
                terms.len() - 1
            });
        &mut terms[at]
    }

    #[inline(always)]
    pub(super) fn of_packet(&self, packet: usize) -> &[Morph] {
        self.packets.get(packet).map_or(&[], Vec::as_slice)
    }

    /// The place of a target's morph among those of a packet.
    pub(super) fn place_of(&self, packet: usize, target: Target) -> Option<usize> {
        self.of_packet(packet)
            .iter()
            .position(|morph| morph.target == target)
    }

    pub(super) fn factors(&self, positions: &[Position]) -> Factors {
        let mut factors = Factors::default();
        for (packet, morphs) in self.packets.iter().enumerate() {
            for morph in morphs {
                let all = factors
                    .0
                    .entry(morph.target)
                    .or_insert_with(|| vec![1.0; WIDTH * self.packets.len()]);
                let found = vectorised!(simd => morph.factor(simd, positions).to_array());
                all[WIDTH * packet..][..WIDTH].copy_from_slice(&found);
            }
        }
        factors
    }
}
