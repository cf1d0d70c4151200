"""Two builds of semilep beside each other, in CPU seconds of whole commands on one thread.

    python benches/versions.py OLD NEW [--repeats N] [--only TEXT] [--folder DIR]

Both run the same commands on the same files, taking turns, and the best round of each counts.
The defaults of releases differ, so the commands get the paper's form and reference, and nominal intervals.
"""

import os
import sys

sys.path.append(os.path.join(os.path.dirname(__file__), "peers"))

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from timing import Job, alternate

COMMANDS = [
    "toys --luminosity 2000 -n 10000",
    "toys --luminosity 2000 -n 5000 --method moments",
    "toys --luminosity 2000 -n 1000 --method likelihood",
    "toys --luminosity 2000 -n 500 --form k-matrix:3",
    "toys --luminosity 2000 -n 500 --form k-matrix:3 --method likelihood",
    "toys --luminosity 2000 -n 500 --form k-matrix:3 --method folded",
    "analyze 600.h5 --calibrate",
    "analyze 600.h5 --calibrate --method likelihood --calibration-toys 100",
    "analyze sweights.csv --calibrate --method likelihood --calibration-toys 100",
    "significance --luminosity 2000 --no-search",
    "significance --luminosity 5700 --no-search --form k-matrix:3",
    "significance --luminosity 700 --no-search --form k-matrix:3 --method folded",
    "generate --count -n 5e7",
    "analyze 600.h5",
    "analyze 1e7.h5",
    "analyze 1e7.h5 --method moments",
    "analyze 1e5.h5 --method likelihood",
    "analyze 1e4.h5 --method likelihood --accepted 1e6.h5",
    "study",
    "study --exact",
    "bootstrap -n 1e6 --replicas 2000",
]
SIGNAL, BACKGROUND = 667, 333


def run(binary: str, line: str, folder: Path) -> None:
    command = [binary, *line.split(), "--backend", "cpu", "--threads", "1"]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"failed: {' '.join(command)}\n{done.stderr}")


def write_s_weighted(binary: str, folder: Path) -> None:
    """Signal, and a background with flat angles. The sWeights are those of a variable that is normal
    for the signal and uniform for the background (Pivk and Le Diberder, NIM A 555, 356)."""
    rows, random = SIGNAL + BACKGROUND, np.random.default_rng(1)
    run(binary, f"generate -n {rows} -o signal.csv --force", folder)
    lines = (folder / "signal.csv").read_text(encoding="utf-8").splitlines()
    header, *body = (line for line in lines if not line.startswith("#"))
    columns = dict(
        zip(header.split(","), np.loadtxt(body, delimiter=",").T, strict=True)
    )
    ranges = {"cos_theta": (-1, 1), "cos_theta_l": (-1, 1), "chi": (0, 2 * np.pi)}
    for name, (low, high) in ranges.items():
        columns[name][SIGNAL:] = random.uniform(low, high, BACKGROUND)
    y = np.append(random.normal(size=SIGNAL), random.uniform(-5, 5, BACKGROUND))
    densities = np.array([np.exp(-y * y / 2) / np.sqrt(2 * np.pi), np.full(rows, 0.1)])
    densities /= np.array([SIGNAL, BACKGROUND]) @ densities
    columns["weight"] = np.linalg.solve(densities @ densities.T, densities)[0]
    table, names = np.column_stack(list(columns.values())), ",".join(columns)
    np.savetxt(folder / "sweights.csv", table, delimiter=",", header=names, comments="")


def write_inputs(binary: str, lines: list[str], folder: Path) -> None:
    words = {word for line in lines for word in line.split()}
    for name in (word for word in words if word.endswith(".h5")):
        if not (folder / name).exists():
            size = int(float(name.removesuffix(".h5")))
            run(binary, f"generate -n {size} --seed {size} -o {name}", folder)
    if "sweights.csv" in words:
        write_s_weighted(binary, folder)


def spelt_out(binary: Path, line: str) -> str:
    name = line.split()[0]
    flags = subprocess.run(
        [binary, name, "--help"], capture_output=True, text=True, check=True
    ).stdout
    settings = {"--form": "k-matrix:2", "--reference": "2.343,0.229"}
    if name == "analyze" and "--calibrate" not in line:
        settings["--nominal"] = ""
    more = [
        f"{flag} {value}"
        for flag, value in settings.items()
        if flag in flags.split() and flag not in line.split()
    ]
    return " ".join([line, *more])


def command_job(binary: Path, line: str, folder: Path) -> Job:
    whole = spelt_out(binary, line)
    return Job(line, 1, "runs", lambda: run(str(binary.resolve()), whole, folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="the commands that hold this text")
    parser.add_argument("--folder", type=Path, help="keeps the 240 MB of input files")
    arguments = parser.parse_args()
    lines = [line for line in COMMANDS if arguments.only in line]
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        write_inputs(str(arguments.old.resolve()), lines, folder)
        pairs = [
            [command_job(own, line, folder) for own in (arguments.old, arguments.new)]
            for line in lines
        ]
        alternate([job for pair in pairs for job in pair], arguments.repeats)
    print("| Command | Old (s) | New (s) | Faster by |\n|---|---|---|---|")
    for old, new in pairs:
        before, now = old.cpu_seconds, new.cpu_seconds
        print(f"| `{old.name}` | {before:.3g} | {now:.3g} | {before / now:.2f} |")


if __name__ == "__main__":
    main()
