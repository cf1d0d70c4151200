//! The settings and the samples of an analysis.

use super::likelihood_options::LikelihoodOptions;
use crate::error::Result;
use crate::events::MassBins;
use crate::generator::Engine;
use crate::measurement::{Background, DataInput, Measurement, SampleInput};
use crate::ntuple::EventSource;
use crate::physics::Model;
use crate::response::Dataset;
use crate::settings::{CALIBRATION_TOYS, Method, Settings, WaveSettings};

/// The settings of an analysis, which turns data into phases, the pole and the scattering length.
///
/// `docs/methods.md` describes the methods, and `docs/results.md` the results.
#[derive(Clone, Debug)]
pub struct Analyzer {
    pub(crate) settings: Settings,
    /// Its data are given last, to the call that analyses them.
    pub(crate) first: SampleInput,
    pub(crate) others: Vec<SampleInput>,
    /// For the provenance.
    pub(crate) command: Vec<String>,
}

// The public constant is written out, so that its documentation shows the number.
const _: () = assert!(Analyzer::CALIBRATION_TOYS == CALIBRATION_TOYS);

impl Default for Analyzer {
    fn default() -> Self {
        Self::new()
    }
}

impl Analyzer {
    /// The number of toys for each hypothesis that places a 68% region to about 1% in coverage.
    pub const CALIBRATION_TOYS: u64 = 2000;

    /// The `asymmetry` method in the default bins, with three terms and calibrated intervals.
    pub fn new() -> Self {
        Self {
            settings: Settings::default(),
            first: SampleInput::default(),
            others: Vec::new(),
            command: Vec::new(),
        }
    }

    /// The model that weights the phase within a bin, for data that do not bring their own.
    pub fn model(mut self, model: Model) -> Self {
        self.first.model = Some(model);
        self
    }

    /// How the phases are taken from the events.
    pub fn method(mut self, method: Method) -> Self {
        self.settings.method = Some(method);
        self
    }

    /// The default is six bins from 2.0 to 2.3 GeV; in `D0pi+` the first starts at 2.02 GeV.
    pub fn bins(mut self, bins: MassBins) -> Self {
        self.settings.bins = Some(bins);
        self
    }

    /// Frees the K matrix's g₁, which is otherwise zero.
    pub fn free_g1(mut self, free: bool) -> Self {
        self.settings.free_g1 = free;
        self
    }

    /// Frees the K matrix's g₂, which is otherwise zero.
    pub fn free_g2(mut self, free: bool) -> Self {
        self.settings.free_g2 = free;
        self
    }

    /// Takes the asymmetries' covariance from bootstrap replicas, instead of from their exact limit.
    pub fn replicas(mut self, replicas: u64) -> Self {
        self.settings.replicas = Some(replicas);
        self
    }

    /// Calibrates intervals and the significance with `toys` toys for each hypothesis, such as
    /// [`Self::CALIBRATION_TOYS`].
    pub fn calibrate(mut self, toys: u64) -> Self {
        (self.settings.calibrate, self.settings.calibration_toys) = (true, Some(toys));
        self.settings.nominal = false;
        self
    }

    /// The seed of the replicas and the toys. The default is 1.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = Some(seed);
        self
    }

    /// Changes any setting by its name, which is its flag with underscores. A value is JSON or plain text.
    ///
    /// ```
    /// let analyzer = semilep::Analyzer::new().with(&[("form", "k-matrix:3"), ("reference", "2.2,0.15")])?;
    /// # Ok::<(), semilep::Error>(())
    /// ```
    pub fn with(mut self, settings: &[(&str, &str)]) -> Result<Self> {
        self.settings = self.settings.changed(Settings::from_texts(settings))?;
        Ok(self)
    }

    /// The settings of [`Method::Likelihood`].
    pub fn likelihood(mut self, options: LikelihoodOptions) -> Self {
        let own = &mut self.settings;
        WaveSettings {
            form_factors: own.form_factors,
            s_wave_slope: own.s_wave_slope,
            d_wave: own.d_wave,
            ignore_detector: own.ignore_detector,
        } = options.waves;
        self.first.simulation = options.accepted.map(|shared| (*shared).clone());
        self
    }

    /// Subtracts a background `sample`, scaled to `events` in all, in every method.
    pub fn background(mut self, sample: EventSource, events: f64) -> Self {
        self.first.backgrounds = vec![Background::of_whole_sample(sample, Some(events), None)];
        self
    }

    /// Fits `events` of another channel or lepton jointly, with one δ₀(M). Each call adds a sample.
    ///
    /// `settings` give their model, background and likelihood options. The method and the bins are
    /// this analyzer's. Without a model in the files or in `settings`, they are of the other channel.
    pub fn joint(mut self, events: EventSource, settings: Self) -> Self {
        let waves = Some(settings.settings.waves());
        self.others.push(SampleInput {
            data: Some(DataInput::Events(events)),
            waves,
            ..settings.first
        });
        self
    }

    /// Reads and checks all samples, with `data` as the first one's if it is given.
    pub(crate) fn datasets(
        &self,
        data: Option<DataInput>,
        engine: &Engine,
    ) -> Result<Vec<Dataset>> {
        let first = SampleInput {
            data: data.or(self.first.data.clone()),
            ..self.first.clone()
        };
        let inputs: Vec<_> = [first]
            .into_iter()
            .chain(self.others.iter().cloned())
            .collect();
        Dataset::all(
            Measurement::read(&inputs, &self.settings, engine)?,
            &self.settings,
            &[],
            engine.observer(),
        )
    }

    pub(crate) fn samples(&self) -> impl Iterator<Item = &SampleInput> + Clone {
        [&self.first].into_iter().chain(&self.others)
    }

    pub(crate) fn samples_mut(&mut self) -> impl Iterator<Item = &mut SampleInput> {
        [&mut self.first].into_iter().chain(&mut self.others)
    }

    /// The signal of all samples for 1/fb, if they state their sizes.
    pub(crate) fn events_per_fb(&self) -> Option<f64> {
        self.samples()
            .map(|sample| sample.size.events_per_fb())
            .sum()
    }
}
