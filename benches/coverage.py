"""The coverage of `analyze --calibrate`, with a calibration of its own for every sample.

    python benches/coverage.py [--semilep PATH] [--samples N] [--luminosity FB] [--known] [KEY=VALUE ...]

`toys --calibrate` calibrates once, on the true model. Here each sample is analysed as real data
would be: from a CSV file, with the default model, whatever KEY=VALUE made the truth; or with --known,
with the true model.
"""

import argparse
import json
import math
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

EVENTS_PER_FB = 400 / 772


def run(semilep: str, *arguments: str) -> Any:
    done = subprocess.run(
        [semilep, *arguments, "--json"], capture_output=True, check=True
    )
    return json.loads(done.stdout)


def encloses(points: list[list[float]], x: float, y: float) -> bool:
    """Whether a ray from (x, y) crosses the closed curve an odd number of times."""
    edges = zip(points, points[1:] + points[:1], strict=True)
    crossings = sum(
        (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
        for (x0, y0), (x1, y1) in edges
    )
    return crossings % 2 == 1


def holds(interval: dict[str, float | None], value: float) -> bool:
    lower, upper = interval["lower"], interval["upper"]
    return (lower is None or lower <= value) and (upper is None or value <= upper)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--luminosity", type=float, default=1137.0)
    parser.add_argument("--known", action="store_true")
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    options = parser.parse_args()
    model = [word for setting in options.settings for word in ("--set", setting)]
    cpu = ["--backend", "cpu"]
    truth = run(options.semilep, "toys", "-n", "1", "--luminosity", "1", *model, *cpu)
    pole = truth["pole_mass"]["truth"], truth["pole_width"]["truth"]
    sizes = np.random.default_rng(1).poisson(
        options.luminosity * EVENTS_PER_FB, options.samples
    )

    poles = lengths = 0
    with tempfile.TemporaryDirectory() as folder:
        pool, sample = Path(folder) / "pool.csv", Path(folder) / "sample.csv"
        run(
            options.semilep,
            "generate",
            "-n",
            str(sizes.sum()),
            "-o",
            str(pool),
            *model,
            *cpu,
        )
        header, *rows = pool.read_text().splitlines()
        for index, end in enumerate(sizes.cumsum()):
            sample.write_text(
                "\n".join([header, *rows[end - sizes[index] : end]]) + "\n"
            )
            flags = ["--calibrate", "--calibration-toys", "100", "--seed", str(index)]
            flags += model if options.known else []
            found = run(options.semilep, "analyze", str(sample), *flags, *cpu)
            poles += any(
                encloses(c["points"], *pole) for c in found["pole"]["contours"][:1]
            )
            inverse = found["scattering_length"]["inverse"]
            true_inverse = truth["inverse_scattering_length"]["truth"]
            lengths += inverse["value"] is not None and holds(inverse, true_inverse)

    error = math.sqrt(0.683 * 0.317 / options.samples)
    print(
        f"68% contour of the pole: {poles / options.samples:.1%}, "
        f"interval of 1/a: {lengths / options.samples:.1%} (± {error:.1%})"
    )


if __name__ == "__main__":
    main()
