"""The checks refuse data frames as they do files, and the keyword `allow` is recorded."""

import numpy as np
import pandas as pd
import pytest

import semilep


@pytest.fixture(scope="module")
def folded(events):
    """With χ from an arc cosine."""
    frame = pd.DataFrame(events)
    return frame.assign(chi=np.arccos(np.cos(frame["chi"])))


@pytest.mark.parametrize("allow", ["chi-range", ["chi-flip", "chi-range"]])
def test_a_mistake_is_refused_until_it_is_allowed(folded, allow):
    with pytest.raises(semilep.InputError, match=r"`chi-range` failed.*allow="):
        semilep.analyze(folded, nominal=True)
    with pytest.warns(semilep.SemilepWarning, match="failed and was allowed"):
        found = semilep.analyze(folded, nominal=True, allow=allow)
    assert [alarm.check for alarm in found.allowed_checks] == ["chi-range"]


def test_a_likelihood_and_a_measurement_are_checked_too(folded):
    with pytest.raises(semilep.InputError, match="chi-range"):
        semilep.Likelihood(folded)
    sample = {"data": folded, "chi_convention": "semilep"}
    with pytest.raises(semilep.InputError, match="chi-range"):
        semilep.measure({"method": "asymmetry", "sample": [sample]})


def test_an_unknown_check_gets_a_suggestion(events):
    with pytest.raises(semilep.InputError, match="did you mean `chi-flip`"):
        semilep.analyze(events, allow="chi-flop")
