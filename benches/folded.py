"""The method `folded` on mocks whose truth is unlike their simulation.

    python benches/folded.py closure [--hadron-collider] [--background] [--leave-out] [--set KEY=VALUE] [--samples N]
    python benches/folded.py errors [--hadron-collider]
    python benches/folded.py reach [--hadron-collider]

`closure` fits samples of the PDG's D0*(2300), each with fresh simulation from the default model.
`errors` gives the expected errors of the phases for 400 events of the default model.
`reach` finds how many signal events of the default model exclude the D0*(2300) at 5σ.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from mock_ntuples import (
    BACKGROUNDS,
    FLAGS,
    Mock,
    measurement,
    pdg_phases,
    phase_pulls,
    projection,
)
from scipy import stats

# Background events for each signal event.
LEVELS = 0.0, 0.3, 1.0, 3.0


def summary(results: list[dict[str, Any]]) -> None:
    truth, count = pdg_phases(), len(results)
    pulls = np.array([phase_pulls(result, truth) for result in results])
    print(f"{count} samples. Pulls of the phases, each mean ± {count**-0.5:.2f}:")
    print("  means ", np.round(pulls.mean(0), 2), f"all {pulls.mean():.3f}")
    print("  widths", np.round(pulls.std(0), 2), f"all {pulls.std():.3f}")
    p_values = {
        "true pole": [result["reference"]["p_value"] for result in results],
        "goodness of fit": [result["goodness_of_fit"]["p_value"] for result in results],
    }
    for name, values in p_values.items():
        shares = (
            f"{np.less(values, p).mean():.0%} below {p}" for p in (0.32, 0.05, 0.001)
        )
        uniform = stats.kstest(values, "uniform").pvalue
        print(f"p of the {name}: {', '.join(shares)}; uniform with p = {uniform:.2g}")
    for key in "mass", "width":
        found = 1e3 * np.array([result["pole"][key] for result in results])
        print(f"Pole {key}: {found.mean():.1f} MeV, spread {found.std():.1f}")
    for index, own in enumerate(results[0]["samples"][0]["backgrounds"]):
        found = [one["samples"][0]["backgrounds"][index]["yield"] for one in results]
        value, error = (
            np.array([one[key] for one in found]) for key in ("value", "error")
        )
        print(
            f"Yield {own['name']}: {value.mean():.0f}, spread {value.std():.0f}, error {error.mean():.0f}"
        )


def closure(mock: Mock, options: argparse.Namespace) -> None:
    named = BACKGROUNDS[options.leave_out :] if options.background else ()
    results = []
    for _ in range(options.samples):
        path = measurement(mock, options.events, named, tuple(options.set))
        results.append(mock.result("measure", path, *FLAGS))
        if len(results) % 20 == 0 or len(results) == options.samples:
            summary(results)


def errors(mock: Mock, _: argparse.Namespace) -> None:
    mock.simulate(200_000, ("interference=false",))
    for d_wave in "no", "yes":
        flags = f"--d-wave={d_wave}", "--s-wave-slope=fixed", *FLAGS
        result = mock.result("measure", projection(mock, 400, 0), *flags)
        found = [round(own["delta0_error_deg"], 1) for own in result["bins"]]
        print(f"D wave fitted: {d_wave}; errors in degrees {found}")


def reach(mock: Mock, _: argparse.Namespace) -> None:
    mock.simulate(200_000, ("interference=false",))
    for name in BACKGROUNDS:
        mock.write(f"{name}.h5", mock.background(200_000, name == "peaking"))
    for level in LEVELS:
        for form in "k-matrix:2", "k-matrix:3":
            flags, events = ["--no-systematics", "--nominal", f"--form={form}"], 1000.0
            # The square of the significance grows about as the events.
            for _step in range(3):
                result = mock.result("measure", projection(mock, events, level), *flags)
                events *= (5 / result["reference"]["nominal_significance"]) ** 2
            print(
                f"{level} background events for each signal event, {form}: {events:.0f}"
            )


def main() -> None:
    studies = {study.__name__: study for study in (closure, errors, reach)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--hadron-collider", action="store_true")
    parser.add_argument(
        "--background", action="store_true", help="a quarter, of two kinds"
    )
    parser.add_argument(
        "--leave-out", action="store_true", help="one kind, from the fit"
    )
    parser.add_argument("--set", action="append", default=[], help="in the simulation")
    parser.add_argument("--events", type=int, default=30_000)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        mock = Mock(
            options.semilep, Path(folder), options.seed, options.hadron_collider
        )
        studies[options.study](mock, options)


if __name__ == "__main__":
    main()
