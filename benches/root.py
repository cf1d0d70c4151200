"""Reads five columns of a ROOT tree of 100 branches, with semilep and with uproot.

    cargo build --release --bins --example read_root
    python benches/root.py [--build DIR] [--folder DIR] [--rows N] [CODEC]...

Both open the file and read the columns; uproot's time leaves out the start of Python. A whole
`semilep analyze` is timed too, and its peak memory is measured for a tenth of the rows and for all.
Each time is the least CPU time of three runs. It needs 500 MB of disk, tests/requirements.txt and
GNU time.
"""

import argparse
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import uproot
from memory import CPU, Usage, measure

VARIABLES = ["q2", "m_dpi", "cos_theta", "cos_theta_l", "chi"]
OTHERS = [f"other{number}" for number in range(95)]
CODECS = {
    "zlib": uproot.ZLIB(1),
    "zstd": uproot.ZSTD(5),
    "lz4": uproot.LZ4(4),
    "none": None,
}
# About what ROOT settles on for 100 floats, with its clusters of 30 MB.
BASKET_ROWS = 100_000
RUNS = 3


def write(path: Path, events: Path, rows: int, codec: str) -> None:
    """The other branches hold zeros, which are quick to write and which neither reader touches."""
    zeros = dict.fromkeys(OTHERS, np.zeros(BASKET_ROWS, np.float32))
    with h5py.File(events) as source, uproot.recreate(path) as file:
        tree = file.mktree("events", dict.fromkeys(VARIABLES + OTHERS, "f4"))
        tree.compression = dict.fromkeys(VARIABLES, CODECS[codec]) | dict.fromkeys(
            OTHERS, uproot.ZSTD(1)
        )
        for start in range(0, rows, BASKET_ROWS):
            part = slice(start, start + BASKET_ROWS)
            tree.extend(
                {name: source["events"][name][part] for name in VARIABLES} | zeros
            )


def uproot_seconds(path: Path) -> float:
    start = time.process_time()
    with uproot.open(path, array_cache=None) as file:
        file["events"].arrays(VARIABLES, library="np")
    return time.process_time() - start


def fastest(command: list[str]) -> Usage:
    runs = [measure(command) for _ in range(RUNS)]
    return min(runs, key=lambda usage: usage.cpu_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("codecs", nargs="*", help=f"any of {', '.join(CODECS)}")
    parser.add_argument("--build", default="target/release")
    parser.add_argument("--folder", help="where to put temporary files")
    parser.add_argument("--rows", type=int, default=10**7, help="a multiple of 10⁶")
    arguments = parser.parse_args()
    rows, semilep = arguments.rows, f"{arguments.build}/semilep"
    print("codec  uproot s  reader s  ratio  analyze s  MB, a tenth  MB, all")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        events, path = Path(folder) / "events.h5", Path(folder) / "events.root"
        measure([semilep, "generate", "-n", str(rows), "-o", str(events), *CPU])
        analyze = [semilep, "analyze", str(path), "--nominal"]
        read = [f"{arguments.build}/examples/read_root", str(path), *VARIABLES]
        for codec in arguments.codecs or CODECS:
            write(path, events, rows // 10, codec)
            small = measure(analyze)
            write(path, events, rows, codec)
            theirs = min(uproot_seconds(path) for _ in range(RUNS))
            ours, whole = fastest(read).cpu_seconds, fastest(analyze)
            print(
                f"{codec:5}{theirs:10.2f}{ours:10.2f}{theirs / ours:7.1f}"
                f"{whole.cpu_seconds:11.2f}{small.megabytes:13.1f}{whole.megabytes:9.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
