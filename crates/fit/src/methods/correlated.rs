//! The χ² of `asymmetry` for a covariance that correlates the mass bins.

use crate::response::binning::Phasor;
use nalgebra::{DMatrix, DVector, Matrix2};
use semilep_data::samples::observables::Observables;
use std::sync::OnceLock;

/// With more pairs an inverse at every step would cost more than all the rest.
const MOST_PAIRS_INVERTED: usize = 32;

/// The pairs of the bins that carry information, with the covariance of them all.
pub(super) struct CorrelatedBins {
    used: Vec<usize>,
    /// Each pair as cosine + i sine.
    values: Vec<Phasor>,
    /// The covariance of cosines with cosines and with sines, and of sines with cosines and with sines.
    covariance: [DMatrix<f64>; 4],
    /// The directions and the inverse of the first step, which then steers all others.
    first_inverse: OnceLock<(Vec<Phasor>, DMatrix<f64>)>,
}

impl CorrelatedBins {
    pub(super) fn new(observables: &Observables) -> Option<Self> {
        observables.joint_covariance(&[])?;
        let filled = observables.pairs().enumerate();
        let (used, values): (Vec<usize>, Vec<_>) = filled
            .filter_map(|(bin, pairs)| Some((bin, pairs?.values)))
            .unzip();
        let (all, pairs) = (observables.joint_covariance(&used)?, 2 * used.len());
        let part = |(row, column)| {
            DMatrix::from_fn(pairs, pairs, |i, j| all[(2 * i + row, 2 * j + column)])
        };
        Some(Self {
            covariance: [(0, 0), (0, 1), (1, 0), (1, 1)].map(part),
            values: values
                .as_flattened()
                .as_chunks()
                .0
                .iter()
                .map(|&[cos, sin]| Phasor::new(cos, sin))
                .collect(),
            used,
            first_inverse: OnceLock::new(),
        })
    }

    /// Each pair's direction, the lower half of the covariance across the directions, and that solved for the
    /// residuals.
    fn solved(&self, phases: &[Phasor]) -> (Vec<Phasor>, DMatrix<f64>, DVector<f64>, f64) {
        let along: Vec<Phasor> = self.used.iter().flat_map(|bin| [phases[*bin]; 2]).collect();
        let pairs = along.len();
        let (cosines, sines): (Vec<f64>, Vec<f64>) = along.iter().map(|a| (a.re, a.im)).unzip();
        let mut across = DMatrix::zeros(pairs, pairs);
        for (j, b) in along.iter().enumerate() {
            let (first, column) = (j / 2 * 2, j * pairs + j / 2 * 2..(j + 1) * pairs);
            let [cc, cs, sc, ss] = self
                .covariance
                .each_ref()
                .map(|part| &part.as_slice()[column.clone()]);
            let (entries, cos, sin) = (
                &mut across.as_mut_slice()[column],
                &cosines[first..],
                &sines[first..],
            );
            for i in 0..pairs - first {
                entries[i] =
                    sin[i] * (b.im * cc[i] - b.re * cs[i]) + cos[i] * (b.re * ss[i] - b.im * sc[i]);
            }
        }
        let residuals = DVector::from_fn(pairs, |i, _| (self.values[i] * along[i].conj()).im);
        let weighted = conjugate_gradients(&across, &residuals);
        let chi2 = Some(weighted.dot(&residuals)).filter(|chi2| chi2.is_finite());
        (along, across, weighted, chi2.unwrap_or(f64::INFINITY))
    }

    pub(super) fn value(&self, phases: &[Phasor]) -> f64 {
        self.solved(phases).3
    }

    /// The χ², its gradient, and Gauss–Newton curvature.
    pub(super) fn expand(
        &self,
        phases: &[Phasor],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let ((along, across, weighted, chi2), [cosines, mixed, transposed, sines]) =
            (self.solved(phases), &self.covariance);
        let pairs = along.len();
        let on_cosines = DVector::from_fn(pairs, |i, _| -along[i].im * weighted[i]);
        let on_sines = DVector::from_fn(pairs, |i, _| along[i].re * weighted[i]);
        let shifts = (
            cosines * &on_cosines + mixed * &on_sines,
            transposed * &on_cosines + sines * &on_sines,
        );
        let fitted = |i: usize| self.values[i] - Phasor::new(shifts.0[i], shifts.1[i]);
        let invert = || {
            let inverse = across.cholesky().map(|factor| factor.inverse());
            (
                along.clone(),
                inverse.unwrap_or_else(|| DMatrix::repeat(pairs, pairs, f64::NAN)),
            )
        };
        let fresh;
        let (directions, inverse) = if pairs <= MOST_PAIRS_INVERTED {
            fresh = invert();
            &fresh
        } else {
            self.first_inverse.get_or_init(invert)
        };
        let amplitudes: Vec<f64> = (0..pairs)
            .map(|i| (fitted(i) * along[i].conj()).re)
            .collect();
        // A direction that has turned by about π since the inverse was taken has changed its sign there.
        let aligned: Vec<f64> = (0..pairs)
            .map(|i| amplitudes[i] * (along[i] * directions[i].conj()).re.signum())
            .collect();
        gradient.fill(0.0);
        curvature.fill(0.0);
        for (j, column) in inverse.column_iter().enumerate() {
            gradient[self.used[j / 2]] -= 2.0 * weighted[j] * amplitudes[j];
            let row = &mut curvature[self.used[j / 2] * phases.len()..];
            for (i, entry) in column.iter().enumerate() {
                row[self.used[i / 2]] += 2.0 * aligned[i] * entry * aligned[j];
            }
        }
        chi2
    }
}

/// Solves `matrix` x = `right`, with each bin's own block as the preconditioner. Correlations between bins
/// come from a few systematic errors, and then a few steps suffice.
fn conjugate_gradients(matrix: &DMatrix<f64>, right: &DVector<f64>) -> DVector<f64> {
    let block = |at| {
        matrix
            .fixed_view::<2, 2>(at, at)
            .try_inverse()
            .unwrap_or_else(Matrix2::identity)
    };
    let blocks: Vec<_> = (0..right.len()).step_by(2).map(block).collect();
    let eased = |residual: &DVector<f64>| {
        DVector::from_fn(residual.len(), |i, _| {
            blocks[i / 2]
                .row(i % 2)
                .tr_dot(&residual.fixed_rows::<2>(i / 2 * 2))
        })
    };
    let (mut x, mut residual, mut direction) =
        (DVector::zeros(right.len()), right.clone(), eased(right));
    let mut size = residual.dot(&direction);
    let enough = 1e-15 * size;
    for _ in 0..4 * right.len() {
        if size <= enough {
            break;
        }
        let mut moved = DVector::zeros(right.len());
        moved.sygemv(1.0, matrix, &direction, 0.0);
        let step = size / direction.dot(&moved);
        x.axpy(step, &direction, 1.0);
        residual.axpy(-step, &moved, 1.0);
        let (next, last_size) = (eased(&residual), size);
        size = residual.dot(&next);
        direction = next + direction * (size / last_size);
    }
    x
}
