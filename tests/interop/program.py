"""Runs the program named by the environment variable SEMILEP."""

import json
import os
import subprocess
from pathlib import Path

import pyarrow.csv

REFERENCE = Path(__file__).parent.parent / "reference"
VARIABLES = ["q2", "m_dpi", "cos_theta", "cos_theta_l", "chi"]


def command(*arguments):
    return [os.environ["SEMILEP"], *map(str, arguments)]


def run(*arguments, status=0, **options):
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == status, done.stderr
    assert "panicked" not in done.stderr
    return done


def result(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def refusal(*arguments):
    return run(*arguments, status=2).stderr


def read_csv(path):
    return pyarrow.csv.read_csv(path).to_pandas()
