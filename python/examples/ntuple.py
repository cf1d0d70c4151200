"""Analyses an analyst's data frame, then fits a line shape of one's own with iminuit."""

from typing import Any

import numpy as np
import pandas as pd
from iminuit import Minuit

import semilep

# This stands in for `uproot.open(...).arrays(library="pd")`: other names, MeV and weights.
events = semilep.generate(50_000, seed=5)
frame = pd.DataFrame(events).rename(columns={"m_dpi": "M_Dpi"})
frame["M_Dpi"] *= 1e3
frame["q2"] *= 1e6
frame["sweight"] = np.random.default_rng(5).normal(1.0, 0.2, len(frame))
frame["trigger"] = "hadronic"

settings: dict[str, Any] = {
    "columns": {"m_dpi": "M_Dpi", "weight": "sweight"},
    "mev": True,
    "method": "moments",
}
result = semilep.analyze(frame, **settings)
print(
    f"pole at {result.pole.mass:.4f} GeV, with a width of {result.pole.width:.4f} GeV"
)

likelihood = semilep.Likelihood(frame, **settings)


def breit_wigner(mass: float, width: float) -> float:
    delta0 = np.arctan2(mass * width, mass**2 - likelihood.masses**2)
    return likelihood.at_phase_shift(np.degrees(delta0))


for name, cost in [("K matrix", likelihood), ("Breit-Wigner", breit_wigner)]:
    fit = Minuit(cost, mass=2.2, width=0.25).migrad()
    print(f"{name}: χ² = {fit.fval:.1f}")
