//! The keywords for reading events, as the library's options.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use semilep::{Error, InputOptions, Result};

/// The keywords as JSON. Their types are right, but their values may not be.
pub struct Reading(String);

impl<'py> FromPyObject<'_, 'py> for Reading {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (py, given) = (object.py(), object.cast::<PyDict>()?);
        let dumps = py.import("json")?.getattr("dumps")?;
        // One by one, since serde's message does not name the key.
        for (key, value) in given.iter() {
            let alone = dumps.call1(([(&key, value)].into_py_dict(py)?,))?;
            if let Err(Error::Input(cause)) = Self(alone.extract()?).options()
                && cause.starts_with("invalid type")
            {
                return Err(PyTypeError::new_err(format!("`{key}`: {cause}")));
            }
        }
        Ok(Self(dumps.call1((object,))?.extract()?))
    }
}

impl Reading {
    pub fn options(self) -> Result<InputOptions> {
        let refuse = |cause: serde_json::Error| Error::Input(cause.to_string());
        // By way of a value, so that a message names no line and column.
        serde_json::from_str(&self.0)
            .and_then(serde_json::from_value)
            .map_err(refuse)
    }
}
