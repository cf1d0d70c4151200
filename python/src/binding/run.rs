//! The library's long calls.

use super::data::{Array, Model, Objective, Shown, Source, ToyStudy, shown};
use super::errors::{Result, with_keywords};
use super::reading::Reading;
use super::settings::{BToPi, Exporting, Fitting, Resampling, Studying, Toying, mass_bins};
use super::watcher::Watcher;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use semilep::b_to_pi::Fit;
use semilep::{Analysis, Convergence, Engine, Error, Event, Generator, Rates, Study};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A model, a seed, and the first and one past the last index of its events.
#[derive(FromPyObject)]
pub struct Sample(Model, u64, u64, u64);

#[derive(FromPyObject)]
pub enum Data {
    Events(Source),
    /// Files of events or of mass bins, and the file of a covariance.
    Files(Vec<PathBuf>, Reading, Option<PathBuf>),
    /// The rows of cell yields or asymmetries, and their flattened covariance.
    Binned(Vec<Vec<f64>>, Vec<f64>),
}

/// An engine, the warnings that it gave, and where a report goes.
#[pyclass(module = "semilep._native", frozen)]
pub struct Run {
    engine: Engine,
    watcher: Watcher,
    report: Option<(PathBuf, bool)>,
}

impl Run {
    fn deliver<T: std::fmt::Display + serde::Serialize>(
        &self,
        result: &T,
        write_report: fn(&T, &Path, bool) -> semilep::Result<()>,
    ) -> semilep::Result<Shown> {
        if let Some((folder, overwrite)) = &self.report {
            write_report(result, folder, *overwrite)?;
        }
        shown(result)
    }

    fn generator(&self, sample: Sample) -> semilep::Result<(Generator, Range<u64>)> {
        let Sample(model, seed, first, end) = sample;
        Ok((Generator::new(&model.0, seed, &self.engine)?, first..end))
    }
}

fn rows_of<const N: usize>(rows: &[Vec<f64>]) -> Option<Vec<[f64; N]>> {
    rows.iter().map(|row| row[..].try_into().ok()).collect()
}

#[pymethods]
impl Run {
    #[new]
    fn new(
        py: Python<'_>,
        backend: &str,
        threads: Option<usize>,
        report: Option<(PathBuf, bool)>,
    ) -> Result<Self> {
        if let Some((folder, overwrite)) = &report {
            semilep::check_report_folder(folder, *overwrite)?;
        }
        let watcher = Watcher::default();
        let mut engine = py.detach(|| Engine::new(backend.parse()?))?;
        if let Some(threads) = threads {
            engine = engine.with_threads(threads)?;
        }
        Ok(Self {
            engine: engine.with_observer(watcher.clone()),
            watcher,
            report,
        })
    }

    fn take_warnings(&self) -> Vec<String> {
        self.watcher
            .take_warnings()
            .iter()
            .map(|warning| with_keywords(warning))
            .collect()
    }

    fn drop_warnings(&self, unwanted: Vec<String>) {
        let all = self.watcher.take_warnings();
        let wanted = all
            .iter()
            .filter(|warning| !unwanted.contains(&with_keywords(warning)));
        wanted.for_each(|warning| semilep::Observer::warning(&self.watcher, warning));
    }

    fn rate<'py>(&self, py: Python<'py>, model: Model, points: Source) -> Result<Array<'py>> {
        let evaluate = || Rates::evaluate(&model.0, &points.0, &self.watcher);
        let rates = self.watcher.watch(py, evaluate)?;
        let values = rates.values().iter().map(|rate| rate.unwrap_or(f64::NAN));
        Ok(values.collect::<Vec<_>>().into_pyarray(py))
    }

    fn events<'py>(&self, py: Python<'py>, sample: Sample) -> Result<[(&str, Array<'py>); 5]> {
        let columns = self.watcher.watch(py, || {
            let (generator, range) = self.generator(sample)?;
            let events = generator.events(range)?;
            let column = |get: fn(Event) -> f64| events.iter().map(get).collect::<Vec<_>>();
            Ok([
                ("q2", column(|event| event.q2)),
                ("m_dpi", column(|event| event.m_dpi)),
                ("cos_theta", column(|event| event.cos_theta)),
                ("cos_theta_l", column(|event| event.cos_theta_l)),
                ("chi", column(|event| event.chi)),
            ])
        })?;
        Ok(columns.map(|(name, values)| (name, values.into_pyarray(py))))
    }

    fn count(&self, py: Python<'_>, sample: Sample, bins: Option<Vec<f64>>) -> Result<Shown> {
        self.watcher.watch(py, || {
            let (generator, range) = self.generator(sample)?;
            shown(&generator.count(range, &mass_bins(bins)?.unwrap_or_default())?)
        })
    }

    fn export(&self, py: Python<'_>, sample: Sample, path: PathBuf, how: Exporting) -> Result<()> {
        self.watcher.watch(py, || {
            let (generator, range) = self.generator(sample)?;
            generator.export(range, &how.options(&path)?).map(drop)
        })
    }

    fn merge(&self, py: Python<'_>, shards: Vec<PathBuf>, to: PathBuf, force: bool) -> Result<()> {
        let merge = || semilep::merge(&shards, &to, force, &self.watcher).map(drop);
        self.watcher.watch(py, merge)
    }

    fn analyze(&self, py: Python<'_>, data: Data, fitting: Fitting) -> Result<Shown> {
        self.watcher.watch(py, || {
            let (analyzer, engine) = (fitting.analyzer()?, &self.engine);
            let analysis = match data {
                Data::Events(source) => analyzer.events(&source.0, engine),
                Data::Files(paths, reading, covariance) => {
                    analyzer.files(&paths, &reading.options()?, covariance.as_deref(), engine)
                }
                Data::Binned(rows, covariance) => match (rows_of(&rows), rows_of(&rows)) {
                    (Some(yields), _) => analyzer.cell_yields(&yields, &covariance, engine),
                    (_, Some(values)) => analyzer.asymmetries(&values, &covariance, engine),
                    _ => Err(Error::Input(
                        "each mass bin needs 8 cell yields or 4 asymmetries".to_owned(),
                    )),
                },
            };
            self.deliver(&analysis?, Analysis::write_report)
        })
    }

    fn objective(&self, py: Python<'_>, source: Source, fitting: Fitting) -> Result<Objective> {
        self.watcher.watch(py, || {
            let analyzer = fitting.analyzer()?;
            analyzer.objective(&source.0, &self.engine).map(Objective)
        })
    }

    fn bootstrap(
        &self,
        py: Python<'_>,
        source: Option<Source>,
        events: u64,
        resampling: Resampling,
    ) -> Result<Shown> {
        self.watcher.watch(py, || {
            let options = resampling.options()?;
            let convergence = match source {
                Some(source) => options.events(&source.0, &self.engine),
                None => options.generated(events, &self.engine),
            };
            self.deliver(&convergence?, Convergence::write_report)
        })
    }

    fn study(&self, py: Python<'_>, studying: Studying, fitting: Fitting) -> Result<Shown> {
        self.watcher.watch(py, || {
            let options = studying.options(fitting.analyzer()?);
            self.deliver(&options.run(&self.engine)?, Study::write_report)
        })
    }

    fn toys(
        &self,
        py: Python<'_>,
        indices: (u64, u64),
        luminosity_fb: f64,
        toying: Toying,
        fitting: Fitting,
    ) -> Result<ToyStudy> {
        self.watcher.watch(py, || {
            let toys = toying.options(fitting.analyzer()?, luminosity_fb);
            toys.run(indices.0..indices.1, &self.engine).map(ToyStudy)
        })
    }

    fn summarise(&self, py: Python<'_>, study: &ToyStudy) -> Result<Shown> {
        let deliver = || self.deliver(&study.0, semilep::ToyStudy::write_report);
        self.watcher.watch(py, deliver)
    }

    fn b_to_pi(&self, py: Python<'_>, inputs: PathBuf, changes: BToPi) -> Result<Shown> {
        let fit = || self.deliver(&changes.inputs(&inputs)?.fit()?, Fit::write_report);
        self.watcher.watch(py, fit)
    }
}
