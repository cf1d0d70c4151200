"""The folded fit in NumPy with iminuit, timed beside semilep's in CPU seconds.

    python benches/folded_speed.py [--semilep PATH] [--samples N]

Both fit the same mock, with two free backgrounds, in 64 cells for each mass bin. The NumPy fit has
its templates beforehand, skips the empty ones, has an analytic gradient and starts at the truth.
semilep profiles each phase, so the same fit is Migrad with Minos for one parameter of each bin;
cheaper ones are timed too. semilep's time is that of one whole toy, which it also draws, and in
which it fits the pole and 1/a. The two share no code, so their phases also check each other.
"""

import os
import sys

# Idle worker threads spin, which would count against NumPy.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(os.path.join(os.path.dirname(__file__), "peers"))

import argparse
import tempfile
from pathlib import Path

import numpy as np
from iminuit import Minuit
from likelihood import BINS, CENTRES, WIDTHS, Likelihood
from mock_ntuples import BACKGROUNDS, EDGES, FLAGS, Mock, described
from rival_physics import B_MASS, Vector
from timing import Job, alternate

EVENTS, SIMULATED, CELLS = 5000, 200_000, 64 * BINS
# The toys of the longer run less those of the shorter, which cancels the set-up.
TOYS = 100, 1100


class Folded:
    """Each bin has the P wave's size and the S wave's complex size over it."""

    def __init__(self, seen: Vector, truth: Vector, backgrounds: list[Vector]) -> None:
        self.waves = Likelihood()
        parts = self.waves.amplitudes(truth)
        density = np.square(parts[:, :4].sum(1)).sum(0)
        pairs = np.searchsorted(EDGES[1:-1], truth[1]) * CELLS + self.cells(seen)
        products = [
            np.bincount(
                pairs, (parts[:, i] * parts[:, j]).sum(0) / density, BINS * CELLS
            )
            for i, j in np.ndindex(7, 7)
        ]
        filled = np.flatnonzero(products[0])
        self.templates = (
            np.array(products).T[filled].reshape(-1, 7, 7) * EVENTS / len(pairs)
        )
        self.bin, self.cell = np.divmod(filled, CELLS)
        self.starts = np.searchsorted(self.bin, range(BINS))
        self.shapes = np.array([self.counts(own) / own.shape[1] for own in backgrounds])

    def cells(self, events: Vector) -> Vector:
        near, top = events.copy(), (B_MASS - events[1]) ** 2
        near[0] = np.clip(events[0], 1e-3, top - 1e-3)
        real, imaginary = self.waves.amplitudes(near)
        p, s = (real + 1j * imaginary)[:3].sum(0), real[3] + 1j * imaginary[3]
        ring = np.minimum(4 * abs(s) ** 2 / (abs(s) ** 2 + abs(p) ** 2 + 1e-300), 3)
        sector = np.minimum(np.angle(p * s.conj()) / (2 * np.pi) % 1 * 8, 7)
        places = (
            np.searchsorted(EDGES[1:-1], events[1]),
            ring,
            sector,
            near[0] > 0.45 * top,
        )
        return np.asarray(np.ravel_multi_index(np.array(places, int), (BINS, 4, 8, 2)))

    def counts(self, events: Vector) -> Vector:
        return np.bincount(self.cells(events), minlength=CELLS).astype(float)

    def fit(self, counts: Vector, errors: str = "Hesse") -> Vector:
        """Each bin's phase less the model's, and its error, in degrees."""

        def expected(x: Vector) -> tuple[Vector, Vector, Vector]:
            v, own = np.ones((BINS, 7)), x[:-5].reshape(BINS, 3)
            v[:, 1:3], v[:, 3:5], v[:, 5:] = x[-5:-3], own[:, 1:], own[:, 1:] * x[-3]
            scaled = (v * own[:, :1])[self.bin]
            overlaps = np.einsum("nij,nj->ni", self.templates, scaled)
            signal = np.bincount(
                self.cell, np.einsum("ni,ni->n", overlaps, scaled), CELLS
            )
            return v, overlaps, np.maximum(signal + x[-2:] @ self.shapes, 1e-9)

        def value(x: Vector) -> float:
            means, pulls = expected(x)[2], (x[-5:-2] - CENTRES) / WIDTHS
            return float(2 * (means.sum() - counts @ np.log(means)) + pulls @ pulls)

        def gradient(x: Vector) -> Vector:
            (v, overlaps, means), size = expected(x), x[:-5:3, None]
            residuals = 2 * (1 - counts / means)
            by_scaled = 2 * np.add.reduceat(
                overlaps * residuals[self.cell, None], self.starts
            )
            by_v = by_scaled * size
            own = np.column_stack(
                [(by_scaled * v).sum(1), by_v[:, 3:5] + x[-3] * by_v[:, 5:]]
            )
            shared = np.array([*by_v[:, 1:3].sum(0), np.sum(by_v[:, 5:] * v[:, 3:5])])
            shared += 2 * (x[-5:-2] - CENTRES) / WIDTHS**2
            return np.concatenate([own.ravel(), shared, self.shapes @ residuals])

        start = [1.0, 1.0, 0.0] * BINS + list(CENTRES) + [EVENTS / 6] * 2
        minuit = Minuit(value, start, grad=gradient)
        minuit.errors = [0.05] * (3 * BINS + 2) + [1.0, 50.0, 50.0]
        minuit.strategy = 0
        minuit.migrad()
        if errors == "Hesse":
            minuit.hesse()
        elif errors == "Minos":
            minuit.minos(*minuit.parameters[2 : 3 * BINS : 3])
        if not minuit.valid:
            sys.exit("Migrad failed")
        c = np.array(minuit.values)[:-5].reshape(BINS, 3)[:, 1:]
        turn = c[:, ::-1] * [-1, 1] / np.sum(c * c, axis=1, keepdims=True)
        own = np.array(minuit.covariance)[:-5, :-5].reshape(BINS, 3, BINS, 3)
        variance = np.einsum("bi,bibj,bj->b", turn, own[:, 1:, :, 1:], turn)
        return np.degrees([np.arctan2(c[:, 1], c[:, 0]), np.sqrt(variance)])


def compare(mock: Mock, samples: int) -> None:
    seen, truth = mock.signal(SIMULATED, ())
    mock.write("simulation.h5", seen, truth)
    shapes = [mock.background(SIMULATED, name == "peaking") for name in BACKGROUNDS]
    for name, events in zip(BACKGROUNDS, shapes, strict=True):
        mock.write(f"{name}.h5", events)
    rival, counts, ours = Folded(seen, truth, shapes), [], []
    path = described(mock, 'data = "data.h5"', dict.fromkeys(BACKGROUNDS, ""))
    path.write_text("d_wave = false\n" + path.read_text("utf-8"), "utf-8")
    for _ in range(samples):
        parts = [
            mock.background(EVENTS // 6, name == "peaking") for name in BACKGROUNDS
        ]
        data = np.hstack([mock.signal(EVENTS, ())[0], *parts])
        mock.write("data.h5", data)
        counts.append(rival.counts(data))
        bins = mock.result("measure", path, *FLAGS)["bins"]
        shifts = [own["delta0_deg"] - own["model_delta0_deg"] for own in bins]
        ours.append([shifts, [own["delta0_error_deg"] for own in bins]])
    found, theirs = np.array(ours), np.array([rival.fit(own) for own in counts])
    apart = np.abs(theirs[:, 0] - found[:, 0]) / found[:, 1]
    print(f"Phases differ by {np.median(apart):.2f} errors, {apart.max():.2f} at most")
    print(f"Median ratio of the errors {np.median(theirs[:, 1] / found[:, 1]):.3f}")

    def fits(errors: str) -> Job:
        def job() -> None:
            for own in counts:
                rival.fit(own, errors)

        return Job(f"Migrad and {errors}", samples, "fits", job)

    def toys(count: int, luminosity: float) -> Job:
        def job() -> None:
            flags = f"--luminosity={luminosity}", f"-n={count}", "--form=k-matrix:2"
            mock.run("toys", "--measurement", path, *flags)

        return Job("semilep", count, "toys", job)

    rivals = [fits(errors) for errors in ["Minos", "Hesse", "no errors"]]
    runs = {scale: [toys(count, 1000 * scale) for count in TOYS] for scale in (1, 100)}
    alternate([*rivals, *runs[1], *runs[100]], 2)
    each = {
        scale: (many.cpu_seconds - few.cpu_seconds) / (many.amount - few.amount)
        for scale, (few, many) in runs.items()
    }
    for scale, seconds in each.items():
        print(
            f"semilep, a toy of {scale * EVENTS} signal events: {1e3 * seconds:.2f} ms"
        )
    for job in rivals:
        ratio = 1 / job.rate() / each[1]
        print(f"NumPy, {job.name}: {1e3 / job.rate():.1f} ms, ratio {ratio:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--samples", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(Mock(options.semilep, Path(folder), 1), options.samples)


if __name__ == "__main__":
    main()
