"""The jobs of the Numba sampler, which is checked against the reference tables as it runs."""

import sys

import numpy as np
import rival_kernels
import rival_tables
from libraries import REFERENCE, cell_probabilities
from rival_kernels import ABOVE_ENVELOPE, LANES, REJECTED, Kernel, Tally
from rival_streams import threefry, u32
from timing import Job, note

# A correct sampler exceeds this χ², with 47 degrees of freedom, once in 10⁴ seeds.
CHI2_LIMIT = 91.8


def check_stream() -> None:
    """Against the known answers of Random123."""
    for line in (REFERENCE / "rng_known_answers.txt").read_text().splitlines():
        if line.startswith("threefry4x32"):
            w = [u32(int(word, 16)) for word in line.split()[2:]]
            with np.errstate(over="ignore"):
                found = threefry((w[0], w[1], w[2], w[3]), (w[4], w[5], w[6], w[7]))
            if list(found) != w[8:]:
                sys.exit("the rival's Threefry misses a known answer")


def check_cells(name: str, tally: Tally, events: int) -> None:
    cells = tally[:REJECTED].reshape(-1, 2).sum(axis=1)
    expected = events * cell_probabilities()
    chi2 = np.sum((cells - expected) ** 2 / expected)
    verdict = (
        f"{name}: χ² = {chi2:.0f} for 47 degrees of freedom, "
        f"{events / tally.sum():.1%} accepted, {tally[ABOVE_ENVELOPE]} above the envelope"
    )
    if cells.sum() != events or chi2 > CHI2_LIMIT:
        sys.exit(f"wrong events from {verdict}")
    note(f"  {verdict}")


def jobs() -> list[Job]:
    """The first is the fastest that makes semilep's promise of reproducibility."""
    note("Compiling the Numba samplers")
    check_stream()
    tables, key = rival_tables.build(), (u32(1), u32(0), u32(0), u32(0))
    seeds = np.random.SeedSequence(1).generate_state(4 * LANES, np.uint64)

    def job(name: str, kernel: Kernel, events: int) -> Job:
        def run() -> None:
            check_cells(
                name, kernel(tables, events, key, seeds.view(np.uint64)), events
            )

        kernel(tables, 1, key, seeds.view(np.uint64))
        return Job(name, events, "events", run)

    staged, plain = rival_kernels.staged, rival_kernels.plain
    return [
        job("Numba, vectorised stages, Threefry", staged(True), 4 * 10**7),
        job("Numba, vectorised stages, xoshiro", staged(False), 4 * 10**7),
        job("Numba, one loop, Threefry", plain(True), 10**7),
        job("Numba, one loop, xoshiro", plain(False), 10**7),
    ]
