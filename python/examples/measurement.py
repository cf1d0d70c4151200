# %% [markdown]
# # From data frames to a calibrated pole
#
# Each `# %%` starts a cell. Jupyter (with Jupytext) and VS Code open this file as a
# notebook, and it also runs as a script. It needs pandas, pyarrow and Matplotlib.

# %%
import tempfile
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd

import semilep

# %% [markdown]
# ## The ntuples
#
# Mock ntuples of B⁻ → D⁺π⁻ℓ⁻ν̄ stand in for yours. From a ROOT file,
# `uproot.open("data.root:tree").arrays(library="pd")` gives such a frame.

# %%
with tempfile.TemporaryDirectory() as name:
    folder = semilep.write_example(name).parent
    frames = {
        (lepton, part): pd.read_parquet(folder / f"charged_{lepton}_{part}.parquet")
        for lepton in ["e", "mu"]
        for part in ["data", "signal", "feed_down", "wrong_sign"]
    }
    # The model with which the signal was simulated, so that it can be divided out.
    generators = {
        lepton: semilep.Model.read(folder / f"charged_{lepton}_generator.toml")
        for lepton in ["e", "mu"]
    }
print(frames["e", "signal"].head())

# %% [markdown]
# ## The measurement
#
# The keys are those of a measurement file. A sample's simulation and backgrounds inherit
# its `cut` and `columns`. One constrained parameter scales both feed-downs, and the
# other yields are free.


# %%
def sample(lepton: str) -> dict[str, Any]:
    return {
        "channel": "D+pi-",
        "lepton": lepton,
        "luminosity_fb": 1137,
        "data": frames[lepton, "data"],
        "cut": "rank == 1",
        "columns": {"m_dpi": "M"},
        "chi_convention": "semilep",
        "discriminant": {"column": "m2miss", "edges": [-1, -0.2, 0.2, 0.4, 0.8, 2]},
        "simulation": {
            "files": frames[lepton, "signal"],
            "generated_from": generators[lepton],
            "weight": "w_pid",
            "truth": {
                "q2": "mc_q2",
                "m_dpi": "mc_M",
                "cos_theta": "mc_ct",
                "cos_theta_l": "mc_cl",
                "chi": "mc_chi",
            },
        },
        "background": [
            {
                "name": "feed-down",
                "files": frames[lepton, "feed_down"],
                "scale": 0.02,
                "scale_error": 0.005,
                "parameter": "BF",
            },
            {"name": "combinatorial", "files": frames[lepton, "wrong_sign"]},
        ],
    }


measurement = {
    "blind": "choose a phrase of your own",
    "model": {"d_wave": {"branching_fraction": 1.68e-3}},
    "sample": [sample("e"), sample("mu")],
    "systematic": [
        {
            "name": "slow-pion efficiency",
            "up": {"simulation": {"weight": "w_pid*w_slow_up"}},
            "down": {"simulation": {"weight": "w_pid*w_slow_down"}},
        }
    ],
}

# %% [markdown]
# ## Blind
#
# The pole carries a hidden offset, but its errors and the quality of the fit are true.
# In a notebook, a result on a cell's last line shows its tables and figures.

# %%
blinded = semilep.measure(measurement, systematics=False)
print(f"goodness of fit: p = {blinded.goodness_of_fit.p_value:.2f}")
blinded  # noqa: B018

# %% [markdown]
# ## Unblinded and calibrated
#
# Toys set the intervals in any case, and `calibrate` makes that precise.
# This takes minutes. With `client=`, the workers of a Dask cluster share the toys.

# %%
result = semilep.measure(
    measurement, unblind=True, calibrate=True, calibration_toys=2000
)
pole = result.pole
print(
    f"pole mass {pole.mass:.4f} GeV,"
    f" from {pole.mass_interval.lower:.4f} to {pole.mass_interval.upper:.4f},"
    f" of which ± {result.systematic_total.mass:.4f} is systematic"
)

# %% [markdown]
# ## A figure in your own style

# %%
panel = result.figures["phase_k_matrix"].panels[0]
figure, axes = plt.subplots()
for series in panel.series:
    if series.kind == "band":
        axes.fill_between(series.x, series.y_low, series.y_high, alpha=0.2)
    elif series.kind == "curve":
        axes.plot(series.x, series.y, label=series.label)
    elif series.kind == "points":
        errors = [series.y - series.y_low, series.y_high - series.y]
        axes.errorbar(series.x, series.y, errors, fmt="ko", label=series.label)
axes.set(xlabel=r"$M_{D\pi}$ [GeV]", ylabel=r"$\delta_0$ [degrees]")
axes.legend()
figure.savefig("phase.png")
