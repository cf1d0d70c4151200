"""A HistFactory model of the example measurement's size, fitted by pyhf. Only the fits are timed."""

import importlib
from typing import Any

import numpy as np
from timing import Job

pyhf = importlib.import_module("pyhf")

SAMPLES, BINS, CELLS_PER_BIN, PARAMETERS = 4, 6, 53, 26
EVENTS_PER_CELL = {"signal": 0.75, "feed-down": 0.26, "combinatorial": 0.31}


def sample(random: np.random.Generator, name: str, mass_bin: int) -> dict[str, Any]:
    """Each mass bin's signal has a free factor, and most parameters change the signal's shape."""
    events = EVENTS_PER_CELL[name] * random.gamma(3, 1 / 3, CELLS_PER_BIN)

    def shape(index: int) -> dict[str, Any]:
        change = 0.03 * random.normal(size=len(events))
        high, low = ((events * (1 + side * change)).tolist() for side in (1, -1))
        sides = {"hi_data": high, "lo_data": low}
        return {"name": f"shape {index}", "type": "histosys", "data": sides}

    if name == "signal":
        free = {"name": f"bin {mass_bin}", "type": "normfactor", "data": None}
        modifiers = [free, *map(shape, range(PARAMETERS - 2))]
    else:
        modifiers = [{"name": name, "type": "normsys", "data": {"hi": 1.2, "lo": 0.8}}]
    return {"name": name, "data": events.tolist(), "modifiers": modifiers}


def pyhf_fits(fits: int) -> Job:
    """With JAX's compiled gradient, which is pyhf's fastest way."""
    random = np.random.default_rng(1)
    channels = [
        {
            "name": f"{index} {mass_bin}",
            "samples": [sample(random, name, mass_bin) for name in EVENTS_PER_CELL],
        }
        for index in range(SAMPLES)
        for mass_bin in range(BINS)
    ]
    pyhf.set_backend("jax", "scipy", precision="64b")
    model = pyhf.Model({"channels": channels}, poi_name="bin 0")
    means = np.asarray(model.expected_actualdata(model.config.suggested_init()))
    toys = [[*random.poisson(means), *model.config.auxdata] for _ in range(fits)]
    pyhf.infer.mle.fit(toys[0], model)

    def run() -> None:
        for toy in toys:
            pyhf.infer.mle.fit(toy, model)

    return Job("pyhf with JAX, one fit", fits, "fits", run)
