//! Keyword arguments as the library's options. Whatever is left out keeps the library's default.

use super::data::{Model, borrowed};
use super::measurement::Measurement;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use semilep::b_to_pi::Inputs;
use semilep::{
    Analyzer, BootstrapOptions, Engine, Export, MassBins, MeasurementFile, Result, Reweighting,
    SampleDensity, SignificanceScan, SpectrumOptions, StudyOptions, Toys,
};
use std::path::{Path, PathBuf};

/// Declares a struct that is read from a dictionary in which every key is optional.
macro_rules! keywords {
    ($name:ident { $($key:ident: $kind:ty),* $(,)? }) => {
        pub struct $name {
            $($key: Option<$kind>),*
        }

        impl<'py> FromPyObject<'_, 'py> for $name {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                let given = object.cast::<PyDict>()?;
                for key in given.keys() {
                    if !(key.extract::<&str>().is_ok_and(|key| [$(stringify!($key)),*].contains(&key))) {
                        return Err(PyTypeError::new_err(format!("unexpected keyword argument {key:?}")));
                    }
                }
                Ok(Self { $($key: keyword(&given, stringify!($key))?),* })
            }
        }
    };
}

fn keyword<'py, T: FromPyObjectOwned<'py>>(
    given: &Bound<'py, PyDict>,
    key: &str,
) -> PyResult<Option<T>> {
    let Some(value) = given.get_item(key)? else {
        return Ok(None);
    };
    value.extract::<T>().map(Some).map_err(|cause| {
        let cause: PyErr = cause.into();
        PyTypeError::new_err(format!("`{key}`: {}", cause.value(given.py())))
    })
}

trait Builder: Sized {
    fn maybe<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<T> Builder for T {}

fn parsed<T: std::str::FromStr<Err = semilep::Error>>(text: Option<String>) -> Result<Option<T>> {
    text.map(|text| text.parse()).transpose()
}

pub fn mass_bins(edges: Option<Vec<f64>>) -> Result<Option<MassBins>> {
    edges.map(|edges| MassBins::new(&edges)).transpose()
}

/// How a sample was generated.
#[derive(FromPyObject)]
pub enum Density {
    Model(Model),
    /// As the flag `--accepted-from` has it.
    Text(String),
    GeneratorLevel(super::data::Source),
}

impl Density {
    pub fn of(given: Option<Self>) -> Result<Option<SampleDensity>> {
        let parse = |density| match density {
            Self::Model(model) => Ok(SampleDensity::Model(model.0)),
            Self::Text(text) => text.parse(),
            Self::GeneratorLevel(source) => Ok(SampleDensity::GeneratorLevel(
                semilep::GeneratorLevel::new(source.0),
            )),
        };
        given.map(parse).transpose()
    }
}

keywords!(Fitting {
    settings: Vec<(String, String)>,
    model: Model,
    measurement: Measurement,
});

impl Fitting {
    /// `file`, with its keys replaced by the settings.
    pub fn apply(&self, file: MeasurementFile) -> Result<MeasurementFile> {
        file.with(&borrowed(self.settings.as_deref().unwrap_or_default()))
    }

    pub fn analyzer(mut self, engine: &Engine) -> Result<Analyzer> {
        if let Some(measurement) = self.measurement.take() {
            return self.apply(measurement.0)?.expected(engine);
        }
        let analyzer = Analyzer::new().with(&borrowed(&self.settings.unwrap_or_default()))?;
        Ok(analyzer.maybe(self.model.map(|model| model.0), Analyzer::model))
    }
}

keywords!(Scanning {
    luminosities: Vec<f64>,
    events_per_fb: f64,
    plain_toys: u64,
    search: bool,
    in_rounds: bool,
});

impl Scanning {
    pub fn options(self, analyzer: Analyzer) -> SignificanceScan {
        SignificanceScan::new(analyzer)
            .maybe(self.luminosities.as_deref(), SignificanceScan::luminosities)
            .maybe(self.events_per_fb, SignificanceScan::events_per_fb)
            .maybe(self.plain_toys, SignificanceScan::plain_toys)
            .maybe(self.search, SignificanceScan::search)
            .maybe(self.in_rounds, SignificanceScan::in_rounds)
    }
}

keywords!(Weighting {
    form_factor_variations: bool,
    keep_luminosity: bool,
});

impl Weighting {
    pub fn options(self, from: SampleDensity, to: &semilep::Model) -> Reweighting {
        Reweighting::new(from, to)
            .maybe(
                self.form_factor_variations,
                Reweighting::form_factor_variations,
            )
            .maybe(self.keep_luminosity, Reweighting::keep_luminosity)
    }
}

keywords!(Normalising {
    fix_d_wave: bool,
    observed: f64,
    observed_error: f64,
    observed_range: [f64; 2],
});

impl Normalising {
    pub fn options(self) -> SpectrumOptions {
        SpectrumOptions::default()
            .maybe(self.fix_d_wave, SpectrumOptions::fix_d_wave)
            .maybe(self.observed, |all, events| {
                all.observed(events, self.observed_error)
            })
            .maybe(self.observed_range, |all, [low, high]| {
                all.observed_range(low, high)
            })
    }
}

keywords!(Studying {
    events: u64,
    replicas: u64,
    luminosities: Vec<f64>,
    events_per_fb: f64,
    exact: bool,
    model_uncertainty: bool,
});

impl Studying {
    pub fn options(self, analyzer: Analyzer) -> StudyOptions {
        StudyOptions::new(analyzer)
            .maybe(self.events, StudyOptions::events)
            .maybe(self.replicas, StudyOptions::replicas)
            .maybe(self.luminosities.as_deref(), StudyOptions::luminosities)
            .maybe(self.events_per_fb, StudyOptions::events_per_fb)
            .maybe(self.exact, StudyOptions::exact)
            .maybe(self.model_uncertainty, StudyOptions::model_uncertainty)
    }
}

keywords!(Resampling {
    model: Model,
    bins: Vec<f64>,
    seed: u64,
    replicas: u64,
    precision: f64,
});

impl Resampling {
    pub fn options(self) -> Result<BootstrapOptions> {
        Ok(BootstrapOptions::default()
            .maybe(self.model.map(|model| model.0), BootstrapOptions::model)
            .maybe(mass_bins(self.bins)?, BootstrapOptions::bins)
            .maybe(self.seed, BootstrapOptions::seed)
            .maybe(self.replicas, BootstrapOptions::replicas)
            .maybe(self.precision, BootstrapOptions::precision))
    }
}

keywords!(Toying {
    events_per_fb: f64,
    cells: bool,
    keep_results: bool,
    checkpoint_every: std::time::Duration,
    output: (PathBuf, bool),
});

impl Toying {
    pub fn options(self, analyzer: Analyzer, luminosity_fb: f64) -> Toys {
        Toys::new(analyzer, luminosity_fb)
            .maybe(self.events_per_fb, Toys::events_per_fb)
            .maybe(self.cells, Toys::cell_level)
            .maybe(self.checkpoint_every, Toys::checkpoint_every)
            .maybe(self.keep_results, Toys::keep_results)
            .maybe(self.output, |toys, (path, overwrite)| {
                toys.output(path, overwrite)
            })
    }
}

keywords!(Exporting {
    overwrite: bool,
    frame: String,
    lepton_charge: i8,
});

impl Exporting {
    pub fn options(self, path: &Path) -> Result<Export> {
        Ok(Export::new(path)
            .maybe(self.overwrite, Export::overwrite)
            .maybe(parsed(self.frame)?, Export::four_vectors)
            .maybe(self.lepton_charge, Export::lepton_charge))
    }
}

keywords!(BToPi {
    lattice: Vec<PathBuf>,
    fermilab_points: bool,
    shape: String,
    a1: f64,
});

impl BToPi {
    pub fn inputs(self, name_or_path: &Path) -> Result<Inputs> {
        let mut inputs = Inputs::load(name_or_path)?;
        if let Some(paths) = self.lattice {
            inputs = inputs.with_lattice_files(&paths)?;
        }
        if self.fermilab_points == Some(true) {
            inputs = inputs.with_fermilab_points()?;
        }
        if let Some(a1) = self.a1 {
            inputs = inputs.with_a1(a1)?;
        }
        Ok(inputs.maybe(parsed(self.shape)?, Inputs::with_shape))
    }
}
