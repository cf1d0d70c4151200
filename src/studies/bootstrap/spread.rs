//! The covariance of one mass bin's observables over replicas, in constant memory.

use nalgebra::{Matrix5, Vector5};

/// The four asymmetries, then the phase in degrees.
pub(super) type Observables = Vector5<f64>;
pub(super) const PHASE: usize = 4;

/// The pairs of asymmetries, whose correlations are followed.
pub(super) const PAIRS: [(usize, usize); 6] = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)];

/// Sums over replicas of their deviations from the central values, which keeps rounding small.
#[derive(Clone, Debug, Default)]
pub(super) struct Spread {
    count: f64,
    sums: Observables,
    products: Matrix5<f64>,
}

impl Spread {
    /// A replica that leaves the bin without information has no deviations, and is not added.
    pub(super) fn add(&mut self, deviations: &Observables) {
        self.count += 1.0;
        self.sums += deviations;
        self.products += deviations * deviations.transpose();
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sums += other.sums;
        self.products += other.products;
    }

    /// NaN for fewer than two replicas.
    pub(super) fn covariance(&self) -> Covariance {
        Covariance(
            (self.products - self.sums * self.sums.transpose() / self.count) / (self.count - 1.0),
        )
    }
}

/// Of the observables of one mass bin.
#[derive(Clone, Debug)]
pub(super) struct Covariance(pub(super) Matrix5<f64>);

impl Covariance {
    pub(super) fn errors(&self) -> [f64; 5] {
        std::array::from_fn(|i| self.0[(i, i)].sqrt())
    }

    pub(super) fn correlations(&self) -> [f64; PAIRS.len()] {
        let errors = self.errors();
        PAIRS.map(|(i, j)| self.0[(i, j)] / (errors[i] * errors[j]))
    }

    /// How each error differs from that of `reference`, relatively, and each correlation, absolutely.
    pub(super) fn differences(
        &self,
        reference: &Self,
    ) -> impl Iterator<Item = (Statistic, f64)> + use<> {
        let errors = self
            .errors()
            .into_iter()
            .zip(reference.errors())
            .enumerate()
            .map(|(i, (error, reference))| {
                (
                    if i == PHASE {
                        Statistic::PhaseError
                    } else {
                        Statistic::AsymmetryError
                    },
                    error / reference - 1.0,
                )
            });
        let correlations = self
            .correlations()
            .into_iter()
            .zip(reference.correlations());
        errors.chain(
            correlations
                .map(|(correlation, reference)| (Statistic::Correlation, correlation - reference)),
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Statistic {
    AsymmetryError,
    PhaseError,
    Correlation,
}

/// One figure for each kind of statistic: the root mean square over mass bins and observables.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Deviations {
    /// Relative.
    pub(crate) asymmetry_errors: f64,
    /// Relative.
    pub(crate) phase_errors: f64,
    pub(crate) correlations: f64,
}

impl Deviations {
    /// Squares that are not finite, which come from empty bins, are left out.
    pub(super) fn from_squares(squares: impl Iterator<Item = (Statistic, f64)>) -> Self {
        let mut sums = [(0.0, 0.0); 3];
        for (statistic, square) in squares.filter(|(_, square)| square.is_finite()) {
            let (sum, count) = &mut sums[statistic as usize];
            (*sum, *count) = (*sum + square, *count + 1.0);
        }
        let [asymmetry_errors, phase_errors, correlations] =
            sums.map(|(sum, count): (f64, f64)| (sum / count).sqrt());
        Self {
            asymmetry_errors,
            phase_errors,
            correlations,
        }
    }

    pub(super) fn between(found: &[Covariance], reference: &[Covariance]) -> Self {
        let differences = found
            .iter()
            .zip(reference)
            .flat_map(|(found, reference)| found.differences(reference));
        Self::from_squares(
            differences.map(|(statistic, difference)| (statistic, difference * difference)),
        )
    }

    pub(crate) fn to_array(self) -> [f64; 3] {
        [self.asymmetry_errors, self.phase_errors, self.correlations]
    }
}
