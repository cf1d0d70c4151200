//! The two bootstrap kernels as tasks.

use super::task::Task;
use crate::cpu;
use crate::gpu::{Gpu, Program};
use crate::plan::cost;
use crate::plan::resampling::{Member, PickTile, SUM_TILE_WORDS, SumTile};
use semilep_core::error::{Error, Result};

pub(super) struct WeightedSums<'a> {
    pub(super) members: &'a [Member],
    pub(super) key: [u32; 4],
}

impl Task for WeightedSums<'_> {
    type Tile = SumTile;

    /// A workgroup takes as long for a few replicas as for a full tile of them.
    fn cost(&self, tile: &SumTile) -> f64 {
        cost::WEIGHT * f64::from(tile.members) * SUM_TILE_WORDS as f64
    }

    fn words(&self, _: &SumTile) -> usize {
        SUM_TILE_WORDS
    }

    fn tiles_per_thread(&self) -> usize {
        64
    }

    fn on_cpu(&self, tiles: &[SumTile], words: &mut [u32]) {
        cpu::resample::weighted_sums(
            self.members,
            tiles,
            self.key,
            bytemuck::cast_slice_mut(words),
        );
    }

    fn on_gpu(&self, gpu: &Gpu) -> Result<Program> {
        gpu.weighted_sums(self.members, self.key)
    }
}

pub(super) struct PickCounts<'a> {
    /// Each event's group, below `slots`.
    pub(super) pool: &'a [u16],
    pub(super) slots: usize,
    pub(super) key: [u32; 4],
}

impl Task for PickCounts<'_> {
    type Tile = PickTile;

    fn cost(&self, tile: &PickTile) -> f64 {
        cost::PICK * (f64::from(tile.draws) + self.slots as f64)
    }

    fn words(&self, _: &PickTile) -> usize {
        self.slots
    }

    fn tiles_per_thread(&self) -> usize {
        512
    }

    fn on_cpu(&self, tiles: &[PickTile], words: &mut [u32]) {
        cpu::resample::pick_counts(self.pool, self.slots, tiles, self.key, words);
    }

    fn on_gpu(&self, gpu: &Gpu) -> Result<Program> {
        gpu.pick_counts(self.pool, self.slots, self.key)
    }

    fn verify(&self, tile: &PickTile, counts: &[u32]) -> Result<()> {
        if counts.iter().map(|count| u64::from(*count)).sum::<u64>() == u64::from(tile.draws) {
            return Ok(());
        }
        Err(Error::Computation(
            "the resampler stopped early; run `semilep devices --check`".to_owned(),
        ))
    }
}
