"""Small templates and negative weights in the method `folded`, on the NumPy mock of benches/mock_ntuples.py."""

import os

import h5py
import numpy as np
import pytest
from folded_templates import (
    simulate_with_negative_weights,
    with_template,
    write_data,
    yield_pull,
)
from mock_ntuples import FLAGS, Mock, pdg_phases, phase_pulls
from program import result
from scipy import stats

SIGNAL, BACKGROUND = 4300, 1235


@pytest.fixture
def mock(tmp_path):
    mock = Mock(os.environ["SEMILEP"], tmp_path, 1)
    write_data(mock, SIGNAL, BACKGROUND)
    mock.simulate(10 * SIGNAL, ("interference=false",))
    return mock


def fitted(path):
    return result("measure", path, *FLAGS)


def yield_of(found):
    return found["samples"][0]["backgrounds"][0]["yield"]


def assert_truth_is_found(found):
    assert np.square(phase_pulls(found, pdg_phases())).sum() < stats.chi2.isf(1e-4, 6)
    assert abs(yield_pull(found, BACKGROUND)) < 4
    assert found["reference"]["p_value"] > 1e-4
    assert found["goodness_of_fit"]["p_value"] > 1e-4
    assert "NOT converge" not in " ".join(found["warnings"])


def test_a_template_of_a_quarter_of_its_background_gives_the_yield_of_a_large_one(mock):
    """The reference is the fit of the same data with 100,000 rows."""
    exact = yield_of(fitted(with_template(mock, "100000")))
    noisy = [fitted(with_template(mock, "300")) for _ in range(8)]
    for found in noisy:
        assert_truth_is_found(found)
        assert yield_of(found)["error"] > 1.2 * exact["error"]
    assert abs(np.mean([yield_pull(found, exact["value"]) for found in noisy])) < 1


@pytest.mark.parametrize("kind", ["cancelling", "sweights"])
def test_a_background_with_negative_weights_is_fitted(mock, kind):
    for _ in range(6):
        assert_truth_is_found(fitted(with_template(mock, kind)))


def test_a_simulation_with_negative_weights_is_fitted(mock):
    for _ in range(4):
        simulate_with_negative_weights(mock, 10 * SIGNAL)
        assert_truth_is_found(fitted(with_template(mock, "5000", True)))


def test_the_waves_take_no_events_from_a_free_yield(mock):
    """A plain maximum of the likelihood has a mean pull near −1 for samples of this size."""
    path, pulls = with_template(mock, "100000"), []
    # Each sample that the mock generates replaces this file.
    generator = mock.folder / "generator.toml"
    of_simulation = generator.read_text()
    for _ in range(25):
        write_data(mock, 500, 200)
        generator.write_text(of_simulation)
        pulls.append(yield_pull(fitted(path), 200))
    assert abs(np.mean(pulls)) < 0.55


def test_the_order_of_the_rows_does_not_matter(mock):
    path = with_template(mock, "300")
    before = fitted(path)
    for name in "flat.h5", "simulation.h5":
        with h5py.File(mock.folder / name, "a") as file:
            order = mock.random.permutation(len(file["chi"]))
            for column in file.values():
                column[:] = column[:][order]
    assert yield_of(fitted(path)) == pytest.approx(yield_of(before), rel=1e-4)


def test_a_template_of_a_few_rows_gives_the_truth_or_is_refused(mock):
    found = 0
    for _ in range(4):
        try:
            assert_truth_is_found(
                mock.result("measure", with_template(mock, "30"), *FLAGS)
            )
            found += 1
        except RuntimeError as refusal:
            assert "no-convergence" in str(refusal)
    assert found >= 2
