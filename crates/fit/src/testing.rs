//! What the tests of the fits share.

#![allow(clippy::unwrap_used)]

use crate::analysis::Extent;
use crate::analysis::{FitResult, analyse};
use crate::methods::CombinedFit;
use crate::spec::MeasurementSpec;
use crate::spec::projection::Projection;
use crate::spec::{BackgroundSpec, SampleSpec, SimulationSpec};
use rand::RngExt;
use semilep_core::error::Result;
use semilep_core::events::{Event, Events};
use semilep_core::observer::Silent;
use semilep_core::rng::Stream;
use semilep_data::ntuple::{EventSource, SampleDensity};
use semilep_data::samples::DataInput;
use semilep_data::settings::{Method, Settings};
use semilep_physics::Model;
use semilep_sampler::generator::{Backend, Engine, Generator};
use std::f64::consts::TAU;

pub fn engine() -> Engine {
    Engine::new(Backend::Cpu).unwrap()
}

pub fn model(settings: &[(&str, &str)]) -> Model {
    Model::default().with(settings).unwrap()
}

pub fn generator(model: &Model, seed: u64) -> Generator {
    Generator::new(model, seed, &engine()).unwrap()
}

/// One event for each 1/fb.
pub fn projection(setup: &Setup) -> Projection {
    Projection::new(&setup.spec.resolve().unwrap(), 1.0, &engine()).unwrap()
}

pub fn expecting(setup: &Setup, events: f64) -> CombinedFit {
    projection(setup).at(events, &Silent).unwrap()
}

pub fn expected(setup: Setup, events: f64) -> FitResult {
    analyse(&expecting(&setup, events), &setup.spec.settings, &Silent).unwrap()
}

pub fn observing(setup: &Setup, events: &Events) -> CombinedFit {
    let resolved = setup.clone().data(events).spec.resolve().unwrap();
    resolved.experiment(&[], &engine()).unwrap()
}

/// Fills the description of a measurement. The last sample gets what is added.
#[derive(Clone, Debug)]
pub struct Setup {
    pub spec: MeasurementSpec,
}

impl Default for Setup {
    fn default() -> Self {
        let mut spec = MeasurementSpec::default();
        spec.samples.push(SampleSpec::default());
        spec.settings.nominal = true;
        Self { spec }
    }
}

impl Setup {
    pub fn model(mut self, model: Model) -> Self {
        self.spec.set_model(self.spec.samples.len() - 1, model);
        self
    }

    pub fn method(mut self, method: Method) -> Self {
        self.spec.settings.method = Some(method);
        self
    }

    pub fn seed(mut self, seed: u64) -> Self {
        self.spec.settings.seed = Some(seed);
        self
    }

    pub fn with(mut self, settings: &[(&str, &str)]) -> Result<Self> {
        self.spec.change_settings(Settings::from_texts(settings))?;
        Ok(self)
    }

    pub fn run(&self) -> Result<FitResult> {
        Ok(self
            .spec
            .resolve()?
            .analyse(&[], Extent::Usual, &[], &mut |_, _| Ok(None), &engine())?
            .0)
    }

    /// With the form and the reference of Du et al., which the reference tables have.
    pub fn as_in_the_paper(self) -> Self {
        self.with(&[("form", "k-matrix:2"), ("reference", "2.343,0.229")])
            .unwrap()
    }

    pub fn allowing(self, check: &str) -> Self {
        self.with(&[("allow", check)]).unwrap()
    }

    pub fn in_bins(self, bins: &str) -> Self {
        self.with(&[("bins", bins)]).unwrap()
    }

    pub fn calibrating(self, toys: u64) -> Self {
        let settings = [
            ("calibrate", "true"),
            ("calibration_toys", &toys.to_string()),
        ];
        self.with(&settings).unwrap()
    }

    fn files_of(&mut self, events: EventSource) -> Vec<std::path::PathBuf> {
        self.spec.in_memory.hold_data(DataInput::Events(events))
    }

    fn last_sample(&mut self) -> &mut SampleSpec {
        self.spec.samples.last_mut().unwrap()
    }

    pub fn next_sample(mut self, model: &Model) -> Self {
        self.spec.samples.push(SampleSpec::default());
        self.spec
            .set_model(self.spec.samples.len() - 1, model.clone());
        self
    }

    pub fn data(self, events: &Events) -> Self {
        self.input(DataInput::Events(events.clone().into()))
    }

    pub fn input(mut self, data: DataInput) -> Self {
        self.last_sample().data = Some(self.spec.in_memory.hold_data(data).into());
        self
    }

    pub fn simulation(mut self, events: EventSource, density: SampleDensity) -> Self {
        let generated_from = match density {
            SampleDensity::Column(name) => format!("column:{name}"),
            SampleDensity::Model(model) => {
                let name = format!("generator {}", self.spec.samples.len());
                self.spec.in_memory.add_model(name.clone(), model);
                name
            }
            _ => "phase-space".to_owned(),
        };
        self.last_sample().simulation = Some(
            SimulationSpec {
                files: Some(self.files_of(events).into()),
                generated_from: Some(generated_from),
                ..SimulationSpec::default()
            }
            .into(),
        );
        self
    }

    /// With a fixed yield within the bins.
    pub fn background(mut self, events: EventSource, count: f64) -> Self {
        let background = BackgroundSpec {
            name: Some("background".to_owned()),
            files: Some(self.files_of(events).into()),
            events: Some(count),
            ..BackgroundSpec::default()
        };
        self.last_sample().backgrounds.push(background);
        self
    }
}

/// Uniform in all five variables, as the column `density` says.
pub fn flat_events(count: usize, stream: &mut Stream) -> Vec<Event> {
    let model = Model::default();
    let (low, high) = model.mass_range();
    let draw = || Event {
        q2: stream.random_range(0.0..10.8),
        m_dpi: stream.random_range(low..high),
        cos_theta: stream.random_range(-1.0..1.0),
        cos_theta_l: stream.random_range(-1.0..1.0),
        chi: stream.random_range(0.0..TAU),
    };
    std::iter::repeat_with(draw)
        .filter(|event| event.q2 < model.q2_range(event.m_dpi).1)
        .take(count)
        .collect()
}
