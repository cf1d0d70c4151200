"""A fit whose simulation is EvtGen's own cocktail, behind a mock detector that shares no code with semilep.

    scripts/check-evtgen 0
    python benches/cocktail.py decay POOL.h5 [--decays N]
    python benches/cocktail.py pulls POOL.h5 [--samples N] [--events N] [--simulated N] [--generator-level N]
    python benches/cocktail.py speed POOL.h5

`decay` fills a pool with evtgen/decays/cocktail.dec. Each sample of `pulls` takes its simulation and its
generator-level sample from separate random parts of that pool, and has data of the chiral model with a D wave.
`speed` reweights a few events by the density of 10⁷ generator-level ones, which repeat the pool.
"""

import argparse
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from mock_ntuples import HEAVIEST, VARIABLES, Mock, phase_pulls
from plain_coverage import D_WAVE
from rival_physics import Vector
from scipy import stats

DECAY_FILE = Path(__file__).parents[1] / "evtgen" / "decays" / "cocktail.dec"
# The default model's S wave is normalised to this below 2.3 GeV.
S_WAVE = 0.68e-3
PARENTS_ERROR = 0.02


def decayed(mock: Mock, simulate: str, decay_file: Path, decays: int) -> Vector:
    """The five variables of so many decays, of all masses."""
    listing, table, parts = mock.folder / "decays.hepmc3", mock.folder / "decays.h5", []
    for first in range(0, decays, 100_000):
        events, seed = min(decays - first, 100_000) // 2, mock.random.integers(2**31)
        subprocess.run(
            [simulate, decay_file, str(events), str(seed), listing],
            capture_output=True,
            check=True,
        )
        subprocess.run(
            [mock.semilep, "rate", f"{listing}:D+pi-/all", "-o", table, "--force"],
            capture_output=True,
            check=True,
        )
        with h5py.File(table) as file:
            parts.append(
                np.array([file["events"][name][:] for name in VARIABLES], float)
            )
    return np.hstack(parts)


def truth(mock: Mock) -> tuple[Vector, float]:
    """The phases of the bins, and the branching fraction of all that the mock generates."""
    study = mock.result("study", "--exact", "--luminosity=1e4", f"--set={D_WAVE}")
    phases = [each["model_delta0_deg"] for each in study["scenarios"][0]["bins"]]
    model = subprocess.run(
        [
            mock.semilep,
            "model",
            "--json",
            f"--set={D_WAVE}",
            f"--set=mass_max={HEAVIEST}",
        ],
        capture_output=True,
        check=True,
    )
    return np.array(phases), json.loads(model.stdout)["branching_fractions"]["total"]


def measurement(
    mock: Mock, pool: Vector, sizes: tuple[int, int, int], total: float
) -> Path:
    """`sizes` are the decays in the data, in the simulation and at generator level. `total` is the branching fraction of the data's."""
    events, simulated, generator_level = sizes
    mock.write(
        "data.h5",
        mock.detected(mock.generated(mock.random.poisson(events), (D_WAVE,)))[0],
    )
    order = mock.random.permutation(pool.shape[1])
    decays = pool[:, order[:simulated]]
    mock.write("simulation.h5", *mock.detected(decays[:, decays[1] < HEAVIEST]))
    mock.write("generated.h5", pool[:, order[simulated:][:generator_level]])
    columns = ", ".join(f'{name} = "mc_{name}"' for name in VARIABLES)
    parents = events / total
    path = mock.folder / "measurement.toml"
    path.write_text(
        f"""[[sample]]
data = "data.h5"
chi_convention = "semilep"
parents = {parents * (1 + PARENTS_ERROR * mock.random.normal())}
parents_error = {parents * PARENTS_ERROR}
[sample.simulation]
files = "simulation.h5"
generator_level = "generated.h5"
generated = {simulated}
truth = {{ {columns} }}
""",
        "utf-8",
    )
    return path


def s_wave_pull(result: dict[str, Any]) -> float:
    found = result["branching_fractions"][0]["s_wave"]
    return float((found["value"] - S_WAVE) / found["error"])


def pulls(mock: Mock, pool: Vector, options: argparse.Namespace) -> None:
    phases, total = truth(mock)
    sizes = options.events, options.simulated, options.generator_level

    def measured(seed: int) -> dict[str, Any] | None:
        with tempfile.TemporaryDirectory(dir=mock.folder) as folder:
            sample = Mock(mock.semilep, Path(folder), seed)
            try:
                return sample.result(
                    "measure",
                    measurement(sample, pool, sizes, total),
                    "--nominal",
                    "--no-systematics",
                )
            except RuntimeError as error:
                print(f"a sample was refused: {error}", flush=True)
                return None

    with ThreadPoolExecutor(options.jobs) as threads:
        found = [
            result
            for result in threads.map(
                measured, mock.random.integers(2**62, size=options.samples)
            )
            if result
        ]
    of_phases = np.array([phase_pulls(result, phases) for result in found])
    of_fraction = [s_wave_pull(result) for result in found]
    p_values = [result["goodness_of_fit"]["p_value"] for result in found]
    print(
        f"{len(found)} samples of {np.mean([result['events'] for result in found]):.0f} events"
    )
    print(
        f"phases: mean {of_phases.mean():+.2f}, width {of_phases.std():.2f}; by bin {of_phases.mean(0).round(2)} and {of_phases.std(0).round(2)}"
    )
    print(
        f"errors of the phases: {np.mean([[each['delta0_error_deg'] for each in result['bins']] for result in found], axis=0).round(1)}"
    )
    print(
        f"S wave's branching fraction: mean {np.mean(of_fraction):+.2f}, width {np.std(of_fraction):.2f}"
    )
    print(
        f"goodness of fit: mean p {np.mean(p_values):.2f}, uniform with p = {stats.kstest(p_values, 'uniform').pvalue:.2f}"
    )


def speed(mock: Mock, pool: Vector, _: argparse.Namespace) -> None:
    """GNU time measures it, since a child of this process would inherit its peak memory."""
    large = mock.write(
        "large.h5", np.tile(pool, 10**7 // pool.shape[1] + 1)[:, : 10**7]
    )
    small, output = mock.write("small.h5", pool[:, :1000]), mock.folder / "weighted.h5"
    command = [
        mock.semilep,
        "reweight",
        small,
        "--from-generator-level",
        large,
        "-o",
        output,
    ]
    subprocess.run(
        ["/usr/bin/time", "-f", "%U + %S CPU s, %M kB", *map(str, command)],
        stdout=subprocess.DEVNULL,
        check=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=["decay", "pulls", "speed"])
    parser.add_argument("pool", type=Path)
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--simulate", default="target/evtgen/simulate")
    parser.add_argument("--decays", type=int, default=4_000_000)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument(
        "--events",
        type=int,
        default=4000,
        help="decays in the data, before the detector",
    )
    parser.add_argument("--simulated", type=int, default=2_000_000)
    parser.add_argument("--generator-level", type=int, default=1_000_000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        mock = Mock(options.semilep, Path(folder), options.seed)
        if options.job == "decay":
            mock.write(
                os.path.abspath(options.pool),
                decayed(mock, options.simulate, DECAY_FILE, options.decays),
            )
            return
        with h5py.File(options.pool) as file:
            pool = np.array([file[name][:] for name in VARIABLES])
        {"pulls": pulls, "speed": speed}[options.job](mock, pool, options)


if __name__ == "__main__":
    main()
