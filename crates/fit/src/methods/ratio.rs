//! The `ratio` method: a phase from each pair of asymmetries, and a χ² in the phases modulo π.

use super::objective::PhaseEstimate;
use super::phases::PhaseChi2;
use nalgebra::{DMatrix, DVector, Vector4};
use semilep_core::math::angles::modulo_pi;
use semilep_data::samples::observables::{Observables, Pairs};

/// The phase of one pair, and its derivatives by the four components of the bin.
#[derive(Clone, Copy)]
struct Ratio {
    phase: f64,
    slopes: Vector4<f64>,
}

/// The phases of the f pair and of the g pair. A pair whose asymmetries both vanish has none.
pub(crate) struct PairPhases {
    ratios: [Option<Ratio>; 2],
    pairs: Pairs,
}

impl PairPhases {
    pub(crate) fn new(pairs: Pairs) -> Self {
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

    pub(crate) fn each(&self) -> [Option<PhaseEstimate>; 2] {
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

    pub(crate) fn pull(&self) -> Option<f64> {
        let (_, difference) = self.difference()?;
        Some(difference.phase / self.covariance(&difference, &difference).sqrt())
    }

    /// The best linear combination of the two.
    pub(crate) fn combined(&self) -> Option<PhaseEstimate> {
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

pub fn ratio_chi2(observables: &Observables) -> PhaseChi2 {
    let combined = |pairs: Option<Pairs>| PairPhases::new(pairs?).combined();
    of_correlated_bins(observables).unwrap_or_else(|| PhaseChi2 {
        estimates: observables.pairs().map(combined).collect(),
        joint_weights: None,
    })
}

/// Generalised least squares for one phase in each bin, from those of all pairs.
fn of_correlated_bins(observables: &Observables) -> Option<PhaseChi2> {
    let bins = observables.bins.len();
    let covariance = observables.joint_covariance(&Vec::from_iter(0..bins))?;
    let mut ratios = Vec::new();
    for (bin, pairs) in observables.pairs().enumerate() {
        let of_bin = pairs
            .into_iter()
            .flat_map(|pairs| PairPhases::new(pairs).ratios)
            .flatten();
        ratios.extend(of_bin.map(|ratio| (bin, ratio)));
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
    Some(PhaseChi2 {
        estimates: (0..bins)
            .map(|bin| (!is_empty(bin)).then(|| estimate(bin)))
            .collect(),
        joint_weights: Some(joint_weights),
    })
}
