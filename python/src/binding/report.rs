//! A result's report, which is drawn only if a user looks at it.

use super::errors::Result;
use pyo3::prelude::*;
use semilep::Spelling;
use semilep::b_to_pi::Fit;
use semilep::{Analysis, Convergence, Measured, Significances, SpectrumFit, Study, ToyStudy};
use std::path::Path;

pub trait Reported: std::fmt::Display + serde::Serialize + Send + Sync + 'static {
    fn write(&self, folder: &Path, overwrite: bool) -> semilep::Result<()>;
    fn draw(&self) -> semilep::Result<semilep::Report>;
}

macro_rules! reported {
    ($($result:ty),*) => {$(
        impl Reported for $result {
            fn write(&self, folder: &Path, overwrite: bool) -> semilep::Result<()> {
                self.write_report(folder, overwrite)
            }

            fn draw(&self) -> semilep::Result<semilep::Report> {
                self.report()
            }
        }
    )*};
}

reported!(
    Analysis,
    Convergence,
    Fit,
    Measured,
    Significances,
    SpectrumFit,
    Study,
    ToyStudy
);

fn preview(result: &impl Reported, spelling: Spelling) -> semilep::Result<String> {
    spelling.within(|| Ok(result.draw()?.preview().to_string()))
}

/// Called, it gives the page and the figures as JSON.
#[pyclass(module = "semilep._native", frozen)]
pub struct Report(Box<dyn Fn() -> semilep::Result<String> + Send + Sync>);

impl Report {
    pub fn later(result: impl Reported, spelling: Spelling) -> Self {
        Self(Box::new(move || preview(&result, spelling)))
    }

    pub fn now(result: &impl Reported, spelling: Spelling) -> semilep::Result<Self> {
        let json = preview(result, spelling)?;
        Ok(Self(Box::new(move || Ok(json.clone()))))
    }
}

#[pymethods]
impl Report {
    fn __call__(&self, py: Python<'_>) -> Result<String> {
        Ok(py.detach(&self.0)?)
    }
}
