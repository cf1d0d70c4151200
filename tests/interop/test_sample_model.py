"""`--set` changes a sample's own model, and leaves its other keys alone."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from program import VARIABLES, result, run

KEYS = ["lepton=mu", "mass_max=2.6", "s_wave.shape=breit-wigner"]
CHANGE = ["--set", "q0=0.3"]


@pytest.fixture(autouse=True)
def sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = [f"--set={key}" for key in KEYS]
    done = run("generate", "-n", 500, "-o", "a.parquet", "--backend", "cpu", *keys)
    assert "Wrote them to a.parquet" in done.stdout
    for name, more in [("old", []), ("new", CHANGE)]:
        (tmp_path / f"{name}.toml").write_text(
            run("model", "--toml", *keys, *more).stdout
        )
    plain = pq.read_table("a.parquet", columns=VARIABLES).replace_schema_metadata()
    pq.write_table(plain, "plain.parquet")


def weights(*arguments):
    run("reweight", *arguments, "-o", "out.parquet", "--force")
    return pq.read_table("out.parquet")["weight"].to_numpy()


def test_reweighting_starts_from_the_model_of_the_sample():
    expected = weights("a.parquet", "--model", "new.toml")
    assert expected.min() > 0 and expected.std() > 0.01
    np.testing.assert_allclose(weights("a.parquet", *CHANGE), expected, 1e-9)
    stated = ["plain.parquet", "--from-model", "old.toml"]
    np.testing.assert_allclose(weights(*stated, *CHANGE), expected, 1e-9)
    np.testing.assert_allclose(
        weights("a.parquet", "--form-factor-variations"), 1, 1e-9
    )


def test_reweighting_restores_the_interference():
    run("generate", "-n", 500, "--set", "interference=false", "-o", "sum.parquet")
    Path("default.toml").write_text(run("model", "--toml").stdout)
    expected = weights("sum.parquet", "--model", "default.toml")
    assert expected.std() > 0.1
    np.testing.assert_allclose(weights("sum.parquet"), expected, 1e-9)


def test_rates_start_from_the_model_of_the_sample():
    expected = result("rate", "plain.parquet", "--model", "new.toml")["rate"]
    assert result("rate", "a.parquet", *CHANGE)["rate"] == pytest.approx(expected, 1e-9)
