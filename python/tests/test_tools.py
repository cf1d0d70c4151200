"""`significance`, `reweight`, `spectrum`, `merge` and joint fits give what the command gives."""

import numpy as np
import pandas as pd
import pytest

import semilep

pytestmark = pytest.mark.filterwarnings("ignore::semilep.SemilepWarning")


def test_significance(command):
    flags = "--luminosity 365 --no-search --calibration-toys 100 --plain-toys 50"
    found = semilep.significance(365, search=False, calibration_toys=100, plain_toys=50)
    assert found.to_dict() == command("significance", *flags.split())


def test_reweight(events, command, tmp_path):
    semilep.export(20_000, tmp_path / "a.h5", seed=4, backend="cpu")
    flags = ["--set", "s_wave.shape=breit-wigner", "--form-factor-variations"]
    expected = command(
        "reweight", tmp_path / "a.h5", "-o", tmp_path / "b.parquet", *flags
    )
    stored = pd.read_parquet(tmp_path / "b.parquet")
    how = {
        "model": semilep.Model(s_wave={"shape": "breit-wigner"}),
        "form_factor_variations": True,
    }
    written = semilep.reweight(
        tmp_path / "a.h5", tmp_path / "b.parquet", force=True, **how
    )
    assert written.to_dict() == expected and written.weights is None
    frame = pd.DataFrame(events)
    for found in [
        semilep.reweight(events, **how),
        semilep.reweight(frame, from_model=events.model, **how),
    ]:
        assert list(found.weights) == expected["columns"]
        for name, values in found.weights.items():
            np.testing.assert_allclose(values, stored[name], rtol=1e-6)
    with pytest.raises(
        semilep.InputError, match="`from_model`.*`from_density='COLUMN'`"
    ):
        semilep.reweight(frame)
    with pytest.raises(semilep.InputError, match="only one"):
        semilep.reweight(frame, from_phase_space=True, from_density="density")


def test_a_density_column_that_is_the_rate_gives_even_weights(events):
    given = events | {"density": semilep.rate(events)}
    weights = semilep.reweight(given, from_density="density").weights["weight"]
    np.testing.assert_allclose(weights, weights[0], rtol=1e-9)


def test_spectrum(command, tmp_path):
    belle = semilep.spectrum(observed=400, observed_range=(2.05, 2.3))
    flags = ["--observed", 400, "--observed-range", "2.05:2.3"]
    assert belle.to_dict() == command("spectrum", *flags)
    table = pd.DataFrame(belle.to_dict()["bins"])
    table = table.rename(columns={"m_lo": "lo", "m_hi": "hi"})
    table.to_csv(tmp_path / "bins.csv", index=False)
    expected = command("spectrum", tmp_path / "bins.csv", "--total", 4e-3, "--yields")
    for data in [table, tmp_path / "bins.csv"]:
        found = semilep.spectrum(data, total=4e-3, yields=True)
        assert (found.s_wave, found.chi2) == (expected["s_wave"], expected["chi2"])
    with pytest.raises(semilep.InputError, match="needs `total`"):
        semilep.spectrum(table)
    with pytest.raises(semilep.InputError, match="column `error`"):
        semilep.spectrum(table.drop(columns="error"), total=4e-3)


def test_shards_of_toys_merge_and_are_read(tmp_path):
    for first in [0, 5]:
        semilep.toys(
            5, 2000, first_toy=first, output=tmp_path / f"{first}.h5", backend="cpu"
        )
    merged = semilep.merge(tmp_path.glob("*.h5"), tmp_path / "all.parquet")
    assert merged.to_dict()["toys"] == 10
    whole = semilep.toys(10, 2000, backend="cpu")
    assert semilep.read_toys(tmp_path / "all.parquet").to_dict() == whole.to_dict()
    with pytest.raises(semilep.InputError, match="`force=True`"):
        semilep.merge(tmp_path.glob("*.h5"), tmp_path / "all.parquet")


def test_a_joint_fit(command, tmp_path):
    samples = []
    for name, keys in [("a", {}), ("b", {"channel": "D0pi+", "lepton": "mu"})]:
        how = {"model": semilep.Model(**keys), "backend": "cpu"}
        semilep.export(2000, tmp_path / f"{name}.h5", **how)
        samples.append(semilep.generate(2000, **how))
    expected = command("analyze", tmp_path / "a.h5", "--joint", tmp_path / "b.h5")
    found = semilep.analyze(samples[0], joint=samples[1])
    assert found.pole.to_dict() == expected["pole"]
    with pytest.raises(semilep.InputError, match="`joint_accepted` needs `joint`"):
        semilep.analyze(samples[0], joint_accepted=samples[1])


def test_a_folded_fit_by_keywords(small_measurement, command):
    data, signal, wrong_sign, generator = (
        small_measurement.with_name(f"charged_e_{part}")
        for part in [
            "data.parquet",
            "signal.parquet",
            "wrong_sign.parquet",
            "generator.toml",
        ]
    )
    names = ["q2", "m_dpi", "cos_theta", "cos_theta_l", "chi"]
    truth = dict(zip(names, ["mc_q2", "mc_M", "mc_ct", "mc_cl", "mc_chi"], strict=True))
    keywords = {
        "method": "folded",
        "accepted_from": generator,
        "accepted_weight": "w_pid",
        "background": wrong_sign,
        "background_yield": 100,
        "background_yield_error": 30,
    }
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]
    flags += [f"--accepted-truth={ours}={yours}" for ours, yours in truth.items()]
    flags += ["--accepted", signal, "--column", "m_dpi=M", "--set", "lepton=e"]
    found = semilep.analyze(
        pd.read_parquet(data),
        accepted=pd.read_parquet(signal),
        accepted_truth=truth,
        columns={"m_dpi": "M"},
        model=semilep.Model(lepton="e"),
        **keywords,
    )
    assert found.pole.to_dict() == command("analyze", data, *flags)["pole"]
