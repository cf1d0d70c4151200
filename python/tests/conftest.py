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
        return json.loads(re.sub(r"--(calibrate|lattice)\b", r"`\1`", text))

    return run
