"""The fit with a discriminant and nuisance parameters, behind a mock detector that shares no code with it.

    python benches/nuisances.py pulls [--samples N] [--events N] [FLAG ...]
    python benches/nuisances.py yields
    python benches/nuisances.py speed [--parameters N ...] [FLAG ...]

The data have a narrow pole and a D wave, and the simulation the default model. For each sample of `pulls`, the
efficiencies, the mass scale and the backgrounds' scales are drawn from their constraints.
Further flags, such as --nominal, go to `measure`.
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
from mock_ntuples import VARIABLES, Mock, phase_pulls
from plain_coverage import D_WAVE, TRUTHS, holds
from rival_physics import Vector

TRUTH, POLE = (*TRUTHS["narrow"], D_WAVE), "2.2,0.15"
SAMPLES = "first", "second"
EDGES = [-1, -0.2, 0.2, 0.4, 0.8, 2]
# Each background's events for each signal event, its scale, and the relative error of that.
BACKGROUNDS = {"feed-down": (0.26, 0.05, 0.25), "wrong sign": (0.32, 0.5, 0.15)}
# The mean and the width of the missing mass squared.
M2MISS = {"signal": (0.0, 0.1), "feed-down": (0.4, 0.25), "wrong sign": (0.8, 0.9)}
# In GeV. With as much as the resolution, the interpolation between the two sides shows.
MASS_SCALE = 0.001
SIMULATED_PER_SIGNAL = 10
# Each sample's simulation is a random part of a pool that is this many times as large.
POOL = 15
SYSTEMATICS = f"""
[[systematic]]
name = "slow pion"
up = {{ simulation.weight = "exp(0.12*cos_theta)" }}

[[systematic]]
name = "lepton ID of {{sample}}"
each = {{ sample = {list(SAMPLES)} }}
sample = "{{sample}}"
up = {{ simulation.weight = "exp(0.1*cos_theta_l)" }}
down = {{ simulation.weight = "exp(-0.1*cos_theta_l)" }}

[[systematic]]
name = "mass scale"
up = {{ simulation.columns = {{ m_dpi = "m_dpi + {MASS_SCALE}" }} }}
down = {{ simulation.columns = {{ m_dpi = "m_dpi - {MASS_SCALE}" }} }}
"""
NUISANCES = [
    "slow pion",
    *(f"lepton ID of {name}" for name in SAMPLES),
    "mass scale",
    "BF",
    *(f"{name}: yield of wrong sign" for name in SAMPLES),
]


def m2miss(mock: Mock, kind: str, count: int) -> Vector:
    values = mock.random.normal(*M2MISS[kind], 3 * count + 50)
    return np.asarray(values[(values > EDGES[0]) & (values < EDGES[-1])][:count])


def signal(mock: Mock, count: int, keys: tuple[str, ...]) -> tuple[Vector, Vector]:
    """At least `count` events within the bins, and those beside them. The last row is the missing mass squared."""
    seen, true = mock.detected(mock.generated(int(2.6 * count) + 200, keys))
    missing = m2miss(mock, "signal", seen.shape[1]) + 0.2 * (seen[0] - true[0])
    return np.vstack([seen, missing]), true


def background(mock: Mock, kind: str, mean: float) -> Vector:
    count = mock.random.poisson(max(mean, 0))
    return np.vstack(
        [mock.background(count, kind == "feed-down"), m2miss(mock, kind, count)]
    )


def write(mock: Mock, name: str, seen: Vector, true: Vector | None = None) -> None:
    with h5py.File(mock.write(name, seen, true), "a") as file:
        file["m2miss"] = seen[-1]


def sample_keys(name: str, generator: Path, is_free: bool) -> str:
    truth = ", ".join(f'{variable} = "mc_{variable}"' for variable in VARIABLES)
    text = f"""
[[sample]]
name = "{name}"
data = "{name} data.h5"
luminosity_fb = 1000
chi_convention = "semilep"
discriminant = {{ column = "m2miss", edges = {EDGES} }}
[sample.simulation]
files = "{name} simulation.h5"
generated_from = "{generator}"
truth = {{ {truth} }}
"""
    for kind, (_, scale, error) in BACKGROUNDS.items():
        text += f'[[sample.background]]\nname = "{kind}"\nfiles = "{name} {kind}.h5"\n'
        if not is_free:
            text += f"scale = {scale}\nscale_error = {scale * error}\n"
            text += 'parameter = "BF"\n' * (kind == "feed-down")
    return text


class Experiments:
    """Writes experiments of two samples, which together have about so many signal `events`."""

    def __init__(self, mock: Mock, events: int, pool: int = POOL) -> None:
        self.events = events / len(SAMPLES)
        count = pool * SIMULATED_PER_SIGNAL * events
        self.seen, self.true = signal(mock, count, ("interference=false",))
        self.share = 1 / pool / len(SAMPLES)
        self.generator = (mock.folder / "generator.toml").rename(
            mock.folder / "simulated.toml"
        )

    def data(self, mock: Mock, name: str, truth: dict[str, float]) -> Vector:
        seen, _ = signal(mock, int(3 * self.events), TRUTH)
        efficiency = np.exp(
            0.12 * truth["slow pion"] * seen[2]
            + 0.1 * truth[f"lepton ID of {name}"] * seen[3]
        )
        is_inside = (seen[1] > 2.0) & (seen[1] < 2.3)
        chance = self.events * efficiency / efficiency[is_inside].sum()
        seen = seen[:, mock.random.random(len(chance)) < chance]
        seen[1] += MASS_SCALE * truth["mass scale"]
        parts = [seen]
        for (kind, (share, _, error)), parameter in zip(
            BACKGROUNDS.items(), ["BF", f"{name}: yield of wrong sign"], strict=True
        ):
            parts.append(
                background(
                    mock, kind, share * self.events * (1 + error * truth[parameter])
                )
            )
        return np.hstack(parts)

    def write(self, mock: Mock, truth: dict[str, float], is_free: bool = False) -> Path:
        """`truth` has the true value of each of the NUISANCES."""
        order = mock.random.permutation(self.seen.shape[1])
        count = int(self.share * len(order))
        for index, name in enumerate(SAMPLES):
            write(mock, f"{name} data.h5", self.data(mock, name, truth))
            rows = order[index * count : (index + 1) * count]
            write(mock, f"{name} simulation.h5", self.seen[:, rows], self.true[:, rows])
            for kind, (share, scale, _) in BACKGROUNDS.items():
                write(
                    mock,
                    f"{name} {kind}.h5",
                    background(mock, kind, share * self.events / scale),
                )
        samples = "".join(
            sample_keys(name, self.generator, is_free) for name in SAMPLES
        )
        path = mock.folder / "measurement.toml"
        path.write_text(f'reference = "{POLE}"\n{samples}{SYSTEMATICS}', "utf-8")
        return path


def true_values(mock: Mock) -> tuple[Vector, float]:
    """The phases of the bins, and 1/a."""
    study = mock.result(
        "study", "--exact", "--luminosity=1e4", *(f"--set={key}" for key in TRUTH)
    )
    phases = [each["model_delta0_deg"] for each in study["scenarios"][0]["bins"]]
    return np.array(phases), 1 / study["truth"]["scattering_length"]


def summary(
    found: list[tuple[dict[str, Any], dict[str, float]]], phases: Vector, inverse: float
) -> str:
    def mean_and_width(pulls: Any) -> str:
        return f"{np.mean(pulls):+.2f}, {np.std(pulls):.2f}"

    mass, width = map(float, POLE.split(","))
    truths = {"mass": mass, "width": width, "inverse_scattering_length": inverse}
    lines = [f"{len(found)} samples (± {np.sqrt(0.683 * 0.317 / len(found)):.1%})"]
    for name, value in truths.items():
        totals = [
            r["pole"].get(f"{name}_interval") or r["scattering_length"]["inverse"]
            for r, _ in found
        ]
        parts = [r["statistical_intervals"][name] for r, _ in found]
        shares = [
            np.mean([holds(ends, value) for ends in each]) for each in (totals, parts)
        ]
        lines.append(
            f"{name}: the total covers {shares[0]:.1%}, its statistical part {shares[1]:.1%}"
        )
    lines.append(
        "phases: " + mean_and_width([phase_pulls(r, phases) for r, _ in found])
    )
    for name in NUISANCES:
        fits = [
            (next(fit for fit in r["nuisances"] if fit["name"] == name), truth[name])
            for r, truth in found
        ]
        pulls = [(fit["value"] - value) / fit["error"] for fit, value in fits]
        lines.append(
            f"{name}: {mean_and_width(pulls)}, with an error of {np.mean([fit['error'] for fit, _ in fits]):.2f}"
        )
    p_values = np.array([r["goodness_of_fit"]["p_value"] for r, _ in found])
    lines.append(
        f"goodness of fit: mean p {p_values.mean():.2f}, {np.mean(p_values < 0.05):.1%} below 0.05"
    )
    return "\n  ".join(lines)


def pulls(mock: Mock, options: argparse.Namespace, flags: list[str]) -> None:
    truth = true_values(mock)
    experiments = Experiments(mock, options.events)
    seeds = mock.random.integers(2**62, size=options.samples)

    def measured(index: int) -> tuple[dict[str, Any], dict[str, float]] | None:
        with tempfile.TemporaryDirectory(dir=mock.folder) as folder:
            sample = Mock(mock.semilep, Path(folder), seeds[index])
            drawn = {name: sample.random.normal() for name in NUISANCES}
            try:
                return sample.result(
                    "measure",
                    experiments.write(sample, drawn),
                    f"--seed={index}",
                    *flags,
                ), drawn
            except RuntimeError as error:
                print(f"sample {index} was refused: {error}", flush=True)
                return None

    found = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for done, result in enumerate(pool.map(measured, range(options.samples)), 1):
            found += [result] if result else []
            if done % 50 == 0 or done == options.samples:
                print(summary(found, *truth), flush=True)


def errors_of_discriminant_alone(mock: Mock, events: float) -> Vector:
    """Of both backgrounds' yields, from Fisher's information of a fit in 60 steps of the missing mass, with exact shapes."""
    steps = np.linspace(EDGES[0], EDGES[-1], 61)
    values = [
        signal(mock, 200_000, TRUTH)[0][-1],
        *(m2miss(mock, kind, 200_000) for kind in BACKGROUNDS),
    ]
    shapes = np.array([np.histogram(each, steps)[0] / len(each) for each in values])
    yields = events * np.array([1, *(share for share, *_ in BACKGROUNDS.values())])
    return np.asarray(
        np.sqrt(np.diag(np.linalg.inv(shapes / (yields @ shapes) @ shapes.T)))[1:]
    )


def free_yields(mock: Mock, events: int) -> tuple[list[dict[str, float]], Vector]:
    """The first sample's two free yields, with large templates, and their errors from the discriminant alone."""
    experiments = Experiments(mock, events, 1)
    path = experiments.write(mock, dict.fromkeys(NUISANCES, 0.0), is_free=True)
    for name in SAMPLES:
        for kind in BACKGROUNDS:
            write(
                mock,
                f"{name} {kind}.h5",
                background(mock, kind, 10 * experiments.events),
            )
    found = mock.result("measure", path, "--nominal", "--no-systematics")
    fitted = [each["yield"] for each in found["samples"][0]["backgrounds"]]
    return fitted, errors_of_discriminant_alone(mock, experiments.events)


def speed(mock: Mock, options: argparse.Namespace, flags: list[str]) -> None:
    """The example's 4 samples of 5 slices. Every further parameter is a weight of all simulations, with two sides."""
    mock.run("measure", "--example", mock.folder)
    example = (mock.folder / "measurement.toml").read_text("utf-8")
    known = len(
        mock.result("measure", mock.folder / "measurement.toml", "--nominal")[
            "nuisances"
        ]
    )
    for count in options.parameters:
        path, family = mock.folder / "family.toml", ""
        if count > known:
            family = f'[[systematic]]\nname = "wave {{k}}"\neach = {{ k = {list(range(count - known))} }}\n'
            for side, sign in ("up", "+"), ("down", "-"):
                family += f'{side} = {{ simulation.weight = "w_pid*(1 {sign} 0.02*sin({{k}}*(0.1*q2 + 0.07*cos_theta) + chi))" }}\n'
        path.write_text(example + family, "utf-8")
        line = [mock.semilep, "measure", str(path), "--json", "--backend=cpu", *flags]
        with subprocess.Popen(
            line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            assert process.stdout
            fitted = len(json.load(process.stdout)["nuisances"])
            usage = os.wait4(process.pid, 0)[2]
        print(
            f"{fitted} parameters: {usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=["pulls", "yields", "speed"])
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--events", type=int, default=5000)
    parser.add_argument("--parameters", type=int, nargs="+", default=[25, 50, 100])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        mock = Mock(options.semilep, Path(folder), options.seed)
        if options.job == "yields":
            for kind, fitted, alone in zip(
                BACKGROUNDS, *free_yields(mock, options.events), strict=True
            ):
                print(
                    f"{kind}: {fitted['value']:.0f} ± {fitted['error']:.1f}, which is {fitted['error'] / alone:.2f} of the error from the discriminant alone"
                )
        else:
            {"pulls": pulls, "speed": speed}[options.job](mock, options, flags)


if __name__ == "__main__":
    main()
