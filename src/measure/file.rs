//! A measurement file, and what can be done with it.

use super::refits::Nominal;
use super::result::{Measured, Open};
use super::systematics::{systematics, total};
use super::{example, expectation};
use crate::analysis::Analysis;
use crate::analyzer::Analyzer;
use semilep_core::error::{Error, Result};
use semilep_core::spelling::setting;
use semilep_data::settings::Settings;
use semilep_fit::analysis::Extent;
use semilep_fit::analysis::groups::compare;
use semilep_fit::spec::{InMemory, MeasurementSpec, SampleSpec};
use semilep_sampler::generator::Engine;
use std::path::{Path, PathBuf};

/// The description of a whole measurement: its samples with their simulation and backgrounds, its
/// systematic variations and its blinding. `docs/measurement-file.md` lists the keys.
///
/// ```no_run
/// use semilep::{Backend, Engine, MeasurementFile, Toys};
///
/// let (file, engine) = (MeasurementFile::open("measurement.toml")?, Engine::new(Backend::Cpu)?);
/// println!("{}", file.clone().with(&[("calibrate", "true")])?.run(&engine)?);
/// println!("{}", Toys::new(file.expected(&engine)?, 5000.0).run(0..1000, &engine)?);
/// # Ok::<(), semilep::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MeasurementFile {
    pub(crate) spec: MeasurementSpec,
    unblind: bool,
    pub(crate) command: Vec<String>,
}

impl MeasurementFile {
    fn of(spec: MeasurementSpec) -> Self {
        Self {
            spec,
            unblind: false,
            command: Vec::new(),
        }
    }

    /// Reads the file's keys. The files that it names are checked when it is used, before any event is read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        MeasurementSpec::read(path.as_ref()).map(Self::of)
    }

    /// The same keys as a JSON object. The name of what is `in_memory` may stand in place of a path.
    #[doc(hidden)]
    pub fn from_json(keys: &str, in_memory: InMemory) -> Result<Self> {
        MeasurementSpec::of_json(keys, in_memory).map(Self::of)
    }

    /// Writes a complete mock measurement into `folder`, and returns the path of its file.
    pub fn write_example(
        folder: &Path,
        seed: u64,
        overwrite: bool,
        engine: &Engine,
    ) -> Result<PathBuf> {
        example::write(folder, seed, overwrite, engine)
    }

    /// Replaces settings of the file, as [`Analyzer::with`] does.
    pub fn with(mut self, settings: &[(&str, &str)]) -> Result<Self> {
        self.spec.change_settings(Settings::from_texts(settings))?;
        Ok(self)
    }

    /// Shows the true result, although the file has a blinding phrase.
    pub fn unblind(mut self, yes: bool) -> Self {
        self.unblind = yes;
        self
    }

    /// With `false` it leaves out the systematics, as the key `no_systematics` does.
    pub fn systematics(mut self, yes: bool) -> Self {
        if !yes {
            self.spec.no_systematics = Some(true);
        }
        self
    }

    /// The phrase that blinds this run: the file's, or that of the file to which it points.
    fn phrase(&self) -> Result<Option<String>> {
        let is_mock = |sample: &SampleSpec| sample.mock == Some(true);
        let is_real = |sample: &SampleSpec| sample.data.is_some() && !is_mock(sample);
        let (mock, has_real_data) = (
            self.spec.samples.iter().position(is_mock),
            self.spec.samples.iter().any(is_real),
        );
        let phrase = match (&self.spec.blind, &self.spec.blind_from) {
            _ if self.unblind || mock.is_some() && !has_real_data => None,
            (None, Some(path)) => {
                let phrase = MeasurementSpec::phrase_in(path).and_then(|phrase| {
                    phrase.ok_or_else(|| Error::in_file(path, "has no `blind`"))
                });
                Some(phrase.map_err(|cause| {
                    self.spec.origin.top().key("blind_from").error(format!(
                        "the blinding phrase cannot be read: {cause}; give it again as `blind`"
                    ))
                })?)
            }
            (phrase, _) => phrase.clone(),
        };
        if let Some(index) = mock.filter(|_| phrase.is_some()) {
            return Err(self.spec.origin.top().key("sample").key(index).key("mock").error(
                "mock data cannot be fitted together with blinded real data: their known truth would show the offsets",
            ));
        }
        Ok(phrase.map(|phrase| phrase.0))
    }

    /// The samples without their data, for [`Toys`](crate::Toys), [`SignificanceScan`](crate::SignificanceScan)
    /// and [`StudyOptions`](crate::StudyOptions) at any luminosity.
    ///
    /// Data are fitted for the yields. The fitted S wave is the truth, or the model's if the file is blinded.
    pub fn expected(&self, engine: &Engine) -> Result<Analyzer> {
        let (blind, resolved) = (self.phrase()?.is_some(), self.spec.resolve()?);
        let mut samples = self.spec.samples.iter();
        if let Some(index) = samples.position(|sample| sample.luminosity_fb.is_none()) {
            return Err(self.spec.origin.top().key("sample").key(index).error(
                "this sample needs `luminosity_fb`, from which toys and projections are scaled",
            ));
        }
        let spec = engine.install(|| expectation::without_data(&resolved, blind, engine))?;
        Ok(Analyzer::of(spec))
    }

    /// Fits the samples, calibrates if the settings say so, and finds the systematic errors.
    pub fn run(&self, engine: &Engine) -> Result<Measured> {
        let engine = &engine.without_repeats();
        let (phrase, resolved, observer) =
            (self.phrase()?, self.spec.resolve()?, engine.observer());
        let has_data = resolved.samples.iter().all(|sample| sample.data.is_some());
        // Expected data would follow each variation, unless that is a nuisance parameter.
        let can_vary = has_data || resolved.settings.method().capabilities().has_templates();
        let (is_wanted, mut variations) = (
            self.spec.no_systematics != Some(true),
            resolved.variations()?,
        );
        variations.retain(|_| can_vary);
        // Expected data would show the model's known pole, and so the offsets themselves.
        let phrase = phrase.filter(|_| resolved.samples.iter().any(|sample| sample.data.is_some()));
        let extent = phrase.as_ref().map_or(Extent::Whole, |_| Extent::Blind);
        let mut refits = Vec::new();
        let mut vary = |experiment: &_, goodness| {
            let least;
            let nominal = Nominal {
                resolved: &resolved,
                variations: &variations,
                experiment,
                goodness,
            };
            (refits, least) = nominal.refits(engine)?;
            Ok(least)
        };
        let (fitted, experiment) =
            resolved.analyse(&variations, extent, &self.command, &mut vary, engine)?;
        let (fitted_intervals, mut analysis) = (fitted.intervals(), Analysis(fitted));
        let systematics = match is_wanted && can_vary {
            true => systematics(&resolved, &experiment, &mut analysis, &variations, refits)?,
            false => Vec::new(),
        };
        let mut comparisons = Vec::new();
        for by in &self.spec.compare {
            comparisons.extend(engine.install(|| compare(&experiment, *by, observer))?);
        }
        let lost = systematics.iter().filter(|row| row.is_lost()).map(|row| {
            format!(
                "a fit of the systematic `{}` gives no pole, so the total lacks it",
                row.name
            )
        });
        let skipped = (is_wanted && !can_vary).then(|| {
            format!(
                "without data, only {folded} can find systematic errors",
                folded = setting("method").to("folded")
            )
        });
        for warning in lost.chain(skipped) {
            analysis.0.warnings.push(warning.clone());
            analysis.0.blind_warnings.push(warning);
        }
        let open = Open {
            blinded: false,
            analysis,
            systematic_total: total(&systematics),
            systematics,
            comparisons,
            fitted_intervals,
        };
        let measured = Measured::new(open, phrase.as_deref());
        measured
            .warnings()
            .iter()
            .for_each(|warning| observer.warning(warning));
        Ok(measured)
    }
}
