//! Sampling on the CPU. `shaders/sample.wgsl` does the same on a GPU.
//!
//! A tile's events pass in rounds through stages that each loop over all lanes. Rejected events
//! move to the front for their next attempt, and new ones fill the lanes behind them.

use super::columns::{AngleColumns, HadronicColumns, LANES};
use super::gather::{gather, interpolate};
use crate::plan::constants::{Constants, with_variant};
use crate::plan::mass_table::{POSITION_BITS, position};
use crate::plan::trial::{self, MAX_ATTEMPTS};
use crate::plan::work::{
    EVENT_COLUMNS, HEADER_WORDS, Output, PROBE_WORDS, TILE_EVENTS, Tile, TileHeader, split_by,
};
use crate::plan::{CELL_BITS, CELLS, Plan, alias_pick};
use fearless_simd::prelude::*;
use rayon::prelude::*;
use semilep_core::events::CELLS_PER_BIN;
use semilep_core::math::lanes::vectorised;

/// Rounds are padded to this many lanes, so that no loop ends in scalar code.
const LANE_GROUP: usize = 16;
const EVENT_BITS: u32 = TILE_EVENTS.ilog2();

/// Fills `words` with the outputs of `tiles`, on all threads of the current pool.
pub(crate) fn run(plan: &Plan, key: [u32; 4], output: &Output, tiles: &[Tile], words: &mut [u32]) {
    let parts = split_by(words, tiles.iter().map(|tile| output.words(tile.count)));
    parts
        .into_par_iter()
        .zip(tiles)
        // Rayon's own few large pieces would leave a faster core idle at the end of each batch.
        .with_max_len(4)
        .for_each(|(words, tile)| run_one(plan, key, output, tile, words));
}

/// Fills `words` with the output of one tile, on this thread.
pub(crate) fn run_one(plan: &Plan, key: [u32; 4], output: &Output, tile: &Tile, words: &mut [u32]) {
    let (header, body) = words.split_at_mut(HEADER_WORDS);
    let job = Job {
        plan,
        key,
        output,
        tile,
    };
    let totals = with_variant!(plan.constants, run_tile(&job, body));
    header.copy_from_slice(bytemuck::cast_slice(&[totals]));
}

struct Job<'a> {
    plan: &'a Plan,
    key: [u32; 4],
    output: &'a Output,
    tile: &'a Tile,
}

#[repr(align(64))]
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Lanes {
    /// The attempt, above the event's number within the tile.
    state: [u32; LANES],
    words: [[u32; LANES]; 8],
    cell: [u32; LANES],
    height: [f32; LANES],
    at_mass: [[f32; 4]; LANES],
    d_wave: [[f32; 2]; LANES],
    hadronic: HadronicColumns,
    angles: AngleColumns,
    /// The mass key, then the bits of q², cosθ, cosθℓ and χ.
    event: [[u32; LANES]; EVENT_COLUMNS],
    rejected: [u32; LANES],
    exceeded: [u32; LANES],
}

fn run_tile<const MASSIVE: bool, const D_WAVE: bool, const COHERENT: bool>(
    job: &Job,
    body: &mut [u32],
) -> TileHeader {
    let lanes = &mut <Lanes as bytemuck::Zeroable>::zeroed();
    let mut totals = TileHeader::default();
    if !matches!(job.output, Output::Events) {
        body.fill(0);
    }
    let (mut retries, mut next) = (0, 0);
    while retries > 0 || next < job.tile.count {
        let active = LANES.min(retries + (job.tile.count - next) as usize);
        let padded = active.next_multiple_of(LANE_GROUP);
        lanes.state[retries..active]
            .iter_mut()
            .zip(next..)
            .for_each(|(state, event)| *state = event);
        next += (active - retries) as u32;
        totals.trials += active as u32;
        totals.lane_slots += padded as u32;

        vectorised!(lanes.draw_words(job, padded));
        if matches!(job.output, Output::Stream) {
            body[0] ^= vectorised!(lanes.words.iter().fold(0, |all, words| {
                words[..active].iter().fold(all, |all, word| all ^ word)
            }));
            totals.accepted = next;
            continue;
        }
        vectorised!(simd => lanes.look_up::<_, D_WAVE>(simd, job.plan, padded));
        vectorised!(lanes.evaluate::<MASSIVE, D_WAVE, COHERENT>(job.plan, padded));
        totals.exceeded += vectorised!(lanes.exceeded[..active].iter().sum::<u32>());
        match job.output {
            Output::Events => lanes.store(retries, active, body),
            Output::Tally(edges) => vectorised!(lanes.tally(active, edges, body)),
            Output::Probe | Output::Stream => {
                lanes.probe::<MASSIVE, D_WAVE, COHERENT>(job.plan, active, body)
            }
        }
        retries = vectorised!(simd => lanes.keep_rejected(simd, active));
        totals.accepted += (active - retries) as u32;
        // The first lane holds the event with the most attempts.
        if retries > 0 && lanes.state[0] >> EVENT_BITS >= MAX_ATTEMPTS {
            break;
        }
    }
    totals
}

impl Lanes {
    #[inline(always)]
    fn draw_words(&mut self, job: &Job, lanes: usize) {
        let ([first, second, third], key) = (job.tile.event, job.key);
        for (lane, &state) in self.state[..lanes.min(LANES)].iter().enumerate() {
            let event = [first.wrapping_add(state % TILE_EVENTS), second, third];
            for (column, word) in
                self.words
                    .iter_mut()
                    .zip(&trial::trial_words(event, state >> EVENT_BITS, key))
            {
                column[lane] = *word;
            }
        }
    }

    /// Short loops, so that the processor overlaps the cache misses of many lanes.
    #[inline(always)]
    fn look_up<S: Simd, const D_WAVE: bool>(&mut self, simd: S, plan: &Plan, lanes: usize) {
        let lanes = lanes.min(LANES);
        let (choices, cells, rows) = (
            &plan.interval_choices[..],
            &plan.cells[..],
            &plan.masses.rows[..],
        );
        let (interval_mask, cell_mask) = (choices.len() as u32 - 1, CELLS as u32 - 1);
        let [interval_words, cell_words, mass_words, ..] = &self.words;
        let keys = &mut self.event[0];
        let mut entries = [0; LANES];

        gather(&mut entries[..lanes], interval_words, |word| {
            choices[(word & interval_mask) as usize]
        });
        for lane in 0..lanes {
            let interval = alias_pick(entries[lane], interval_words[lane], interval_mask);
            keys[lane] = interval << POSITION_BITS | mass_words[lane] >> (32 - POSITION_BITS);
            self.cell[lane] = interval << CELL_BITS | cell_words[lane] & cell_mask;
        }
        gather(&mut entries[..lanes], &self.cell, |cell| {
            cells[cell as usize].choice
        });
        let mut positions = [0.0; LANES];
        for lane in 0..lanes {
            self.cell[lane] = self.cell[lane] & !cell_mask
                | alias_pick(entries[lane], cell_words[lane], cell_mask);
            positions[lane] = position(keys[lane]);
        }
        gather(&mut self.height[..lanes], &self.cell, |cell| {
            cells[cell as usize].height
        });
        for first in (0..lanes / 4).map(|group| 4 * group) {
            let row = |lane: usize| &rows[(self.cell[first + lane] >> CELL_BITS) as usize];
            let [a, b, c, d] = [row(0), row(1), row(2), row(3)];
            let t = &positions[first..][..4];
            let main = interpolate(simd, [&a.main, &b.main, &c.main, &d.main], t);
            main.store_slice(self.at_mass[first..][..4].as_flattened_mut());
            if D_WAVE {
                let d_wave = interpolate(simd, [&a.d_wave, &b.d_wave, &c.d_wave, &d.d_wave], t);
                for lane in 0..4 {
                    self.d_wave[first + lane] = [d_wave[4 * lane], d_wave[4 * lane + 1]];
                }
            }
        }
    }

    #[inline(always)]
    fn candidate<const MASSIVE: bool, const D_WAVE: bool, const COHERENT: bool>(
        &self,
        constants: &Constants,
        lane: usize,
    ) -> trial::Candidate {
        let half_turns = trial::place_half_turns(self.words[6][lane]);
        trial::candidate::<MASSIVE, D_WAVE, COHERENT>(
            constants,
            &self.hadronic.get(lane),
            &self.angles.get(lane),
            half_turns,
        )
    }

    #[inline(always)]
    fn evaluate<const MASSIVE: bool, const D_WAVE: bool, const COHERENT: bool>(
        &mut self,
        plan: &Plan,
        lanes: usize,
    ) {
        let constants = plan.constants;
        for lane in 0..lanes.min(LANES) {
            let u = trial::place_u(self.cell[lane], self.words[3][lane]);
            self.hadronic.put::<MASSIVE, D_WAVE>(
                lane,
                trial::hadronic(&constants, self.at_mass[lane], self.d_wave[lane], u),
            );
        }
        for lane in 0..lanes.min(LANES) {
            let words = [
                self.words[4][lane],
                self.words[5][lane],
                self.words[6][lane],
            ];
            self.angles
                .put(lane, trial::place_angles(self.cell[lane], words));
        }
        for lane in 0..lanes.min(LANES) {
            let candidate = self.candidate::<MASSIVE, D_WAVE, COHERENT>(&constants, lane);
            let decision = trial::decide(&candidate, self.height[lane], self.words[7][lane]);
            self.event[1][lane] = candidate.q2.to_bits();
            self.event[2][lane] = decision.cos_theta.to_bits();
            self.event[3][lane] = candidate.cos_l.to_bits();
            self.event[4][lane] = decision.chi.to_bits();
            self.rejected[lane] = u32::from(!decision.accepted);
            self.exceeded[lane] = u32::from(!decision.bounded);
        }
    }

    /// Stores rejected trials too, which saves a branch: a later attempt overwrites them.
    fn store(&self, retries: usize, lanes: usize, body: &mut [u32]) {
        // The lanes after the retries hold consecutive events.
        let first_new = (self.state[retries % LANES] % TILE_EVENTS) as usize;
        for (column, values) in body
            .chunks_exact_mut(body.len() / EVENT_COLUMNS)
            .zip(&self.event)
        {
            for (state, value) in self.state.iter().zip(&values[..retries]) {
                column[(state % TILE_EVENTS) as usize] = *value;
            }
            if lanes > retries {
                column[first_new..][..lanes - retries].copy_from_slice(&values[retries..lanes]);
            }
        }
    }

    #[inline(always)]
    fn tally(&self, lanes: usize, edges: &[u32], body: &mut [u32]) {
        let [keys, _, cos_theta, cos_l, chi] = &self.event;
        let mut slots = [u32::MAX; LANES];
        for &edge in edges {
            for (bin, key) in slots.iter_mut().zip(keys) {
                *bin = bin.wrapping_add(u32::from(*key >= edge));
            }
        }
        let (bins, mut increments) = (edges.len() as u32 - 1, [0; LANES]);
        for lane in 0..LANES {
            let counts = (self.rejected[lane] == 0) & (slots[lane] < bins);
            let forward = f32::from_bits(cos_theta[lane]) >= 0.0;
            increments[lane] = u32::from(counts) | u32::from(counts & forward) << 16;
            let cell = trial::sign_cell(f32::from_bits(cos_l[lane]), f32::from_bits(chi[lane]));
            slots[lane] = slots[lane].min(bins - 1) * CELLS_PER_BIN as u32 + cell;
        }
        increments[lanes..].fill(0);
        let groups = slots
            .as_chunks::<8>()
            .0
            .iter()
            .zip(increments.as_chunks::<8>().0);
        for (slots, increments) in groups.take(lanes.div_ceil(8)) {
            for (slot, increment) in slots.iter().zip(increments) {
                body[*slot as usize] += increment;
            }
        }
    }

    /// Records each first attempt, and lets no event have a second.
    fn probe<const MASSIVE: bool, const D_WAVE: bool, const COHERENT: bool>(
        &mut self,
        plan: &Plan,
        lanes: usize,
        body: &mut [u32],
    ) {
        for lane in 0..lanes {
            let candidate = self.candidate::<MASSIVE, D_WAVE, COHERENT>(&plan.constants, lane);
            let point = [
                candidate.q2,
                candidate.cos_theta,
                candidate.cos_l,
                trial::chi(candidate.half_turns),
            ];
            let numbers = point
                .into_iter()
                .chain(candidate.weights.map(|weight| weight / self.height[lane]));
            let words = self
                .words
                .iter()
                .map(|words| words[lane])
                .chain([self.cell[lane], self.event[0][lane]]);
            let record = &mut body[self.state[lane] as usize * PROBE_WORDS..];
            record
                .iter_mut()
                .zip(words.chain(numbers.map(f32::to_bits)))
                .for_each(|(slot, word)| *slot = word);
            self.rejected[lane] = 0;
        }
    }

    /// Moves the rejected lanes to the front, as their next attempts.
    #[inline(always)]
    fn keep_rejected<S: Simd>(&mut self, simd: S, lanes: usize) -> usize {
        self.rejected[lanes..].fill(0);
        let (width, mut kept) = (S::u32s::LEN, 0);
        for first in (0..lanes).step_by(width) {
            let rejected = S::u32s::from_slice(simd, &self.rejected[first..][..width]).simd_ne(0);
            let states = S::u32s::from_slice(simd, &self.state[first..][..width]) + TILE_EVENTS;
            states
                .compress(rejected)
                .store_slice(&mut self.state[kept..][..width]);
            kept += rejected.to_bitmask().count_ones() as usize;
        }
        kept
    }
}
