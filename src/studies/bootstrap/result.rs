//! The result of a convergence study.

use super::ladder::{PowerLaw, Rung};
use super::spread::{Covariance, Deviations};
use semilep_data::ntuple::InputSummary;
use semilep_physics::Model;
use serde::Serialize;

/// How the bootstrap converges for one sample. It prints as text and serialises to the JSON of `semilep bootstrap`.
#[derive(Clone, Debug, Serialize)]
pub struct Convergence {
    /// Within the mass bins.
    pub(crate) events: u64,
    pub(crate) weighted: bool,
    pub(crate) replicas: u64,
    pub(crate) seed: u64,
    pub(crate) device: String,
    pub(crate) bins: Vec<BinErrors>,
    pub(crate) event_level: Resampling,
    /// `None` for weighted events, where it does not hold.
    pub(crate) cell_level: Option<Resampling>,
    pub(crate) replicas_needed: Vec<ReplicasNeeded>,
    pub(crate) by_events: Vec<SampleSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<InputSummary>,
    /// The model that the events follow, if it is known.
    #[serde(skip)]
    pub(crate) model: Option<Model>,
}

/// The errors and correlations of one mass bin by each way of finding them.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct BinErrors {
    pub(crate) m_lo: f64,
    pub(crate) m_hi: f64,
    pub(crate) exact: Errors,
    pub(crate) event_level: Errors,
    pub(crate) cell_level: Option<Errors>,
    pub(crate) toys: Option<Errors>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Errors {
    pub(crate) errors: [f64; 5],
    correlations: [f64; 6],
}

impl From<&Covariance> for Errors {
    fn from(covariance: &Covariance) -> Self {
        Self {
            errors: covariance.errors(),
            correlations: covariance.correlations(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Resampling {
    /// Wall time spent on drawing the replicas.
    pub(crate) seconds: f64,
    pub(crate) by_replicas: Vec<Rung>,
    pub(crate) asymmetry_errors: PowerLaw,
    pub(crate) phase_errors: PowerLaw,
    pub(crate) correlations: PowerLaw,
}

impl Resampling {
    pub(super) fn new(by_replicas: Vec<Rung>, seconds: f64) -> Self {
        let [asymmetry_errors, phase_errors, correlations] =
            [0, 1, 2].map(|i| PowerLaw::fit(&by_replicas, |scatter| scatter.to_array()[i]));
        Self {
            seconds,
            by_replicas,
            asymmetry_errors,
            phase_errors,
            correlations,
        }
    }

    pub(crate) fn laws(&self) -> [PowerLaw; 3] {
        [self.asymmetry_errors, self.phase_errors, self.correlations]
    }

    pub(super) fn replicas_for(&self, precision: f64) -> ReplicasNeeded {
        let [asymmetry_errors, phase_errors, correlations] =
            self.laws().map(|law| law.replicas_for(precision));
        ReplicasNeeded {
            precision,
            asymmetry_errors,
            phase_errors,
            correlations,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ReplicasNeeded {
    pub(crate) precision: f64,
    pub(crate) asymmetry_errors: Option<u64>,
    pub(crate) phase_errors: Option<u64>,
    pub(crate) correlations: Option<u64>,
}

/// The event-level bootstrap of the sample's first events.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct SampleSize {
    pub(crate) events: u64,
    pub(crate) from_exact: Deviations,
    pub(crate) from_toys: Option<Deviations>,
}

impl Convergence {
    /// The fitted power of the number of replicas with which the error of the asymmetries' errors falls.
    pub fn exponent(&self) -> f64 {
        self.event_level.asymmetry_errors.exponent
    }

    /// The number of replicas that gives the errors of both asymmetries and phases to this relative precision.
    pub fn replicas_for(&self, precision: f64) -> Option<u64> {
        let needed = self.event_level.replicas_for(precision);
        needed.asymmetry_errors.max(needed.phase_errors)
    }

    pub(crate) fn levels(&self) -> impl Iterator<Item = (&'static str, &Resampling)> {
        std::iter::once(("Event level", &self.event_level))
            .chain(self.cell_level.iter().map(|level| ("Cell level", level)))
    }
}
