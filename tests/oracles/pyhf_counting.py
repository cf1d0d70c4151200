"""Writes tests/reference/pyhf_counting.json: a fit of counts, and pyhf's answers with Minuit.

Two samples have a signal with a free factor, a background whose yield they share, and a fixed one.
Three systematics change the shapes. Every cell is a channel of its own, so that pyhf's `normsys`
gives it its own factors, with the interpolation code 4.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyhf

CELLS, SHARED_WIDTH = 9, 0.2
SYSTEMATICS = ["slope", "bump", "efficiency"]
X = np.linspace(-1, 1, CELLS)


def components() -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for sample, size in enumerate([1.0, 0.6]):
        signal = (
            900 * np.exp(-4 * X**2),
            {2: (1.08 - 0.1 * sample + 0 * X, 0.95 + 0 * X)},
        )
        shared = 700 * (1.3 + X), {0: (1 + 0.1 * X, 1 - 0.08 * X)}
        bump = 1 + 0.09 * np.exp(-6 * X**2)
        fixed = 400 * (1.2 - X), {0: (1 + 0.03 * X, 1 - 0.03 * X), 1: (bump, 2 - bump)}
        for name, (events, factors) in zip(
            ["free", "shared", "fixed"], [signal, shared, fixed], strict=True
        ):
            sides = {at: np.transpose(both).tolist() for at, both in factors.items()}
            found.append(
                {
                    "sample": sample,
                    "parameter": name,
                    "events": (size * events).tolist(),
                    "factors": sides,
                }
            )
    return found


def modifiers(component: dict[str, Any], cell: int) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = [
        {
            "name": SYSTEMATICS[at],
            "type": "normsys",
            "data": dict(zip(["hi", "lo"], sides[cell], strict=True)),
        }
        for at, sides in component["factors"].items()
    ]
    if component["parameter"] == "free":
        found.append({"name": "free", "type": "normfactor", "data": None})
    if component["parameter"] == "shared":
        # Symmetric and additive, so the yield is linear in the parameter.
        high, low = (
            [component["events"][cell] * (1 + side * SHARED_WIDTH)] for side in (1, -1)
        )
        found.append(
            {
                "name": "shared",
                "type": "histosys",
                "data": {"hi_data": high, "lo_data": low},
            }
        )
    return found


def main() -> None:
    parts = components()
    channels = [
        {
            "name": f"{sample} {cell}",
            "samples": [
                {
                    "name": part["parameter"],
                    "data": [part["events"][cell]],
                    "modifiers": modifiers(part, cell),
                }
                for part in parts
                if part["sample"] == sample
            ],
        }
        for sample in range(2)
        for cell in range(CELLS)
    ]
    pyhf.set_backend(
        "numpy", pyhf.optimize.minuit_optimizer(tolerance=1e-5, strategy=2)
    )
    model = pyhf.Model({"channels": channels}, poi_name="free")
    names = model.config.par_order
    truth = {"free": 1.1, "shared": 0.5, "slope": -0.7, "bump": 0.6, "efficiency": 0.4}
    counts = np.random.default_rng(1).poisson(
        model.expected_actualdata([truth[name] for name in names])
    )
    data = [*counts.tolist(), *model.config.auxdata]
    best = pyhf.infer.mle.fit(data, model, return_uncertainties=True)

    def free_factor(at: int, side: int) -> float:
        start = best[:, 0].tolist()
        start[at] += side * best[at, 1]
        held = [other == at for other in range(len(names))]
        return float(
            pyhf.infer.mle.fit(data, model, start, fixed_params=held)[
                names.index("free")
            ]
        )

    answers = {
        name: {
            "value": best[at, 0],
            "error": best[at, 1],
            "impact": 0
            if name == "free"
            else (free_factor(at, 1) - free_factor(at, -1)) / 2,
        }
        for at, name in enumerate(names)
    }
    case = {
        "pyhf_version": pyhf.__version__,
        "shared_width": SHARED_WIDTH,
        "systematics": SYSTEMATICS,
        "components": parts,
        "data": counts.reshape(2, CELLS).tolist(),
        "pyhf": answers,
    }
    path = Path(__file__).parents[1] / "reference" / "pyhf_counting.json"
    path.write_text(json.dumps(case) + "\n", "utf-8")


if __name__ == "__main__":
    main()
