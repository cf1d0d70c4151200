//! The library's handles as Python objects.

use super::errors::Result;
use super::reading::Reading;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use semilep::{Error, EventSource, Spelling};
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

pub type Array<'py> = Bound<'py, PyArray1<f64>>;

/// A result's JSON and its text.
pub type Shown = (String, String);

pub fn shown(result: &(impl Display + serde::Serialize)) -> semilep::Result<Shown> {
    let json = serde_json::to_string(result);
    let json = json.map_err(|cause| Error::Computation(cause.to_string()))?;
    Ok((json, result.to_string()))
}

pub fn copied(array: &PyReadonlyArray1<'_, f64>) -> Vec<f64> {
    array.as_array().to_vec()
}

pub type Columns<'py> = Vec<(String, PyReadonlyArray1<'py, f64>)>;

pub fn shared(columns: &Columns<'_>) -> Arc<[(String, Vec<f64>)]> {
    columns
        .iter()
        .map(|(name, values)| (name.clone(), copied(values)))
        .collect()
}

pub fn borrowed(settings: &[(String, String)]) -> Vec<(&str, &str)> {
    let pairs = settings.iter();
    pairs.map(|(key, value)| (&**key, &**value)).collect()
}

#[pyclass(module = "semilep._native", frozen, eq, from_py_object)]
#[derive(Clone, PartialEq)]
pub struct Model(pub semilep::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, toml: &str) -> Result<Self> {
        Ok(Self(py.detach(|| semilep::Model::from_toml(toml))?))
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Ok(Self(py.detach(|| semilep::Model::from_file(path, &[]))?))
    }

    fn replace(&self, py: Python<'_>, settings: Vec<(String, String)>) -> Result<Self> {
        Ok(Self(py.detach(|| self.0.with(&borrowed(&settings)))?))
    }

    fn to_toml(&self) -> String {
        self.0.to_toml()
    }

    fn shown(&self, py: Python<'_>) -> Result<Shown> {
        Ok(py.detach(|| shown(&self.0))?)
    }
}

#[pyclass(module = "semilep._native", frozen, from_py_object)]
#[derive(Clone)]
pub struct Source(pub EventSource);

#[pymethods]
impl Source {
    #[staticmethod]
    fn open(py: Python<'_>, paths: Vec<PathBuf>, reading: Reading) -> Result<Self> {
        let options = reading.options()?;
        let open = || Spelling::Keywords.within(|| EventSource::open(&paths, &options));
        Ok(Self(py.detach(open)?))
    }

    #[staticmethod]
    fn of_columns(columns: Columns<'_>, model: Option<Model>, reading: Reading) -> Result<Self> {
        let model = model.map(|model| model.0);
        let options = reading.options()?;
        let open = || EventSource::from_shared(shared(&columns), model, &options);
        Ok(Self(Spelling::Keywords.within(open)?))
    }

    fn model(&self) -> Option<Model> {
        self.0.model().cloned().map(Model)
    }
}

#[pyclass(module = "semilep._native", frozen)]
pub struct Objective(pub semilep::Objective);

#[pymethods]
impl Objective {
    fn at_pole(&self, mass: f64, width: f64) -> Result<f64> {
        Ok(self.0.at_pole(mass, width)?)
    }

    fn masses<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.0.masses().into_pyarray(py)
    }

    fn at_phase_shift(&self, delta0_deg: PyReadonlyArray1<'_, f64>) -> Result<f64> {
        Ok(self.0.at_phase_shift(&copied(&delta0_deg))?)
    }
}

#[pyclass(module = "semilep._native", frozen)]
pub struct ToyStudy(pub semilep::ToyStudy);

#[pymethods]
impl ToyStudy {
    #[staticmethod]
    fn merge(py: Python<'_>, parts: Vec<pyo3::pybacked::PyBackedBytes>) -> Result<Self> {
        let merge = || {
            let parts = parts.iter().map(|part| semilep::ToyStudy::from_bytes(part));
            semilep::ToyStudy::merge(parts.collect::<semilep::Result<Vec<_>>>()?)
        };
        Ok(Self(py.detach(merge)?))
    }

    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.to_bytes())
    }

    fn warnings(&self) -> Vec<String> {
        Spelling::Keywords.within(|| self.0.warnings())
    }

    fn columns<'py>(&self, py: Python<'py>) -> Vec<(String, Array<'py>)> {
        let columns = py.detach(|| self.0.columns()).into_iter().flatten();
        columns
            .map(|(name, values)| (name, values.into_pyarray(py)))
            .collect()
    }
}
