//! The `asymmetry` method: a χ² of the four terms, with their amplitudes u and v free in each bin.
//!
//! A pair is the vector u (cosΔ, sinΔ). Minimising over u and v leaves exactly the χ² of the
//! pairs' components across the direction Δ, so nothing larger than 2 × 2 is inverted.

use super::estimator::{PhaseEstimate, PhaseObjective, Phasor};
use super::observables::{Observables, Pairs};
use crate::math::cost::Cost;
use crate::math::minimiser::Minimiser;
use nalgebra::{Const, DMatrix, DVector, Matrix2, Vector2};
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

/// The pairs of the bins that carry information, with the covariance of them all.
struct CorrelatedBins {
    used: Vec<usize>,
    values: DVector<f64>,
    covariance: DMatrix<f64>,
}

impl CorrelatedBins {
    fn new(observables: &Observables) -> Option<Self> {
        observables.joint_covariance(&[])?;
        let filled = observables.pairs().enumerate();
        let (used, values): (Vec<usize>, Vec<_>) = filled
            .filter_map(|(bin, pairs)| Some((bin, pairs?.values)))
            .unzip();
        Some(Self {
            covariance: observables.joint_covariance(&used)?,
            values: DVector::from_column_slice(values.as_flattened()),
            used,
        })
    }

    /// The χ², its gradient, and Gauss–Newton curvature.
    fn expand(
        &self,
        phases: &[Phasor],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> Option<f64> {
        let pairs = 2 * self.used.len();
        let bin_of = |pair: usize| self.used[pair / 2];
        let projection = |turn: Phasor| {
            DMatrix::from_fn(pairs, 2 * pairs, |pair, column| {
                let direction = phases[bin_of(pair)] * turn;
                f64::from(column / 2 == pair) * [direction.re, direction.im][column % 2]
            })
        };
        let (along, across) = (projection(Phasor::ONE), projection(Phasor::I));
        let spread = &self.covariance * across.transpose();
        let inverse = (&across * &spread).cholesky()?.inverse();
        let residuals = across * &self.values;
        let weighted = &inverse * &residuals;
        let amplitudes = along * (&self.values - spread * &weighted);
        gradient.fill(0.0);
        curvature.fill(0.0);
        for i in 0..pairs {
            gradient[bin_of(i)] -= 2.0 * weighted[i] * amplitudes[i];
            for j in 0..pairs {
                curvature[bin_of(i) * phases.len() + bin_of(j)] +=
                    2.0 * amplitudes[i] * inverse[(i, j)] * amplitudes[j];
            }
        }
        Some(weighted.dot(&residuals))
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

impl PhaseObjective for AsymmetryChi2 {
    fn value(&self, phases: &[Phasor]) -> f64 {
        if self.couples_bins() {
            let bins = phases.len();
            return self.expand(phases, &mut vec![0.0; bins], &mut vec![0.0; bins * bins]);
        }
        let terms = self.bins.iter().zip(phases);
        terms
            .map(|(bin, phase)| bin.as_ref().map_or(0.0, |bin| bin.chi2(*phase)[0]))
            .sum()
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        if let Some(correlated) = &self.correlated {
            return correlated
                .expand(phases, gradient, curvature)
                .unwrap_or(f64::INFINITY);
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
