//! Runs tiles on either backend, and refuses any result that could be short or biased.

use super::engine::Engine;
use crate::error::{Error, Result};
use crate::events::SampleBlock;
use crate::physics::Model;
use crate::plan::Plan;
use crate::plan::work::{
    Batch, EVENT_COLUMNS, HEADER_WORDS, Output, Tile, TileHeader, batches, split_by,
};
use crate::{cpu, gpu};
use rayon::prelude::*;

pub(super) struct Sampler {
    pub(super) plan: Plan,
    pub(super) engine: Engine,
    on_gpu: Option<gpu::sample::Sampler>,
    /// Replaces the backend's own batch size, in tests that it changes nothing.
    pub(super) tiles_per_batch: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub(super) events: u64,
    pub(super) trials: u64,
    pub(super) lane_slots: u64,
}

/// The output of a batch, after it has passed the checks.
pub(super) struct Finished<'a> {
    pub(super) tiles: &'a [Tile],
    pub(super) events_so_far: u64,
    output: &'a Output,
    words: &'a [u32],
}

impl Finished<'_> {
    /// A tile's words after its header.
    pub(super) fn body(&self, tile: &Tile) -> &[u32] {
        &self.words[tile.output as usize..][HEADER_WORDS..self.output.words(tile.count)]
    }
}

impl Sampler {
    pub(super) fn new(model: &Model, engine: &Engine) -> Result<Self> {
        Self::with_plan(engine.install(|| Plan::new(model))?, engine)
    }

    pub(super) fn with_plan(plan: Plan, engine: &Engine) -> Result<Self> {
        let on_gpu = engine
            .gpu()
            .map(|gpu| gpu::sample::Sampler::new(gpu, &plan))
            .transpose()?;
        Ok(Self {
            plan,
            engine: engine.clone(),
            on_gpu,
            tiles_per_batch: None,
        })
    }

    pub(super) fn run(
        &self,
        key: [u32; 4],
        output: &Output,
        tiles: impl Iterator<Item = Tile>,
        mut consume: impl FnMut(Finished) -> Result<()>,
    ) -> Result<Totals> {
        let mut totals = Totals::default();
        let mut finish = |batch: &Batch, words: &[u32]| {
            for tile in &batch.tiles {
                let header = bytemuck::pod_read_unaligned(bytemuck::cast_slice(
                    &words[tile.output as usize..][..HEADER_WORDS],
                ));
                totals.add(tile, header)?;
            }
            consume(Finished {
                tiles: &batch.tiles,
                events_so_far: totals.events,
                output,
                words,
            })
        };
        // Stored events are kept within the processor's cache; tallies are small in any case.
        let tiles_per_thread = if matches!(output, Output::Events) {
            32
        } else {
            512
        };
        let batch_size = self
            .tiles_per_batch
            .unwrap_or(self.engine.tiles_per_batch(tiles_per_thread));
        let batches = batches(tiles, output, batch_size);
        if let Some(sampler) = &self.on_gpu {
            sampler.run(key, output, batches, finish)?;
        } else {
            let mut words = Vec::new();
            for batch in batches {
                words.resize(batch.words, 0);
                self.engine
                    .install(|| cpu::sample::run(&self.plan, key, output, &batch, &mut words));
                finish(&batch, &words)?;
            }
        }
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

impl Totals {
    fn add(&mut self, tile: &Tile, header: TileHeader) -> Result<()> {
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
        self.events += u64::from(header.accepted);
        self.trials += u64::from(header.trials);
        self.lane_slots += u64::from(header.lane_slots);
        Ok(())
    }
}
