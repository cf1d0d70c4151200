//! A sample's own asymmetries and phases, and how replicas and toys deviate from them.

use super::spread::{Covariance, Observables as Deviation, PHASE};
use nalgebra::Matrix5;
use semilep_core::math::angles::modulo_pi;
use semilep_data::samples::cell_sums::{CellSums, Cells, asymmetries};
use semilep_data::samples::observables::Observables;
use semilep_fit::methods::objective::{Objective, PhaseEstimate};
use semilep_fit::methods::ratio::ratio_chi2;

/// The central values about which replicas scatter.
pub(super) struct Centre {
    pub(super) sums: CellSums,
    pub(super) observables: Observables,
    pub(super) phases: Vec<Option<PhaseEstimate>>,
}

impl Centre {
    pub(super) fn new(sums: CellSums) -> Self {
        let observables = sums.observables();
        let phases = ratio_chi2(&observables).estimates();
        Self {
            sums,
            observables,
            phases,
        }
    }

    /// The multinomial covariance, propagated linearly to the phase; NaN in a bin without information.
    pub(super) fn exact(&self) -> Vec<Covariance> {
        let of_bin = |bin: usize| {
            let (means, phase) = self.observables.bins[bin].zip(self.phases[bin])?;
            let mut covariance = means.covariance.fixed_resize::<5, 5>(0.0);
            covariance[(PHASE, PHASE)] = phase.error.to_degrees().powi(2);
            Some(covariance)
        };
        (0..self.phases.len())
            .map(|bin| Covariance(of_bin(bin).unwrap_or(Matrix5::repeat(f64::NAN))))
            .collect()
    }

    /// A replica's phase joins its two pairs with the sample's covariance, and lies within 90° of the sample's.
    pub(super) fn deviations(&self, replica: &[Cells]) -> Vec<Option<Deviation>> {
        let mut resampled = self.observables.clone();
        for (bin, cells) in resampled.bins.iter_mut().zip(replica) {
            *bin = bin.zip(asymmetries(cells)).map(|(mut bin, means)| {
                bin.means = means;
                bin
            });
        }
        let phases = ratio_chi2(&resampled).estimates();
        let of_bin = |bin: usize| {
            let (central, found) = self.observables.bins[bin].zip(resampled.bins[bin])?;
            let phase = modulo_pi(phases[bin]?.value - self.phases[bin]?.value).to_degrees();
            Some(Deviation::from_fn(|i, _| {
                if i == PHASE {
                    phase
                } else {
                    found.means[i] - central.means[i]
                }
            }))
        };
        (0..phases.len()).map(of_bin).collect()
    }
}
