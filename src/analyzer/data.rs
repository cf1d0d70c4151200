//! The calls that analyse data: events, or binned values.

use super::builder::Analyzer;
use crate::analysis::Analysis;
use semilep_core::error::{Error, Result};
use semilep_data::ntuple::EventSource;
use semilep_data::samples::DataInput;
use semilep_data::samples::binned::{Binned, Values};
use semilep_fit::analysis::Extent;
use semilep_sampler::generator::Engine;

impl Analyzer {
    pub(crate) fn with_data(&self, data: DataInput) -> Result<Self> {
        let mut analyzer = self.clone();
        let name = analyzer.spec.in_memory.hold_data(data);
        let [sample] = &mut analyzer.spec.samples[..] else {
            return Err(Error::input(
                "these data are one sample's, and the analyzer is of a measurement with several",
            ));
        };
        (sample.data, sample.events) = (Some(name.into()), None);
        Ok(analyzer)
    }

    /// Analyses samples that have their data.
    #[doc(hidden)]
    pub fn run(&self, engine: &Engine) -> Result<Analysis> {
        let engine = &engine.without_repeats();
        let resolved = self.spec.resolve()?;
        let table = resolved
            .samples
            .iter()
            .find_map(|sample| match &sample.data {
                Some(DataInput::Binned(table)) => table.files.last(),
                _ => None,
            });
        let analysed = resolved.analyse(
            &resolved.variations()?,
            Extent::Usual,
            &self.command,
            &mut |_, _| Ok(None),
            engine,
        );
        let (analysis, _) = analysed.map_err(|error| match (error, table) {
            (Error::Input(cause), Some(path)) => Error::in_file(path, cause),
            (other, _) => other,
        })?;
        analysis
            .warnings
            .iter()
            .for_each(|warning| engine.observer().warning(warning));
        Ok(Analysis(analysis))
    }

    fn binned(&self, values: Values, covariance: &[f64], engine: &Engine) -> Result<Analysis> {
        let data = DataInput::Binned(Binned::in_memory(values, covariance));
        self.with_data(data)?.run(engine)
    }

    /// Analyses events, with or without weights. They are streamed, unless the method needs them all.
    pub fn events(&self, source: &EventSource, engine: &Engine) -> Result<Analysis> {
        self.with_data(DataInput::Events(source.clone()))?
            .run(engine)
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
}
