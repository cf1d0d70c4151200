"""The rival sampler's mass table, envelope and alias tables, built in NumPy before the timing."""

from typing import NamedTuple

import numpy as np
import rival_physics as physics
from numpy.typing import NDArray
from rival_physics import Vector
from rival_rate import image_weights

INTERVALS = 64
# The cells of one mass interval: 16 in q², 4 in |cosθ| and 16 in cosθℓ, as in semilep.
CELL_BITS = 10
CELLS = 1 << CELL_BITS
BIN_EDGES = np.linspace(2.0, 2.3, 7)


class Tables(NamedTuple):
    # For each interval, cubics in its position t for the mass, Re A₀, Im A₀ and A₁.
    rows: NDArray[np.float32]
    interval_choices: NDArray[np.uint32]
    # For each cell, its alias entry and the bits of its envelope, in one cache line.
    cells: NDArray[np.uint32]
    # Intervals end at bin edges, so a bin is a count of these.
    first_intervals: tuple[np.uint32, ...]


def interval_edges() -> Vector:
    """Geometric steps where the line shapes have their threshold cusp, then 10 MeV."""
    upper = np.linspace(2.05, physics.MASS_MAX, 26)
    above = np.geomspace(1e-6, 2.05 - physics.THRESHOLD, INTERVALS - 25)[:-1]
    return np.concatenate([[physics.THRESHOLD], physics.THRESHOLD + above, upper])


def mass_rows(edges: Vector) -> Vector:
    """Coefficients by interval, power and column. The line shapes carry the Jacobians."""
    t = (1 - np.cos(np.linspace(0, np.pi, 4))) / 2
    widths = np.diff(edges)[:, None]
    mass = edges[:-1, None] + widths * t
    size = np.sqrt(mass * widths) * (physics.B_MASS - mass)
    p = size * physics.p_wave_shape(mass)
    s = size * physics.s_wave_norm() * physics.s_wave_shape(mass)
    s *= np.exp(-1j * np.angle(p))
    columns = np.stack([mass, s.real, s.imag, np.abs(p)], axis=-1)
    return np.asarray(np.linalg.inv(np.vander(t, increasing=True)) @ columns)


def envelope(row: Vector) -> Vector:
    """The largest sum of the images at the corners and midpoints of each cell, with a margin."""
    t, half_turns, u, cos_theta, cos_l = np.ix_(
        np.linspace(0, 1, 3),
        np.array([0, 0.5]),
        np.linspace(0, 1, 33),
        np.linspace(0, 1, 9),
        np.linspace(-1, 1, 33),
    )
    mass, s_real, s_imaginary, p = np.polynomial.polynomial.polyval(t, row)
    at_mass = (mass, s_real, s_imaginary, p)
    largest = np.sum(image_weights(at_mass, u, cos_theta, cos_l, half_turns), axis=0)
    windows = np.lib.stride_tricks.sliding_window_view(largest.max((0, 1)), (3, 3, 3))
    bounds = windows[::2, ::2, ::2].max((3, 4, 5)).ravel()
    return np.asarray(1.01 * bounds + 0.002 * bounds.mean())


def alias_table(weights: Vector) -> tuple[NDArray[np.uint32], Vector]:
    """Walker's table, a threshold above the alternative, and the weights that it realises."""
    size = len(weights)
    unit = weights.sum() / (2**32 - 2 * size)
    words = (weights / unit).astype(np.int64) + 1
    words[words.argmax()] += 2**32 - words.sum()
    capacity, left, entries = 2**32 // size, words.tolist(), list(range(size))
    short = [i for i in entries if left[i] < capacity]
    full = [i for i in entries if left[i] >= capacity]
    while short and full:
        taker, giver = short.pop(), full[-1]
        entries[taker] = left[taker] * size | giver
        left[giver] -= capacity - left[taker]
        if left[giver] < capacity:
            short.append(full.pop())
    return np.array(entries, np.uint32), words * unit


def build() -> Tables:
    edges = interval_edges()
    rows = mass_rows(edges)
    tables = [alias_table(envelope(row)) for row in rows]
    choices = np.array([entries for entries, _ in tables])
    heights = np.array([weights for _, weights in tables])
    interval_choices, totals = alias_table(heights.sum(axis=1))
    heights *= (totals / heights.sum(axis=1))[:, None]
    cells = np.stack([choices, heights.astype(np.float32).view(np.uint32)], axis=-1)
    firsts = np.searchsorted(edges, BIN_EDGES[1:-1] - 1e-9).astype(np.uint32)
    return Tables(
        rows.astype(np.float32).ravel(), interval_choices, cells.ravel(), tuple(firsts)
    )
