//! One mass bin's events as amplitudes, and −ln L with its derivatives.
//!
//! With the density q = |a|² + |b|² + background, the extended likelihood is −ln L = ∫q − Σ w ln q.
//! The amplitudes are linear in eight real coefficients, so ∫q is a quadratic form in them.

use super::floor::Floor;
use super::packets::{Density, Packets, Sums};
use crate::response::waves::parameter::*;
use crate::response::waves::{
    NormalisationIntegrals, Orientation, Parameters, Waves, by_parameters, lengths,
    second_derivatives,
};
use nalgebra::{SMatrix, SVector};
use semilep_data::samples::weight_sums::WeightSums;

pub(super) type Curvature = SMatrix<f64, COUNT, COUNT>;

/// −ln L of one bin near a point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expansion {
    pub(super) value: f64,
    pub(super) gradient: Parameters,
    /// Only as many rows as were asked for, here and below.
    pub(super) curvature: Curvature,
    /// The positive diagonal that the integral alone gives: the scale on which steps are damped.
    pub(super) stiffness: Parameters,
}

#[derive(Clone, Debug)]
pub(super) struct BinEvents {
    packets: Packets<f64>,
    floor: Option<Floor>,
    /// The events of a shared floor are not included.
    pub(super) len: usize,
    pub(super) total_weight: f64,
    pub(super) unit_weights: bool,
    pub(super) norm: NormalisationIntegrals,
    /// A known density, flat in the accepted phase space.
    pub(super) background: f64,
    /// Without a D wave, that wave's size must be zero, and the derivatives by it mean nothing.
    pub(super) d_wave: bool,
}

impl BinEvents {
    pub(super) fn new(norm: NormalisationIntegrals, amplitudes: usize) -> Self {
        Self {
            packets: Packets::new(amplitudes),
            floor: None,
            len: 0,
            total_weight: 0.0,
            unit_weights: true,
            norm,
            background: 0.0,
            d_wave: true,
        }
    }

    #[inline]
    pub(super) fn push(&mut self, waves: &[Waves; 2], weight: f64) {
        self.packets.push(waves, weight);
        self.len += 1;
        self.total_weight += weight;
        self.unit_weights &= weight == 1.0;
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.packets.reserve(self.len + more);
    }

    /// Adds the events of `floor`, whose weights add up to `weight`. They cannot be scaled afterwards.
    pub(super) fn share(&mut self, floor: Floor, weight: f64) {
        self.floor = Some(floor);
        self.total_weight += weight;
        self.unit_weights = false;
    }

    pub(super) fn scale_weights(&mut self, factor: f64) {
        self.packets
            .weights_mut()
            .iter_mut()
            .for_each(|weight| *weight *= factor);
        self.total_weight *= factor;
        self.unit_weights &= factor == 1.0;
    }

    pub(super) fn weight_sums(&self) -> WeightSums {
        let mut sums = WeightSums::default();
        let shared = self.floor.iter().flat_map(Floor::weights);
        self.weights()
            .iter()
            .copied()
            .chain(shared)
            .for_each(|weight| sums.add(weight, 1.0));
        sums
    }

    /// The events of a shared floor are not included.
    pub(super) fn weights(&self) -> &[f64] {
        self.packets.weights()
    }

    pub(super) fn waves(&self, index: usize) -> [Waves; 2] {
        self.packets.waves(index)
    }

    fn density<'a>(&self, x: &'a Parameters, orientation: &'a Orientation) -> Density<'a> {
        Density {
            x,
            orientation,
            background: self.background,
            d_wave: self.d_wave,
            per_mean: self.norm.volume / self.total_weight,
            unit_weights: self.unit_weights,
        }
    }

    fn sums<const ROWS: usize>(&self, density: &Density<'_>) -> Sums<ROWS> {
        let mut sums = self.packets.sums::<ROWS>(density, self.len);
        if let Some(Floor {
            points,
            count,
            scale,
        }) = &self.floor
        {
            let shared = points.sums::<ROWS>(density, *count);
            sums.logarithms += scale * shared.logarithms;
            add_scaled(&mut sums.first, *scale, &shared.first);
            add_scaled(
                sums.second.as_flattened_mut(),
                *scale,
                shared.second.as_flattened(),
            );
        }
        sums
    }

    /// Σ w s sᵀ and Σ w² s sᵀ, where s is an event's gradient of ln q.
    pub(super) fn score_products(&self, x: &Parameters) -> [Curvature; 2] {
        let (orientation, lengths) = (Orientation::of(x), lengths(x));
        let density = self.density(x, &orientation);
        let mut sums = self.packets.score_products(&density, self.len);
        if let Some(Floor {
            points,
            count,
            scale,
        }) = &self.floor
        {
            let shared = points.score_products(&density, *count);
            for ((sums, shared), factor) in
                sums.iter_mut().zip(&shared).zip([*scale, scale * scale])
            {
                add_scaled(sums.as_flattened_mut(), factor, shared.as_flattened());
            }
        }
        sums.map(|lower| {
            Curvature::from_fn(|i, j| 4.0 * lengths[i] * lengths[j] * lower[i.max(j)][i.min(j)])
        })
    }

    /// The curvature covers the first `ROWS` parameters. With none, only the value is computed.
    pub(super) fn expand<const ROWS: usize>(&self, x: &Parameters) -> Expansion {
        let orientation = Orientation::of(x);
        let sums = self.sums::<ROWS>(&self.density(x, &orientation));
        let (lengths, mut curvature) = (lengths(x), Curvature::zeros());
        let (mut integrals, mut stiffness) = (SVector::<f64, 8>::zeros(), Parameters::zeros());
        let along = self.norm.along(&orientation, ROWS.max(SIZES));
        for (j, along) in along.iter().enumerate().take(ROWS.max(SIZES)) {
            if j < SIZES {
                integrals += SVector::from(*along) * x[j];
            }
            for (i, products) in sums.second.iter().enumerate().skip(j) {
                curvature[(i, j)] = 2.0 * lengths[i] * lengths[j] * (along[i] - products[j]);
            }
            stiffness[j] = 2.0 * lengths[j] * lengths[j] * along[j] + f64::from(j >= SIZES);
        }
        let slopes = 2.0 * (integrals - SVector::from(sums.first));
        second_derivatives(x, &slopes)
            .into_iter()
            .for_each(|(i, j, entry)| curvature[(i, j)] += entry);
        curvature.fill_upper_triangle_with_lower_triangle();
        Expansion {
            value: (0..SIZES).map(|j| integrals[j] * x[j]).sum::<f64>() - sums.logarithms,
            gradient: by_parameters(x, &slopes),
            curvature,
            stiffness,
        }
    }
}

fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, term)| *sum += factor * term);
}
