"""Runs each example, and checks what it prints."""

import re
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("ignore::semilep.SemilepWarning")
# The pole of the default model, as docs/physics.md gives it.
MASS = 2.107


@pytest.fixture
def numbers(capsys, monkeypatch, tmp_path):
    def run(name, pattern):
        monkeypatch.chdir(tmp_path)
        runpy.run_path(str(Path(__file__).parents[1] / "examples" / name))
        return list(
            map(float, re.search(pattern, capsys.readouterr().out, re.DOTALL).groups())
        )

    return run


def test_toy_study(numbers):
    low, high = numbers("toy_study.py", r"masses: (\S+) to (\S+) GeV")
    assert MASS - 0.1 < low < MASS < high < MASS + 0.1


def test_bootstrap_convergence(numbers):
    # R replicas give an error to 1/√(2R).
    needed = numbers("bootstrap_convergence.py", r" 1% +(\d+)")
    assert needed == pytest.approx([5000], rel=0.25)


def test_hdf5_export(numbers):
    assert numbers("hdf5_export.py", r"(\d+) muons.*model: True") == [100_000]


def test_ntuple(numbers):
    pattern = r"pole at (\S+).*K matrix: χ² = (\S+).*Wigner: χ² = (\S+)"
    mass, k_matrix, breit_wigner = numbers("ntuple.py", pattern)
    assert mass == pytest.approx(MASS, abs=0.015)
    assert k_matrix < breit_wigner


def test_measurement(capsys, monkeypatch, tmp_path):
    text = (Path(__file__).parents[1] / "examples" / "measurement.py").read_text()
    assert "calibration_toys=2000" in text
    # With three terms, 600 events leave the mass's interval a long lower arm.
    small = text.replace("toys=2000", 'toys=100, form="k-matrix:2"')
    (tmp_path / "small.py").write_text(small)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = runpy.run_path("small.py")
    pattern = r"pole mass (\S+) GeV, from (\S+) to (\S+), "
    mass, low, high = map(float, re.search(pattern, capsys.readouterr().out).groups())
    assert low < mass < high and abs(mass - MASS) < high - low < 0.15
    assert (
        names["blinded"].blinded and names["result"].calibration.toys_per_point == 100
    )
    assert (tmp_path / "phase.png").is_file()
