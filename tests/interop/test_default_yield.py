"""The paper's 400 events for 772/fb lie in the default mass bins, whatever else the model holds."""

import pytest
from program import result

EXPECTED = 400 / 772 * 2000
SIZE = ["--luminosity", 2000, "--backend", "cpu", "--form", "k-matrix:2"]
KEYS = ["channel=D+pi-", "channel=D0pi+", "channel=D0pi0", "channel=D+pi0"]


@pytest.mark.parametrize("key", [*KEYS, "mass_max=2.6"])
def test_studies_and_toys(key):
    [scenario] = result("study", "--exact", *SIZE, "--set", key)["scenarios"]
    assert scenario["events"] == pytest.approx(EXPECTED, rel=1e-4)
    toys = result("toys", "-n", 5, *SIZE, "--set", key)
    assert toys["expected_events_in_bins"] == pytest.approx(EXPECTED, rel=1e-4)


def test_significance():
    flags = ["--no-search", "--calibration-toys", 100, "--set", "channel=D0pi+"]
    [scenario] = result("significance", *SIZE, *flags)["scenarios"]
    assert scenario["events"] == pytest.approx(EXPECTED, rel=1e-4)
    assert scenario["significance"] > 3
