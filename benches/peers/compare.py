"""Times semilep beside its peers and prints Markdown. benches/peers.sh installs them and runs this."""

import argparse
import os
import platform
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import histfactory
import libraries
import rival
from ours import OTHER_MODELS, Semilep
from timing import Job, alternate

GROUPS = [
    "generators",
    "numba",
    "bootstrap",
    "toys",
    "nuisances",
    "hdf5",
    "threads",
    "models",
]
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def figure(value: float) -> str:
    """Three significant digits."""
    mantissa, exponent = f"{value:.2e}".split("e")
    if int(exponent) > 3:
        return f"{mantissa} × 10{str(int(exponent)).translate(SUPERSCRIPTS)}"
    return f"{float(mantissa) * 10 ** int(exponent):.{max(0, 2 - int(exponent))}f}"


@dataclass
class Row:
    """Our job against the slowest of `against`."""

    ours: Job
    against: list[Job]
    by_wall_time: bool = False

    def cells(self) -> list[str]:
        wall = self.by_wall_time
        other = min(self.against, key=lambda job: job.rate(wall))
        ratio = self.ours.rate(wall) / other.rate(wall)
        return [
            self.ours.name + (", by wall time" if wall else ""),
            f"{figure(self.ours.rate(wall))} {self.ours.unit}",
            other.name + (" (the slower)" if len(self.against) > 1 else ""),
            f"{figure(other.rate(wall))} {other.unit}",
            figure(ratio),
        ]


def groups(
    semilep: Semilep, evtgen: list[str] | None, folder: Path
) -> dict[str, Callable[[], list[Row]]]:
    counting = semilep.counting

    def generators() -> list[Row]:
        best, default = libraries.laddu_decays(400_000)
        rows = [Row(counting, [best]), Row(counting, [default])]
        if evtgen:
            decays = libraries.evtgen_decays(evtgen[0], evtgen[1], 30_000)
            rows.append(Row(counting, [decays]))
        return rows

    def numba() -> list[Row]:
        return [Row(counting, [job]) for job in rival.jobs()]

    def bootstrap() -> list[Row]:
        line = "bootstrap -n 1e6 --replicas"
        ours = semilep.job("`bootstrap`, 10⁶ events", line, 2000, "replicas")
        return [Row(ours, [libraries.numpy_bootstrap(10**6, 25)])]

    def toys() -> list[Row]:
        fits = libraries.iminuit_fits(600)
        line = "toys --luminosity 2000 -n"
        whole = semilep.job("A whole toy at 2/ab", line, 3000, "toys")
        line = "significance --luminosity 2000 --no-search --calibration-toys 100 --plain-toys"
        bare = semilep.job("A cell-level toy, Δχ² only", line, 3 * 10**4, "toys")
        return [Row(whole, [fits]), Row(bare, [fits])]

    def nuisances() -> list[Row]:
        return [Row(semilep.example_toys(folder, 300), [histfactory.pyhf_fits(20)])]

    def hdf5() -> list[Row]:
        export, *limits = semilep.writing_jobs(folder, 4 * 10**7)
        return [Row(export, limits, by_wall_time=True)]

    def threads() -> list[Row]:
        one, two = (
            semilep.job(name, "generate --count -n", 5 * 10**7 * n, threads=n)
            for n, name in [(1, "one thread"), (2, "Two threads")]
        )
        apart = semilep.processes(2, "generate --count -n", 5 * 10**7)
        return [
            Row(two, [one], by_wall_time=True),
            Row(two, [apart], by_wall_time=True),
        ]

    def models() -> list[Row]:
        default, *others = (
            semilep.job(name, f"generate --count {flags} -n", 3 * 10**7)
            for name, flags in {"the default model": "", **OTHER_MODELS}.items()
        )
        return [Row(job, [default]) for job in others]

    makers = [generators, numba, bootstrap, toys, nuisances, hdf5, threads, models]
    return dict(zip(GROUPS, makers, strict=True))


def set_up_jobs(semilep: Semilep) -> list[Job]:
    return [
        semilep.job(name, f"generate --count {flags} -n", 1)
        for name, flags in {"Default": "", **OTHER_MODELS}.items()
    ]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all"
    )
    parser.add_argument("--repeats", type=int, default=3, help="the best one counts")
    parser.add_argument("--semilep", default="target/release/semilep")
    parser.add_argument("--folder", help="where to write the 1 GB of the HDF5 row")
    parser.add_argument("--evtgen", nargs=2, metavar=("DRIVER", "PARTICLE_TABLE"))
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"unknown groups: {', '.join(sorted(unknown))}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    semilep, chosen = Semilep(arguments.semilep), arguments.groups or GROUPS
    device = semilep.run("generate --count -n 1")["device"]
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        makers = groups(semilep, arguments.evtgen, Path(folder))
        rows = [row for name in GROUPS if name in chosen for row in makers[name]()]
        set_ups = set_up_jobs(semilep) if "models" in chosen else []
        jobs = [job for row in rows for job in (row.ours, *row.against)]
        alternate(jobs + set_ups, arguments.repeats)

    peers = ["laddu", "Numba", "NumPy", "iminuit", "pyhf"]
    print(
        f"{device}, {os.cpu_count()} cores, {platform.system()}; "
        f"{', '.join(f'{name} {version(name)}' for name in peers)}. "
        f"Best of {arguments.repeats}."
    )
    header = ["Job", "Per second", "Against", "Per second", "Ratio"]
    print_table(header, [row.cells() for row in rows])
    if set_ups:
        lines = [[job.name, f"{job.wall_seconds:.3f}"] for job in set_ups]
        print_table(["Model", "Wall seconds to the first event"], lines)


if __name__ == "__main__":
    main()
