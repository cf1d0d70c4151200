//! What the tests of the fits share.

use super::builder::Analyzer;
use crate::events::{Event, Events};
use crate::fit::{Analysis, analyse};
use crate::generator::{Backend, Engine, Generator};
use crate::measurement::DataInput;
use crate::methods::Experiment;
use crate::observer::Silent;
use crate::physics::Model;
use crate::rng::Stream;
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
    Projection::new(analyzer, 1.0, &engine()).unwrap()
}

pub(crate) fn expecting(analyzer: &Analyzer, events: f64) -> Experiment {
    projection(analyzer).at(events, &Silent).unwrap()
}

pub(crate) fn expected(analyzer: Analyzer, events: f64) -> Analysis {
    analyse(&expecting(&analyzer, events), &analyzer.settings, &Silent).unwrap()
}

pub(crate) fn observing(analyzer: &Analyzer, events: &Events) -> Experiment {
    analyzer
        .experiment(Some(DataInput::Events(events.clone().into())), &engine())
        .unwrap()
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
