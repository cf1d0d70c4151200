"""The rival: semilep's way of sampling, in Numba, in two layouts and with two kinds of stream.

With the counter-based stream an event depends on its index alone, as in semilep. The sequential
stream is cheaper and gives that up.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray
from rival_rate import HALF, NUMBA_OPTIONS, f32, image_weights, inlined
from rival_streams import Block, State, threefry, u32, u64, xoshiro
from rival_tables import CELL_BITS, CELLS, INTERVALS, Tables

Words = NDArray[np.uint32]
Floats = NDArray[np.float32]
Tally = NDArray[np.int64]
Kernel = Callable[[Tables, int, Block, NDArray[np.uint64]], Tally]

# A trial ends in one slot: 2 × (8 × bin + sign cell) + [cosθ ≥ 0], or one of these.
REJECTED, ABOVE_ENVELOPE = 96, 97
LANES = 128
PER_WORD = f32(2.0**-31)


@inlined
def pick(entry: u32, word: u32, size: int) -> u32:
    mask = u32(size - 1)
    return u32((word if word < u32(entry & ~mask) else entry) & mask)


@inlined
def fraction(word: u32) -> f32:
    """The word as a signed number, over 2³¹."""
    return f32(f32(np.int32(word)) * PER_WORD)


@inlined
def cubic(rows: Floats, at: u64, t: f32) -> f32:
    tail = rows[at + u64(8)] + t * rows[at + u64(12)]
    return f32(rows[at] + t * (rows[at + u64(4)] + t * tail))


@inlined
def at_mass(rows: Floats, cell: u32, t: f32) -> tuple[f32, f32, f32, f32]:
    at = u64(cell >> u32(CELL_BITS)) * u64(16)
    mass = rows[at] + t * rows[at + u64(4)]
    return (
        mass,
        cubic(rows, at + u64(1), t),
        cubic(rows, at + u64(2), t),
        cubic(rows, at + u64(3), t),
    )


@inlined
def slot_of(
    first_intervals: tuple[u32, ...],
    cell: u32,
    height: f32,
    shapes: tuple[f32, f32, f32, f32],
    place: Block,
    decision: u32,
) -> u32:
    """Places a point in its envelope cell, and rejects it or picks one of its four images."""
    u = fraction(u32((cell >> u32(6) & u32(15)) << u32(27) | place[0] >> u32(5)))
    cos_theta = fraction(u32((cell >> u32(4) & u32(3)) << u32(29) | place[1] >> u32(3)))
    cos_l = fraction(u32((cell ^ u32(8)) << u32(28) | place[2] >> u32(4)))
    half_turns = fraction(u32(place[3] >> u32(1)))
    a, b, c, d = image_weights(shapes, u, cos_theta, cos_l, half_turns)

    level, total = fraction(u32(decision >> u32(1))) * height, a + b + c + d
    turned = level >= a + b
    forward = level < (a + b + c if turned else a)
    slot = u32(forward) | u32(not turned) << u32(1)
    slot |= u32((half_turns < HALF) != turned) << u32(2)
    slot |= u32(cos_l >= f32(0)) << u32(3)
    for first in first_intervals:
        slot = u32(slot + (u32(u32(cell >> u32(CELL_BITS)) >= first) << u32(4)))
    slot = u32(slot) if level < total else u32(REJECTED)
    return u32(slot) if total <= height else u32(ABOVE_ENVELOPE)


@inlined
def counter_block(event: u64, attempt: u32, block: int, key: Block) -> Block:
    position = u32(attempt << u32(1) | u32(block))
    return threefry((u32(event), u32(event >> u64(32)), position, u32(0)), key)


@inlined
def sequential_block(state: State) -> tuple[State, Block]:
    state, a, b = xoshiro(state)
    state, c, d = xoshiro(state)
    return state, (a, b, c, d)


def plain(counter_based: bool) -> Kernel:
    """One trial after another, the way that a Numba sampler is usually written."""

    def kernel(tables: Tables, events: int, key: Block, seeds: NDArray[u64]) -> Tally:
        rows, interval_choices, cells, first_intervals = tables
        heights = cells.view(np.float32)
        tally = np.zeros(ABOVE_ENVELOPE + 1, np.int64)
        state = (seeds[0], seeds[1], seeds[2], seeds[3])
        event, attempt = 0, u32(0)
        while event < events:
            if counter_based:
                low = counter_block(u64(event), attempt, 0, key)
                high = counter_block(u64(event), attempt, 1, key)
            else:
                state, low = sequential_block(state)
                state, high = sequential_block(state)
            entry = interval_choices[low[0] & u32(INTERVALS - 1)]
            start = pick(entry, low[0], INTERVALS) << u32(CELL_BITS)
            entry = cells[(start | low[1] & u32(CELLS - 1)) * u32(2)]
            cell = u32(start | pick(entry, low[1], CELLS))
            height = heights[cell * u32(2) + u32(1)]
            shapes = at_mass(rows, cell, fraction(u32(low[2] >> u32(1))))
            slot = slot_of(first_intervals, cell, height, shapes, high, low[3])
            tally[slot] += 1
            if slot == REJECTED:
                attempt = u32(attempt + u32(1))
            else:
                event, attempt = event + 1, u32(0)
        return tally

    return cast(Kernel, numba.njit(**NUMBA_OPTIONS)(kernel))


# The stages keep their columns in flat arrays at fixed offsets. LLVM then sees that no two
# overlap, which it needs to vectorise. Columns 0 to 7 of `words` are the random ones.
EVENT_LOW, EVENT_HIGH, ATTEMPT, ENTRY, CELL, SLOT, WORD_COLUMNS = range(8, 15)
POSITION, HEIGHT, FLOAT_COLUMNS = range(4, 7)


@inlined
def at(column: int, lane: int) -> Any:
    """Unsigned, so that Numba adds no code for negative indices."""
    return u64(column * LANES + lane)


@inlined
def store(words: Words, first: int, lane: int, block: Block) -> None:
    words[at(first, lane)], words[at(first + 1, lane)] = block[0], block[1]
    words[at(first + 2, lane)], words[at(first + 3, lane)] = block[2], block[3]


@inlined
def draw_counted(words: Words, block: int, key: Block) -> None:
    for lane in range(LANES):
        low, high = words[at(EVENT_LOW, lane)], words[at(EVENT_HIGH, lane)]
        event, attempt = u64(high) << u64(32) | u64(low), words[at(ATTEMPT, lane)]
        store(words, 4 * block, lane, counter_block(event, attempt, block, key))


@inlined
def draw_sequential(words: Words, s: NDArray[u64]) -> None:
    """Each lane has a generator of its own, so that this vectorises too."""
    for lane in range(LANES):
        a, b, c, d = at(0, lane), at(1, lane), at(2, lane), at(3, lane)
        state, low = sequential_block((s[a], s[b], s[c], s[d]))
        (s[a], s[b], s[c], s[d]), high = sequential_block(state)
        store(words, 0, lane, low)
        store(words, 4, lane, high)


@inlined
def look_up(tables: Tables, words: Words, floats: Floats) -> None:
    rows, interval_choices, cells, _ = tables
    heights = cells.view(np.float32)
    for lane in range(LANES):
        index = words[at(0, lane)] & u32(INTERVALS - 1)
        words[at(ENTRY, lane)] = interval_choices[index]
    for lane in range(LANES):
        interval = pick(words[at(ENTRY, lane)], words[at(0, lane)], INTERVALS)
        index = words[at(1, lane)] & u32(CELLS - 1)
        words[at(CELL, lane)] = interval << u32(CELL_BITS) | index
    for lane in range(LANES):
        words[at(ENTRY, lane)] = cells[words[at(CELL, lane)] * u32(2)]
    for lane in range(LANES):
        chosen = pick(words[at(ENTRY, lane)], words[at(1, lane)], CELLS)
        words[at(CELL, lane)] = words[at(CELL, lane)] & ~u32(CELLS - 1) | chosen
        floats[at(POSITION, lane)] = fraction(u32(words[at(2, lane)] >> u32(1)))
    for lane in range(LANES):
        cell = words[at(CELL, lane)]
        floats[at(HEIGHT, lane)] = heights[cell * u32(2) + u32(1)]
        shapes = at_mass(rows, cell, floats[at(POSITION, lane)])
        floats[at(0, lane)], floats[at(1, lane)] = shapes[0], shapes[1]
        floats[at(2, lane)], floats[at(3, lane)] = shapes[2], shapes[3]


@inlined
def evaluate(first_intervals: tuple[u32, ...], w: Words, f: Floats) -> None:
    for lane in range(LANES):
        shapes = (f[at(0, lane)], f[at(1, lane)], f[at(2, lane)], f[at(3, lane)])
        place = (w[at(4, lane)], w[at(5, lane)], w[at(6, lane)], w[at(7, lane)])
        cell, height = w[at(CELL, lane)], f[at(HEIGHT, lane)]
        slot = slot_of(first_intervals, cell, height, shapes, place, w[at(3, lane)])
        w[at(SLOT, lane)] = slot


@inlined
def keep_rejected(words: Words, lanes: int) -> int:
    kept = 0
    for lane in range(lanes):
        words[at(EVENT_LOW, kept)] = words[at(EVENT_LOW, lane)]
        words[at(EVENT_HIGH, kept)] = words[at(EVENT_HIGH, lane)]
        words[at(ATTEMPT, kept)] = words[at(ATTEMPT, lane)] + u32(1)
        kept += words[at(SLOT, lane)] == REJECTED
    return kept


def staged(counter_based: bool) -> Kernel:
    """Rounds of trials pass through short loops that LLVM vectorises, as in semilep."""

    def kernel(tables: Tables, events: int, key: Block, seeds: NDArray[u64]) -> Tally:
        words = np.zeros(WORD_COLUMNS * LANES, np.uint32)
        floats = np.zeros(FLOAT_COLUMNS * LANES, np.float32)
        tally, states = np.zeros(ABOVE_ENVELOPE + 1, np.int64), seeds.copy()
        started = retries = 0
        while retries > 0 or started < events:
            fresh = min(LANES - retries, events - started)
            if counter_based:
                for i in range(fresh):
                    words[at(EVENT_LOW, retries + i)] = u32(started + i)
                    words[at(EVENT_HIGH, retries + i)] = u32((started + i) >> 32)
                    words[at(ATTEMPT, retries + i)] = 0
                draw_counted(words, 0, key)
                draw_counted(words, 1, key)
            else:
                draw_sequential(words, states)
            look_up(tables, words, floats)
            evaluate(tables.first_intervals, words, floats)
            active, started, before = retries + fresh, started + fresh, tally[REJECTED]
            for lane in range(active):
                tally[words[at(SLOT, lane)]] += 1
            if counter_based:
                retries = keep_rejected(words, active)
            else:
                retries = tally[REJECTED] - before
        return tally

    return cast(Kernel, numba.njit(**NUMBA_OPTIONS)(kernel))
