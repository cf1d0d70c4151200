"""The method `folded` with small templates, and with templates that have negative weights.

    python benches/folded_templates.py [--events N] [--background N] [--samples N] [TEMPLATE ...]

Each sample has signal of the PDG's D0*(2300), one background with a free yield, and fresh simulation. It is
fitted with a fresh template of each kind: a number of rows, `cancelling` or `sweights`.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from mock_ntuples import FLAGS, PDG, Mock, described, pdg_phases, phase_pulls
from rival_physics import Vector
from scipy import stats


def weighted_template(mock: Mock, kind: str) -> tuple[Vector, Vector]:
    """Events and weights whose expected sum has the shape of the flat background."""
    if kind == "cancelling":
        parts = [mock.background(6000, False), mock.background(6000, True)]
        return np.hstack(parts), np.repeat([1.0, 1.0, -1.0], [6000, 3000, 3000])
    if kind == "sweights":
        # The wanted events are normal in a further variable, and twice as many others are uniform in it.
        events = np.hstack([mock.background(3000, False), mock.background(6000, True)])
        x = np.append(mock.random.normal(size=3000), mock.random.uniform(-5, 5, 6000))
        densities = np.array([stats.norm.pdf(x), np.full_like(x, 0.1)])
        ratios = densities / (np.array([3000, 6000]) @ densities)
        return events, np.linalg.solve(ratios @ ratios.T, ratios)[0]
    return mock.background(int(kind), False), np.ones(int(kind))


def add_weights(path: Path, weights: Vector) -> None:
    with h5py.File(path, "a") as file:
        file["w"] = weights


def simulate_with_negative_weights(mock: Mock, count: int) -> None:
    """A quarter of the weights are −1, as from a generator at next-to-leading order."""
    mock.simulate(count, ("interference=false",))
    signs = np.where(mock.random.random(count) < 0.25, -1.0, 1.0)
    add_weights(mock.folder / "simulation.h5", signs)


def write_data(mock: Mock, signal: int, background: int) -> None:
    counts = mock.random.poisson([signal, background])
    # The yield counts the events within the mass bins.
    flat = mock.background(2 * counts[1] + 100, False)
    flat = flat[:, flat[1] < 2.3][:, : counts[1]]
    mock.write("data.h5", np.hstack([mock.signal(counts[0], PDG)[0], flat]))


def with_template(mock: Mock, kind: str, weighted_simulation: bool = False) -> Path:
    """Writes a fresh template, and a measurement file in which its yield is free."""
    events, weights = weighted_template(mock, kind)
    add_weights(mock.write("flat.h5", events), weights)
    path = described(mock, 'data = "data.h5"', {"flat": 'weight = "w"'})
    if weighted_simulation:
        text = path.read_text("utf-8").replace("truth =", 'weight = "w"\ntruth =')
        path.write_text(text, "utf-8")
    return path


def yield_pull(result: dict[str, Any], truth: float) -> float:
    found = result["samples"][0]["backgrounds"][0]["yield"]
    return float((found["value"] - truth) / found["error"])


def summary(kind: str, results: list[dict[str, Any]], background: int) -> None:
    truth = pdg_phases()
    phases = np.array([phase_pulls(result, truth) for result in results])
    pulls = np.array([yield_pull(result, background) for result in results])
    yields = [result["samples"][0]["backgrounds"][0]["yield"] for result in results]
    values, errors = ([one[key] for one in yields] for key in ("value", "error"))
    of_pole = [result["reference"]["p_value"] for result in results]
    of_fit = [result["goodness_of_fit"]["p_value"] for result in results]
    failed = sum("NOT converge" in " ".join(one["warnings"]) for one in results)
    print(
        f"{kind}: yield {np.mean(values):.0f}, spread {np.std(values):.0f}, error {np.median(errors):.0f};"
        f" its pull {pulls.mean():.2f}, width {pulls.std():.2f};"
        f" phases' pulls {phases.mean():.2f}, width {phases.std():.2f};"
        f" p below 0.32 and 0.05 for the true pole {np.less(of_pole, 0.32).mean():.0%}, {np.less(of_pole, 0.05).mean():.0%},"
        f" for the fit {np.less(of_fit, 0.32).mean():.0%}, {np.less(of_fit, 0.05).mean():.0%};"
        f" {failed} not converged",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("templates", nargs="*", default=["300", "1235", "100000"])
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--events", type=int, default=4300, help="of the signal")
    parser.add_argument("--background", type=int, default=1235)
    parser.add_argument("--negative-simulation", action="store_true")
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    results: dict[str, list[dict[str, Any]]] = {kind: [] for kind in options.templates}
    with tempfile.TemporaryDirectory() as folder:
        mock = Mock(options.semilep, Path(folder), options.seed)
        for _ in range(options.samples):
            write_data(mock, options.events, options.background)
            if options.negative_simulation:
                simulate_with_negative_weights(mock, 10 * options.events)
            else:
                mock.simulate(10 * options.events, ("interference=false",))
            for kind, found in results.items():
                path = with_template(mock, kind, options.negative_simulation)
                found.append(mock.result("measure", path, *FLAGS))
    print(
        f"{options.samples} samples; a mean pull is known to {options.samples**-0.5:.2f}"
    )
    for kind, found in results.items():
        summary(kind, found, options.background)


if __name__ == "__main__":
    main()
