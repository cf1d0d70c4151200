"""The method `folded` on the NumPy mock of benches/mock_ntuples.py, whose truth is unlike its simulation."""

import os

import h5py
import numpy as np
import pytest
from mock_ntuples import (
    B_MASS,
    BACKGROUNDS,
    FLAGS,
    PDG,
    Mock,
    described,
    four_vectors,
    measurement,
    pdg_phases,
    phase_pulls,
    projection,
)
from program import refusal, result
from scipy import stats


def mock_in(folder, hadron_collider=False):
    return Mock(os.environ["SEMILEP"], folder, 1, hadron_collider)


def fitted(path, *flags):
    return result("measure", path, *FLAGS, *flags)


def assert_true_pole_is_found(found):
    assert np.square(phase_pulls(found, pdg_phases())).sum() < stats.chi2.isf(1e-3, 6)
    assert found["reference"]["p_value"] > 1e-3
    assert found["goodness_of_fit"]["p_value"] > 1e-3


def test_a_b_factorys_resolution_does_not_pull_the_fit_to_the_simulations_model(
    tmp_path,
):
    mock = mock_in(tmp_path)
    found = fitted(measurement(mock, 30_000, ()))
    assert_true_pole_is_found(found)
    assert found["pole"]["mass"] == pytest.approx(2.343, abs=0.03)

    trap = ["analyze", tmp_path / "data.h5", "--method", "likelihood"]
    trap += ["--accepted", tmp_path / "simulation.h5"]
    trap += ["--accepted-from", tmp_path / "generator.toml"]
    assert "their variables are reconstructed ones" in refusal(*trap)


def test_a_hadron_collider_with_backgrounds_and_without_one_of_them(tmp_path):
    mock = mock_in(tmp_path, hadron_collider=True)
    found = fitted(measurement(mock, 30_000, BACKGROUNDS))
    assert_true_pole_is_found(found)
    for own in found["samples"][0]["backgrounds"]:
        assert abs(own["yield"]["value"] - 5000) < 3.5 * own["yield"]["error"]

    incomplete = described(mock, 'data = "data.h5"', {"peaking": ""})
    assert "`bad-fit` failed" in refusal("measure", incomplete)


@pytest.mark.parametrize(
    ("hadron_collider", "errors"),
    [(False, [15.4, 11.5, 11.0, 11.6, 12.5]), (True, [24.0, 16.4, 14.4, 14.9, 16.0])],
)
def test_errors_are_those_of_an_independent_fit(tmp_path, hadron_collider, errors):
    """The figures are from a NumPy fit of 32 cells in each bin, with a generator of its own."""
    mock = mock_in(tmp_path, hadron_collider)
    mock.simulate(60_000, ("interference=false",))
    found = fitted(projection(mock, 400, 0), "--d-wave=no", "--s-wave-slope=fixed")
    assert [own["delta0_error_deg"] for own in found["bins"][1:]] == pytest.approx(
        errors, rel=0.1
    )


def test_true_four_vectors_give_what_true_variables_do(tmp_path):
    mock = mock_in(tmp_path)
    mock.write("data.h5", mock.signal(2000, PDG)[0])
    seen, truth = mock.signal(20_000, ())
    with h5py.File(mock.write("simulation.h5", seen, truth), "a") as file:
        particles = dict(zip(["D", "pi", "l"], four_vectors(truth), strict=True))
        particles["nu"] = np.array([[B_MASS], [0], [0], [0]]) - sum(particles.values())
        for name, momentum in particles.items():
            for part, values in zip(["E", "px", "py", "pz"], momentum, strict=True):
                file[f"mc_{name}_{part}"] = values
        names = [name for name in file if name.endswith(("_E", "_px", "_py", "_pz"))]
    path = described(mock, 'data = "data.h5"', {})
    expected = fitted(path)
    truth = ", ".join(f'{name[3:]} = "{name}"' for name in names)
    path.write_text(f"{path.read_text().split('truth =')[0]}truth = {{ {truth} }}\n")
    assert "has no column `lepton_charge`" in refusal("measure", path)
    path.write_text(f"{path.read_text()}lepton_charge = -1\n")
    for one, other in zip(fitted(path)["bins"], expected["bins"], strict=True):
        assert one["delta0_deg"] == pytest.approx(other["delta0_deg"], abs=0.05)


def test_a_small_sample_of_a_background_does_not_lower_its_yield(tmp_path):
    """The reference is the same fit with forty times the sample. Uncorrected, the yield is 3.4 errors lower."""
    mock = mock_in(tmp_path)
    data = [mock.signal(10_000, PDG)[0], mock.background(5000, False)]
    mock.write("data.h5", np.hstack(data))
    mock.simulate(100_000, ("interference=false",))
    path = described(mock, 'data = "data.h5"', {"flat": ""})

    def yield_with(rows):
        mock.write("flat.h5", mock.background(rows, False))
        return fitted(path)["samples"][0]["backgrounds"][0]["yield"]

    exact, noisy = yield_with(200_000), [yield_with(5000) for _ in range(6)]
    assert abs(exact["value"] - 5000) < 3 * exact["error"]
    pulls = [(own["value"] - exact["value"]) / own["error"] for own in noisy]
    assert abs(np.mean(pulls)) < 1
