//! The work of the bootstrap kernels, and their arithmetic. `shaders/bootstrap.wgsl` is the twin.

use semilep_core::rng::threefry;

/// One random block gives an event's weights in this many replicas.
pub(crate) const REPLICAS_PER_BLOCK: usize = 8;
/// The most events in one f32 partial sum. Unit weights then add up exactly.
pub(crate) const SUM_TILE_EVENTS: usize = 2048;
/// The most picks of one workgroup or task.
pub(crate) const PICK_TILE_DRAWS: u64 = 16384;

/// An event in a weighted sum.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct Member {
    pub(crate) index: [u32; 2],
    pub(crate) value: f32,
}

/// Members of one group, to be summed for `blocks` × 8 consecutive replicas.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct SumTile {
    pub(crate) first_member: u32,
    pub(crate) members: u32,
    pub(crate) first_block: u32,
    pub(crate) blocks: u32,
    pub(crate) group: u32,
}

/// A tile covers at most this many blocks, and its output always has room for them all.
pub(crate) const SUM_TILE_BLOCKS: usize = 64;
pub(crate) const SUM_TILE_WORDS: usize = SUM_TILE_BLOCKS * REPLICAS_PER_BLOCK;

/// Consecutive picks of one replica, four from each random block.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct PickTile {
    pub(crate) replica: u32,
    pub(crate) first_block: [u32; 2],
    pub(crate) draws: u32,
}

/// The cumulative Poisson distribution of mean one, in units of 2⁻¹⁶.
///
/// The steps are rounded such that mean and variance are exactly one; none is off by over 6e-5.
const POISSON_STEPS: [i32; 8] = [24107, 48220, 60275, 64292, 65296, 65497, 65530, 65535];

/// How often an event appears in a replica, from 16 random bits.
#[inline(always)]
pub(crate) fn poisson_weight(bits: u32) -> f32 {
    let mut weight = 0;
    for step in POISSON_STEPS {
        weight += i32::from(bits as i32 >= step);
    }
    weight as f32
}

#[inline(always)]
pub(crate) fn weight_words(member: &Member, block: u32, key: [u32; 4]) -> [u32; 4] {
    threefry([member.index[0], member.index[1], block, 0], key)
}

/// A tile's first block is a multiple of its length, so the sum does not carry.
#[inline(always)]
pub(crate) fn pick_words(tile: &PickTile, block: u32, key: [u32; 4]) -> [u32; 4] {
    threefry(
        [
            tile.first_block[0].wrapping_add(block),
            tile.first_block[1],
            tile.replica,
            0,
        ],
        key,
    )
}

/// A position in a pool of `size` events.
#[inline(always)]
pub(crate) fn pick(word: u32, size: u32) -> u32 {
    ((u64::from(word) * u64::from(size)) >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use statrs::distribution::{Discrete, Poisson};

    #[test]
    fn weights_follow_the_poisson_distribution_of_statrs() {
        let weights: Vec<u64> = (0..1 << 16)
            .map(|bits| poisson_weight(bits) as u64)
            .collect();
        assert_eq!(weights.iter().sum::<u64>(), 1 << 16);
        assert_eq!(
            weights.iter().map(|weight| weight * weight).sum::<u64>(),
            2 << 16
        );
        for value in 0..10 {
            let share = weights.iter().filter(|weight| **weight == value).count() as f64 / 65536.0;
            assert!(
                (share - Poisson::new(1.0).unwrap().pmf(value)).abs() < 6e-5,
                "{value}"
            );
        }
    }
}
