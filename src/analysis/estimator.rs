//! What a method must supply, so that the fits, toys and calibration work for it.

use super::bin_weights::BinWeights;
use super::likelihood::LikelihoodReport;
use super::observables::Observables;
use crate::error::{Error, Result};
use crate::events::{CELLS_PER_BIN, Events};
use crate::ntuple::EventSource;
use crate::observer::Observer;
use crate::rng::Stream;
use num_complex::Complex64;

/// e^{iΔ} of a mass bin, where Δ = δ₀ − δ₁.
pub(crate) type Phasor = Complex64;

/// A phase in radians, known modulo π, with its parabolic error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PhaseEstimate {
    pub(crate) value: f64,
    pub(crate) error: f64,
}

/// The χ² or −2 ln L of one data set as a function of the phases of all mass bins, minimised over
/// everything else. A whole toy evaluates it about 500 times.
pub(crate) trait PhaseObjective: Send + Sync {
    fn value(&self, phases: &[Phasor]) -> f64;

    /// Fills the derivatives by each Δ and returns the value. The curvature may be approximate. It
    /// has one entry for each bin, or one for each pair of bins if [`Self::couples_bins`].
    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64;

    /// The exact value less [`Self::value`], if that is an interpolation. It may cost a whole fit.
    fn refinement(&self, _phases: &[Phasor]) -> f64 {
        0.0
    }

    fn couples_bins(&self) -> bool {
        false
    }

    /// Each bin's own phase; `None` for a bin that carries no information.
    fn estimates(&self) -> Vec<Option<PhaseEstimate>>;

    /// The degrees of freedom of [`Self::value`] at the true phases, if it is a χ².
    fn degrees_of_freedom(&self) -> Option<usize>;

    /// What an unbinned fit of a user's events finds besides the phases.
    fn likelihood_report(&self) -> Option<LikelihoodReport> {
        None
    }
}

/// A data set, in the forms in which it reaches a method.
#[derive(Clone, Copy)]
pub(crate) enum Data<'a> {
    /// A toy's numbers of events in the sign cells.
    Cells(&'a [[u64; CELLS_PER_BIN]]),
    /// A toy's events.
    Events(&'a Events),
    /// A user's events, which can be streamed again, and their asymmetries.
    Source {
        source: &'a EventSource,
        asymmetries: &'a Observables,
        observer: &'a dyn Observer,
    },
    /// Asymmetries with their covariance, and no events.
    Asymmetries(&'a Observables),
    /// The model's expectation, free of fluctuations, for this many events in its mass range.
    Expected(f64),
}

impl Data<'_> {
    /// For the methods that need the events themselves.
    pub(super) fn for_each_chunk(self, mut each: impl FnMut(&Events) -> Result<()>) -> Result<()> {
        match self {
            Self::Events(events) => each(events),
            Self::Source {
                source, observer, ..
            } => source.for_each_chunk(observer, each).map(drop),
            _ => Err(Error::input("this method needs events, not their counts")),
        }
    }
}

/// One simulated data set.
#[derive(Clone, Debug)]
pub(crate) enum Toy {
    Cells(Vec<[u64; CELLS_PER_BIN]>),
    Events(Events),
}

impl Toy {
    pub(crate) fn data(&self) -> Data<'_> {
        match self {
            Self::Cells(cells) => Data::Cells(cells),
            Self::Events(events) => Data::Events(events),
        }
    }
}

/// Draws toys under one hypothesis. Their events must form a Poisson process.
pub(crate) type Simulator<'a> = Box<dyn Fn(&mut Stream) -> Toy + Send + Sync + 'a>;

/// A method, set up for one model and binning.
pub(crate) trait Estimator: Send + Sync {
    /// How δ₀(M) turns into the phases that this method's bins show.
    fn weights(&self) -> &BinWeights;

    /// Data too sparse to say anything are no error: their bins have no estimate.
    fn objective(&self, data: Data<'_>) -> Result<Box<dyn PhaseObjective>>;

    /// Toys of the model with its S wave turned in each bin so that the bin shows `phases`, and with
    /// a Poisson number of events of mean `yields` there.
    fn simulator(&self, phases: &[Phasor], yields: &[f64]) -> Result<Simulator<'_>>;
}
