"""How often the checks refuse a sample without a mistake, and from what size on they find one.

    python benches/checks.py input [--samples N]
    python benches/checks.py fits [--samples N]
    python benches/checks.py reach [--samples N]

`input` tries the checks that come before a fit, and `fits` also those of the methods `likelihood` and
`folded`. Each sample draws its size, its truth, its detector, its weights and its background at random.
`reach` makes the mistakes that only statistics can show, in samples of the default model.
"""

import argparse
import collections
import json
import re
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
from mock_ntuples import EDGES, PDG, Mock, described
from rival_physics import Vector

TRUTHS = {
    "default": (),
    "PDG": PDG,
    "D wave": ("d_wave.branching_fraction=1.68e-3",),
    "large S wave": ("s_wave.branching_fraction=3e-3", *PDG),
}
SIZES = {"input": (20, 5000), "fits": (100, 30_000)}
REACH = {
    "chi-flip": (150, 300),
    "reversed-angle": (300, 600, 1000),
    "acceptance-mismatch": (500, 1000),
}
# Events of each truth and detector. They are drawn without replacement, and smeared afresh.
POOL = 300_000


class Samples:
    def __init__(self, mock: Mock) -> None:
        self.mock, self.random = mock, mock.random
        self.pools = {name: mock.generated(POOL, keys) for name, keys in TRUTHS.items()}
        self.simulated = mock.generated(3 * POOL, ("interference=false",))

    def drawn(self, pool: Vector, count: int) -> Vector:
        return pool[:, self.random.choice(pool.shape[1], count, replace=False)]

    def detected(self, pool: Vector, count: int) -> tuple[Vector, Vector]:
        """About `count` events within the bins."""
        return self.mock.detected(
            self.drawn(pool, min(int(1.9 * count), pool.shape[1]))
        )

    def write_data(self, events: Vector, weights: Vector | None) -> Path:
        path, count = self.mock.write("data.h5", events), events.shape[1]
        with h5py.File(path, "a") as file:
            plus = self.random.choice([0.5, 0.5, 0.1])
            file["lepton_charge"] = np.where(self.random.random(count) < plus, 1, -1)
            file["event"] = np.arange(count)
            if weights is not None:
                file["weight"] = weights
        return path

    def weighted(self, signal: Vector, kind: str) -> tuple[Vector, Vector | None]:
        count = signal.shape[1]
        if kind == "efficiency weights":
            return signal, np.exp(self.random.normal(0, 0.5, (count,)))
        if kind != "sWeights":
            return signal, None
        # As much background as signal under the peak, and a sideband twice as wide.
        peak, side = (
            self.mock.background(self.random.poisson(size * count), False)
            for size in (1, 2)
        )
        weights = np.repeat([1, -0.5], [count + peak.shape[1], side.shape[1]])
        return np.hstack([signal, peak, side]), weights

    def for_input(self, truth: str, count: int) -> tuple[str, list[object]]:
        signal = self.detected(self.pools[truth], count)[0]
        kind = self.random.choice(
            ["plain", "efficiency weights", "sWeights", "background"]
        )
        if kind == "background":
            signal = np.hstack(
                [signal, self.mock.background(count, self.random.random() < 0.5)]
            )
        return kind, ["analyze", self.write_data(*self.weighted(signal, kind))]

    def for_likelihood(self, truth: str, count: int) -> tuple[str, list[object]]:
        kind = self.random.choice(["plain", "efficiency weights", "sWeights"])
        path = self.write_data(
            *self.weighted(self.drawn(self.pools[truth], count), kind)
        )
        return f"likelihood, {kind}", ["analyze", path, "--method=likelihood"]

    def for_folded(self, truth: str, count: int) -> tuple[str, list[object]]:
        kind = self.random.choice(
            ["plain", "efficiency weights", "background", "small template"]
        )
        events, backgrounds = self.detected(self.pools[truth], count)[0], {}
        if kind in ("background", "small template"):
            peaks, level = self.random.random() < 0.5, self.random.uniform(0.1, 1)
            template = (
                2 * count if kind == "background" else max(30, int(level * count / 10))
            )
            events = np.hstack(
                [
                    events,
                    self.mock.background(self.random.poisson(level * count), peaks),
                ]
            )
            self.mock.write("background.h5", self.mock.background(template, peaks))
            backgrounds = {"background": ""}
        self.write_data(*self.weighted(events, kind))
        simulated = max(2000, int(count * self.random.choice([3, 10])))
        seen, true = self.detected(self.simulated, simulated)
        inside = (seen[1] > EDGES[0]) & (seen[1] < EDGES[-1])
        self.mock.write("simulation.h5", seen[:, inside], true[:, inside])
        path = described(self.mock, 'data = "data.h5"', backgrounds)
        return f"folded, {kind}", ["measure", path, "--no-systematics"]

    def with_mistake(self, check: str, count: int) -> list[object]:
        events = self.detected(self.pools["default"], 2 * count)[0]
        events = events[:, events[1] < EDGES[-1]][:, :count]
        if check == "reversed-angle":
            events[3] *= -1
        path = self.mock.write("data.h5", events)
        if check == "chi-flip":
            with h5py.File(path, "a") as file:
                file["lepton_charge"] = charges = self.random.choice([-1, 1], count)
                file["chi"][:] *= -charges
        if check != "acceptance-mismatch":
            return ["analyze", path]
        # The simulation alone has lost the 2% of the events that have the lowest cosθℓ.
        seen, true = self.detected(self.simulated, 10 * count)
        kept = seen[3] > np.quantile(seen[3], 0.02)
        self.mock.write("simulation.h5", seen[:, kept], true[:, kept])
        return [
            "measure",
            described(self.mock, 'data = "data.h5"', {}),
            "--no-systematics",
        ]


def analysed(mock: Mock, command: list[object]) -> subprocess.CompletedProcess[str]:
    flags = ["--nominal", "--form=k-matrix:2", "--backend=cpu", "--threads=1", "--json"]
    line = [mock.semilep, *map(str, command), *flags]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def false_refusals(samples: Samples, stage: str, number: int) -> None:
    tried: collections.Counter[str] = collections.Counter()
    refused: collections.Counter[str] = collections.Counter()
    p_values, mock = collections.defaultdict(list), samples.mock
    for index in range(number):
        count = int(np.exp(mock.random.uniform(*np.log(SIZES[stage]))))
        truth = mock.random.choice(list(TRUTHS))
        mock.hadron_collider = mock.random.random() < 0.3
        fits = samples.for_likelihood if index % 3 == 0 else samples.for_folded
        kind, command = (samples.for_input if stage == "input" else fits)(truth, count)
        done = analysed(mock, command)
        tried[kind] += 1
        if done.returncode:
            refused[kind] += bool(re.search("the check `.*` failed", done.stderr))
            message = done.stderr.splitlines()[-1]
            print(f"{kind}, {truth}, {count} events: {message}", flush=True)
        elif stage == "fits" and (test := json.loads(done.stdout)["goodness_of_fit"]):
            p_values[kind].append(test["p_value"])
    for kind, count in sorted(tried.items()):
        print(f"{kind}: {refused[kind]} of {count} refused")
        if found := p_values[kind]:
            low = [sum(p < level for p in found) for level in (0.1, 0.01, 0.001)]
            print(
                f"  of {len(found)} p-values, below 0.1, 0.01 and 0.001: {low}; lowest {min(found):.1e}"
            )


def reach(samples: Samples, number: int) -> None:
    for check, sizes in REACH.items():
        for size in sizes:
            runs = (
                analysed(samples.mock, samples.with_mistake(check, size))
                for _ in range(number)
            )
            found = sum(f"`{check}` failed" in done.stderr for done in runs)
            print(f"{check}, {size} events: {found} of {number} refused", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=[*SIZES, "reach"])
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--semilep", default="semilep")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        samples = Samples(Mock(options.semilep, Path(folder), options.seed))
        if options.stage == "reach":
            reach(samples, options.samples)
        else:
            false_refusals(samples, options.stage, options.samples)


if __name__ == "__main__":
    main()
