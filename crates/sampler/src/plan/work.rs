//! The work that a sampler is given, and the words that it returns. Both backends share the layout.

use semilep_core::events::CELLS_PER_BIN;

/// The most events in a tile. Counts within one must fit into 16 bits.
pub(crate) const TILE_EVENTS: u32 = 4096;

/// Consecutive events of one stream: the work of one GPU workgroup or one CPU task.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct Tile {
    /// The counter words of the first event. The first word counts up, and never wraps in a tile.
    pub(crate) event: [u32; 3],
    pub(crate) count: u32,
    /// Where the tile's words start in the output of its batch.
    pub(crate) output: u32,
    /// Which of the caller's samples, such as toys, the tile belongs to.
    pub(crate) owner: u32,
}

/// The words that open a tile's output.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct TileHeader {
    pub(crate) accepted: u32,
    pub(crate) trials: u32,
    /// Trials whose rate was above the envelope.
    pub(crate) exceeded: u32,
    /// Trials that the lanes could have made in the same time, had none been idle.
    pub(crate) lane_slots: u32,
}

pub(crate) const HEADER_WORDS: usize = size_of::<TileHeader>() / 4;
/// The mass key, then the bits of q², cosθ, cosθℓ and χ.
pub(crate) const EVENT_COLUMNS: usize = 5;
/// Eight random words, the cell, the five columns, and the acceptances of the four images.
pub(crate) const PROBE_WORDS: usize = 18;

/// What follows the header.
#[derive(Clone, Debug)]
pub enum Output {
    /// [`EVENT_COLUMNS`] columns.
    Events,
    /// For each bin between these mass keys, and each sign cell: the count in the low 16 bits, and
    /// in the high ones how many of those events have cosθ ≥ 0.
    Tally(Vec<u32>),
    /// [`PROBE_WORDS`] about the first attempt of each event, for checking a device.
    Probe,
    /// One word folded from the first attempts' random words: the stream alone, for benchmarks.
    Stream,
}

impl Output {
    /// The words of a tile of `count` events, with its header.
    pub(crate) fn words(&self, count: u32) -> usize {
        HEADER_WORDS
            + match self {
                Self::Events => EVENT_COLUMNS * count as usize,
                Self::Tally(edges) => CELLS_PER_BIN * edges.len().saturating_sub(1),
                Self::Probe => PROBE_WORDS * count as usize,
                Self::Stream => 1,
            }
    }
}

/// Tiles that run together. Their outputs follow one another.
pub(crate) struct Batch<T> {
    pub(crate) tiles: Vec<T>,
    /// In core seconds.
    pub(crate) cost: f64,
    /// Where each tile's output starts, and where the last ends.
    offsets: Vec<usize>,
}

impl<T> Batch<T> {
    pub(crate) fn new() -> Self {
        Self {
            tiles: Vec::new(),
            cost: 0.0,
            offsets: vec![0],
        }
    }

    pub(crate) fn push(&mut self, tile: T, words: usize, cost: f64) {
        self.offsets.push(self.words() + words);
        self.tiles.push(tile);
        self.cost += cost;
    }

    pub(crate) fn words(&self) -> usize {
        self.offsets[self.tiles.len()]
    }

    pub(crate) fn words_of(&self, tile: usize) -> std::ops::Range<usize> {
        self.offsets[tile]..self.offsets[tile + 1]
    }
}

/// What a workgroup leaves for a tile with these `words`, in a dispatch that has this `stamp`.
pub(crate) fn seal_of(stamp: u32, words: &[u32]) -> u32 {
    // As in `shaders/seal.wgsl`.
    const LANES: u32 = 64;
    words.iter().fold(stamp.wrapping_add(LANES), |sum, word| {
        sum.wrapping_add(*word)
    })
}

/// Whether each tile's seal is that of its `words`. It runs on the current thread pool.
pub(crate) fn are_sealed<T: Sync>(
    batch: &Batch<T>,
    stamp: u32,
    seals: &[u32],
    words: &[u32],
) -> bool {
    use rayon::prelude::*;
    seals
        .par_iter()
        .enumerate()
        .all(|(tile, seal)| *seal == seal_of(stamp, &words[batch.words_of(tile)]))
}

/// The tiles of the events with indices in `range`.
pub(crate) fn event_tiles(mut range: std::ops::Range<u64>) -> impl Iterator<Item = Tile> {
    std::iter::from_fn(move || {
        let first = range.start;
        // Ending at multiples of the tile size keeps 2³² out of a tile's interior.
        let count = range
            .end
            .saturating_sub(first)
            .min(u64::from(TILE_EVENTS) - first % u64::from(TILE_EVENTS));
        range.start += count;
        (count > 0).then_some(Tile {
            event: [first as u32, (first >> 32) as u32, 0],
            count: count as u32,
            output: 0,
            owner: 0,
        })
    })
}

/// The tiles of consecutive toys with the given numbers of events.
pub(crate) fn toy_tiles(first_toy: u64, sizes: &[u32]) -> impl Iterator<Item = Tile> {
    (0..).zip(sizes).flat_map(move |(owner, &size)| {
        let toy = first_toy.wrapping_add(u64::from(owner));
        event_tiles(0..size.into()).map(move |tile| Tile {
            event: [tile.event[0], toy as u32, (toy >> 32) as u32],
            owner,
            ..tile
        })
    })
}

/// Splits `items` into consecutive parts of the given lengths.
pub(crate) fn split_by<T>(
    mut items: &mut [T],
    lengths: impl Iterator<Item = usize>,
) -> Vec<&mut [T]> {
    lengths
        .map_while(|length| items.split_off_mut(..length))
        .collect()
}
