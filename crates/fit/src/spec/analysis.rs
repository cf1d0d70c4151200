//! From a resolved description to its samples' events, its experiment and its analysis.

use super::nuisances;
use super::resolve::Resolved;
use super::variation::Variation;
use crate::analysis::provenance::{InputFile, Provenance};
use crate::analysis::{Extent, FitResult, Vary, analyse_to};
use crate::methods::CombinedFit;
use crate::response::Dataset;
use semilep_core::error::Result;
use semilep_data::samples::Measurement;
use semilep_sampler::generator::Engine;

/// A fit of templates goes over its events several times. So many bytes of them stay in memory for that.
const KEPT_BYTES: u64 = 256 << 20;

impl Resolved {
    /// Reads and checks all samples, for a fit with the nuisance parameters among its `variations`.
    pub fn datasets(&self, variations: &[Variation], engine: &Engine) -> Result<Vec<Dataset>> {
        let (mut samples, mut varied) = (self.samples.clone(), Vec::new());
        let mut bytes = if self.settings.method().capabilities().has_templates() {
            KEPT_BYTES
        } else {
            0
        };
        for (index, sample) in samples.iter_mut().enumerate() {
            varied.push(nuisances::of_sample(sample, index, variations)?);
            sample
                .sources_mut()
                .for_each(|source| source.keep_within(&mut bytes));
        }
        let mut measurement = Measurement::read(&samples, &self.settings, engine)?;
        measurement.warnings.extend_from_slice(&self.warnings);
        let datasets = Dataset::all(measurement, &self.settings, varied, engine.observer())?;
        match variations.iter().any(|variation| variation.is_fitted) {
            true => engine
                .install(|| nuisances::with_factors(datasets, &self.settings, engine.observer())),
            false => Ok(datasets),
        }
    }

    /// As [`Self::datasets`]. Samples without data get the events that they state.
    pub fn experiment(&self, variations: &[Variation], engine: &Engine) -> Result<CombinedFit> {
        let observer = engine.observer();
        let filled = |dataset: Dataset| match dataset.sample.has_data() {
            true => Ok(dataset),
            false => dataset.scaled(1.0, observer),
        };
        let datasets = self.datasets(variations, engine)?.into_iter().map(filled);
        let datasets = datasets.collect::<Result<_>>()?;
        engine.install(|| CombinedFit::new(datasets, self.settings.method(), observer))
    }

    /// The analysis with its provenance and its recipe, and the experiment with the fitted shape.
    /// `command` is the command line, if there was one. Only the warnings about the input are announced yet.
    pub fn analyse(
        &self,
        variations: &[Variation],
        extent: Extent,
        command: &[String],
        vary: &mut Vary<'_>,
        engine: &Engine,
    ) -> Result<(FitResult, CombinedFit)> {
        let (observer, blind) = (engine.observer(), extent == Extent::Blind);
        let experiment = self.experiment(variations, engine)?;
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
            engine.install(|| analyse_to(extent, &experiment, &self.settings, vary, observer))?;
        let of_theory = variations
            .iter()
            .filter(|variation| !variation.is_stated)
            .flat_map(Variation::parameters);
        let of_theory = Vec::from_iter(of_theory.map(|(name, _)| name));
        for parameter in analysis
            .likelihood_file
            .iter_mut()
            .flat_map(|file| &mut file.layout.parameters)
        {
            parameter.is_theory = parameter.is_systematic && of_theory.contains(&parameter.title);
        }
        analysis.recipe = self.recipe(&provenance.settings, blind);
        analysis.provenance = Some(provenance);
        Ok((analysis, experiment))
    }
}
