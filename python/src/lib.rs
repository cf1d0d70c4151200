//! The private extension module under the Python package. It passes arguments on, and no more.

mod binding {
    pub mod data;
    pub mod errors;

    pub mod measurement;
    pub mod reading;
    pub mod report;
    pub mod run;
    pub mod settings;
    pub mod watcher;
}

#[pyo3::pymodule(name = "_native")]
mod native {
    use pyo3::prelude::*;
    use std::ffi::OsString;

    #[pymodule_export]
    use crate::binding::{
        data::{Model, Objective, Source, ToyStudy},
        measurement::Measurement,
        report::Report,
        run::Run,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const MOST_ROUNDS: usize = semilep::SignificanceScan::MOST_ROUNDS;

    #[pyfunction]
    fn command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| semilep::cli::execute(arguments))
    }

    /// The JSON of `semilep devices`.
    #[pyfunction]
    fn devices(py: Python<'_>) -> crate::binding::errors::Result<String> {
        let devices = py.detach(semilep::Devices::find);
        Ok(crate::binding::data::shown(&devices)?.0)
    }
}
