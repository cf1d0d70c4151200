//! Engines on cards that fail, made from a sound adapter by `gpu::faults`.

#![allow(clippy::unwrap_used)]

use super::choice::Choice;
use super::{Engine, Generator};
use crate::gpu::faults::{Fault, Faults};
use crate::gpu::{Gpu, adapters};
use crate::plan::work::TILE_EVENTS;
use semilep_core::observer::Observer;
use semilep_physics::Model;
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub(crate) struct Warnings(Arc<Mutex<Vec<String>>>);

impl Observer for Warnings {
    fn warning(&self, message: &str) {
        self.0.lock().unwrap().push(message.to_owned());
    }
}

#[cfg(test)]
impl Warnings {
    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub(crate) fn card(faults: Faults) -> Arc<Gpu> {
    let mut gpu = adapters::all()[0].open_unshared().unwrap();
    gpu.faults = faults;
    Arc::new(gpu)
}

/// A card that is sound for so many dispatches.
pub(crate) fn failing(sound: usize, fault: Fault) -> Arc<Gpu> {
    card(Faults {
        after: Some((sound, fault)),
        ..Faults::default()
    })
}

/// As with the backend `gpu`.
pub(crate) fn named(card: &Arc<Gpu>) -> Engine {
    let card = Some(Arc::clone(card));
    Engine::with_choice(Choice {
        card,
        ..Choice::default()
    })
    .unwrap()
}

/// As with the backend `auto`, after the card has won the race.
pub(crate) fn automatic(card: Arc<Gpu>, warnings: &Warnings) -> Engine {
    let choice = Choice::among([Ok(card)].into_iter(), |_| Ok(10.0), warnings);
    Engine::with_choice(choice)
        .unwrap()
        .with_observer(warnings.clone())
}

/// An engine on a sound card, and how often that has had to start from an empty queue.
pub fn counting_runs() -> (Engine, impl Fn() -> usize) {
    let card = card(Faults::default());
    (named(&card), move || *card.faults.runs.lock().unwrap())
}

#[cfg(test)]
pub(crate) fn cpu() -> Engine {
    Engine::new(super::Backend::Cpu).unwrap()
}

/// With equal batches, an old result has the very shape of the new one.
pub(crate) fn tile_by_tile(engine: &Engine) -> Generator {
    let mut generator = Generator::new(&Model::default(), 7, engine).unwrap();
    generator.sampler.tiles_per_batch = 1;
    generator
}

/// A generator whose card fails after the first of two batches, and the number of events in a batch.
pub fn falling_back_midway() -> (Generator, u64) {
    let engine = automatic(failing(1, Fault::DroppedCommands), &Warnings::default());
    (tile_by_tile(&engine), TILE_EVENTS as u64)
}
