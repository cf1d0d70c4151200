"""Real ROOT minimises our published likelihood. scripts/check-roofit runs this."""

import json
import os
import subprocess
from pathlib import Path

from mock_ntuples import Mock
from nuisances import NUISANCES, Experiments
from program import result


def test_root_finds_our_phases_and_their_errors(tmp_path):
    mock = Mock(os.environ["SEMILEP"], tmp_path, 1)
    path = Experiments(mock, 8000, 1).write(mock, dict.fromkeys(NUISANCES, 0.5))
    ours = result("measure", path, "--nominal", "--out", tmp_path / "result")
    script, likelihood = (
        Path(__file__).with_name("fit.py"),
        tmp_path / "result" / "likelihood.json",
    )
    printed = subprocess.run(
        [os.environ["ROOT_PYTHON"], script, likelihood],
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    theirs = json.loads(printed.stdout.splitlines()[-1])
    assert theirs["status"] == 0 and len(theirs["phases"]) == len(ours["bins"])
    misses = []
    for index, expected in enumerate(ours["bins"]):
        value, error = theirs["phases"][f"delta0_deg_{index}"]
        size = expected["delta0_error_deg"]
        misses.append(((value - expected["delta0_deg"]) / size, error / size - 1))
        print(
            f"bin {index}: off by {misses[-1][0]:+.3f} errors, and the error by {misses[-1][1]:+.1%}"
        )
    assert all(abs(value) < 0.1 and abs(error) < 0.05 for value, error in misses)
