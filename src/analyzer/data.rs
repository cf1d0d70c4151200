//! The calls that analyse data: events, binned values, or files of either.

use super::builder::Analyzer;
use super::recipe;
use crate::error::{Error, Result};
use crate::fit::provenance::Provenance;
use crate::fit::{Analysis, analyse};
use crate::generator::Engine;
use crate::measurement::DataInput;
use crate::measurement::binned::{Binned, Values};
use crate::methods::Experiment;
use crate::ntuple::{EventSource, InputOptions};
use std::path::Path;

impl Analyzer {
    pub(crate) fn experiment(
        &self,
        data: Option<DataInput>,
        engine: &Engine,
    ) -> Result<Experiment> {
        let datasets = self.datasets(data, engine)?;
        engine.install(|| Experiment::new(datasets, self.settings.method(), engine.observer()))
    }

    pub(crate) fn analysis(&self, data: Option<DataInput>, engine: &Engine) -> Result<Analysis> {
        let experiment = self.experiment(data, engine)?;
        let provenance = Provenance::new(
            &experiment.datasets,
            &self.settings,
            &self.command,
            engine.observer(),
        )?;
        let mut analysis =
            engine.install(|| analyse(&experiment, &self.settings, engine.observer()))?;
        analysis.recipe =
            recipe::of_samples(&experiment.datasets, &provenance.settings).unwrap_or_default();
        analysis.provenance = Some(provenance);
        analysis
            .warnings
            .iter()
            .for_each(|warning| engine.observer().warning(warning));
        Ok(analysis)
    }

    fn binned(&self, values: Values, covariance: &[f64], engine: &Engine) -> Result<Analysis> {
        self.analysis(
            Some(DataInput::Binned(Binned {
                bins: None,
                values,
                covariance: covariance.to_vec(),
                files: Vec::new(),
            })),
            engine,
        )
    }

    /// Analyses events, with or without weights. They are streamed, unless the method needs them all.
    pub fn events(&self, source: &EventSource, engine: &Engine) -> Result<Analysis> {
        self.analysis(Some(DataInput::Events(source.clone())), engine)
    }

    /// Analyses A(sinχ), A(cosθℓ cosχ), A(cosχ) and A(cosθℓ sinχ) of each mass bin.
    ///
    /// `covariance` holds the rows of the matrix of all of them, in that order, bin after bin.
    pub fn asymmetries(
        &self,
        values: &[[f64; 4]],
        covariance: &[f64],
        engine: &Engine,
    ) -> Result<Analysis> {
        self.binned(Values::Asymmetries(values.to_vec()), covariance, engine)
    }

    /// Analyses the yields, background-subtracted or not, in the eight sign cells of each mass bin.
    ///
    /// A cell's index is 4\[cosθℓ ≥ 0\] + 2\[cosχ ≥ 0\] + \[sinχ ≥ 0\]. `covariance` holds the rows of
    /// the matrix of all cells, bin after bin.
    pub fn cell_yields(
        &self,
        yields: &[[f64; 8]],
        covariance: &[f64],
        engine: &Engine,
    ) -> Result<Analysis> {
        self.binned(Values::Yields(yields.to_vec()), covariance, engine)
    }

    /// Analyses files of events, or one table of cell yields, asymmetries or phases with the file of its
    /// `covariance`. The columns tell them apart; `docs/input.md` describes them.
    pub fn files(
        &self,
        paths: &[impl AsRef<Path>],
        options: &InputOptions,
        covariance: Option<&Path>,
        engine: &Engine,
    ) -> Result<Analysis> {
        let data = DataInput::open(paths, options, covariance, self.settings.bins.as_ref())?;
        let table = match &data {
            DataInput::Binned(table) => table.files.last().cloned(),
            DataInput::Events(_) => None,
        };
        self.analysis(Some(data), engine)
            .map_err(|error| match (error, table) {
                (Error::Input(cause), Some(path)) => Error::in_file(&path, cause),
                (other, _) => other,
            })
    }
}
