//! What the tests of the fits share.

use super::builder::Analyzer;
use crate::events::{Event, Events};
use crate::fit::{Analysis, analyse};
use crate::generator::{Backend, Engine, Generator};
use crate::methods::CombinedFit;
use crate::ntuple::{EventSource, SampleDensity};
use crate::observer::Silent;
use crate::physics::Model;
use crate::rng::Stream;
use crate::samples::DataInput;
use crate::spec::{BackgroundSpec, SampleSpec, SimulationSpec};
use crate::studies::projection::Projection;
use rand::RngExt;
use std::f64::consts::TAU;

pub(crate) fn engine() -> Engine {
    Engine::new(Backend::Cpu).unwrap()
}

pub(crate) fn model(settings: &[(&str, &str)]) -> Model {
    Model::default().with(settings).unwrap()
}

pub(crate) fn generator(model: &Model, seed: u64) -> Generator {
    Generator::new(model, seed, &engine()).unwrap()
}

/// One event for each 1/fb.
pub(crate) fn projection(analyzer: &Analyzer) -> Projection {
    Projection::new(&analyzer.spec.resolve().unwrap(), 1.0, &engine()).unwrap()
}

pub(crate) fn expecting(analyzer: &Analyzer, events: f64) -> CombinedFit {
    projection(analyzer).at(events, &Silent).unwrap()
}

pub(crate) fn expected(analyzer: Analyzer, events: f64) -> Analysis {
    analyse(
        &expecting(&analyzer, events),
        &analyzer.spec.settings,
        &Silent,
    )
    .unwrap()
}

pub(crate) fn observing(analyzer: &Analyzer, events: &Events) -> CombinedFit {
    let analyzer = analyzer.with_data(DataInput::Events(events.clone().into()));
    let resolved = analyzer.unwrap().spec.resolve().unwrap();
    resolved.experiment(&[], &engine()).unwrap()
}

/// What only a measurement file offers to users. The last sample gets what is added.
impl Analyzer {
    pub(crate) fn in_bins(self, bins: &str) -> Self {
        self.with(&[("bins", bins)]).unwrap()
    }

    pub(crate) fn calibrating(self, toys: u64) -> Self {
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

    pub(crate) fn next_sample(mut self, model: &Model) -> Self {
        self.spec.samples.push(SampleSpec::default());
        self.spec
            .set_model(self.spec.samples.len() - 1, model.clone());
        self
    }

    pub(crate) fn data(mut self, events: &Events) -> Self {
        self.last_sample().data = Some(self.files_of(events.clone().into()).into());
        self
    }

    pub(crate) fn simulation(mut self, events: EventSource, density: SampleDensity) -> Self {
        let generated_from = match density {
            SampleDensity::Column(name) => format!("column:{name}"),
            SampleDensity::Model(model) => {
                let name = format!("generator {}", self.spec.samples.len());
                self.spec.in_memory.add_model(name.clone(), model);
                name
            }
            _ => "phase-space".to_owned(),
        };
        self.last_sample().simulation = Some(SimulationSpec {
            files: Some(self.files_of(events).into()),
            generated_from: Some(generated_from),
            ..SimulationSpec::default()
        });
        self
    }

    /// With a fixed yield within the bins.
    pub(crate) fn background(mut self, events: EventSource, count: f64) -> Self {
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
pub(crate) fn flat_events(count: usize, stream: &mut Stream) -> Vec<Event> {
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
