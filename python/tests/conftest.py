import json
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
        return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)

    return run
