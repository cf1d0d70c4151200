//! Counter-based random numbers: Threefry4x32-20 (Salmon et al., SC11, doi:10.1145/2063384.2063405).
//!
//! `shaders/rng.wgsl` is the twin of this file. The key holds the seed and a [`Purpose`], and the
//! counter says which event, toy or replica a block belongs to, so no state is ever shared.

use crate::math::lanes::vectorised;
use std::convert::Infallible;

/// What a stream is used for. Different purposes give independent streams for one seed.
///
/// The numbers are part of every result: never reuse or change one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Events = 0,
    ToyEvents = 1,
    BootstrapWeights = 2,
    BootstrapPicks = 3,
    ReplicaSizes = 4,
    CellReplicas = 5,
    ToySizes = 6,
    CellToys = 7,
    Calibration = 8,
    Orientation = 9,
    Detector = 10,
    FeedDown = 20,
    Goodness = 21,
    Example = 22,
}

/// The key of a seed's stream for one purpose.
pub fn key(seed: u64, purpose: Purpose) -> [u32; 4] {
    [seed as u32, (seed >> 32) as u32, purpose as u32, 0]
}

/// Four random words. Straight-line code, so that a loop over counters vectorises.
#[inline(always)]
pub fn threefry(counter: [u32; 4], key: [u32; 4]) -> [u32; 4] {
    threefry_each([counter], key)[0]
}

/// Several blocks round by round, so that the processor overlaps their chains of operations.
#[inline(always)]
pub fn threefry_each<const N: usize>(mut blocks: [[u32; 4]; N], key: [u32; 4]) -> [[u32; 4]; N] {
    let [k0, k1, k2, k3] = key;
    let k4 = 0x1BD1_1BDA ^ k0 ^ k1 ^ k2 ^ k3;
    for x in &mut blocks {
        *x = inject(*x, key, 0);
    }
    rounds(&mut blocks, EVEN_ROTATIONS, [k1, k2, k3, k4], 1);
    rounds(&mut blocks, ODD_ROTATIONS, [k2, k3, k4, k0], 2);
    rounds(&mut blocks, EVEN_ROTATIONS, [k3, k4, k0, k1], 3);
    rounds(&mut blocks, ODD_ROTATIONS, [k4, k0, k1, k2], 4);
    rounds(&mut blocks, EVEN_ROTATIONS, key, 5);
    blocks
}

const EVEN_ROTATIONS: [[u32; 2]; 4] = [[10, 26], [11, 21], [13, 27], [23, 5]];
const ODD_ROTATIONS: [[u32; 2]; 4] = [[6, 20], [17, 11], [25, 10], [18, 20]];

/// Four rounds, and the injection of the key that follows them.
#[inline(always)]
fn rounds(blocks: &mut [[u32; 4]], rotations: [[u32; 2]; 4], key: [u32; 4], step: u32) {
    for [first, second] in rotations {
        for x in &mut *blocks {
            *x = mix(*x, first, second);
        }
    }
    for x in blocks {
        *x = inject(*x, key, step);
    }
}

/// One round, including the exchange of words 1 and 3.
#[inline(always)]
fn mix(x: [u32; 4], first: u32, second: u32) -> [u32; 4] {
    let a = x[0].wrapping_add(x[1]);
    let c = x[2].wrapping_add(x[3]);
    [
        a,
        x[3].rotate_left(second) ^ c,
        c,
        x[1].rotate_left(first) ^ a,
    ]
}

#[inline(always)]
fn inject(x: [u32; 4], key: [u32; 4], step: u32) -> [u32; 4] {
    [
        x[0].wrapping_add(key[0]),
        x[1].wrapping_add(key[1]),
        x[2].wrapping_add(key[2]),
        x[3].wrapping_add(key[3].wrapping_add(step)),
    ]
}

/// The blocks that a [`Stream`] makes at once, after its first few.
const BLOCKS_AHEAD: usize = 16;
/// Many streams need no more, and those blocks are made singly.
const SINGLE_BLOCKS: u64 = 2;

/// A sequential stream for the host, usable with `rand` and `rand_distr`.
///
/// It is a pure function of the seed, the purpose, an index (of a toy, say) and a branch.
#[derive(Clone, Debug)]
pub struct Stream {
    key: [u32; 4],
    index: u64,
    next_block: u64,
    /// Those from `used` on are still to come.
    words: [[u32; 4]; BLOCKS_AHEAD],
    used: usize,
}

impl Stream {
    pub fn new(seed: u64, purpose: Purpose, index: u64) -> Self {
        Self::branched(seed, purpose, index, 0)
    }

    /// One of 2³² independent streams for the same index.
    pub fn branched(seed: u64, purpose: Purpose, index: u64, branch: u32) -> Self {
        let mut key = key(seed, purpose);
        key[3] = branch;
        Self {
            key,
            index,
            next_block: 0,
            words: [[0; 4]; BLOCKS_AHEAD],
            used: 4 * BLOCKS_AHEAD,
        }
    }

    #[inline]
    fn word(&mut self) -> u32 {
        if self.used >= 4 * BLOCKS_AHEAD {
            self.refill();
        }
        self.used += 1;
        self.words.as_flattened()[(self.used - 1) % (4 * BLOCKS_AHEAD)]
    }

    #[inline(never)]
    fn refill(&mut self) {
        let (index, first, key) = (self.index, self.next_block, self.key);
        let counter = [index, index >> 32, first, first >> 32].map(|part| part as u32);
        let blocks = if first < SINGLE_BLOCKS || counter[2] > u32::MAX - BLOCKS_AHEAD as u32 {
            self.words[BLOCKS_AHEAD - 1] = threefry(counter, key);
            1
        } else {
            vectorised!(consecutive_blocks(counter, key, &mut self.words));
            BLOCKS_AHEAD
        };
        self.next_block = first.wrapping_add(blocks as u64);
        self.used = 4 * (BLOCKS_AHEAD - blocks);
    }
}

/// The third word of the counter rises from block to block.
#[inline(always)]
fn consecutive_blocks([a, b, first, d]: [u32; 4], key: [u32; 4], blocks: &mut [[u32; 4]]) {
    for (step, block) in blocks.iter_mut().enumerate() {
        *block = threefry([a, b, first.wrapping_add(step as u32), d], key);
    }
}

impl rand::TryRng for Stream {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.word())
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from(self.word()) | u64::from(self.word()) << 32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for part in bytes.chunks_mut(4) {
            part.copy_from_slice(&self.word().to_le_bytes()[..part.len()]);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::Rng;

    #[test]
    fn threefry_gives_the_known_answers_of_random123() {
        let answers: Vec<Vec<u32>> = include_str!("../../../tests/reference/rng_known_answers.txt")
            .lines()
            .filter_map(|line| line.strip_prefix("threefry4x32 20"))
            .map(|line| {
                line.split_whitespace()
                    .map(|word| u32::from_str_radix(word, 16).unwrap())
                    .collect()
            })
            .collect();
        assert_eq!(answers.len(), 3);
        for words in answers {
            let four = |at: usize| <[u32; 4]>::try_from(&words[at..at + 4]).unwrap();
            assert_eq!(threefry(four(0), four(4)), four(8));
        }
    }

    #[test]
    fn a_stream_gives_the_blocks_of_its_counters_in_order() {
        for start in [0, (1 << 32) - 40] {
            let mut stream = Stream::new(3, Purpose::CellToys, 7);
            stream.next_block = start;
            for block in start..start + 80 {
                let counter = [7, 0, block as u32, (block >> 32) as u32];
                let words = [(); 4].map(|()| stream.next_u32());
                assert_eq!(words, threefry(counter, key(3, Purpose::CellToys)));
            }
        }
    }

    #[test]
    fn streams_differ_in_every_part_of_their_name() {
        let mut first_words = [
            Stream::new(1, Purpose::CellToys, 1),
            Stream::new(1 + (1 << 32), Purpose::CellToys, 1),
            Stream::new(1, Purpose::ToySizes, 1),
            Stream::new(1, Purpose::CellToys, 1 + (1 << 32)),
            Stream::branched(1, Purpose::CellToys, 1, 1),
        ]
        .map(|mut stream| stream.next_u64());
        first_words.sort_unstable();
        assert!(first_words.windows(2).all(|pair| pair[0] != pair[1]));
    }
}
