//! What the host does for a card, without the card: it limits the speed of any card.

use super::events::{Generator, add_tallies};
use super::sampler::{Finished, Sampling};
use super::task::{Task, next_batch, verify};
use crate::plan::work::{Output, TILE_EVENTS, are_sealed, event_tiles, seal_of};
use semilep_core::error::{Error, Result};
use semilep_core::events::{CellCounts, MassBins, SampleBlock};

/// The tiles of a fast card's batch: if their events are counted, and if they are read back.
const TILES: [usize; 2] = [1 << 15, 1 << 10];

/// The words of one batch, which stand for every batch that a card would return.
pub struct HostWork<'a> {
    generator: &'a Generator,
    output: Output,
    words: Vec<u32>,
    seals: Vec<u32>,
}

impl<'a> HostWork<'a> {
    pub fn new(generator: &'a Generator, reads_back: bool) -> Self {
        let (output, tiles) = (generator.output(reads_back), TILES[usize::from(reads_back)]);
        let mut words = vec![0; output.words(TILE_EVENTS)];
        let first = Vec::from_iter(event_tiles(0..TILE_EVENTS.into()));
        generator
            .sampler
            .task([0; 4], &output)
            .on_cpu(&first, &mut words);
        Self {
            generator,
            output,
            seals: vec![seal_of(0, &words); tiles],
            words: words.repeat(tiles),
        }
    }

    /// Makes the batches of so many `tiles`, checks their seals, and sums their tallies or unpacks their events.
    /// It returns the number of events.
    pub fn run(&self, tiles: u64) -> Result<u64> {
        let (sampler, events) = (&self.generator.sampler, tiles * u64::from(TILE_EVENTS));
        let (task, mut left): (Sampling<'_>, _) =
            (sampler.task([0; 4], &self.output), event_tiles(0..events));
        let (mut counts, mut block) = (
            [CellCounts::zero(MassBins::default().len())],
            SampleBlock::default(),
        );
        while let Some(batch) = next_batch(&task, &mut left, self.seals.len(), f64::INFINITY) {
            if !sampler
                .engine
                .install(|| are_sealed(&batch, 0, &self.seals[..batch.tiles.len()], &self.words))
            {
                return Err(Error::Computation("a batch lacks its seal".to_owned()));
            }
            verify(&task, &batch, &self.words)?;
            let finished = Finished {
                tiles: &batch.tiles,
                events_so_far: 0,
                output: &self.output,
                words: &self.words,
            };
            match self.output {
                Output::Events => sampler.unpack(&finished, &mut block),
                _ => add_tallies(&finished, &mut counts),
            }
            std::hint::black_box((&counts, &block));
        }
        Ok(events)
    }
}
