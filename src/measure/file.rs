//! A measurement file, and what can be done with it.

use super::document::{Document, InMemory, change_paths, within};
use super::result::{Measured, Open};
use super::samples::analyzer_of;
use super::systematics::{experiment_of, systematics, total};
use super::{example, expectation, variations};
use crate::analyzer::{Analyzer, recipe};
use crate::error::{Error, Result};
use crate::fit::provenance::{InputFile, Provenance};
use crate::fit::{Extent, analyse_to};
use crate::generator::Engine;
use crate::settings::{Method, Settings};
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
#[derive(Clone)]
pub struct MeasurementFile {
    document: Document,
    /// The settings that replace the file's, as a JSON object.
    overrides: serde_json::Value,
    unblind: bool,
    systematics: bool,
    pub(crate) command: Vec<String>,
}

/// Without the keys, which hold the blinding phrase.
impl std::fmt::Debug for MeasurementFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("MeasurementFile")
            .field(&self.document.path)
            .finish()
    }
}

fn phrase_in(document: &Document, follow: bool) -> Result<Option<String>> {
    let top = document.top();
    match (
        top.table.get("blind").map(toml::Value::as_str),
        top.get::<PathBuf>("blind_from")?,
    ) {
        (Some(Some(phrase)), _) if !phrase.trim().is_empty() => Ok(Some(phrase.to_owned())),
        (Some(_), _) => {
            Err(top.error("blind", "`blind` must be a phrase in quotes, and not empty"))
        }
        (None, Some(path)) if follow => {
            let phrase = Document::read(&path).and_then(|other| {
                phrase_in(&other, false)?.ok_or_else(|| Error::in_file(&path, "has no `blind`"))
            });
            phrase.map(Some).map_err(|cause| {
                top.error(
                    "blind_from",
                    format!(
                        "the blinding phrase cannot be read: {cause}; give it again as `blind`"
                    ),
                )
            })
        }
        (None, _) => Ok(None),
    }
}

impl MeasurementFile {
    fn of(document: Document) -> Self {
        Self {
            document,
            overrides: serde_json::json!({}),
            unblind: false,
            systematics: true,
            command: Vec::new(),
        }
    }

    /// Reads the file's text. Its keys and the files that it names are checked when it is used, before
    /// any event is read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Document::read(path.as_ref()).map(Self::of)
    }

    /// The same keys as a JSON object. The name of what is `in_memory` may stand in place of a path.
    #[doc(hidden)]
    pub fn from_json(keys: &str, in_memory: InMemory) -> Result<Self> {
        let root = serde_json::from_str(keys).map_err(|cause| {
            Error::input(format!("the measurement is no table of keys: {cause}"))
        })?;
        Ok(Self::of(Document::of_keys(root, in_memory)))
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
    pub fn with(self, settings: &[(&str, &str)]) -> Result<Self> {
        self.overridden(Settings::from_texts(settings))
    }

    pub(crate) fn overridden(mut self, changes: serde_json::Value) -> Result<Self> {
        Settings::default().changed(changes.clone())?;
        for (name, value) in changes
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            self.overrides[name] = value.clone();
        }
        Ok(self)
    }

    /// Shows the true result, although the file has a blinding phrase.
    pub fn unblind(mut self, yes: bool) -> Self {
        self.unblind = yes;
        self
    }

    /// Whether to fit the systematic variations, as by default. They take most of an uncalibrated run's time.
    pub fn systematics(mut self, yes: bool) -> Self {
        self.systematics = yes;
        self
    }

    fn phrase(&self) -> Result<Option<String>> {
        if self.unblind {
            Ok(None)
        } else {
            phrase_in(&self.document, true)
        }
    }

    /// The samples without their data, for [`Toys`](crate::Toys), [`SignificanceScan`](crate::SignificanceScan)
    /// and [`StudyOptions`](crate::StudyOptions) at any luminosity.
    ///
    /// Data are fitted for the yields. The fitted S wave is the truth, or the model's if the file is blinded.
    pub fn expected(&self, engine: &Engine) -> Result<Analyzer> {
        let (top, blind) = (self.document.top(), self.phrase()?.is_some());
        let analyzer = analyzer_of(&top, &self.overrides)?;
        for (section, sample) in top
            .sections("sample", usize::MAX)?
            .iter()
            .zip(analyzer.samples())
        {
            if sample.size.luminosity_fb.is_none() {
                return Err(section.error(
                    "",
                    "this sample needs `luminosity_fb`, from which toys and projections are scaled",
                ));
            }
        }
        engine.install(|| expectation::without_data(&analyzer, blind, engine))
    }

    /// The file with absolute paths and these `settings`. It says where the blinding phrase is, not what.
    fn recipe(&self, settings: &Settings, blind: bool) -> Vec<(String, String)> {
        let (mut root, here) = (
            self.document.root.clone(),
            std::env::current_dir().unwrap_or_default(),
        );
        change_paths(&mut root, &|text| within(&here, text));
        let (own, earlier) = (root.remove("blind"), root.remove("blind_from"));
        let holder = self
            .document
            .path
            .as_deref()
            .map_or_else(|| "a file with the key blind".to_owned(), recipe::absolute);
        root.extend(
            own.map(|_| holder.into())
                .or(earlier)
                .filter(|_| blind)
                .map(|path| ("blind_from".to_owned(), path)),
        );
        Vec::from_iter(
            self.document
                .in_memory
                .is_empty()
                .then(|| (recipe::NAME.to_owned(), recipe::text(root, settings))),
        )
    }

    /// The model files that the keys name. The file itself is left out if its hash would test a guess of the phrase.
    fn described_by(&self, blind: bool, engine: &Engine) -> Result<Vec<InputFile>> {
        let named = std::cell::RefCell::new(Vec::from_iter(
            self.document.path.clone().filter(|_| !blind),
        ));
        let mut root = self.document.root.clone();
        root.remove("blind_from");
        change_paths(&mut root, &|text| {
            named
                .borrow_mut()
                .extend(text.ends_with(".toml").then(|| text.into()));
            text.to_owned()
        });
        let paths = std::collections::BTreeSet::from_iter(named.into_inner());
        paths
            .iter()
            .map(|path| InputFile::new(path, "description", None, engine.observer()))
            .collect()
    }

    /// Fits the samples, calibrates if the settings say so, and finds the systematic errors.
    pub fn run(&self, engine: &Engine) -> Result<Measured> {
        let (top, phrase, observer) = (self.document.top(), self.phrase()?, engine.observer());
        let analyzer = analyzer_of(&top, &self.overrides)?;
        let (settings, blind) = (&analyzer.settings, phrase.is_some());
        let mut variations = variations::of_file(&top, &analyzer, &self.overrides)?;
        variations.extend(variations::built_in(&analyzer)?);
        // Expected data would follow each variation, unless they are counts that can be held.
        let can_vary = analyzer.first.data.is_some() || settings.method() == Method::Folded;

        let measured = engine.install(|| {
            let experiment = experiment_of(&analyzer, &[], engine)?;
            let mut provenance =
                Provenance::new(&experiment.datasets, settings, &self.command, observer)?;
            provenance.inputs.extend(self.described_by(blind, engine)?);
            let (mut analysis, experiment) = analyse_to(
                if blind { Extent::Blind } else { Extent::Whole },
                &experiment,
                settings,
                observer,
            )?;
            let varied = (self.systematics && can_vary)
                .then(|| systematics(&analyzer, &experiment, &analysis, &variations, engine));
            let systematics = varied.transpose()?.unwrap_or_default();
            let lost = systematics.iter().filter(|own| own.is_lost()).map(|own| {
                format!(
                    "a fit of the systematic `{}` gives no pole, so the total lacks it",
                    own.name
                )
            });
            let skipped = (self.systematics && !can_vary).then(|| {
                "without data, only ‹method=folded› can find systematic errors".to_owned()
            });
            for warning in lost.chain(skipped) {
                analysis.warnings.push(warning.clone());
                analysis.blind_warnings.push(warning);
            }
            (analysis.recipe, analysis.provenance) =
                (self.recipe(&provenance.settings, blind), Some(provenance));
            let open = Open {
                blinded: false,
                analysis,
                systematic_total: total(&systematics),
                systematics,
            };
            Result::Ok(Measured::new(open, phrase.as_deref()))
        })?;
        measured
            .warnings()
            .iter()
            .for_each(|warning| observer.warning(warning));
        Ok(measured)
    }
}
