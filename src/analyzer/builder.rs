//! The settings of an analysis.

use semilep_core::error::Result;
use semilep_data::settings::{Method, Settings};
use semilep_fit::spec::{MeasurementSpec, SampleSpec};
use semilep_physics::Model;

/// The settings of an analysis, which turns data into phases, the pole and the scattering length.
///
/// It fits one sample. Several samples, a simulation and backgrounds are described by a
/// [`MeasurementFile`](crate::MeasurementFile). `docs/methods.md` describes the methods, and
/// `docs/output.md` the results.
#[derive(Clone, Debug)]
pub struct Analyzer {
    pub(crate) spec: MeasurementSpec,
    /// For the provenance.
    pub(crate) command: Vec<String>,
}

impl Default for Analyzer {
    fn default() -> Self {
        Self::new()
    }
}

impl Analyzer {
    /// The `asymmetry` method in the default bins, with three terms and calibrated intervals.
    pub fn new() -> Self {
        let mut spec = MeasurementSpec::default();
        spec.samples.push(SampleSpec::default());
        Self::of(spec)
    }

    pub(crate) fn of(spec: MeasurementSpec) -> Self {
        Self {
            spec,
            command: Vec::new(),
        }
    }

    /// The model that weights the phase within a bin, for data that do not bring their own.
    /// In a study it is the truth.
    pub fn model(mut self, model: Model) -> Self {
        for index in 0..self.spec.samples.len() {
            self.spec.set_model(index, model.clone());
        }
        self
    }

    /// How the phases are taken from the events.
    pub fn method(mut self, method: Method) -> Self {
        self.spec.settings.method = Some(method);
        self
    }

    /// The seed of the replicas and the toys. The default is 1.
    pub fn seed(mut self, seed: u64) -> Self {
        self.spec.settings.seed = Some(seed);
        self
    }

    /// Changes any setting by its name, which is its flag with underscores. A value is JSON or plain text.
    ///
    /// ```
    /// let analyzer = semilep::Analyzer::new().with(&[("bins", "2.0:2.3:4"), ("calibrate", "true")])?;
    /// # Ok::<(), semilep::Error>(())
    /// ```
    pub fn with(mut self, settings: &[(&str, &str)]) -> Result<Self> {
        self.spec.change_settings(Settings::from_texts(settings))?;
        Ok(self)
    }
}
