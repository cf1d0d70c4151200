//! From a resolved description to its samples' events, its experiment and its analysis.

use super::resolve::Resolved;
use crate::analysis::provenance::{InputFile, Provenance};
use crate::analysis::{Extent, FitResult, analyse_to};
use crate::methods::CombinedFit;
use crate::response::Dataset;
use crate::response::folding::AsimovData;
use semilep_core::error::Result;
use semilep_data::samples::Measurement;
use semilep_sampler::generator::Engine;

impl Resolved {
    /// Reads and checks all samples. Their data are replaced by the `given` counts, if there are any.
    pub fn datasets(&self, given: &[AsimovData], engine: &Engine) -> Result<Vec<Dataset>> {
        let mut measurement = Measurement::read(&self.samples, &self.settings, engine)?;
        measurement.warnings.extend_from_slice(&self.warnings);
        Dataset::all(measurement, &self.settings, given, engine.observer())
    }

    /// As [`Self::datasets`]. Samples without data get the events that they state.
    pub fn experiment(&self, given: &[AsimovData], engine: &Engine) -> Result<CombinedFit> {
        let observer = engine.observer();
        let filled = |dataset: Dataset| match dataset.sample.has_data() {
            true => Ok(dataset),
            false => dataset.scaled(1.0, observer),
        };
        let datasets = self.datasets(given, engine)?.into_iter().map(filled);
        let datasets = datasets.collect::<Result<_>>()?;
        engine.install(|| CombinedFit::new(datasets, self.settings.method(), observer))
    }

    /// The analysis with its provenance and its recipe, and the experiment with the fitted shape.
    /// `command` is the command line, if there was one. Only the warnings about the input are announced yet.
    pub fn analyse(
        &self,
        extent: Extent,
        command: &[String],
        engine: &Engine,
    ) -> Result<(FitResult, CombinedFit)> {
        let (observer, blind) = (engine.observer(), extent == Extent::Blind);
        let experiment = self.experiment(&[], engine)?;
        let mut provenance =
            Provenance::new(&experiment.datasets, &self.settings, command, observer)?;
        let mut descriptions = self.spec.model_files();
        // The hash of the measurement file would test a guess of the phrase.
        descriptions.extend(self.spec.origin.file().filter(|_| !blind).map(Into::into));
        for path in &descriptions {
            provenance
                .inputs
                .push(InputFile::new(path, "description", None, observer)?);
        }
        let (mut analysis, experiment) =
            engine.install(|| analyse_to(extent, &experiment, &self.settings, observer))?;
        analysis.recipe = self.recipe(&provenance.settings, blind);
        analysis.provenance = Some(provenance);
        Ok((analysis, experiment))
    }
}
