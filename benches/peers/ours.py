"""semilep's jobs. Each is a whole command, so its start and set-up count against it."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from timing import Job, cpu_clock

OTHER_MODELS = {
    "`D0pi+`": "--set channel=D0pi+",
    "τ": "--set lepton=tau",
    "D wave to 2.8 GeV": "--set d_wave.branching_fraction=1.68e-3 --set mass_max=2.8",
}


class Semilep:
    def __init__(self, binary: str) -> None:
        self.binary = binary
        self.counting = self.job("`generate --count`", "generate --count -n", 10**8)

    def run(self, line: str, *more: str) -> Any:
        command = [self.binary, *line.split(), *more, "--backend", "cpu", "--json"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(f"failed: {' '.join(command)}\n{result.stderr}")
        return json.loads(result.stdout)

    def job(
        self, name: str, line: str, amount: int, unit: str = "events", threads: int = 1
    ) -> Job:
        """`line` ends with the flag that takes the amount."""

        def run() -> None:
            self.run(f"{line} {amount} --threads {threads}")

        return Job(name, amount, unit, run)

    def example_toys(self, folder: Path, toys: int) -> Job:
        """A run of one toy is subtracted, which cancels the reading and the fit of the data."""
        subprocess.run(
            [self.binary, "measure", "--example", folder],
            check=True,
            capture_output=True,
        )

        def seconds(count: int) -> float:
            start, line = (
                cpu_clock(),
                f"toys --luminosity 1137 --threads 1 -n {count} --measurement",
            )
            self.run(line, str(folder / "measurement.toml"))
            return cpu_clock() - start

        name = "A whole toy of the example"
        return Job(name, toys, "toys", lambda: seconds(toys + 1) - seconds(1))

    def processes(self, count: int, line: str, amount: int) -> Job:
        """Separate processes of one thread each: all that the machine's cores can give."""

        def run() -> None:
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(self.run, [f"{line} {amount} --threads 1"] * count))

        return Job(f"{count} processes at once", count * amount, "events", run)

    def writing_jobs(self, folder: Path, events: int) -> list[Job]:
        """Writing HDF5, generating alone, and a plain write of as many bytes."""
        path, cores = folder / "events.h5", os.cpu_count() or 1

        def export() -> None:
            self.run(f"generate -n {events} --threads {cores} -o", str(path))

        export()
        size, block = path.stat().st_size, memoryview(os.urandom(1 << 22))

        def write() -> None:
            with path.open("xb") as file:
                for start in range(0, size, len(block)):
                    file.write(block[: size - start])
                # semilep too waits until its file is on the disk.
                file.flush()
                os.fsync(file.fileno())

        def remove() -> None:
            path.unlink(missing_ok=True)
            os.sync()

        return [
            Job("`generate -o` to HDF5", events, "events", export, remove),
            self.job("generating alone", "generate --count -n", events, threads=cores),
            Job(
                f"a plain write of {size / 1e6:.0f} MB", events, "events", write, remove
            ),
        ]
