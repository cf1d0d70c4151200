//! The bootstrap kernels on a GPU. They return what those of `cpu::resample` do.

use super::device::{Dispatch, Gpu};
use super::kernels::{Kernel, job};
use crate::error::Result;
use crate::plan::resampling::{Member, PickTile, SUM_TILE_WORDS, SumTile};

/// Tiles that each return the same number of words.
struct EqualTiles<T> {
    tiles: Vec<T>,
    words_each: usize,
}

impl<T: bytemuck::Pod> Dispatch for EqualTiles<T> {
    fn tiles(&self) -> (&[u8], usize) {
        (bytemuck::cast_slice(&self.tiles), self.tiles.len())
    }

    fn words(&self) -> usize {
        self.tiles.len() * self.words_each
    }
}

pub(crate) fn weighted_sums(
    gpu: &Gpu,
    members: &[Member],
    batches: impl Iterator<Item = Vec<SumTile>>,
    key: [u32; 4],
    mut consume: impl FnMut(&[SumTile], &[f32]) -> Result<()>,
) -> Result<()> {
    let inputs = [&gpu.uniform(&job(key, 0, 0))?, &gpu.storage(members)?];
    let dispatches = batches.map(|tiles| EqualTiles {
        tiles,
        words_each: SUM_TILE_WORDS,
    });
    gpu.run(Kernel::WeightedSums, &inputs, dispatches, |done, words| {
        consume(&done.tiles, bytemuck::cast_slice(words))
    })
}

pub(crate) fn pick_counts(
    gpu: &Gpu,
    pool: &[u16],
    slots: usize,
    batches: impl Iterator<Item = Vec<PickTile>>,
    key: [u32; 4],
    mut consume: impl FnMut(&[PickTile], &[u32]) -> Result<()>,
) -> Result<()> {
    let pairs: Vec<u32> = pool
        .chunks(2)
        .map(|pair| {
            pair.iter()
                .rev()
                .fold(0, |word, group| word << 16 | u32::from(*group))
        })
        .collect();
    let inputs = [
        &gpu.uniform(&job(key, pool.len() as u32, slots as u32))?,
        &gpu.storage(&pairs)?,
    ];
    let dispatches = batches.map(|tiles| EqualTiles {
        tiles,
        words_each: slots,
    });
    gpu.run(Kernel::PickCounts, &inputs, dispatches, |done, words| {
        consume(&done.tiles, words)
    })
}
