//! The calls that analyse data: events, binned values, or files of either.

use super::builder::Analyzer;
use crate::error::{Error, Result};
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
        let analysis =
            engine.install(|| analyse(&experiment, &self.settings, engine.observer()))?;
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
        let first = paths.first().map(AsRef::as_ref);
        let Some(path) = first.filter(|path| covariance.is_some() || Binned::is_in(path, options))
        else {
            return self.events(&EventSource::open(paths, options)?, engine);
        };
        if paths.len() > 1 || *options != InputOptions::default() {
            return Err(Error::in_file(
                path,
                "a table of mass bins is read alone, and takes none of the settings for reading events",
            ));
        }
        let table = Binned::read(path, covariance)?;
        if self.settings.bins.is_some() && self.settings.bins != table.bins {
            return Err(Error::in_file(
                path,
                "has its own mass bins, which differ from ‹bins›",
            ));
        }
        self.analysis(Some(DataInput::Binned(table)), engine)
            .map_err(|error| match error {
                Error::Input(cause) => Error::in_file(covariance.unwrap_or(path), cause),
                other => other,
            })
    }
}
