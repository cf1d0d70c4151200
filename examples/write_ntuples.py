"""Writes the mock ROOT files of docs/measure.md into the current folder.

It needs NumPy, uproot, and `semilep` on the path. The detector and the background are toys.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import uproot

Columns = dict[str, np.ndarray]

MODEL = ["lepton=mu", "mass_max=2.35", "d_wave.branching_fraction=1.68e-3"]
RESOLUTION = {
    "Q2": 0.3,
    "M_Dpi": 0.003,
    "cosHel_D": 0.06,
    "cosHel_l": 0.06,
    "acoplanarity": 0.18,
}
UNMATCHED_SHARE = 0.03
random = np.random.default_rng(1)


def semilep(*arguments: str, keys: list[str]) -> str:
    command = ["semilep", *arguments, *(f"--set={key}" for key in keys)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def generated(count: int, keys: list[str]) -> Columns:
    """True decays, with χ as basf2 defines it."""
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/events.csv"
        options = [f"--events={count}", f"--seed={random.integers(2**31)}"]
        semilep("generate", *options, "--four-vectors", "-o", path, keys=keys)
        events = np.genfromtxt(path, delimiter=",", names=True)
    return {
        "Q2": events["q2"],
        "M_Dpi": events["m_dpi"],
        "cosHel_D": events["cos_theta"],
        "cosHel_l": events["cos_theta_l"],
        "acoplanarity": np.angle(np.exp(1j * events["lepton_charge"] * events["chi"])),
        "l_PDG": -13 * events["lepton_charge"],
        "m2miss": random.normal(0, 0.12, count),
    }


def combinatorial(count: int) -> Columns:
    return generated(count, MODEL) | {
        "cosHel_D": random.uniform(-1, 1, count),
        "cosHel_l": random.uniform(-1, 1, count),
        "acoplanarity": random.uniform(-np.pi, np.pi, count),
        "m2miss": random.uniform(-1, 2, count),
    }


def joined(first: Columns, second: Columns) -> Columns:
    return {name: np.append(first[name], second[name]) for name in first}


def simulated(count: int, keys: list[str]) -> Columns:
    signal, others = generated(count, keys), combinatorial(int(UNMATCHED_SHARE * count))
    events = joined(signal, others)
    is_signal = np.arange(len(events["Q2"])) < count
    truth = {f"mc_{x}": np.where(is_signal, events[x], -999) for x in RESOLUTION}
    weights = {
        "w_pid": np.full(len(is_signal), 0.97),
        "w_pid_up": 0.97 + 0.03 * events["cosHel_l"],
        "w_pid_down": 0.97 - 0.03 * events["cosHel_l"],
    }
    return events | truth | weights | {"isSignal": is_signal}


def write_reconstructed(path: str, events: Columns) -> None:
    rows = len(events["Q2"])
    is_found = random.random(rows) < 0.8 - 0.15 * events["cosHel_D"]
    seen = {x: random.normal(events[x], width) for x, width in RESOLUTION.items()}
    for name in ["cosHel_D", "cosHel_l"]:
        seen[name] = np.sign(seen[name]) * (1 - abs(1 - abs(seen[name])))
    seen["acoplanarity"] = np.angle(np.exp(1j * seen["acoplanarity"]))
    write(path, {x: own[is_found] for x, own in (events | seen).items()})


def write(path: str, events: Columns) -> None:
    branches = {x: own.astype("f4") for x, own in events.items()}
    Path(path).parent.mkdir(exist_ok=True)
    with uproot.create(path) as file:
        file.mktree("ntuple", dict.fromkeys(branches, "f4")).extend(branches)


for run in [1, 2]:
    data = joined(generated(600, MODEL), combinatorial(300))
    write_reconstructed(f"data/run{run}.root", data)
write_reconstructed("wrong_sign.root", combinatorial(1200))
generator = [*MODEL, "interference=false"]
write_reconstructed("signal_mc.root", simulated(25000, generator))
write("generator_level.root", generated(100_000, generator))
