//! The library's long calls.

use super::data::{Array, Model, Objective, Shown, Source, ToyStudy, shown};
use super::errors::Result;
use super::measurement::{Measurement, Samples};
use super::report::{Report, Reported};
use super::settings::{
    BToPi, Density, Exporting, Fitting, Normalising, Resampling, Scanning, Studying, Toying,
    Weighting, mass_bins,
};
use super::watcher::Watcher;
use numpy::{IntoPyArray, ToPyArray};
use pyo3::prelude::*;
use semilep::{
    Engine, Error, Event, Generator, Inspection, MeasurementFile, Observer, Rates, SampleDensity,
    Spectrum, Spelling,
};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

/// A model, a seed, and the first and one past the last index of its events.
#[derive(FromPyObject)]
pub struct Sample(Model, u64, u64, u64);

#[derive(FromPyObject)]
pub enum SpectrumData {
    File(PathBuf),
    Rows(Vec<[f64; 4]>),
}

/// A result's JSON and text, and its report.
type Delivered = (Shown, Report);

/// An engine, the warnings that it gave, and where a report goes.
#[pyclass(module = "semilep._native", frozen)]
pub struct Run {
    engine: Engine,
    watcher: Watcher,
    report: Option<(PathBuf, bool)>,
}

impl Run {
    fn write(&self, result: &impl Reported) -> semilep::Result<Shown> {
        if let Some((folder, overwrite)) = &self.report {
            result.write(folder, *overwrite)?;
        }
        shown(result)
    }

    fn deliver(&self, result: impl Reported) -> semilep::Result<Delivered> {
        Ok((
            self.write(&result)?,
            Report::later(result, self.watcher.spelling),
        ))
    }

    fn without_detector(&self, model: &Model) -> semilep::Model {
        let ideal = model.0.without_detector();
        if ideal != model.0 {
            self.watcher
                .warning("this function does not apply the model's `detector`");
        }
        ideal
    }

    fn generator(&self, sample: Sample) -> semilep::Result<(Generator, Range<u64>)> {
        let Sample(model, seed, first, end) = sample;
        Ok((Generator::new(&model.0, seed, &self.engine)?, first..end))
    }
}

#[pymethods]
impl Run {
    #[new]
    fn new(
        py: Python<'_>,
        backend: &str,
        threads: Option<usize>,
        report: Option<(PathBuf, bool)>,
        of_measurement: bool,
        progress: Option<(Py<PyAny>, Duration)>,
    ) -> Result<Self> {
        let spelling = match of_measurement {
            true => Spelling::KeywordsAndKeys,
            false => Spelling::Keywords,
        };
        let open = || {
            if let Some((folder, overwrite)) = &report {
                semilep::check_report_folder(folder, *overwrite)?;
            }
            let engine = Engine::new(backend.parse()?)?;
            match threads {
                Some(threads) => engine.with_threads(threads),
                None => Ok(engine),
            }
        };
        let (engine, watcher) = (
            py.detach(|| spelling.within(open))?,
            Watcher::new(spelling, progress),
        );
        Ok(Self {
            engine: engine.with_observer(watcher.clone()),
            watcher,
            report,
        })
    }

    fn take_warnings(&self) -> Vec<String> {
        self.watcher.take_warnings()
    }

    fn drop_warnings(&self, unwanted: Vec<String>) {
        let all = self.watcher.take_warnings();
        let wanted = all.iter().filter(|warning| !unwanted.contains(warning));
        wanted.for_each(|warning| self.watcher.warning(warning));
    }

    /// For work that is done elsewhere.
    fn progress(&self, py: Python<'_>, task: &str, done: u64, total: u64) -> PyResult<()> {
        self.watcher.progress(task, done, total);
        self.watcher.show_progress(py)
    }

    fn inspect(&self, py: Python<'_>, path: PathBuf, table: Option<String>) -> Result<Shown> {
        let read = || shown(&Inspection::read(&path, table.as_deref(), &self.watcher)?);
        self.watcher.watch(py, read)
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

    fn merge(
        &self,
        py: Python<'_>,
        shards: Vec<PathBuf>,
        to: PathBuf,
        force: bool,
    ) -> Result<Shown> {
        let merge = || shown(&semilep::merge(&shards, &to, force, &self.watcher)?);
        self.watcher.watch(py, merge)
    }

    fn analyze(&self, py: Python<'_>, samples: Samples<'_>, fitting: Fitting) -> Result<Delivered> {
        let describe = samples.describer()?;
        self.watcher.watch(py, || {
            let analyzer = describe(fitting.analyzer(&self.engine)?)?;
            self.deliver(analyzer.run(&self.engine)?)
        })
    }

    fn objective(
        &self,
        py: Python<'_>,
        samples: Samples<'_>,
        fitting: Fitting,
    ) -> Result<Objective> {
        let describe = samples.describer()?;
        self.watcher.watch(py, || {
            let analyzer = describe(fitting.analyzer(&self.engine)?)?;
            analyzer.objective_of_samples(&self.engine).map(Objective)
        })
    }

    fn bootstrap(
        &self,
        py: Python<'_>,
        source: Option<Source>,
        events: u64,
        resampling: Resampling,
    ) -> Result<Delivered> {
        self.watcher.watch(py, || {
            let options = resampling.options()?;
            let convergence = match source {
                Some(source) => options.events(&source.0, &self.engine),
                None => options.generated(events, &self.engine),
            };
            self.deliver(convergence?)
        })
    }

    fn study(&self, py: Python<'_>, studying: Studying, fitting: Fitting) -> Result<Delivered> {
        self.watcher.watch(py, || {
            let options = studying.options(fitting.analyzer(&self.engine)?);
            self.deliver(options.run(&self.engine)?)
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
            let toys = toying.options(fitting.analyzer(&self.engine)?, luminosity_fb);
            toys.run(indices.0..indices.1, &self.engine).map(ToyStudy)
        })
    }

    fn read_toys(&self, py: Python<'_>, paths: Vec<PathBuf>) -> Result<ToyStudy> {
        let read = || semilep::ToyStudy::read(&paths, &self.watcher).map(ToyStudy);
        self.watcher.watch(py, read)
    }

    fn summarise(&self, py: Python<'_>, study: &ToyStudy) -> Result<Delivered> {
        // The report is made now, so that it need not hold every toy.
        let deliver = || {
            Ok((
                self.write(&study.0)?,
                Report::now(&study.0, self.watcher.spelling)?,
            ))
        };
        self.watcher.watch(py, deliver)
    }

    fn significance(
        &self,
        py: Python<'_>,
        scanning: Scanning,
        fitting: Fitting,
    ) -> Result<Delivered> {
        self.watcher.watch(py, || {
            let scan = scanning.options(fitting.analyzer(&self.engine)?);
            self.deliver(scan.run(&self.engine)?)
        })
    }

    fn measure(
        &self,
        py: Python<'_>,
        measurement: Measurement,
        fitting: Fitting,
        unblind: bool,
        systematics: bool,
    ) -> Result<Delivered> {
        self.watcher.watch(py, || {
            let file = fitting
                .apply(measurement.0)?
                .unblind(unblind)
                .systematics(systematics);
            self.deliver(file.run(&self.engine)?)
        })
    }

    fn write_example(
        &self,
        py: Python<'_>,
        folder: PathBuf,
        seed: u64,
        force: bool,
    ) -> Result<PathBuf> {
        let write = || MeasurementFile::write_example(&folder, seed, force, &self.engine);
        self.watcher.watch(py, write)
    }

    /// The sets of weights come back unless they go to an `output`, which may be overwritten or not.
    fn reweight<'py>(
        &self,
        py: Python<'py>,
        source: Source,
        densities: (Option<Density>, Model),
        weighting: Weighting,
        output: Option<(PathBuf, bool)>,
    ) -> Result<(Shown, Vec<(String, Array<'py>)>)> {
        let (from, to) = densities;
        let reweighted = self.watcher.watch(py, || {
            let from = Density::of(from)?.unwrap_or(SampleDensity::Stored);
            let reweighting = weighting.options(from, &self.without_detector(&to));
            match output {
                Some((path, force)) => reweighting.write(&source.0, &path, force, &self.engine),
                None => reweighting.compute(&source.0, &self.engine),
            }
        })?;
        let sets = reweighted
            .weights()
            .map(|(name, values)| (name.to_owned(), values.to_pyarray(py)));
        Ok((shown(&reweighted)?, sets.collect()))
    }

    fn spectrum(
        &self,
        py: Python<'_>,
        data: (Option<SpectrumData>, Option<f64>, bool),
        model: Model,
        normalising: Normalising,
    ) -> Result<Delivered> {
        let (data, total, yields) = data;
        self.watcher.watch(py, || {
            let spectrum = match (data, total) {
                (None, total) => Spectrum::belle_2022(total),
                (Some(SpectrumData::File(path)), Some(total)) => {
                    Spectrum::read(&path, total, yields)
                }
                (Some(SpectrumData::Rows(rows)), Some(total)) => {
                    Spectrum::new(&rows, total, yields)
                }
                (Some(_), None) => Err(Error::Input(
                    "a spectrum of your own needs `total`".to_owned(),
                )),
            }?;
            let fit = spectrum.fit(&self.without_detector(&model), &normalising.options())?;
            fit.warnings()
                .iter()
                .for_each(|warning| self.watcher.warning(warning));
            self.deliver(fit)
        })
    }

    fn b_to_pi(&self, py: Python<'_>, inputs: PathBuf, changes: BToPi) -> Result<Delivered> {
        let fit = || self.deliver(changes.inputs(&inputs)?.fit()?);
        self.watcher.watch(py, fit)
    }
}
