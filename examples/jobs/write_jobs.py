"""Writes the mock ntuples of docs/analysis.md into this folder. It needs PyROOT, and `semilep` on the path.

They look like the output of four basf2 jobs, of which one selected nothing.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import ROOT

EVENTS_PER_JOB = 1000
random = np.random.default_rng(1)


def generated(seed: int) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.csv"
        options = f"-n {EVENTS_PER_JOB} --seed {seed} --set lepton=mu --four-vectors"
        subprocess.run(
            ["semilep", "generate", *options.split(), "-o", path], check=True
        )
        return np.genfromtxt(path, delimiter=",", names=True)


def candidates(job: int) -> dict[str, np.ndarray]:
    """Each event's true decay, and for a quarter of them a second, failed candidate."""
    events = generated(seed=job)
    counts = np.where(random.random(len(events)) < 0.25, 2, 1)
    event = np.repeat(np.arange(len(events)), counts)
    rank = 1 + np.append(0, event[1:] == event[:-1])
    true, rows = events[event], len(event)
    unflipped = -true["lepton_charge"] * true["chi"]
    floats = {
        "m2miss": random.normal(0, np.where(rank == 1, 0.2, 1.0)),
        "Q2": np.where(rank == 1, random.normal(true["q2"], 0.3), np.nan),
        "M_Dpi": true["m_dpi"],
        "cosHel_D": true["cos_theta"],
        "cosHel_l": true["cos_theta_l"],
        "acoplanarity": np.angle(np.exp(-1j * unflipped)),
        "w_pid": random.normal(0.97, 0.03, rows).round(2),
        "__weight__": np.ones(rows),
    }
    integers = {
        "__run__": np.full(rows, job),
        "__event__": event,
        "rank": rank,
        "l_PDG": -13 * true["lepton_charge"],
    }
    return {name: values.astype("i4") for name, values in integers.items()} | {
        name: values.astype("f4") for name, values in floats.items()
    }


def main() -> None:
    folder = Path(__file__).parent
    for job in [1, 2, 4]:
        columns = candidates(job)
        with ROOT.TFile(str(folder / f"job{job}.root"), "RECREATE"):
            tree = ROOT.TTree("ntuple", "")
            row = {name: values[:1].copy() for name, values in columns.items()}
            for name, cell in row.items():
                tree.Branch(name, cell, f"{name}/{cell.dtype.kind.upper()}")
            for values in zip(*columns.values(), strict=True):
                for cell, value in zip(row.values(), values, strict=True):
                    cell[0] = value
                tree.Fill()
            tree.Write()
    ROOT.TFile(str(folder / "job3.root"), "RECREATE").Close()


if __name__ == "__main__":
    main()
