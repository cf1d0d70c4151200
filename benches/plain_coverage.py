"""The coverage of the plain `measure`, behind a mock detector that shares no code with it.

    python benches/plain_coverage.py [--samples N] [--truth NAME ...] [--luminosity FB ...] [FLAG ...]

Each sample is analysed as real data would be: with default settings, a simulation of the default model
that is ten times as large, and toys of its own. A fifth of the data are background with a free yield,
whose template is no larger than it. Further flags, such as --nominal, go to `measure`.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from mock_ntuples import VARIABLES, Mock, phase_pulls

EVENTS_PER_FB = 400 / 772
BACKGROUND_PER_SIGNAL = 0.25
SIMULATED_PER_SIGNAL = 10
# Each sample's simulation is a random part of a pool that is this many times as large.
POOL = 15
D_WAVE = "d_wave.branching_fraction=1.68e-3"
TRUTHS = {
    "chiral": (),
    "pdg": ("s_wave.shape=breit-wigner",),
    "narrow": (
        "s_wave.shape=k-matrix",
        "s_wave.pole_mass=2.2",
        "s_wave.pole_width=0.15",
    ),
}
MEASUREMENT = f"""[[sample]]
data = "data.h5"
chi_convention = "semilep"
[sample.simulation]
files = "simulation.h5"
generated_from = "../generator.toml"
truth = {{ {", ".join(f'{name} = "mc_{name}"' for name in VARIABLES)} }}
[[sample.background]]
name = "flat"
files = "flat.h5"
"""


def holds(interval: dict[str, float | None], value: float) -> bool:
    lower, upper = interval["lower"], interval["upper"]
    return (lower is None or lower <= value) and (upper is None or value <= upper)


def encloses(points: list[list[float]], x: float, y: float) -> bool:
    """Whether a ray from (x, y) crosses the closed curve an odd number of times."""
    edges = zip(points, points[1:] + points[:1], strict=True)
    crossings = sum(
        (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
        for (x0, y0), (x1, y1) in edges
    )
    return crossings % 2 == 1


def summary(results: list[dict[str, Any]], study: dict[str, Any], events: float) -> str:
    """`study` is the truth's, and `events` the mean signal."""
    mass, width = (study["truth"]["pole"][key] for key in ("mass", "width"))
    inverse = 1 / study["truth"]["scattering_length"]
    poles = [result["pole"] for result in results]
    shares = {
        "mass": [holds(pole["mass_interval"], mass) for pole in poles],
        "width": [holds(pole["width_interval"], width) for pole in poles],
        "1/a": [holds(r["scattering_length"]["inverse"], inverse) for r in results],
        "region": [
            all(
                encloses(contour["points"], mass, width)
                for contour in pole["contours"][:1]
            )
            for pole in poles
        ],
        "truth excluded at 2σ": [r["reference"]["significance"] > 2 for r in results],
    }
    phases = np.array(
        [bin["model_delta0_deg"] for bin in study["scenarios"][0]["bins"]]
    )
    pulls = np.array([phase_pulls(result, phases) for result in results], float)
    yields = [result["samples"][0]["backgrounds"][0]["yield"] for result in results]
    of_yield = [
        (found["value"] - BACKGROUND_PER_SIGNAL * events) / (found["error"] or np.nan)
        for found in yields
    ]
    return (
        f"{len(results)} samples (± {np.sqrt(0.683 * 0.317 / len(results)):.1%}): "
        + ", ".join(f"{name} {np.mean(share):.1%}" for name, share in shares.items())
        + f"; pulls of the phases {pulls.mean():.2f}, width {pulls.std():.2f}"
        + f"; of the yield {np.nanmean(of_yield):.2f}, width {np.nanstd(of_yield):.2f}"
    )


def measure_samples(
    mock: Mock, truth: str, events: float, options: argparse.Namespace, flags: list[str]
) -> None:
    keys = (*TRUTHS[truth], D_WAVE)
    settings = [f"--set={key}" for key in keys]
    study = mock.result("study", "--exact", "--luminosity=1e4", *settings)
    sizes = mock.random.poisson(events, options.samples)
    signals = np.split(mock.signal(sizes.sum(), keys)[0], sizes.cumsum()[:-1], axis=1)
    reference = (mock.folder / "generator.toml").rename(mock.folder / "truth.toml")
    simulated = int(SIMULATED_PER_SIGNAL * events)
    seen, true = mock.signal(POOL * simulated, (D_WAVE,))
    seeds = mock.random.integers(2**62, size=options.samples)

    def measured(index: int) -> dict[str, Any] | None:
        with tempfile.TemporaryDirectory(dir=mock.folder) as folder:
            sample = Mock(mock.semilep, Path(folder), seeds[index])
            counts = sample.random.poisson(BACKGROUND_PER_SIGNAL * events, 2)
            background, template = (sample.background(n, peaks=False) for n in counts)
            sample.write("data.h5", np.hstack([signals[index], background]))
            sample.write("flat.h5", template)
            rows = sample.random.choice(seen.shape[1], simulated, replace=False)
            sample.write("simulation.h5", seen[:, rows], true[:, rows])
            path = sample.folder / "measurement.toml"
            path.write_text(MEASUREMENT, "utf-8")
            tested = [] if truth == "pdg" else [f"--reference={reference}"]
            try:
                return sample.result(
                    "measure",
                    path,
                    "--no-systematics",
                    f"--seed={index}",
                    *tested,
                    *flags,
                )
            except RuntimeError as error:
                print(f"sample {index} was refused: {error}", flush=True)
                return None

    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for done, result in enumerate(pool.map(measured, range(options.samples)), 1):
            results += [result] if result else []
            if done % 100 == 0 or done == options.samples:
                print(
                    f"{truth}, {events:.0f} events:",
                    summary(results, study, events),
                    flush=True,
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--truth", nargs="+", choices=TRUTHS, default=list(TRUTHS))
    parser.add_argument("--luminosity", nargs="+", type=float, default=[1137, 10_000])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    options, flags = parser.parse_known_args()
    for luminosity in options.luminosity:
        for truth in options.truth:
            seed = [options.seed, int(luminosity), list(TRUTHS).index(truth)]
            with tempfile.TemporaryDirectory() as folder:
                mock = Mock(
                    options.semilep,
                    Path(folder),
                    int(np.random.default_rng(seed).integers(2**62)),
                )
                measure_samples(mock, truth, EVENTS_PER_FB * luminosity, options, flags)


if __name__ == "__main__":
    main()
