//! A measurement, from a file or from keys with data frames and models.

use super::data::{Columns, Model, shared};
use super::errors::Result;
use pyo3::prelude::*;
use semilep::{InMemory, MeasurementFile};
use std::collections::BTreeMap;
use std::path::PathBuf;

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
    fn of_keys(
        json: &str,
        frames: BTreeMap<String, (Columns<'_>, Option<Model>)>,
        models: BTreeMap<String, Model>,
    ) -> Result<Self> {
        let in_memory = InMemory {
            frames: frames
                .into_iter()
                .map(|(name, (columns, model))| (name, (shared(&columns), model.map(|own| own.0))))
                .collect(),
            models: models
                .into_iter()
                .map(|(name, model)| (name, model.0))
                .collect(),
        };
        Ok(Self(MeasurementFile::from_json(json, in_memory)?))
    }
}
