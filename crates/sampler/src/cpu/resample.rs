//! The bootstrap kernels on the CPU. `shaders/bootstrap.wgsl` does the same on a GPU.

use crate::plan::resampling::*;
use rayon::prelude::*;
use semilep_core::math::lanes::vectorised;

/// For each tile, [`SUM_TILE_WORDS`] sums: all blocks of a block's first replica, then of its second, and so on.
pub(crate) fn weighted_sums(
    members: &[Member],
    tiles: &[SumTile],
    key: [u32; 4],
    sums: &mut [f32],
) {
    sums.par_chunks_mut(SUM_TILE_WORDS)
        .zip(tiles)
        .for_each(|(sums, tile)| {
            let members = &members[tile.first_member as usize..][..tile.members as usize];
            sums.copy_from_slice(vectorised!(sum_tile(members, tile, key)).as_flattened());
        });
}

/// The lanes run over replicas, so that an event adds to contiguous sums and nothing is scattered.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the index is a lane")]
fn sum_tile(
    members: &[Member],
    tile: &SumTile,
    key: [u32; 4],
) -> [[f32; SUM_TILE_BLOCKS]; REPLICAS_PER_BLOCK] {
    let mut sums = [[0.0; SUM_TILE_BLOCKS]; REPLICAS_PER_BLOCK];
    let blocks = (tile.blocks as usize)
        .next_multiple_of(8)
        .min(SUM_TILE_BLOCKS);
    // Drawing and adding are apart, since the compiler vectorises a loop only if none is left inside it.
    let mut words = [[0; SUM_TILE_BLOCKS]; 4];
    for member in members {
        for block in 0..blocks {
            let random = weight_words(member, tile.first_block.wrapping_add(block as u32), key);
            [
                words[0][block],
                words[1][block],
                words[2][block],
                words[3][block],
            ] = random;
        }
        for ([low, high], words) in sums.as_chunks_mut::<2>().0.iter_mut().zip(&words) {
            for block in 0..blocks {
                low[block] += poisson_weight(words[block] & 0xFFFF) * member.value;
                high[block] += poisson_weight(words[block] >> 16) * member.value;
            }
        }
    }
    sums
}

/// For each tile, how many picks fell into each of `slots` groups. `pool` holds groups below `slots`.
pub(crate) fn pick_counts(
    pool: &[u16],
    slots: usize,
    tiles: &[PickTile],
    key: [u32; 4],
    counts: &mut [u32],
) {
    counts.fill(0);
    counts
        .par_chunks_mut(slots)
        .zip(tiles)
        .for_each(|(counts, tile)| vectorised!(pick_tile(pool, tile, key, counts)));
}

#[inline(always)]
fn pick_tile(pool: &[u16], tile: &PickTile, key: [u32; 4], counts: &mut [u32]) {
    const BLOCKS: usize = 64;
    let (mut positions, mut groups) = ([[0; 4]; BLOCKS], [0; 4 * BLOCKS]);
    for first in (0..tile.draws).step_by(4 * BLOCKS) {
        for (block, positions) in (first / 4..).zip(&mut positions) {
            let ([a, b, c, d], size) = (pick_words(tile, block, key), pool.len() as u32);
            *positions = [pick(a, size), pick(b, size), pick(c, size), pick(d, size)];
        }
        // Loading apart from counting lets many cache misses overlap.
        let draws = groups.len().min((tile.draws - first) as usize);
        for (group, position) in groups[..draws].iter_mut().zip(positions.as_flattened()) {
            *group = pool[*position as usize];
        }
        groups[..draws]
            .iter()
            .for_each(|group| counts[usize::from(*group)] += 1);
    }
}
