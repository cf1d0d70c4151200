//! One mass bin's events as amplitudes, and −ln L with its derivatives.
//!
//! With the density q = |a|² + |b|² + background, the extended likelihood is −ln L = ∫q − Σ w ln q.
//! The amplitudes are linear in eight real coefficients, so ∫q is a quadratic form in them.

use crate::measurement::weight_sums::WeightSums;
use crate::response::waves::parameter::*;
use crate::response::waves::{Norm, Parameters, Waves, by_parameters, lengths};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use nalgebra::{SMatrix, SVector};
use num_complex::Complex64;
use std::array::from_fn;

pub(super) type Curvature = SMatrix<f64, COUNT, COUNT>;

const LANES: usize = 8;
/// Groups of events whose densities are multiplied before a logarithm is taken.
const BLOCK: usize = 8;
/// −ln q has a spike wherever an event's amplitude vanishes. The curvature, and only it, is smoothed
/// by adding this share of the waves' incoherent sum to q.
const SOFTENING: f64 = 0.003;

/// −ln L of one bin near a point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expansion {
    pub(super) value: f64,
    pub(super) gradient: Parameters,
    /// Only as many rows as were asked for.
    pub(super) curvature: Curvature,
    /// The positive diagonal that the integral alone gives: the scale on which steps are damped.
    pub(super) stiffness: Parameters,
}

/// One lepton amplitude of eight events: the real and imaginary parts of f, g, s and d, then l and z.
type Packet = [[f64; LANES]; 10];

#[derive(Clone, Debug)]
pub(super) struct BinEvents {
    amplitudes: usize,
    packets: Vec<Packet>,
    /// Zero for the padding.
    weights: Vec<[f64; LANES]>,
    pub(super) len: usize,
    pub(super) total_weight: f64,
    pub(super) unit_weights: bool,
    pub(super) norm: Norm,
    /// A known density, flat in the accepted phase space.
    pub(super) background: f64,
}

impl BinEvents {
    pub(super) fn new(norm: Norm, amplitudes: usize) -> Self {
        Self {
            amplitudes,
            packets: Vec::new(),
            weights: Vec::new(),
            len: 0,
            total_weight: 0.0,
            unit_weights: true,
            norm,
            background: 0.0,
        }
    }

    pub(super) fn push(&mut self, waves: &[Waves; 2], weight: f64) {
        let (group, lane) = (self.len / LANES, self.len % LANES);
        let columns = |w: &Waves| {
            [
                w.f.re, w.f.im, w.g.re, w.g.im, w.s.re, w.s.im, w.d.re, w.d.im, w.l, w.z,
            ]
        };
        let parts = waves[..self.amplitudes].iter().map(columns);
        if lane == 0 {
            self.weights.push([0.0; LANES]);
            self.packets
                .extend(parts.map(|part| part.map(|value| [value; LANES])));
        } else {
            for (packet, part) in self.packets[group * self.amplitudes..]
                .iter_mut()
                .zip(parts)
            {
                packet
                    .iter_mut()
                    .zip(part)
                    .for_each(|(column, value)| column[lane] = value);
            }
        }
        self.weights[group][lane] = weight;
        self.len += 1;
        self.total_weight += weight;
        self.unit_weights &= weight == 1.0;
    }

    pub(super) fn scale_weights(&mut self, factor: f64) {
        self.weights
            .as_flattened_mut()
            .iter_mut()
            .for_each(|weight| *weight *= factor);
        self.total_weight *= factor;
        self.unit_weights &= factor == 1.0;
    }

    pub(super) fn weight_sums(&self) -> WeightSums {
        let mut sums = WeightSums::default();
        self.weights()
            .iter()
            .for_each(|weight| sums.add(*weight, 1.0));
        sums
    }

    pub(super) fn weights(&self) -> &[f64] {
        &self.weights.as_flattened()[..self.len]
    }

    pub(super) fn waves(&self, index: usize) -> [Waves; 2] {
        let mut waves = [Waves::default(); 2];
        let packets = &self.packets[index / LANES * self.amplitudes..][..self.amplitudes];
        for (part, packet) in waves.iter_mut().zip(packets) {
            let c = packet.map(|column| column[index % LANES]);
            let [f, g, s, d] = [0, 2, 4, 6].map(|at| Complex64::new(c[at], c[at + 1]));
            *part = Waves {
                f,
                g,
                s,
                d,
                l: c[8],
                z: c[9],
            };
        }
        waves
    }

    /// The curvature covers the first `ROWS` parameters. With none, only the value is computed.
    pub(super) fn expand<const ROWS: usize>(&self, x: &Parameters) -> Expansion {
        let (logarithms, overlaps, products) = match self.amplitudes {
            1 => dispatch!(Level::new(), simd => self.sums::<_, ROWS, 1>(simd, x)),
            _ => dispatch!(Level::new(), simd => self.sums::<_, ROWS, 2>(simd, x)),
        };
        let (along, lengths, sizes) = (self.norm.along(x), lengths(x), x.fixed_rows::<SIZES>(0));
        let integrals = along.fixed_columns::<SIZES>(0) * sizes;
        let slopes = 2.0 * (integrals - SVector::from(overlaps));
        let mut curvature = Curvature::zeros();
        for (i, row) in products.iter().enumerate() {
            for (j, product) in row.iter().enumerate().take(i + 1) {
                curvature[(i, j)] = 2.0 * lengths[i] * lengths[j] * (along[(i, j)] - product);
            }
        }
        // The amplitude's own second derivatives.
        let bends = [
            (PHASE, S_SIZE, slopes[PHASE]),
            (PHASE, PHASE, -x[S_SIZE] * slopes[S_SIZE]),
            (G_RATIO, P_SIZE, slopes[G_RATIO]),
            (LONGITUDINAL_RATIO, P_SIZE, slopes[LONGITUDINAL_RATIO]),
            (S_SLOPE, S_SIZE, slopes[S_SLOPE]),
            (S_SLOPE, PHASE, x[S_SIZE] * slopes[COUNT]),
        ];
        bends
            .into_iter()
            .for_each(|(i, j, bend)| curvature[(i, j)] += bend);
        curvature.fill_upper_triangle_with_lower_triangle();
        Expansion {
            value: integrals.fixed_rows::<SIZES>(0).dot(&sizes) - logarithms,
            gradient: by_parameters(x, &slopes),
            curvature,
            stiffness: Parameters::from_fn(|i, _| {
                2.0 * lengths[i] * lengths[i] * along[(i, i)] + f64::from(i >= SIZES)
            }),
        }
    }

    /// With unit weights one logarithm serves a block. The mean density keeps the products in range.
    #[inline(always)]
    fn sum_of_logarithms(&self, densities: &[[f64; LANES]], weights: &[[f64; LANES]]) -> f64 {
        let groups = densities.iter().zip(weights);
        let per_mean = self.norm.volume / self.total_weight;
        if self.unit_weights {
            let mut products = [1.0; LANES];
            for (densities, weights) in groups.clone() {
                products = from_fn(|n| {
                    products[n] * (densities[n] * per_mean * weights[n] + (1.0 - weights[n]))
                });
            }
            let product = products.iter().product::<f64>();
            if (1e-250..1e250).contains(&product) {
                return product.ln();
            }
        }
        let terms = groups.flat_map(|(densities, weights)| densities.iter().zip(weights));
        terms
            .map(|(density, weight)| weight * (density * per_mean).ln())
            .sum()
    }

    /// Σ w ln q up to a constant, and half of its first and second derivatives along the directions of [`Norm::along`].
    #[inline(always)]
    #[allow(
        clippy::needless_range_loop,
        reason = "closures would not inherit the target features"
    )]
    fn sums<S: Simd, const ROWS: usize, const PARTS: usize>(
        &self,
        simd: S,
        x: &Parameters,
    ) -> (f64, [f64; 8], [[f64; ROWS]; ROWS]) {
        let zero = f64x8::splat(simd, 0.0);
        let ((sin, cos), [rho, r, d, _, gamma, eta, p]) =
            (x[PHASE].sin_cos(), <[f64; COUNT]>::from(*x));
        let (mut logarithms, mut first, mut second) = (0.0, [zero; 8], [[zero; ROWS]; ROWS]);
        let (groups, mut densities) = (self.packets.as_chunks::<PARTS>().0, [[0.0; LANES]; BLOCK]);
        for (groups, weights) in groups.chunks(BLOCK).zip(self.weights.chunks(BLOCK)) {
            for ((packets, weights), kept) in groups.iter().zip(weights).zip(&mut densities) {
                let (mut density, mut incoherent) = (zero + (self.background + 1e-60), zero);
                let (mut overlaps, mut along) = ([zero; 8], [[[zero; 8]; 2]; PARTS]);
                for part in 0..PARTS {
                    let mut c = [zero; 10];
                    for i in 0..10 {
                        c[i] = f64x8::from_slice(simd, &packets[part][i]);
                    }
                    let (s_re, s_im) = (c[4] * cos - c[5] * sin, c[4] * sin + c[5] * cos);
                    let (z_re, z_im) = (s_re * c[9], s_im * c[9]);
                    let (s_re, s_im) = (s_re + z_re * p, s_im + z_im * p);
                    along[part] = [
                        [
                            c[0] + c[2] * gamma + c[8] * eta,
                            s_re,
                            c[6],
                            -s_im,
                            c[2],
                            c[8],
                            z_re,
                            -z_im,
                        ],
                        [
                            c[1] + c[3] * gamma,
                            s_im,
                            c[7],
                            s_re,
                            c[3],
                            zero,
                            z_im,
                            z_re,
                        ],
                    ];
                    for e in &along[part] {
                        let waves = [e[0] * rho, e[1] * r, e[2] * d];
                        let amplitude = waves[0] + waves[1] + waves[2];
                        density += amplitude * amplitude;
                        incoherent +=
                            waves[0] * waves[0] + waves[1] * waves[1] + waves[2] * waves[2];
                        for i in 0..8 {
                            overlaps[i] += amplitude * e[i];
                        }
                    }
                }
                let weight = f64x8::from_slice(simd, weights);
                density.store_slice(kept);
                if ROWS == 0 {
                    continue;
                }
                let per_density = weight / density;
                for i in 0..8 {
                    first[i] += per_density * overlaps[i];
                }
                let inverse = (zero + 1.0) / (density + incoherent * SOFTENING);
                let once = weight * inverse;
                let twice = once * inverse * 2.0;
                for i in 0..ROWS {
                    let pull = twice * overlaps[i];
                    for j in 0..i + 1 {
                        let mut product =
                            along[0][0][i] * along[0][0][j] + along[0][1][i] * along[0][1][j];
                        for part in 1..PARTS {
                            product += along[part][0][i] * along[part][0][j]
                                + along[part][1][i] * along[part][1][j];
                        }
                        second[i][j] += once * product - pull * overlaps[j];
                    }
                }
            }
            logarithms += self.sum_of_logarithms(&densities, weights);
        }
        let total = |lanes: f64x8<S>| lanes.as_slice().iter().sum::<f64>();
        (
            logarithms,
            first.map(total),
            second.map(|row| row.map(total)),
        )
    }
}
