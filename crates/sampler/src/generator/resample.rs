//! Event-level bootstrap replicas, on either backend. Neither kind holds events × replicas in memory.

use super::engine::Engine;
use super::replica_tasks::{PickCounts, WeightedSums};
use crate::plan::cost;
use crate::plan::resampling::*;
use rand_distr::{Distribution, Poisson};
use semilep_core::error::{Error, Result};
use semilep_core::events::{CELLS_PER_BIN, MassBins};
use semilep_core::rng::{Purpose, Stream, key};
use std::ops::Range;

/// A chunk of events, each in one group (such as a sign cell of a mass bin).
#[derive(Clone, Copy)]
pub struct Grouped<'a> {
    /// For each event its group. An event whose group is `group_count` or more is in none.
    pub groups: &'a [u16],
    pub group_count: usize,
}

/// The most events that one call picks from. Their groups then fit into one GPU binding.
pub const MAX_POOL: usize = 1 << 24;
/// The most events that are sorted and uploaded at once.
const SUM_CHUNK: usize = 1 << 21;

/// Consecutive ranges of `replicas` replicas, whose sums over `group_count` groups take a few megabytes.
pub fn replica_batches(replicas: u32, group_count: usize) -> impl Iterator<Item = Range<u32>> {
    let size = ((1 << 19) / group_count.max(1)).next_power_of_two() as u32;
    (0..replicas)
        .step_by(size as usize)
        .map(move |start| start..replicas.min(start + size))
}

impl Engine {
    /// The Poisson bootstrap: for each replica and group, the sum of the events' `weights` (or of
    /// ones), each times a Poisson number of mean one. Indexed \[replica\]\[group\].
    ///
    /// That number depends only on the seed, the replica and the event's index, which starts at
    /// `first_event`. So the sums of consecutive chunks add up to those of the whole sample, and
    /// calls with different `weights` see the same replicas.
    #[doc(hidden)]
    pub fn poisson_sums(
        &self,
        seed: u64,
        first_event: u64,
        events: Grouped,
        weights: Option<&[f64]>,
        replicas: Range<u32>,
    ) -> Result<Vec<Vec<f64>>> {
        self.expect_work(cost::WEIGHT * events.groups.len() as f64 * replicas.len() as f64);
        let mut sums = vec![vec![0.0; events.group_count]; replicas.len()];
        let key = key(seed, Purpose::BootstrapWeights);
        let blocks = replicas.start / REPLICAS_PER_BLOCK as u32
            ..replicas.end.div_ceil(REPLICAS_PER_BLOCK as u32);
        for start in (0..events.groups.len()).step_by(SUM_CHUNK) {
            let rows = start..events.groups.len().min(start + SUM_CHUNK);
            let (members, runs, unit) = sort_members(first_event, events, weights, rows);
            let tiles = blocks
                .clone()
                .step_by(SUM_TILE_BLOCKS)
                .flat_map(|first_block| {
                    let blocks = (blocks.end - first_block).min(SUM_TILE_BLOCKS as u32);
                    runs.iter().map(move |run| SumTile {
                        first_block,
                        blocks,
                        ..*run
                    })
                });
            let task = WeightedSums {
                members: &members,
                key,
            };
            self.run(&task, tiles, |tiles, partial, _| {
                for (tile, partial) in tiles.iter().zip(partial.chunks(SUM_TILE_WORDS)) {
                    let first = tile.first_block as usize * REPLICAS_PER_BLOCK;
                    for replica in first.max(replicas.start as usize)
                        ..(first + SUM_TILE_WORDS).min(replicas.end as usize)
                    {
                        let at = replica % REPLICAS_PER_BLOCK * SUM_TILE_BLOCKS
                            + (replica - first) / REPLICAS_PER_BLOCK;
                        sums[replica - replicas.start as usize][tile.group as usize] +=
                            unit * f64::from(f32::from_bits(partial[at]));
                    }
                }
                self.check_stop()
            })?;
        }
        Ok(sums)
    }

    /// Replicas of a chosen size: each picks a Poisson number of events of mean `mean_size` from
    /// `pool`, with replacement, and counts them by group. Indexed \[replica\]\[group\].
    ///
    /// Calls with different `label`s are independent. A sample larger than [`MAX_POOL`] is taken in
    /// chunks, each with its own label and its share of the mean; their counts add up.
    #[doc(hidden)]
    pub fn pick_counts(
        &self,
        seed: u64,
        label: u32,
        pool: Grouped,
        mean_size: f64,
        replicas: Range<u32>,
    ) -> Result<Vec<Vec<f64>>> {
        if !(1..=MAX_POOL).contains(&pool.groups.len())
            || pool.group_count > MassBins::MAX * CELLS_PER_BIN
        {
            return Err(Error::Computation(format!(
                "cannot resample {} events in {} groups",
                pool.groups.len(),
                pool.group_count
            )));
        }
        let sizes = Poisson::new(mean_size).map_err(|cause| {
            Error::input(format!("replicas cannot have {mean_size} events: {cause}"))
        })?;
        // The extra slot takes the events outside all groups, so that every pick can be accounted for.
        let slots = pool.group_count + 1;
        let groups: Vec<u16> = pool
            .groups
            .iter()
            .map(|group| (*group).min(pool.group_count as u16))
            .collect();
        let tiles = replicas.clone().flat_map(|replica| {
            let size = sizes.sample(&mut Stream::branched(
                seed,
                Purpose::ReplicaSizes,
                replica.into(),
                label,
            )) as u64;
            (0..size)
                .step_by(PICK_TILE_DRAWS as usize)
                .map(move |first| PickTile {
                    replica,
                    first_block: [(first / 4) as u32, ((first / 4) >> 32) as u32],
                    draws: (size - first).min(PICK_TILE_DRAWS) as u32,
                })
        });
        let mut counts = vec![vec![0.0; pool.group_count]; replicas.len()];
        let mut key = key(seed, Purpose::BootstrapPicks);
        key[3] = label;
        let task = PickCounts {
            pool: &groups,
            slots,
            key,
        };
        self.expect_job(
            cost::PICK * mean_size * replicas.len() as f64,
            |gpu, pool| {
                let tile = PickTile {
                    replica: 0,
                    first_block: [0; 2],
                    draws: PICK_TILE_DRAWS as u32,
                };
                super::choice::race(gpu, pool, &task, || std::iter::repeat(tile))
            },
        );
        self.run(&task, tiles, |tiles, partial, _| {
            for (tile, partial) in tiles.iter().zip(partial.chunks(slots)) {
                let counts = &mut counts[(tile.replica - replicas.start) as usize];
                counts
                    .iter_mut()
                    .zip(partial)
                    .for_each(|(count, part)| *count += f64::from(*part));
            }
            self.check_stop()
        })?;
        Ok(counts)
    }
}

/// The events of `rows` ordered by group, their runs of one group each, and the unit of their values.
///
/// The unit is a power of two near the largest weight, which keeps any weights within f32's range.
fn sort_members(
    first_event: u64,
    events: Grouped,
    weights: Option<&[f64]>,
    rows: Range<usize>,
) -> (Vec<Member>, Vec<SumTile>, f64) {
    let weight = |row: usize| {
        weights
            .and_then(|weights| weights.get(row))
            .copied()
            .unwrap_or(1.0)
    };
    let unit = rows
        .clone()
        .map(|row| weight(row).abs())
        .fold(f64::MIN_POSITIVE, f64::max)
        .log2()
        .floor()
        .exp2();
    let mut by_group = vec![Vec::new(); events.group_count];
    for row in rows {
        if let Some(members) = by_group.get_mut(usize::from(events.groups[row])) {
            let index = first_event.wrapping_add(row as u64);
            members.push(Member {
                index: [index as u32, (index >> 32) as u32],
                value: (weight(row) / unit) as f32,
            });
        }
    }
    let (mut members, mut runs) = (Vec::new(), Vec::new());
    for (group, own) in (0..).zip(&by_group) {
        for run in own.chunks(SUM_TILE_EVENTS) {
            runs.push(SumTile {
                first_member: members.len() as u32,
                members: run.len() as u32,
                first_block: 0,
                blocks: 0,
                group,
            });
            members.extend_from_slice(run);
        }
    }
    (members, runs, unit)
}
