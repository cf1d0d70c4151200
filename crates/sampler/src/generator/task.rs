//! Work in tiles, and the two loops that run it: on the CPU's threads and on a GPU.

use crate::gpu::{Gpu, MAX_TILES, Program, Queue};
use crate::plan::work::Batch;
use rayon::ThreadPool;
use semilep_core::error::{Error, Result};
use std::collections::VecDeque;

/// The most words that a batch returns: 80 MiB and a little, below the 128 MiB of a GPU binding.
const MAX_BATCH_WORDS: usize = 20 << 20;
/// The card works on one batch while the host reads the other.
const BATCHES_UNDER_WAY: usize = 2;

/// A kernel with its inputs. Both backends return the same words for a tile.
pub(super) trait Task: Sync {
    type Tile: bytemuck::Pod + Send + Sync;

    /// In core seconds.
    fn cost(&self, tile: &Self::Tile) -> f64;

    fn words(&self, tile: &Self::Tile) -> usize;

    /// The tile, told where its words start in the output of its batch.
    fn placed(tile: Self::Tile, _first_word: u32) -> Self::Tile {
        tile
    }

    /// The size of a batch on the CPU.
    fn tiles_per_thread(&self) -> usize;

    /// A limit on the size of a batch on either backend.
    fn most_tiles(&self) -> usize {
        usize::MAX
    }

    fn on_cpu(&self, tiles: &[Self::Tile], words: &mut [u32]);

    fn on_gpu(&self, gpu: &Gpu) -> Result<Program>;

    /// Refuses words that could be short or biased.
    fn verify(&self, _tile: &Self::Tile, _words: &[u32]) -> Result<()> {
        Ok(())
    }
}

/// Why a card stopped, and the tiles that it had taken and not delivered.
pub(super) struct Failure<Tile> {
    pub(super) error: Error,
    pub(super) unfinished: Vec<Tile>,
}

pub(super) fn next_batch<T: Task>(
    task: &T,
    tiles: &mut impl Iterator<Item = T::Tile>,
    most_tiles: usize,
    budget: f64,
) -> Option<Batch<T::Tile>> {
    let mut batch = Batch::new();
    for tile in tiles.take(most_tiles.min(task.most_tiles())) {
        let first_word = batch.words() as u32;
        batch.push(
            T::placed(tile, first_word),
            task.words(&tile),
            task.cost(&tile),
        );
        if batch.cost >= budget || batch.words() >= MAX_BATCH_WORDS {
            break;
        }
    }
    (!batch.tiles.is_empty()).then_some(batch)
}

pub(super) fn verify<T: Task>(task: &T, batch: &Batch<T::Tile>, words: &[u32]) -> Result<()> {
    let mut tiles = batch.tiles.iter().enumerate();
    tiles.try_for_each(|(at, tile)| task.verify(tile, &words[batch.words_of(at)]))
}

/// Hands each batch of tiles, in order and verified, to `consume`.
pub(super) fn run_on_cpu<T: Task>(
    pool: &ThreadPool,
    task: &T,
    mut tiles: impl Iterator<Item = T::Tile>,
    mut consume: impl FnMut(&[T::Tile], &[u32]) -> Result<()>,
) -> Result<()> {
    let size = task.tiles_per_thread() * pool.current_num_threads();
    let mut words = Vec::new();
    while let Some(batch) = next_batch(task, &mut tiles, size, f64::INFINITY) {
        words.resize(batch.words(), 0);
        pool.install(|| task.on_cpu(&batch.tiles, &mut words));
        verify(task, &batch, &words)?;
        consume(&batch.tiles, &words)?;
    }
    Ok(())
}

/// The same on a card. The outer error is the card's, and the inner one that of `consume`.
pub(super) fn run_on_gpu<T: Task>(
    gpu: &Gpu,
    pool: &ThreadPool,
    task: &T,
    tiles: &mut impl Iterator<Item = T::Tile>,
    mut consume: impl FnMut(&[T::Tile], &[u32]) -> Result<()>,
) -> std::result::Result<Result<()>, Failure<T::Tile>> {
    let mut under_way = VecDeque::new();
    let mut run = || {
        let mut queue = Queue::new(gpu, task.on_gpu(gpu)?)?;
        loop {
            while under_way.len() < BATCHES_UNDER_WAY
                && let Some(batch) = next_batch(task, tiles, MAX_TILES, queue.budget())
            {
                let submitted = queue.submit(&batch);
                under_way.push_back(batch);
                submitted?;
            }
            let Some(batch) = under_way.front() else {
                return Ok(Ok(()));
            };
            let read =
                |words: &[u32]| verify(task, batch, words).map(|()| consume(&batch.tiles, words));
            if let Err(error) = queue.finish(batch, pool, read)?? {
                return Ok(Err(error));
            }
            under_way.pop_front();
        }
    };
    run().map_err(|error| Failure {
        error,
        unfinished: under_way
            .into_iter()
            .flat_map(|batch| batch.tiles)
            .collect(),
    })
}
