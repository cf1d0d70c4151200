//! The `asymmetry` method: a χ² of the four terms, with their amplitudes u and v free in each bin.
//!
//! A pair is the vector u (cosΔ, sinΔ). Minimising over u and v leaves exactly the χ² of the
//! pairs' components across the direction Δ, so nothing larger than 2 × 2 is inverted.

use super::correlated::CorrelatedBins;
use super::objective::{Objective, PhaseEstimate};
use crate::measurement::observables::{Observables, Pairs};
use crate::response::binning::Phasor;
use crate::stats::cost::Cost;
use crate::stats::minimiser::Minimiser;
use nalgebra::{Const, Matrix2, Vector2};
use std::f64::consts::PI;

/// One bin. The covariance across Δ is `steady` + `by_cos` cos2Δ + `by_sin` sin2Δ.
#[derive(Clone, Copy)]
struct Bin {
    cosines: Vector2<f64>,
    sines: Vector2<f64>,
    steady: Matrix2<f64>,
    by_cos: Matrix2<f64>,
    by_sin: Matrix2<f64>,
}

impl Bin {
    fn new(Pairs { values, covariance }: Pairs) -> Self {
        let part = |row: usize, column: usize| {
            Matrix2::from_fn(|i, j| 0.5 * covariance[(2 * i + row, 2 * j + column)])
        };
        Self {
            cosines: Vector2::new(values[0], values[2]),
            sines: Vector2::new(values[1], values[3]),
            steady: part(0, 0) + part(1, 1),
            by_cos: part(1, 1) - part(0, 0),
            by_sin: -(part(0, 1) + part(1, 0)),
        }
    }

    /// The χ² and its first two derivatives by Δ.
    #[inline(always)]
    fn chi2(&self, phase: Phasor) -> [f64; 3] {
        let doubled = phase * phase;
        let across = self.sines * phase.re - self.cosines * phase.im;
        let turning = self.by_cos * doubled.re + self.by_sin * doubled.im;
        let c = self.steady + turning;
        let inverse =
            Matrix2::new(c.m22, -c.m12, -c.m12, c.m11) * (c.m11 * c.m22 - c.m12 * c.m12).recip();
        let weighted = inverse * across;
        let value = weighted.dot(&across);
        let along = self.cosines * phase.re + self.sines * phase.im;
        let drift = (self.by_sin * doubled.re - self.by_cos * doubled.im) * weighted;
        let change = along + 2.0 * drift;
        [
            value,
            -2.0 * weighted.dot(&(along + drift)),
            2.0 * ((inverse * change).dot(&change) - value)
                + 4.0 * (turning * weighted).dot(&weighted),
        ]
    }

    /// Fisher's information on Δ, at the measured u and v.
    fn information(&self, phase: Phasor) -> f64 {
        let doubled = phase * phase;
        let across = self.steady + self.by_cos * doubled.re + self.by_sin * doubled.im;
        let along = self.cosines * phase.re + self.sines * phase.im;
        across
            .try_inverse()
            .map_or(0.0, |inverse| (inverse * along).dot(&along))
    }

    /// The lowest of the χ²'s minima, of which there are two at most.
    fn estimate(&self) -> Option<PhaseEstimate> {
        const STARTS: u32 = 12;
        let starts = (0..STARTS).map(|i| [PI * f64::from(i) / f64::from(STARTS)]);
        let (_, start) = starts
            .map(|start| (self.value(&start), start))
            .min_by(|a, b| a.0.total_cmp(&b.0))?;
        let best = Minimiser::of_dimension(Const::<1>).minimise(self, &start);
        let error = self.information(Phasor::cis(best.x.x)).sqrt().recip();
        (best.converged() && error < 1e6).then_some(PhaseEstimate {
            value: best.x.x,
            error,
        })
    }
}

impl Cost for Bin {
    fn value(&self, x: &[f64]) -> f64 {
        self.chi2(Phasor::cis(x[0]))[0]
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let value;
        [value, gradient[0], curvature[0]] = self.chi2(Phasor::cis(x[0]));
        value
    }
}

pub(crate) struct AsymmetryChi2 {
    bins: Vec<Option<Bin>>,
    correlated: Option<CorrelatedBins>,
}

impl AsymmetryChi2 {
    pub(crate) fn new(observables: &Observables) -> Self {
        Self {
            bins: observables
                .pairs()
                .map(|pairs| pairs.map(Bin::new))
                .collect(),
            correlated: CorrelatedBins::new(observables),
        }
    }
}

impl Objective for AsymmetryChi2 {
    fn value(&self, phases: &[Phasor]) -> f64 {
        if let Some(correlated) = &self.correlated {
            return correlated.value(phases);
        }
        let terms = self.bins.iter().zip(phases);
        terms
            .map(|(bin, phase)| bin.as_ref().map_or(0.0, |bin| bin.chi2(*phase)[0]))
            .sum()
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        if let Some(correlated) = &self.correlated {
            return correlated.expand(phases, gradient, curvature);
        }
        let mut total = 0.0;
        for (index, (bin, phase)) in self.bins.iter().zip(phases).enumerate() {
            let value;
            [value, gradient[index], curvature[index]] =
                bin.as_ref().map_or([0.0; 3], |bin| bin.chi2(*phase));
            total += value;
        }
        total
    }

    fn couples_bins(&self) -> bool {
        self.correlated.is_some()
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        self.bins
            .iter()
            .map(|bin| bin.as_ref()?.estimate())
            .collect()
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        Some(2 * self.bins.iter().flatten().count())
    }
}
