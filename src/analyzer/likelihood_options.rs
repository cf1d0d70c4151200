//! The settings of the unbinned fit, as a builder.

use crate::error::Result;
use crate::measurement::Simulation;
use crate::ntuple::{EventSource, SampleDensity};
use crate::observer::Observer;
use crate::settings::{Freedom, WaveSettings};
use std::sync::Arc;

/// The settings of [`Method::Likelihood`](crate::Method). `docs/likelihood.md` explains them.
#[derive(Clone, Debug, Default)]
pub struct LikelihoodOptions {
    pub(super) waves: WaveSettings,
    pub(super) accepted: Option<Arc<Simulation>>,
}

impl PartialEq for LikelihoodOptions {
    fn eq(&self, other: &Self) -> bool {
        let identity = |options: &Self| (options.waves, options.accepted.as_ref().map(Arc::as_ptr));
        identity(self) == identity(other)
    }
}

impl LikelihoodOptions {
    /// The P wave's ratios g/f and F₁/f, as factors on the model's. They are free by default.
    pub fn form_factors(mut self, freedom: Freedom) -> Self {
        self.waves.form_factors = freedom;
        self
    }

    /// The S wave's slope in z, on top of the model's. It is free by default.
    pub fn s_wave_slope(mut self, freedom: Freedom) -> Self {
        self.waves.s_wave_slope = freedom;
        self
    }

    /// Whether to fit a D wave. The default is yes if the model has one or the bins pass 2.3 GeV.
    pub fn d_wave(mut self, fit: bool) -> Self {
        self.waves.d_wave = Some(fit);
        self
    }

    /// Fits as if the detector were ideal, although toys pass through the model's.
    pub fn ignore_detector(mut self, ignore: bool) -> Self {
        self.waves.ignore_detector = ignore;
        self
    }

    /// Simulated events that passed the selection, which then normalise the likelihood. The analysis streams them.
    ///
    /// `density` is that with which they were generated; their weights multiply the efficiency.
    pub fn accepted(
        mut self,
        source: &EventSource,
        density: SampleDensity,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let _ = observer;
        self.accepted = Some(Arc::new(Simulation::new(source, density)?));
        Ok(self)
    }
}
