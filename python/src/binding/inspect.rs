//! What a file holds.

use super::data::{Shown, shown};
use super::errors::Result;
use super::watcher::Watcher;
use pyo3::prelude::*;
use semilep::Inspection;
use std::path::PathBuf;

#[pyfunction]
pub fn inspect(py: Python<'_>, path: PathBuf, table: Option<String>) -> Result<Shown> {
    let watcher = Watcher::default();
    watcher.watch(py, || {
        shown(&Inspection::read(&path, table.as_deref(), &watcher)?)
    })
}
