//! What is to be fitted: a measurement, or the samples of `analyze`. Data frames and models may stand for files.

use super::data::{Columns, Model, shared};
use super::errors::Result;
use super::reading::Reading;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use semilep::cli::{DataFiles, SampleFlags};
use semilep::{Analyzer, InMemory, MeasurementFile};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The data frames and the models, by the names that stand in place of their paths.
#[derive(FromPyObject)]
pub struct Held<'py>(
    BTreeMap<String, (Columns<'py>, Option<Model>)>,
    BTreeMap<String, Model>,
);

impl Held<'_> {
    fn in_memory(self) -> InMemory {
        let mut in_memory = InMemory::default();
        for (name, (columns, model)) in self.0 {
            in_memory.add_frame(name, shared(&columns), model.map(|model| model.0));
        }
        for (name, model) in self.1 {
            in_memory.add_model(name, model.0);
        }
        in_memory
    }
}

#[pyclass(module = "semilep._native", frozen, from_py_object)]
#[derive(Clone)]
pub struct Measurement(pub MeasurementFile);

#[pymethods]
impl Measurement {
    #[staticmethod]
    fn open(path: PathBuf) -> Result<Self> {
        Ok(Self(MeasurementFile::open(path)?))
    }

    #[staticmethod]
    fn of_keys(json: &str, held: Held<'_>) -> Result<Self> {
        Ok(Self(MeasurementFile::from_json(json, held.in_memory())?))
    }
}

#[derive(FromPyObject)]
pub enum Data {
    /// Events or a table of mass bins, and the file of a covariance.
    Files(Vec<PathBuf>, Option<PathBuf>),
    /// The rows of cell yields or asymmetries, and their flattened covariance.
    Binned(Vec<Vec<f64>>, Vec<f64>),
}

/// The data, the keywords for reading them, the keywords of the other samples as JSON, and what is in memory.
#[derive(FromPyObject)]
pub struct Samples<'py>(Data, Bound<'py, PyAny>, String, Held<'py>);

impl Samples<'_> {
    /// A function that gives them to an analyzer, and needs no Python to do so.
    pub fn describer(
        self,
    ) -> Result<impl FnOnce(Analyzer) -> semilep::Result<Analyzer> + Send + use<>> {
        const BINS: &str = "<bins>";
        let Self(data, reading, keywords, held) = self;
        let keywords: serde_json::Value = serde_json::from_str(&keywords)
            .map_err(|cause| PyTypeError::new_err(cause.to_string()))?;
        let flags: SampleFlags = serde_path_to_error::deserialize(keywords).map_err(|cause| {
            PyTypeError::new_err(format!("`{}`: {}", cause.path(), cause.inner()))
        })?;
        let mut in_memory = held.in_memory();
        let (files, covariance) = match data {
            Data::Files(files, covariance) => (files, covariance),
            Data::Binned(rows, covariance) => {
                in_memory.add_bins(BINS.to_owned(), &rows, &covariance)?;
                (vec![BINS.into()], None)
            }
        };
        let data = DataFiles {
            files,
            covariance,
            reading: reading.extract::<Reading>()?.options()?,
            in_memory,
        };
        Ok(move |analyzer| flags.describe(analyzer, data))
    }
}
