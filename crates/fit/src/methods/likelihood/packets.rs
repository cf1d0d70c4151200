//! Events' amplitudes as columns, and the sums over them that a fit needs.

use crate::response::waves::parameter::*;
use crate::response::waves::{DIRECTIONS, Orientation, Parameters, Waves};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};
use num_complex::Complex64;
use semilep_core::math::elementary::Logarithm;
use semilep_core::math::lanes::{Lanes, Number, vectorised};
use std::marker::PhantomData;

/// −ln q has a spike wherever an event's amplitude vanishes. The curvature, and only it, is smoothed
/// by adding this share of the waves' incoherent sum to q.
const SOFTENING: f64 = 0.003;
/// Keeps q positive.
pub(super) const LEAST_DENSITY: f64 = 1e-60;
/// So many such densities can be multiplied before a logarithm is taken.
const FACTORS: usize = 4;

/// f64, or f32 for twice the events in a column.
pub(super) trait Precision: bytemuck::Pod + Into<f64> {
    const PER_COLUMN: usize = size_of::<Lanes>() / size_of::<Self>();
    type Vector<S: Simd>: Number + Logarithm;

    fn of(value: f64) -> Self;
    fn load<S: Simd>(simd: S, column: &Lanes) -> Self::Vector<S>;
    fn total<S: Simd>(vector: Self::Vector<S>) -> f64;
}

macro_rules! precision {
    ($number:ty, $vector:ident) => {
        impl Precision for $number {
            type Vector<S: Simd> = $vector<S>;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn load<S: Simd>(simd: S, column: &Lanes) -> $vector<S> {
                $vector::load_array_ref(simd, bytemuck::cast_ref(column))
            }

            #[inline(always)]
            fn total<S: Simd>(vector: $vector<S>) -> f64 {
                vector.reduce_sum().into()
            }
        }
    };
}
precision!(f64, f64x8);
precision!(f32, f32x16);

/// One lepton amplitude of a column of events: the real and imaginary parts of f, g, s and d, then l and z.
type Packet = [Lanes; 10];

#[derive(Clone, Debug)]
pub(super) struct Packets<P> {
    amplitudes: usize,
    packets: Vec<Packet>,
    /// Zero for the padding.
    weights: Vec<Lanes>,
    len: usize,
    precision: PhantomData<P>,
}

/// The density q, and the events that are summed over.
#[derive(Clone, Copy)]
pub(super) struct Density<'a> {
    pub(super) x: &'a Parameters,
    pub(super) orientation: &'a Orientation,
    pub(super) background: f64,
    /// Without it, the D wave's size is taken as zero, and so is each sum along it.
    pub(super) d_wave: bool,
    /// One over a typical q, by which q is multiplied under the logarithm.
    pub(super) per_mean: f64,
    pub(super) unit_weights: bool,
}

/// Σ w ln q up to a constant, and half of its derivatives along the directions of [`Orientation`].
pub(super) struct Sums<const ROWS: usize> {
    pub(super) logarithms: f64,
    /// The last is given only with all rows.
    pub(super) first: [f64; DIRECTIONS],
    /// The lower triangle.
    pub(super) second: [[f64; ROWS]; ROWS],
}

/// The lower triangles of Σ w s sᵀ and Σ w² s sᵀ, where s is half the derivative of ln q along those directions.
pub(super) type ScoreProducts = [[[f64; COUNT]; COUNT]; 2];

/// Calls a method that is generic over `PARTS` and `D_WAVE`. Only the commonest case leaves out the D wave.
macro_rules! in_variant {
    ($packets:ident.$method:ident[$($rows:ident)?]($density:ident, $columns:ident)) => {
        match ($packets.amplitudes, $density.d_wave) {
            (1, false) => vectorised!(simd => $packets.$method::<_, $($rows,)? 1, false>(simd, $density, $columns)),
            (1, true) => vectorised!(simd => $packets.$method::<_, $($rows,)? 1, true>(simd, $density, $columns)),
            _ => vectorised!(simd => $packets.$method::<_, $($rows,)? 2, true>(simd, $density, $columns)),
        }
    };
}

impl<P: Precision> Packets<P> {
    pub(super) fn new(amplitudes: usize) -> Self {
        Self {
            amplitudes,
            packets: Vec::new(),
            weights: Vec::new(),
            len: 0,
            precision: PhantomData,
        }
    }

    #[inline]
    pub(super) fn push(&mut self, waves: &[Waves; 2], weight: f64) {
        let (column, lane) = (self.len / P::PER_COLUMN, self.len % P::PER_COLUMN);
        if lane == 0 {
            self.weights.push(Lanes::ZERO);
            self.packets
                .resize((column + 1) * self.amplitudes, Packet::default());
        }
        for (packet, w) in self.packets[column * self.amplitudes..]
            .iter_mut()
            .zip(waves)
        {
            let part = [
                w.f.re, w.f.im, w.g.re, w.g.im, w.s.re, w.s.im, w.d.re, w.d.im, w.l, w.z,
            ];
            for (lanes, value) in packet.iter_mut().zip(part) {
                bytemuck::cast_slice_mut(&mut lanes.0)[lane] = P::of(value);
            }
        }
        self.len += 1;
        self.weights_mut()[column * P::PER_COLUMN + lane] = P::of(weight);
    }

    pub(super) fn waves(&self, index: usize) -> [Waves; 2] {
        let mut waves = [Waves::default(); 2];
        let packets = &self.packets[index / P::PER_COLUMN * self.amplitudes..][..self.amplitudes];
        for (part, packet) in waves.iter_mut().zip(packets) {
            let number = |at: usize| {
                bytemuck::cast_slice::<_, P>(&packet[at].0)[index % P::PER_COLUMN].into()
            };
            let [f, g, s, d] = [0, 2, 4, 6].map(|at| Complex64::new(number(at), number(at + 1)));
            *part = Waves {
                f,
                g,
                s,
                d,
                l: number(8),
                z: number(9),
            };
        }
        waves
    }

    /// Makes room for so many events in all.
    pub(super) fn reserve(&mut self, events: usize) {
        let columns = events
            .div_ceil(P::PER_COLUMN)
            .saturating_sub(self.weights.len());
        self.weights.reserve(columns);
        self.packets.reserve(columns * self.amplitudes);
    }

    pub(super) fn weights(&self) -> &[P] {
        &bytemuck::cast_slice(&self.weights)[..self.len]
    }

    pub(super) fn weights_mut(&mut self) -> &mut [P] {
        &mut bytemuck::cast_slice_mut(&mut self.weights)[..self.len]
    }

    /// The sums over the columns that hold the first `events`. With no rows, only the logarithms are summed.
    pub(super) fn sums<const ROWS: usize>(
        &self,
        density: &Density<'_>,
        events: usize,
    ) -> Sums<ROWS> {
        let columns = events.div_ceil(P::PER_COLUMN);
        in_variant!(self.sums_in[ROWS](density, columns))
    }

    pub(super) fn score_products(&self, density: &Density<'_>, events: usize) -> ScoreProducts {
        let columns = events.div_ceil(P::PER_COLUMN);
        in_variant!(self.score_products_in[](density, columns))
    }
}

/// The rate at one column of events.
struct Rate<T, const PARTS: usize> {
    density: T,
    /// The sum of the squared waves.
    incoherent: T,
    /// For each lepton amplitude, the real and the imaginary part of each direction.
    along: [[[T; DIRECTIONS]; 2]; PARTS],
    /// Half the derivative of the density along each direction.
    overlaps: [T; DIRECTIONS],
}

#[allow(
    clippy::needless_range_loop,
    reason = "the indices are those of a matrix"
)]
impl<T: Number, const PARTS: usize> Rate<T, PARTS> {
    #[inline(always)]
    fn new<S: Simd, P: Precision<Vector<S> = T>, const D_WAVE: bool>(
        simd: S,
        packets: &[Packet; PARTS],
        of: &Density<'_>,
    ) -> Self {
        // The compiler may leave out the addition of −0, and not that of +0.
        let zero = P::load(simd, &Lanes::ZERO).like(-0.0);
        let Orientation {
            cos,
            sin,
            gamma,
            eta,
            p,
        } = *of.orientation;
        let (cos, sin, gamma, eta, p) = (
            zero.like(cos),
            zero.like(sin),
            zero.like(gamma),
            zero.like(eta),
            zero.like(p),
        );
        let mut rate = Self {
            density: zero.like(of.background + LEAST_DENSITY),
            incoherent: zero,
            along: [[[zero; DIRECTIONS]; 2]; PARTS],
            overlaps: [zero; DIRECTIONS],
        };
        for part in 0..PARTS {
            let mut c = [zero; 10];
            for i in 0..10 {
                c[i] = P::load(simd, &packets[part][i]);
            }
            let [f_re, f_im, g_re, g_im, s_re, s_im, d_re, d_im, l, z] = c;
            let (s_re, s_im) = (
                s_re.times_plus(cos, -s_im * sin),
                s_re.times_plus(sin, s_im * cos),
            );
            let (z_re, z_im) = (s_re * z, s_im * z);
            let (s_re, s_im) = (z_re.times_plus(p, s_re), z_im.times_plus(p, s_im));
            let (p_re, p_im) = (
                l.times_plus(eta, g_re.times_plus(gamma, f_re)),
                g_im.times_plus(gamma, f_im),
            );
            rate.along[part] = [
                [p_re, s_re, d_re, -s_im, g_re, l, z_re, -z_im],
                [p_im, s_im, d_im, s_re, g_im, zero, z_im, z_re],
            ];
            for half in 0..2 {
                let (e, mut amplitude) = (rate.along[part][half], zero);
                for wave in 0..if D_WAVE { SIZES } else { D_SIZE } {
                    let of_wave = e[wave] * zero.like(of.x[wave]);
                    (amplitude, rate.incoherent) = (
                        amplitude + of_wave,
                        of_wave.times_plus(of_wave, rate.incoherent),
                    );
                }
                rate.density = amplitude.times_plus(amplitude, rate.density);
                for i in 0..DIRECTIONS {
                    if (half, i) != (1, LONGITUDINAL_RATIO) {
                        rate.overlaps[i] = amplitude.times_plus(e[i], rate.overlaps[i]);
                    }
                }
            }
        }
        rate
    }

    /// `sum` + `factor` × Re(eᵢ* eⱼ) of two directions.
    #[inline(always)]
    fn add_product(&self, mut sum: T, factor: T, i: usize, j: usize) -> T {
        for [re, im] in &self.along {
            sum = (factor * re[i]).times_plus(re[j], sum);
            if i != LONGITUDINAL_RATIO && j != LONGITUDINAL_RATIO {
                sum = (factor * im[i]).times_plus(im[j], sum);
            }
        }
        sum
    }
}

/// Whether the sum along these two directions is computed.
#[inline(always)]
const fn is_summed<const D_WAVE: bool>(i: usize, j: usize) -> bool {
    j <= i && (D_WAVE || (i != D_SIZE && j != D_SIZE))
}

#[allow(
    clippy::needless_range_loop,
    reason = "the indices are those of a matrix"
)]
impl<P: Precision> Packets<P> {
    #[inline(always)]
    fn sums_in<S: Simd, const ROWS: usize, const PARTS: usize, const D_WAVE: bool>(
        &self,
        simd: S,
        of: &Density<'_>,
        columns: usize,
    ) -> Sums<ROWS> {
        let zero = P::load(simd, &Lanes::ZERO);
        let (one, per_mean) = (zero.like(1.0), zero.like(of.per_mean));
        let (mut first, mut second) = ([zero; DIRECTIONS], [[zero; ROWS]; ROWS]);
        let (mut logarithms, mut factors) = (zero, one);
        let directions = if ROWS == COUNT { DIRECTIONS } else { COUNT };
        let all = self
            .packets
            .as_chunks::<PARTS>()
            .0
            .iter()
            .zip(&self.weights[..columns]);
        for (column, (packets, weights)) in all.enumerate() {
            let rate = Rate::new::<S, P, D_WAVE>(simd, packets, of);
            let (weight, relative) = (P::load(simd, weights), rate.density * per_mean);
            if of.unit_weights {
                factors = factors * relative.times_plus(weight, one - weight);
                if column % FACTORS == FACTORS - 1 || column + 1 == columns {
                    (logarithms, factors) = (logarithms + factors.logarithm(), one);
                }
            } else {
                logarithms = weight.times_plus(relative.logarithm(), logarithms);
            }
            if ROWS == 0 {
                continue;
            }
            let per_density = weight / rate.density;
            for i in 0..directions {
                if is_summed::<D_WAVE>(i, 0) {
                    first[i] = per_density.times_plus(rate.overlaps[i], first[i]);
                }
            }
            let inverse = one
                / rate
                    .incoherent
                    .times_plus(zero.like(SOFTENING), rate.density);
            let once = weight * inverse;
            let twice = once * (inverse + inverse);
            for i in 0..ROWS {
                let pull = twice * rate.overlaps[i];
                for j in 0..ROWS {
                    if is_summed::<D_WAVE>(i, j) {
                        let sum = rate.add_product(second[i][j], once, i, j);
                        second[i][j] = (-pull).times_plus(rate.overlaps[j], sum);
                    }
                }
            }
        }
        let mut sums = Sums {
            logarithms: P::total(logarithms),
            first: [0.0; DIRECTIONS],
            second: [[0.0; ROWS]; ROWS],
        };
        for i in 0..DIRECTIONS {
            sums.first[i] = P::total(first[i]);
        }
        for i in 0..ROWS {
            for j in 0..ROWS {
                if is_summed::<D_WAVE>(i, j) {
                    sums.second[i][j] = P::total(second[i][j]);
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn score_products_in<S: Simd, const PARTS: usize, const D_WAVE: bool>(
        &self,
        simd: S,
        of: &Density<'_>,
        columns: usize,
    ) -> ScoreProducts {
        let zero = P::load(simd, &Lanes::ZERO);
        let mut sums = [[[zero; COUNT]; COUNT]; 2];
        for (packets, weights) in self
            .packets
            .as_chunks::<PARTS>()
            .0
            .iter()
            .zip(&self.weights[..columns])
        {
            let rate = Rate::new::<S, P, D_WAVE>(simd, packets, of);
            let (weight, inverse) = (P::load(simd, weights), zero.like(1.0) / rate.density);
            for i in 0..COUNT {
                let once = rate.overlaps[i] * inverse * weight;
                for j in 0..COUNT {
                    if is_summed::<D_WAVE>(i, j) {
                        let product = once * (rate.overlaps[j] * inverse);
                        sums[0][i][j] = sums[0][i][j] + product;
                        sums[1][i][j] = product.times_plus(weight, sums[1][i][j]);
                    }
                }
            }
        }
        let mut totals = ScoreProducts::default();
        for (total, sum) in totals
            .as_flattened_mut()
            .as_flattened_mut()
            .iter_mut()
            .zip(sums.as_flattened().as_flattened())
        {
            *total = P::total(*sum);
        }
        totals
    }
}
