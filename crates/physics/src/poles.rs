//! The poles of an elastic amplitude T = N/(D − L N), where D and N are polynomials in s.
//!
//! They are found in the rapidity η, with s = M² + m² + 2Mm coshη, since both sheets lie in one plane of η.
//! Newton's method runs for eight starts or amplitudes at once.

use super::kinematics::{Pair, Pole};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use num_complex::Complex64;
use semilep_core::math::elementary::cosh_sinh;
use semilep_core::math::lanes::{ComplexLanes, Complexes, Lanes, WIDTH, vectorised};
use std::f64::consts::PI;

/// A function's value and its derivative.
type Sloped<S> = [Complexes<S>; 2];

const MOST_TERMS: usize = 5;

/// N and D, as polynomials in s − `centre`.
#[derive(Clone, Copy)]
pub struct Fraction {
    centre: f64,
    coefficients: [[f64; MOST_TERMS]; 2],
    terms: [usize; 2],
}

impl Fraction {
    /// Each has one to five coefficients, beginning with the constant.
    pub fn new(centre: f64, numerator: &[f64], denominator: &[f64]) -> Self {
        let padded = |given: &[f64]| std::array::from_fn(|k| given.get(k).copied().unwrap_or(0.0));
        Self {
            centre,
            coefficients: [numerator, denominator].map(padded),
            terms: [numerator.len(), denominator.len()],
        }
    }
}

/// The polynomial with these coefficients at `t`.
#[inline(always)]
fn horner<S: Simd>(simd: S, coefficients: &[Lanes], t: Complexes<S>) -> Sloped<S> {
    let (mut slope, last) = (Complexes::zero(simd), coefficients.len() - 1);
    let mut value = slope.shift(coefficients[last].load(simd));
    for coefficient in coefficients[..last].iter().rev() {
        (value, slope) = ((value * t).shift(coefficient.load(simd)), slope * t + value);
    }
    [value, slope]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PoleKind {
    Resonance,
    /// On the real axis below threshold, on the second sheet.
    VirtualState,
    /// On the real axis below threshold, on the first sheet.
    BoundState,
}

#[derive(Clone, Copy, Debug)]
pub struct Root {
    rapidity: Complex64,
    pub pole: Pole,
    pub kind: PoleKind,
}

impl Root {
    /// Whether this resonance has moved little from that one.
    pub fn is_close_to(&self, near: &Self) -> bool {
        [self.kind, near.kind] == [PoleKind::Resonance; 2]
            && (self.rapidity - near.rapidity).norm_sqr() < 0.25
    }
}

/// Which of several poles is the pole, in a fit and in the truth that it should find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoleRule {
    /// The state on the real axis that is nearest to threshold, or else the lightest resonance.
    LightestState,
    /// The lightest resonance, and a state on the real axis only if there is none.
    LightestResonance,
}

impl PoleRule {
    pub fn choose(self, roots: impl IntoIterator<Item = Root>) -> Option<Root> {
        let rank = |root: &Root| match root.kind {
            PoleKind::Resonance => (self == Self::LightestState, root.pole.mass),
            _ => (self == Self::LightestResonance, -root.pole.mass),
        };
        let order = |a: &Root, b: &Root| {
            rank(a)
                .0
                .cmp(&rank(b).0)
                .then(rank(a).1.total_cmp(&rank(b).1))
        };
        roots.into_iter().min_by(order)
    }

    /// Whether `root` is chosen before any heavier resonance.
    pub fn prefers(self, root: &Root) -> bool {
        self == Self::LightestState || root.kind == PoleKind::Resonance
    }
}

/// The function L, whose imaginary part makes the amplitude unitary.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub pair: Pair,
    pub unit: f64,
    /// L is `unit` × E_π Σ₀, as in the K matrix, and not the Breit–Wigner's `unit` × iρ.
    pub dispersive: bool,
}

/// The numbers in L that do not depend on s.
struct LoopConstants {
    dispersive: bool,
    factor: f64,
    /// M² + m², Mm and M² − m².
    sum: f64,
    product: f64,
    splitting: f64,
    /// (M² − m²) ln(M/m), and that over the squared threshold.
    unequal: f64,
    subtraction: f64,
}

impl LoopConstants {
    /// s and L, with derivatives by η. This is Eq. 14 of Du et al. continued through threshold.
    #[inline(always)]
    fn at<S: Simd>(
        &self,
        rapidity: Complexes<S>,
        (cosh, sinh): (Complexes<S>, Complexes<S>),
    ) -> [Sloped<S>; 2] {
        let (even, odd) = (
            cosh.scale(2.0 * self.product),
            sinh.scale(2.0 * self.product),
        );
        let s = even.shift(self.sum);
        let inverse = s.inv();
        if !self.dispersive {
            let factor = Complexes::new(-inverse.im, inverse.re).scale(self.factor);
            return [
                [s, odd],
                [factor * odd, factor * (even - odd * odd * inverse)],
            ];
        }
        let angle = Complexes::new(-rapidity.re, PI - rapidity.im);
        let numerator = (odd * angle).shift(-self.unequal) * inverse;
        let sigma = numerator.shift(self.subtraction);
        let sigma_slope = (even * angle - odd - numerator * odd) * inverse;
        let factor = square_roots(s) * inverse.scale(self.factor);
        let energy = s.shift(-self.splitting) * factor;
        let energy_slope = inverse.scale(0.5 * self.splitting).shift(0.5) * odd;
        [
            [s, odd],
            [
                energy * sigma,
                energy_slope * sigma * factor + energy * sigma_slope,
            ],
        ]
    }

    /// Newton's method in the first `count` lanes. The last of the `fractions` serves all further lanes.
    #[inline(always)]
    fn newton<S: Simd>(
        &self,
        simd: S,
        fractions: &[Fraction],
        starts: &ComplexLanes,
        count: usize,
    ) -> [Option<Root>; WIDTH] {
        const LONGEST_STEP: f64 = 0.5;
        const MOST_STEPS: usize = 40;
        let mut coefficients = [[Lanes::ZERO; MOST_TERMS]; 2];
        let Fraction { centre, terms, .. } = fractions[0];
        for (part, powers) in coefficients.iter_mut().enumerate() {
            for (power, lanes) in powers[..terms[part]].iter_mut().enumerate() {
                for (lane, coefficient) in lanes.0.iter_mut().enumerate() {
                    *coefficient =
                        fractions[lane.min(fractions.len() - 1)].coefficients[part][power];
                }
            }
        }
        let (mut rapidity, mut roots) = (starts.load(simd), [None; WIDTH]);
        let mut searching: u64 = (1 << count) - 1;
        for _ in 0..MOST_STEPS {
            let [[s, s_slope], [own, own_slope]] = self.at(rapidity, cosh_sinh(rapidity));
            let [above, above_slope] = horner(simd, &coefficients[0][..terms[0]], s.shift(-centre));
            let [below, below_slope] = horner(simd, &coefficients[1][..terms[1]], s.shift(-centre));
            let slope = s_slope * (below_slope - own * above_slope) - own_slope * above;
            let mut step = (own * above - below) * slope.inv();
            let square = step.norm_sqr();
            let is_long = square.simd_gt(LONGEST_STEP * LONGEST_STEP);
            if is_long.to_bitmask() & searching != 0 {
                step = step
                    .scale(is_long.select(LONGEST_STEP / square.sqrt(), f64x8::splat(simd, 1.0)));
            }
            rapidity = rapidity + step;
            let arrived = square.simd_lt(1e-12).to_bitmask() & searching;
            if arrived != 0 {
                let mut found = [ComplexLanes::default(); 2];
                found[0].store(rapidity);
                found[1].store(square_roots(s + s_slope * step));
                for lane in (0..WIDTH).filter(|lane| arrived >> lane & 1 == 1) {
                    roots[lane] = classify(found[0].get(lane), found[1].get(lane));
                }
            }
            let within = rapidity.im.abs().simd_lt(PI) & rapidity.re.abs().simd_lt(6.0);
            searching &= within.to_bitmask() & !arrived;
            if searching == 0 {
                break;
            }
        }
        roots
    }
}

impl Loop {
    fn constants(&self) -> LoopConstants {
        let Pair { heavy, light } = self.pair;
        let splitting = heavy * heavy - light * light;
        let unequal = splitting * (heavy / light).ln();
        LoopConstants {
            dispersive: self.dispersive,
            factor: self.unit
                / if self.dispersive {
                    32.0 * PI * PI
                } else {
                    16.0 * PI
                },
            sum: heavy * heavy + light * light,
            product: heavy * light,
            splitting,
            unequal,
            subtraction: unequal / self.pair.threshold().powi(2),
        }
    }

    fn cosh_of(&self, s: Complex64) -> Complex64 {
        let Pair { heavy, light } = self.pair;
        (s - heavy * heavy - light * light) / (2.0 * heavy * light)
    }

    /// s, L and dL/ds at a resonance.
    pub fn at_pole(&self, pole: Pole) -> [Complex64; 3] {
        let (constants, cosh) = (self.constants(), self.cosh_of(pole.s()));
        let sinh = square_root(cosh - 1.0) * square_root(cosh + 1.0);
        let growing = cosh + sinh;
        let rapidity = Complex64::new(0.5 * growing.norm_sqr().ln(), growing.arg());
        let mut found = [ComplexLanes::default(); 2];
        vectorised!(simd => {
            let [rapidity, cosh, sinh] = [everywhere(rapidity), everywhere(cosh), everywhere(sinh)];
            let [[_, s_slope], [function, slope]] =
                constants.at(rapidity.load(simd), (cosh.load(simd), sinh.load(simd)));
            found[0].store(function);
            found[1].store(slope * s_slope.inv());
        });
        [pole.s(), found[0].get(0), found[1].get(0)]
    }

    fn roots_from(
        &self,
        fractions: &[Fraction],
        starts: &ComplexLanes,
        count: usize,
    ) -> [Option<Root>; WIDTH] {
        let constants = self.constants();
        vectorised!(simd => constants.newton(simd, fractions, starts, count))
    }

    /// The poles found from starts all over the plane, some of them more than once. One start is at
    /// `bare_s`, where D vanishes, and there are more if D has a higher `degree` than one.
    pub fn roots(
        self,
        fraction: &Fraction,
        bare_s: f64,
        degree: usize,
    ) -> impl Iterator<Item = Root> + use<> {
        const STARTS: [(f64, f64); 9] = [
            (1.2, -0.7),
            (0.3, -0.7),
            (0.05, 0.3),
            (0.5, -0.05),
            (1.9, -0.3),
            (1.0, -1.3),
            (1.1, -0.05),
            (1.6, -0.05),
            (2.4, -1.0),
        ];
        let bare = self.cosh_of(bare_s.into()).re.clamp(1.02, 20.0).acosh();
        let count = 1 + STARTS.len().min(3 * degree);
        let mut starts = [everywhere(Complex64::new(bare, -0.1)); 2];
        for (at, &(re, im)) in (1..count).zip(&STARTS) {
            starts[at / WIDTH].set(at % WIDTH, Complex64::new(re, im));
        }
        let found = [0, 1].map(|block| match count.saturating_sub(block * WIDTH) {
            0 => [None; WIDTH],
            left => self.roots_from(&[*fraction], &starts[block], left.min(WIDTH)),
        });
        found.into_iter().flatten().flatten()
    }

    /// For one to eight amplitudes of one form, the poles that are found from the resonance `near`.
    pub fn follow(&self, fractions: &[Fraction], near: Root) -> [Option<Root>; WIDTH] {
        match near.kind {
            PoleKind::Resonance => {
                self.roots_from(fractions, &everywhere(near.rapidity), fractions.len())
            }
            _ => [None; WIDTH],
        }
    }
}

#[inline(always)]
fn everywhere(z: Complex64) -> ComplexLanes {
    ComplexLanes {
        re: Lanes([z.re; WIDTH]),
        im: Lanes([z.im; WIDTH]),
    }
}

/// The principal root, without the trigonometry that makes the library's slow.
fn square_root(z: Complex64) -> Complex64 {
    let larger = (0.5 * (z.norm_sqr().sqrt() + z.re.abs())).sqrt();
    let smaller = 0.5 * z.im.abs() / larger;
    match z.re >= 0.0 {
        true => Complex64::new(larger, smaller.copysign(z.im)),
        false => Complex64::new(smaller, larger.copysign(z.im)),
    }
}

/// The principal roots of numbers off the negative real axis, without trigonometry.
#[inline(always)]
fn square_roots<S: Simd>(z: Complexes<S>) -> Complexes<S> {
    let re = (0.5 * (z.norm_sqr().sqrt() + z.re)).sqrt();
    Complexes::new(re, 0.5 * z.im / re)
}

/// Refuses complex zeros on the first sheet, and all beyond the Adler zero, where K means nothing.
fn classify(rapidity: Complex64, mass: Complex64) -> Option<Root> {
    let kind = match (rapidity.re.abs() < 1e-5, rapidity.im < 0.0) {
        _ if rapidity.im.abs() > 0.5 * PI => return None,
        (false, false) => return None,
        (false, true) => PoleKind::Resonance,
        (true, true) => PoleKind::VirtualState,
        (true, false) => PoleKind::BoundState,
    };

    let width = if kind == PoleKind::Resonance {
        2.0 * mass.im.abs()
    } else {
        0.0
    };
    Some(Root {
        rapidity: Complex64::new(rapidity.re.abs(), rapidity.im),
        pole: Pole {
            mass: mass.re,
            width,
        },
        kind,
    })
}
