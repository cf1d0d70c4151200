//! Files of either kind: events, or one table of mass bins.

use super::Analyzer;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::generator::Engine;
use crate::ntuple::binned::{BinnedTable, BinnedValues};
use crate::ntuple::{EventSource, InputOptions};
use std::path::Path;

impl Analyzer {
    /// Analyses files of events, or one table of cell yields or asymmetries with the file of its
    /// `covariance`. The columns tell them apart; `docs/input.md` describes both.
    pub fn files(
        &self,
        paths: &[impl AsRef<Path>],
        options: &InputOptions,
        covariance: Option<&Path>,
        engine: &Engine,
    ) -> Result<Analysis> {
        let first = paths.first().map(AsRef::as_ref);
        let Some(path) =
            first.filter(|path| covariance.is_some() || BinnedTable::is_binned(path, options))
        else {
            return self.events(&EventSource::open(paths, options)?, engine);
        };
        if paths.len() > 1 || *options != InputOptions::default() {
            return Err(Error::in_file(
                path,
                "a table of mass bins is read alone, and takes none of the flags for reading events",
            ));
        }
        let table = BinnedTable::read(path, covariance)?;
        if self.bins.as_ref().is_some_and(|bins| *bins != table.bins) {
            return Err(Error::in_file(
                path,
                "has its own mass bins, which differ from --bins",
            ));
        }
        let analyzer = self.clone().bins(table.bins);
        let outcome = match &table.values {
            BinnedValues::Yields(yields) => analyzer.cell_yields(yields, &table.covariance, engine),
            BinnedValues::Asymmetries(values) => {
                analyzer.asymmetries(values, &table.covariance, engine)
            }
        };
        outcome.map_err(|error| match error {
            Error::Input(cause) => Error::in_file(covariance.unwrap_or(path), cause),
            other => other,
        })
    }
}
