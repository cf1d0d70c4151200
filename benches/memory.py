"""Peak memory and time of whole commands, for a small and a large job in one run.

    python benches/memory.py [--semilep PATH] [--folder DIR] [JOB ...]

Memory should not grow with the job, and time should grow as the job does. `analyze` needs 2.4 GB
of disk. The peak is the resident size that GNU time (Debian's `time`) reports.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

JOBS = ["analyze", "background", "accepted", "generate", "toys"]
CPU = ["--backend", "cpu"]
RESOLUTION = 0.01  # GNU time prints hundredths of a second.


@dataclass
class Usage:
    megabytes: float
    cpu_seconds: float
    wall_seconds: float


def measure(command: list[str]) -> Usage:
    """Through GNU time, since a direct child would inherit this script's own, larger peak."""
    with tempfile.NamedTemporaryFile("r") as record:
        timer = ["time", "--format", "%M %U %S %e", "--output", record.name]
        if subprocess.run(
            [*timer, *command], stdout=subprocess.DEVNULL, check=False
        ).returncode:
            sys.exit(f"failed: {' '.join(command)}")
        kilobytes, user, system, wall = map(float, record.read().split())
    return Usage(
        kilobytes / 1024, max(user + system, RESOLUTION), max(wall, RESOLUTION)
    )


def events(semilep: str, path: Path, size: str) -> str:
    seed = f"--seed={int(float(size))}"
    measure([semilep, "generate", "-n", size, seed, "-o", str(path), "--force", *CPU])
    return str(path)


def analyze(semilep: str, folder: Path, size: str) -> Usage:
    large = events(semilep, folder / "large.h5", size)
    return measure([semilep, "analyze", large, "--nominal"])


def background(semilep: str, folder: Path, size: str) -> Usage:
    small = events(semilep, folder / "small.h5", "1e4")
    flags = ["--background", small, "--background-yield", "100", "--nominal"]
    large = events(semilep, folder / "large.h5", size)
    return measure([semilep, "analyze", large, *flags])


def accepted(semilep: str, folder: Path, size: str) -> Usage:
    small = events(semilep, folder / "small.h5", "1e4")
    flags = ["--accepted", events(semilep, folder / "large.h5", size), "--nominal"]
    return measure([semilep, "analyze", small, "--method", "likelihood", *flags])


def generate(semilep: str, _: Path, size: str) -> Usage:
    return measure([semilep, "generate", "-n", size, "--count", *CPU])


def toys(semilep: str, folder: Path, size: str) -> Usage:
    output = ["-o", str(folder / f"toys{size}.h5")]
    return measure([semilep, "toys", "-n", size, "--luminosity", "2000", *output, *CPU])


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument(
        "jobs", nargs="*", help=f"any of {', '.join(JOBS)}; default: all"
    )
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--folder", help="where to put temporary files")
    parser.add_argument(
        "--sizes", nargs=2, metavar=("SMALL", "LARGE"), help="other job sizes"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown jobs: {', '.join(sorted(unknown))}")
    runs = {
        "analyze": (analyze, ["1e6", "1e8"]),
        "background": (background, ["1e6", "1e7"]),
        "accepted": (accepted, ["1e6", "1e7"]),
        "generate": (generate, ["1e8", "1e9"]),
        "toys": (toys, ["1e4", "1e5"]),
    }
    print(f"{'job':10}{'size':>8}{'peak MB':>10}{'CPU s':>10}{'wall s':>10}")
    for name in arguments.jobs or JOBS:
        job, sizes = runs[name]
        sizes = arguments.sizes or sizes
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            small, large = (
                job(arguments.semilep, Path(folder), size) for size in sizes
            )
        ratio = Usage(
            large.megabytes / small.megabytes,
            large.cpu_seconds / small.cpu_seconds,
            large.wall_seconds / small.wall_seconds,
        )
        for label, usage in zip([*sizes, "ratio"], [small, large, ratio], strict=True):
            figures = f"{usage.megabytes:10.2f}{usage.cpu_seconds:10.2f}{usage.wall_seconds:10.2f}"
            print(f"{name:10}{label:>8}{figures}", flush=True)


if __name__ == "__main__":
    main()
