import json
import re
import subprocess
import sys

import pytest

import semilep


@pytest.fixture(scope="session")
def events():
    return semilep.generate(20_000, seed=4, backend="cpu")


@pytest.fixture(scope="session")
def command():
    """The JSON of a command line, which the Rust tests check against references."""

    def run(*arguments):
        line = [sys.executable, "-m", "semilep", *map(str, arguments), "--json"]
        text = subprocess.run(line, capture_output=True, check=True).stdout.decode()
        # Where the command names a flag, Python names the keyword.
        text = text.replace("--method asymmetry", "`method='asymmetry'`")
        return json.loads(re.sub(r"--(calibrate|lattice)\b", r"`\1`", text))

    return run


@pytest.fixture(scope="session")
def small_measurement(tmp_path_factory):
    """The first sample of the mock measurement, with one systematic variation."""
    path = semilep.write_example(tmp_path_factory.mktemp("mock"), backend="cpu")
    first = "[[sample]]".join(path.read_text().split("[[sample]]")[:2])
    first = re.sub(r"(?m)^compare = .*", "calibration_toys = 100", first)
    varied = 'name = "slow pion"\nup = { simulation.weight = "w_pid*w_slow_up" }\n'
    path.write_text(f"{first}[[systematic]]\n{varied}")
    return path
