//! Events one at a time on the caller's thread, for a program that owns the event loop.

use super::engine::pool;
use super::sampler::verify_tile;
use crate::cpu;
use crate::plan::Plan;
use crate::plan::work::{EVENT_COLUMNS, HEADER_WORDS, Output, Tile};
use semilep_core::error::Result;
use semilep_core::events::Event;
use semilep_core::rng::{Purpose, key};
use semilep_physics::Model;

pub(crate) struct SingleEvents(Plan);

impl SingleEvents {
    pub(crate) fn new(model: &Model) -> Result<Self> {
        // The global pool would leave a thread for each core in the host program.
        pool(1)?.install(|| Plan::new(model)).map(Self)
    }

    pub(crate) fn model(&self) -> &Model {
        &self.0.model
    }

    /// The event that a generator on the CPU has for this seed and index.
    pub(crate) fn event(&self, seed: u64, index: u64) -> Result<Event> {
        let tile = Tile {
            event: [index as u32, (index >> 32) as u32, 0],
            count: 1,
            output: 0,
            owner: 0,
        };
        let mut words = [0; HEADER_WORDS + EVENT_COLUMNS];
        cpu::sample::run_one(
            &self.0,
            key(seed, Purpose::Events),
            &Output::Events,
            &tile,
            &mut words,
        );
        verify_tile(&tile, &words)?;
        let [.., mass_key, q2, cos_theta, cos_theta_l, chi] = words;
        let number = |bits| f64::from(f32::from_bits(bits));
        Ok(Event {
            q2: number(q2),
            m_dpi: self.0.masses.mass(mass_key),
            cos_theta: number(cos_theta),
            cos_theta_l: number(cos_theta_l),
            chi: number(chi),
        })
    }
}
