//! The `ratio` method: a phase from each pair of asymmetries, and a χ² in the phases modulo π.

use super::estimator::{PhaseEstimate, PhaseObjective, Phasor};
use super::observables::{Observables, Pairs};
use nalgebra::{DMatrix, DVector, Vector4};
use std::f64::consts::PI;

/// The angle that equals `angle` modulo π and is nearest to zero.
pub(crate) fn modulo_pi(angle: f64) -> f64 {
    angle - PI * (angle / PI).round()
}

/// The phase of one pair, and its derivatives by the four components of the bin.
#[derive(Clone, Copy)]
struct Ratio {
    phase: f64,
    slopes: Vector4<f64>,
}

/// The phases of the f pair and of the g pair. A pair whose asymmetries both vanish has none.
pub(super) struct PairPhases {
    ratios: [Option<Ratio>; 2],
    pairs: Pairs,
}

impl PairPhases {
    pub(super) fn new(pairs: Pairs) -> Self {
        let mut ratios = [0, 2].map(|first| {
            let (cos, sin) = (pairs.values[first], pairs.values[first + 1]);
            let size = cos * cos + sin * sin;
            let mut slopes = Vector4::zeros();
            (slopes[first], slopes[first + 1]) = (-sin / size, cos / size);
            (size > 1e-24 * pairs.covariance.trace()).then(|| Ratio {
                phase: sin.atan2(cos),
                slopes,
            })
        });
        if let [Some(f), Some(g)] = &mut ratios {
            g.phase = f.phase + modulo_pi(g.phase - f.phase);
        }
        Self { ratios, pairs }
    }

    fn covariance(&self, a: &Ratio, b: &Ratio) -> f64 {
        (self.pairs.covariance * a.slopes).dot(&b.slopes)
    }

    pub(super) fn each(&self) -> [Option<PhaseEstimate>; 2] {
        self.ratios.map(|ratio| {
            ratio.map(|ratio| PhaseEstimate {
                value: ratio.phase,
                error: self.covariance(&ratio, &ratio).sqrt(),
            })
        })
    }

    /// The f phase minus the g phase, which must vanish within its error.
    fn difference(&self) -> Option<(Ratio, Ratio)> {
        let (f, g) = self.ratios[0].zip(self.ratios[1])?;
        Some((
            f,
            Ratio {
                phase: f.phase - g.phase,
                slopes: f.slopes - g.slopes,
            },
        ))
    }

    pub(super) fn pull(&self) -> Option<f64> {
        let (_, difference) = self.difference()?;
        Some(difference.phase / self.covariance(&difference, &difference).sqrt())
    }

    /// The best linear combination of the two.
    pub(super) fn combined(&self) -> Option<PhaseEstimate> {
        let Some((f, difference)) = self.difference() else {
            return self.each().into_iter().flatten().next();
        };
        let shared = self.covariance(&f, &difference);
        let share = shared / self.covariance(&difference, &difference);
        let variance = self.covariance(&f, &f) - share * shared;
        (variance > 0.0).then(|| PhaseEstimate {
            value: f.phase - share * difference.phase,
            error: variance.sqrt(),
        })
    }
}

pub(super) struct RatioChi2 {
    estimates: Vec<Option<PhaseEstimate>>,
    /// The inverse covariance of the phases, if bins are correlated.
    joint_weights: Option<DMatrix<f64>>,
}

impl RatioChi2 {
    pub(super) fn new(observables: &Observables) -> Self {
        let combined = |pairs: Option<Pairs>| PairPhases::new(pairs?).combined();
        Self::of_correlated_bins(observables).unwrap_or_else(|| Self {
            estimates: observables.pairs().map(combined).collect(),
            joint_weights: None,
        })
    }

    /// Generalised least squares for one phase in each bin, from those of all pairs.
    fn of_correlated_bins(observables: &Observables) -> Option<Self> {
        let bins = observables.bins.len();
        let covariance = observables.joint_covariance(&Vec::from_iter(0..bins))?;
        let mut ratios = Vec::new();
        for (bin, pairs) in observables.pairs().enumerate() {
            let own = pairs
                .into_iter()
                .flat_map(|pairs| PairPhases::new(pairs).ratios)
                .flatten();
            ratios.extend(own.map(|ratio| (bin, ratio)));
        }
        let of_pairs = DMatrix::from_fn(ratios.len(), ratios.len(), |i, j| {
            let ((a, first), (b, second)) = (ratios[i], ratios[j]);
            (covariance.fixed_view::<4, 4>(4 * a, 4 * b) * second.slopes).dot(&first.slopes)
        });
        let design = DMatrix::from_fn(ratios.len(), bins, |i, bin| f64::from(ratios[i].0 == bin));
        let weighted = of_pairs.cholesky()?.solve(&design);
        let joint_weights = design.tr_mul(&weighted);
        let is_empty = |bin: usize| joint_weights[(bin, bin)] == 0.0;
        let filler = DVector::from_fn(bins, |bin, _| f64::from(is_empty(bin)));
        let of_phases = (&joint_weights + DMatrix::from_diagonal(&filler))
            .cholesky()?
            .inverse();
        let phases =
            &of_phases * weighted.tr_mul(&DVector::from_fn(ratios.len(), |i, _| ratios[i].1.phase));
        let estimate = |bin: usize| PhaseEstimate {
            value: phases[bin],
            error: of_phases[(bin, bin)].sqrt(),
        };
        Some(Self {
            estimates: (0..bins)
                .map(|bin| (!is_empty(bin)).then(|| estimate(bin)))
                .collect(),
            joint_weights: Some(joint_weights),
        })
    }

    /// Each bin's residual and its own weight.
    fn residuals(&self, phases: &[Phasor]) -> impl Iterator<Item = (f64, f64)> {
        self.estimates
            .iter()
            .zip(phases)
            .map(|(estimate, phase)| match estimate {
                Some(own) => (
                    modulo_pi((phase.im / phase.re).atan() - own.value),
                    own.error.powi(-2),
                ),
                None => (0.0, 0.0),
            })
    }

    /// The weighted residuals and the χ².
    fn joint(&self, weights: &DMatrix<f64>, phases: &[Phasor]) -> (DVector<f64>, f64) {
        let residuals = DVector::from_iterator(
            phases.len(),
            self.residuals(phases).map(|(residual, _)| residual),
        );
        let weighted = weights * &residuals;
        let chi2 = weighted.dot(&residuals);
        (weighted, chi2)
    }
}

impl PhaseObjective for RatioChi2 {
    fn value(&self, phases: &[Phasor]) -> f64 {
        match &self.joint_weights {
            Some(weights) => self.joint(weights, phases).1,
            None => self
                .residuals(phases)
                .map(|(residual, weight)| weight * residual * residual)
                .sum(),
        }
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        if let Some(weights) = &self.joint_weights {
            let (weighted, chi2) = self.joint(weights, phases);
            gradient.copy_from_slice((2.0 * weighted).as_slice());
            curvature.copy_from_slice((2.0 * weights).as_slice());
            return chi2;
        }
        let mut chi2 = 0.0;
        for (bin, (residual, weight)) in self.residuals(phases).enumerate() {
            (gradient[bin], curvature[bin]) = (2.0 * weight * residual, 2.0 * weight);
            chi2 += weight * residual * residual;
        }
        chi2
    }

    fn couples_bins(&self) -> bool {
        self.joint_weights.is_some()
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        self.estimates.clone()
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        Some(self.estimates.iter().flatten().count())
    }
}
