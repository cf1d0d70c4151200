"""The unbinned fit of 5,000 events in NumPy with iminuit, timed beside semilep's in CPU seconds.

    python benches/likelihood.py [--semilep PATH] [--samples N]

The NumPy fit computes each event's amplitudes once and has an analytic gradient. Its line shapes
and integrals are set up beforehand, as semilep's are. semilep profiles each phase, so the same fit
is Migrad with Minos for one parameter of each bin; cheaper ones are timed too. semilep's time is
that of a whole toy: it also generates the events, and fits the pole and the scattering length with
their intervals. The two share no code, so their phases also check each other.
"""

import os
import sys

# Idle worker threads spin, which would count against NumPy.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(os.path.join(os.path.dirname(__file__), "peers"))

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import rival_physics as physics
from iminuit import Minuit
from rival_physics import B_MASS, THRESHOLD, Vector
from timing import Job, alternate

EVENTS = 5000
EDGES = np.linspace(2.0, 2.3, 7)
BINS = len(EDGES) - 1
# The toys of the longer run less those of the shorter, which cancels the set-up.
TOYS = 20, 420
# As semilep's: widths far beyond the physical, for γ, η and the slope.
CENTRES, WIDTHS = np.array([1.0, 1.0, 0.0]), np.array([3.0, 3.0, 100.0])


def gauss(points: int) -> tuple[Vector, Vector]:
    nodes, weights = np.polynomial.legendre.leggauss(points)
    return (nodes + 1) / 2, weights / 2


class Likelihood:
    """Each bin has the S wave's complex size c; γ, η and the slope p are shared."""

    def __init__(self) -> None:
        self.roots = np.linspace(1e-4, np.sqrt(EDGES[-1] - THRESHOLD), 1500)
        mass = THRESHOLD + self.roots**2
        p_wave = physics.p_wave_shape(mass)
        self.p_wave = np.abs(p_wave)
        s_wave = physics.s_wave_norm() * physics.s_wave_shape(mass)
        self.s_wave = s_wave * self.p_wave / p_wave
        self.norms = np.array([self.integrals(index) for index in range(BINS)])

    def amplitudes(self, events: Vector) -> Vector:
        """The real and imaginary parts of what 1, γ, η, c and c p multiply."""
        q2, mass, x, c, chi = events
        root = np.sqrt(np.maximum(mass - THRESHOLD, 0))
        p_wave = np.interp(root, self.roots, self.p_wave)
        g, f, f1, pole = physics.form_factors(q2)
        above, below = (B_MASS + mass) ** 2 - q2, (B_MASS - mass) ** 2 - q2
        kallen = np.sqrt(np.maximum(above * below, 1e-12))
        sin_l, cos, sin = np.sqrt(1 - c * c), np.cos(chi), np.sin(chi)
        across = p_wave * np.sqrt(1.5 * (1 - x * x) * q2)
        h0 = f1 * (B_MASS**2 - mass**2) / (B_MASS**2 - physics.D_STAR_MASS**2)
        s = -(2**0.5) * sin_l * kallen * pole * np.interp(root, self.roots, self.s_wave)
        w = np.sqrt(((5.280 + 2.010) ** 2 - q2) / (2 * 5.280 * 2.010))
        z = (w - 2**0.5) / (w + 2**0.5) - 0.03
        parts = [
            2 * across * f * (1j * sin - c * cos),
            across * kallen * g * (1j * c * sin - cos),
            -(6**0.5) * sin_l * x * p_wave * h0,
            *(factor * s for factor in (1, 1j, z, 1j * z)),
        ]
        scaled = np.array(parts) * np.sqrt(kallen * mass)
        return np.array([scaled.real, scaled.imag])

    def integrals(self, index: int) -> Vector:
        start, end = np.sqrt(np.maximum(EDGES[index : index + 2] - THRESHOLD, 0))
        rules = gauss(24), gauss(24), gauss(2), gauss(2), (np.arange(3) / 3, np.ones(3))
        u, t, x, c, chi = (a.ravel() for a in np.meshgrid(*(r[0] for r in rules)))
        volume = np.prod(np.meshgrid(*(r[1] for r in rules)), axis=0).ravel()
        root = start + (end - start) * u
        top = (B_MASS - THRESHOLD - root**2) ** 2
        q2, mass = top * t * t * (3 - 2 * t), THRESHOLD + root**2
        points = np.array([q2, mass, 2 * x - 1, 2 * c - 1, 2 * np.pi * chi])
        parts = self.amplitudes(points)
        volume *= root * top * t * (1 - t)
        return np.asarray(np.einsum("rin,rjn,n->ij", parts, parts, volume))

    def fit(self, events: Vector, errors: str = "Hesse") -> Vector:
        """Each bin's phase less the model's, and its error, in degrees."""
        index = np.searchsorted(EDGES[1:-1], events[1], side="right")
        parts = self.amplitudes(events)
        counts = np.bincount(index, minlength=BINS)
        blocks = [np.hstack(list(parts[:, :, index == i])) for i in range(BINS)]

        def coefficients(x: Vector) -> Vector:
            v = np.ones((BINS, 7))
            v[:, 1:3], v[:, 3:5] = x[-3:-1], x[:-3].reshape(BINS, 2)
            v[:, 5:] = v[:, 3:5] * x[-1]
            return v

        def value(x: Vector) -> float:
            v = coefficients(x)
            total = counts @ np.log(np.einsum("bi,bij,bj->b", v, self.norms, v))
            for own, block, n in zip(v, blocks, counts, strict=True):
                squares = np.square(own @ block)
                total -= np.log(squares[:n] + squares[n:]).sum()
            return float(2 * total + np.sum(((x[-3:] - CENTRES) / WIDTHS) ** 2))

        def gradient(x: Vector) -> Vector:
            v = coefficients(x)
            by_v = np.einsum("bij,bj->bi", self.norms, v)
            by_v *= (counts / np.sum(by_v * v, axis=1))[:, None]
            for row, own, block in zip(by_v, v, blocks, strict=True):
                a = (own @ block).reshape(2, -1)
                row -= block @ (a / (a[0] * a[0] + a[1] * a[1])).ravel()
            sizes = by_v[:, 3:5] + x[-1] * by_v[:, 5:]
            shared = [*by_v[:, 1:3].sum(axis=0), np.sum(by_v[:, 5:] * v[:, 3:5])]
            slopes = 4 * np.concatenate([sizes.ravel(), shared])
            slopes[-3:] += 2 * (x[-3:] - CENTRES) / WIDTHS**2
            return np.asarray(slopes)

        # It starts at the truth, which semilep does not.
        minuit = Minuit(value, [1.0, 0.0] * BINS + list(CENTRES), grad=gradient)
        minuit.errors = [0.05] * (2 * BINS + 2) + [1.0]
        minuit.strategy = 0
        minuit.migrad()
        if errors == "Hesse":
            minuit.hesse()
        elif errors == "Minos":
            # Near the truth, the imaginary part of c turns the phase.
            minuit.minos(*minuit.parameters[1 : 2 * BINS : 2])
        if not minuit.valid:
            sys.exit("Migrad failed")
        c = np.array(minuit.values)[:-3].reshape(BINS, 2)
        turn = c[:, ::-1] * [-1, 1] / np.sum(c * c, axis=1, keepdims=True)
        own = np.array(minuit.covariance)[:-3, :-3].reshape(BINS, 2, BINS, 2)
        variance = np.einsum("bi,bibj,bj->b", turn, own, turn)
        return np.degrees([np.arctan2(c[:, 1], c[:, 0]), np.sqrt(variance)])


def run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def sample(semilep: str, path: Path, seed: int) -> tuple[Vector, Vector]:
    """Events, and semilep's result for them in the form of `Likelihood.fit`."""
    cpu = "--backend", "cpu"
    run(semilep, "generate", "-n", f"{EVENTS}", f"--seed={seed}", f"-o{path}", *cpu)
    rows = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    events = np.loadtxt(rows[1:], delimiter=",", usecols=range(5), unpack=True)
    result = run(
        semilep,
        "analyze",
        f"{path}",
        "--method=likelihood",
        "--nominal",
        "--d-wave=no",
        "--json",
    )
    phases = [
        (own["delta0_deg"] - own["model_delta0_deg"], own["delta0_error_deg"])
        for own in json.loads(result)["bins"]
    ]
    return np.ascontiguousarray(events), np.array(phases).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--samples", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        samples = [
            sample(arguments.semilep, Path(folder) / f"{seed}.csv", seed)
            for seed in range(arguments.samples)
        ]
    likelihood = Likelihood()
    theirs = np.array([likelihood.fit(events) for events, _ in samples])
    ours = np.array([phases for _, phases in samples])
    apart = np.abs(theirs[:, 0] - ours[:, 0]) / ours[:, 1]
    print(f"Phases differ by {np.median(apart):.3f} errors, {apart.max():.3f} at most")
    print(f"Median ratio of the errors {np.median(theirs[:, 1] / ours[:, 1]):.3f}")

    def fits(errors: str) -> Job:
        def job() -> None:
            for events, _ in samples:
                likelihood.fit(events, errors)

        return Job(f"Migrad and {errors}", len(samples), "fits", job)

    def toys(count: int) -> Job:
        def job() -> None:
            flags = f"-n {count} --luminosity {EVENTS} --events-per-fb 1 --threads 1"
            method = "--method", "likelihood", "--backend", "cpu"
            run(arguments.semilep, "toys", *flags.split(), *method)

        return Job("semilep", count, "toys", job)

    rivals = [fits(errors) for errors in ["Minos", "Hesse", "no errors"]]
    few, many = map(toys, TOYS)
    alternate([*rivals, few, many], 3)
    per_toy = (many.cpu_seconds - few.cpu_seconds) / (many.amount - few.amount)
    print(f"semilep, a whole toy: {1e3 * per_toy:.2f} ms")
    for job in rivals:
        each = 1 / job.rate()
        print(f"NumPy, {job.name}: {1e3 * each:.1f} ms, ratio {each / per_toy:.1f}")


if __name__ == "__main__":
    main()
