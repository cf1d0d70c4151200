//! Runs tiles on either backend, and refuses any result that could be short or biased.

use super::engine::Engine;
use super::task::Task;
use crate::cpu;
use crate::gpu::{Gpu, Program, Tables};
use crate::plan::work::{EVENT_COLUMNS, HEADER_WORDS, Output, Tile, TileHeader, split_by};
use crate::plan::{Plan, cost};
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::events::SampleBlock;
use semilep_physics::Model;
use std::sync::{Arc, OnceLock};

pub(super) struct Sampler {
    pub(super) plan: Plan,
    pub(super) engine: Engine,
    /// An engine uses one card at most.
    on_card: OnceLock<Tables>,
    /// Limits the size of a batch, in tests that it changes nothing.
    pub(super) tiles_per_batch: usize,
}

#[derive(Default)]
pub(super) struct Totals {
    pub(super) events: u64,
    pub(super) trials: u64,
    pub(super) lane_slots: u64,
    /// The card that made the first events, and their number. The CPU made the others.
    pub(super) from_card: Option<(Arc<Gpu>, u64)>,
}

/// The output of a batch, after it has passed the checks.
pub(super) struct Finished<'a> {
    pub(super) tiles: &'a [Tile],
    pub(super) events_so_far: u64,
    pub(super) output: &'a Output,
    pub(super) words: &'a [u32],
}

impl Finished<'_> {
    /// A tile's words after its header.
    pub(super) fn body(&self, tile: &Tile) -> &[u32] {
        &self.words[tile.output as usize..][HEADER_WORDS..self.output.words(tile.count)]
    }
}

impl Sampler {
    pub(super) fn new(model: &Model, engine: &Engine) -> Result<Self> {
        Ok(Self {
            plan: engine.install(|| Plan::new(model))?,
            engine: engine.clone(),
            on_card: OnceLock::new(),
            tiles_per_batch: usize::MAX,
        })
    }

    /// In core seconds.
    pub(super) fn cost(&self, events: f64) -> f64 {
        cost::TRIAL * events / self.plan.efficiency
    }

    pub(super) fn task<'a>(&'a self, key: [u32; 4], output: &'a Output) -> Sampling<'a> {
        Sampling {
            sampler: self,
            on_card: &self.on_card,
            key,
            output,
        }
    }

    /// Lets `auto` choose its backend for so many `events` of this `output`.
    pub(super) fn expect(&self, events: f64, output: &Output) {
        self.engine.expect_job(self.cost(events), |gpu, pool| {
            // The card may lose the race, so its tables are not kept.
            let task = Sampling {
                on_card: &OnceLock::new(),
                ..self.task([0; 4], output)
            };
            super::choice::race(gpu, pool, &task, || {
                crate::plan::work::event_tiles(0..u64::MAX)
            })
        });
    }

    pub(super) fn run(
        &self,
        key: [u32; 4],
        output: &Output,
        tiles: impl Iterator<Item = Tile>,
        mut consume: impl FnMut(Finished) -> Result<()>,
    ) -> Result<Totals> {
        let mut totals = Totals::default();
        let task = self.task(key, output);
        self.engine.run(&task, tiles, |tiles, words, card| {
            for tile in tiles {
                let header = header_of(&words[tile.output as usize..]);
                totals.events += u64::from(header.accepted);
                totals.trials += u64::from(header.trials);
                totals.lane_slots += u64::from(header.lane_slots);
            }
            if let Some(card) = card {
                totals.from_card = Some((Arc::clone(card), totals.events));
            }
            consume(Finished {
                tiles,
                events_so_far: totals.events,
                output,
                words,
            })
        })?;
        Ok(totals)
    }

    /// Joins the tiles' columns, and turns mass keys into f64 masses.
    pub(super) fn unpack(&self, batch: &Finished, block: &mut SampleBlock) {
        let lengths = || batch.tiles.iter().map(|tile| tile.count as usize);
        block.resize(lengths().sum());
        let SampleBlock {
            m_dpi,
            q2,
            cos_theta,
            cos_theta_l,
            chi,
        } = block;
        let [q2, cos_theta, cos_theta_l, chi] =
            [q2, cos_theta, cos_theta_l, chi].map(|column| split_by(column, lengths()));
        let parts = (
            batch.tiles,
            split_by(m_dpi, lengths()),
            q2,
            cos_theta,
            cos_theta_l,
            chi,
        )
            .into_par_iter();
        self.engine.install(|| {
            parts.for_each(|(tile, masses, q2, cos_theta, cos_theta_l, chi)| {
                let body = batch.body(tile);
                let (keys, numbers) = body.split_at(body.len() / EVENT_COLUMNS);
                masses
                    .iter_mut()
                    .zip(keys)
                    .for_each(|(mass, key)| *mass = self.plan.masses.mass(*key));
                for (column, words) in [q2, cos_theta, cos_theta_l, chi]
                    .into_iter()
                    .zip(numbers.chunks(keys.len()))
                {
                    column.copy_from_slice(bytemuck::cast_slice(words));
                }
            });
        });
    }
}

fn header_of(words: &[u32]) -> TileHeader {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..HEADER_WORDS]))
}

pub(super) struct Sampling<'a> {
    sampler: &'a Sampler,
    on_card: &'a OnceLock<Tables>,
    key: [u32; 4],
    output: &'a Output,
}

impl Task for Sampling<'_> {
    type Tile = Tile;

    /// A workgroup takes as long for one event as for one in each of its 64 lanes.
    fn cost(&self, tile: &Tile) -> f64 {
        self.sampler.cost(tile.count.max(64).into())
    }

    fn words(&self, tile: &Tile) -> usize {
        self.output.words(tile.count)
    }

    fn placed(tile: Tile, output: u32) -> Tile {
        Tile { output, ..tile }
    }

    /// Stored events are kept within the processor's cache; tallies are small in any case.
    fn tiles_per_thread(&self) -> usize {
        if matches!(self.output, Output::Events) {
            32
        } else {
            512
        }
    }

    fn most_tiles(&self) -> usize {
        self.sampler.tiles_per_batch
    }

    fn on_cpu(&self, tiles: &[Tile], words: &mut [u32]) {
        cpu::sample::run(&self.sampler.plan, self.key, self.output, tiles, words);
    }

    fn on_gpu(&self, gpu: &Gpu) -> Result<Program> {
        let (plan, on_card) = (&self.sampler.plan, self.on_card);
        let tables = match on_card.get() {
            Some(tables) => tables,
            None => gpu
                .tables(plan)
                .map(|tables| on_card.get_or_init(|| tables))?,
        };
        gpu.sample(plan, tables, self.key, self.output)
    }

    fn verify(&self, tile: &Tile, words: &[u32]) -> Result<()> {
        verify_tile(tile, words)
    }
}

pub(super) fn verify_tile(tile: &Tile, words: &[u32]) -> Result<()> {
    let header = header_of(words);
    if header.exceeded > 0 {
        return Err(Error::Computation(format!(
            "the rate exceeded its envelope in {} of {} trials, so the sample would be biased; run `semilep devices --check`, and report the model",
            header.exceeded, header.trials
        )));
    }
    if header.accepted != tile.count || header.lane_slots < header.trials {
        return Err(Error::Computation(format!(
            "the sampler stopped early, with {} of a tile's {} events after {} trials; run `semilep devices --check`",
            header.accepted, tile.count, header.trials
        )));
    }
    Ok(())
}
