"""Runs the blocks of docs/python.md one after another, as a reader would in a notebook."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("ignore::semilep.SemilepWarning")
PAGE = Path(__file__).parents[2] / "docs" / "python.md"
SMALLER = {
    "generate(1e5": "generate(1e4",
    'method="moments")': 'method="moments", nominal=True)',
    '{"blind"': '{"form": "k-matrix:2", "bins": "2.0:2.3:4", "blind"',
    "systematics=False)": "systematics=False, nominal=True)",
    "n_workers=4": "n_workers=2",
    "client=client": "client=client, calibration_toys=100, systematics=False",
}


def test_the_blocks_run_and_find_the_models_pole(monkeypatch, tmp_path):
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```$", PAGE.read_text("utf-8"))
    script = "\n".join(blocks)
    for large, small in SMALLER.items():
        assert large in script
        script = script.replace(large, small)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "__main__"}
    exec(script, names)  # noqa: S102

    assert names["blinded"].blinded and names["result"].calibration
    # The pole of the default model, as docs/physics.md gives it.
    fit = names["fit"]
    assert abs(fit.values["mass"] - 2.107) < 4 * fit.errors["mass"] < 0.1
    assert names["line"].valid and names["line"].fval > fit.fval
