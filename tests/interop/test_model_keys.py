"""Neutral pions, the S wave's z expansion and the named P-wave form factors, through the commands."""

import numpy as np
import pandas as pd
import pytest
from program import REFERENCE, read_csv, refusal, result, run
from scipy import stats

NEUTRAL = {"D0pi0": "D+pi-", "D+pi0": "D0pi+"}
SERIES = ["s_wave.form_factor=z-expansion"]
TAU_SERIES = [*SERIES, "s_wave.a=[1,-2]", "s_wave.b=[1.5]", "lepton=tau"]
JOINT = "p_wave.set=joint"
CPU = ["--backend", "cpu"]


def setting(*keys):
    return [word for key in keys for word in ("--set", key)]


def model(*keys):
    return result("model", *setting(*keys))


@pytest.mark.parametrize(
    "name, keys, tolerance",
    [("D0pi0", ["channel=D0pi0"], 1e-4), ("z_expansion_tau", TAU_SERIES, 3e-4)],
)
def test_rates_match_the_reference(name, keys, tolerance):
    path = REFERENCE / f"rate_{name}.csv"
    found = result("rate", path, *setting(*keys))["rate"]
    np.testing.assert_allclose(found, read_csv(path).rate, rtol=tolerance)


def test_the_d_star_peaks_hold_the_measured_shares_of_their_pions():
    """The PDG has 30.7(5)% for D*+ → D+π0 and 67.7(5)% for D0π+; only the second is an input."""
    neutral, charged = (
        model(f"channel={channel}", "mass_max=2.0115")["branching_fractions"]["p_wave"]
        for channel in ("D+pi0", "D0pi+")
    )
    assert 67.7 * neutral / charged == pytest.approx(30.7, abs=0.5)


@pytest.mark.parametrize("channel", NEUTRAL)
def test_a_neutral_pion_has_half_of_the_s_wave(channel):
    own, partner = (model(f"channel={name}") for name in (channel, NEUTRAL[channel]))
    assert own["branching_fractions"]["s_wave"] == pytest.approx(
        partner["branching_fractions"]["s_wave"] / 2
    )
    assert own["d_star_width"] == partner["d_star_width"]


@pytest.mark.parametrize(
    "keys",
    [["channel=D0pi0"], ["channel=D+pi0", "lepton=mu"], [*TAU_SERIES, JOINT]],
    ids=" ".join,
)
def test_the_backends_agree_with_each_other_and_with_the_rate(tmp_path, keys):
    """Weights to another model have a mean of one only if the events follow the f64 rate."""
    frames = []
    for backend in ("cpu", "gpu"):
        path = tmp_path / f"{backend}.parquet"
        run("generate", "-n", 1e5, "--backend", backend, *setting(*keys), "-o", path)
        frames.append(pd.read_parquet(path).to_numpy())
    assert np.isclose(*frames, rtol=1e-5).all(axis=1).mean() > 0.999
    other = setting(*keys, "s_wave.branching_fraction=1e-4", "q0=0.3")
    run("reweight", path, *other, "-o", tmp_path / "weighted.parquet")
    weights = pd.read_parquet(tmp_path / "weighted.parquet").weight
    assert abs(weights.mean() - 1) < 4 * stats.sem(weights)


def test_the_scalar_form_factor_reaches_the_samplers(tmp_path):
    """A large b₁ changes H_t alone, and the weights back to b₁ = 0 would expose a sampler without it."""
    keys = [*SERIES, "lepton=tau", "s_wave.branching_fraction=5e-3"]
    for backend in ("cpu", "gpu"):
        path, weighted = tmp_path / f"{backend}.h5", tmp_path / f"{backend}.parquet"
        steep = setting(*keys, "s_wave.b=[-40]")
        run("generate", "-n", 1e5, "--backend", backend, *steep, "-o", path)
        run("reweight", path, *setting(*keys, "s_wave.b=[0]"), "-o", weighted)
        weights = pd.read_parquet(weighted).weight
        assert weights.std() > 0.1
        assert abs(weights.mean() - 1) < 4 * stats.sem(weights)


@pytest.mark.parametrize("channel", NEUTRAL)
@pytest.mark.parametrize("method", ["ratio", "moments", "likelihood"])
def test_analyze_returns_the_pole_of_a_neutral_pion(tmp_path, channel, method):
    keys, path = [f"channel={channel}", "mass_min=2.012"], tmp_path / "a.h5"
    run("generate", "-n", 20000, *CPU, *setting(*keys), "-o", path)
    pole = model(*keys)["pole"]
    truth = ["--reference", f"{pole['mass']},{pole['width']}"]
    found = result("analyze", path, "--method", method, "--bins", "2.02:2.3:6", *truth)
    assert found["reference"]["delta_chi2"] < stats.chi2.isf(1e-3, 2)
    assert found["pole"]["mass"] == pytest.approx(pole["mass"], abs=0.015)


@pytest.mark.parametrize("channel", NEUTRAL)
def test_the_other_commands_take_a_neutral_pion(tmp_path, channel):
    key = [*setting(f"channel={channel}"), *CPU]
    luminosity = ["--luminosity", 50000]
    study = result("study", "--exact", *luminosity, *key, "--out", tmp_path / "study")
    scenario = study["scenarios"][0]
    assert scenario["bins"][0]["m_lo"] == 2.02
    assert scenario["pole"]["mass"] == pytest.approx(
        study["truth"]["pole"]["mass"], abs=3e-3
    )
    assert "set --events-per-fb" in " ".join(study["warnings"])
    assert result("toys", "-n", 10, *luminosity, *key)["failed"] == 0
    run("bootstrap", "--events", 50000, "--replicas", 100, *key)


def test_a_plain_table_with_the_neutral_d_star_peak_is_not_taken_for_the_default(
    tmp_path,
):
    path = tmp_path / "a.csv"
    run("generate", "-n", 20000, *CPU, "--set", "channel=D0pi0", "-o", path)
    assert "channel=D0pi0" in refusal("analyze", path)
    assert result("analyze", path, "--set", "channel=D0pi0")["bins"][0]["m_lo"] == 2.02


def test_coefficients_and_bounds_are_those_of_the_independent_implementation():
    """The figures are from the implementation behind tests/reference."""
    one_term = model(*SERIES)
    series, used = one_term["s_wave_coefficients"], one_term["unitarity"]
    assert series["a"] == pytest.approx([1.1934e-3], rel=1e-4)
    assert series["b"] == pytest.approx([1.5416e-3], rel=1e-4)
    assert used["total"]["axial"] == pytest.approx(used["axial"] + series["a"][0] ** 2)
    assert "1.1934e-3" in run("model", *setting(*SERIES)).stdout
    pole_form = model()["unitarity"]["s_wave"]
    assert pole_form["axial"] == pytest.approx(7.2e-4, abs=0.05e-4)
    assert pole_form["pseudoscalar"] == pytest.approx(1.8e-3, abs=0.05e-3)


def test_the_common_scale_of_a_series_changes_nothing():
    small, large = (
        model(*SERIES, f"s_wave.a=[{scale},{-2 * scale}]", f"s_wave.b=[{3 * scale}]")
        for scale in (1e-200, 30)
    )
    for name in "ab":
        assert small["s_wave_coefficients"][name] == pytest.approx(
            large["s_wave_coefficients"][name]
        )


def test_the_waves_share_the_bound_and_a_series_past_it_must_be_allowed():
    wild = [*SERIES, "s_wave.a=[0.1,0,0,70]"]
    alone = model(*wild)["unitarity"]
    assert 0.2 < alone["s_wave"]["axial"] < 1
    assert model(JOINT)["unitarity"]["total"]["axial"] < 1
    message = refusal("model", *setting(*wild, JOINT))
    assert "`s_wave.a`" in message and "enforce_unitarity" in message
    allowed = model(*wild, JOINT, "p_wave.enforce_unitarity=false")
    assert allowed["unitarity"]["total"]["axial"] > 1
    assert "`s_wave.b`" in refusal(
        "model", *setting(*SERIES, "s_wave.a=[0.05]", "s_wave.b=[0,0,90]")
    )


@pytest.mark.parametrize(
    "keys, cause",
    [
        (["s_wave.a=[1,2]"], '`s_wave.form_factor` = "z-expansion"'),
        ([*SERIES, "s_wave.p1=2"], '`s_wave.form_factor` = "pole"'),
        ([*SERIES, "s_wave.a=[0]"], "`s_wave.a` needs a term"),
        ([*SERIES, "s_wave.a=[]"], "`s_wave.a` needs a term"),
        (["p_wave.set=jiont"], "did you mean `joint`"),
        (["p_wave.covariance=[[1e-6]]"], "must be 11 × 11"),
        (["p_wave.covariance=absent.csv"], "absent.csv"),
    ],
)
def test_mistakes_are_refused_by_name(keys, cause):
    assert cause in refusal("model", *setting(*keys))


def test_a_printed_model_follows_a_change_of_its_set(tmp_path):
    path = tmp_path / "model.toml"
    path.write_text(run("model", "--toml").stdout, encoding="utf-8")
    joint = result("model", "--model", path, "--set", JOINT)
    assert joint == model(JOINT)
    assert joint["inputs"]["vcb"] == 0.0384
    assert model("vcb=0.0417", JOINT)["inputs"]["vcb"] == 0.0417
    edited = path.read_text(encoding="utf-8").replace(
        'set = "lattice"', 'set = "joint"'
    )
    path.write_text(edited, encoding="utf-8")
    assert "remove these four keys" in refusal("model", "--model", path)
    for keys in ([JOINT, "vcb=0.0417"], TAU_SERIES):
        path.write_text(
            run("model", "--toml", *setting(*keys)).stdout, encoding="utf-8"
        )
        assert result("model", "--model", path) == model(*keys)


def test_both_sets_give_the_measured_d_star_rate():
    """The PDG has B(B0 → D*ℓν) = 4.9(1)%, and 67.7% of it is D0π+."""
    for name in ("lattice", "joint"):
        fractions = model(f"p_wave.set={name}", "channel=D0pi+", "mass_max=3.2")
        assert fractions["branching_fractions"]["p_wave"] / 0.677 == pytest.approx(
            0.049, abs=0.002
        )


def test_the_study_shows_the_other_set():
    """The independent implementation has 5.1σ for the lattice set and 4.7σ for the joint one."""
    flags = ["study", "--exact", "--luminosity", 2000, "--model-uncertainty", *CPU]
    for own, other, expected in [
        ("lattice", "joint", [5.1, 4.7]),
        ("joint", "lattice", [4.7, 5.1]),
    ]:
        found = result(*flags, "--set", f"p_wave.set={own}")["model_uncertainty"]
        shifts = {each["name"]: each["delta_chi2"] for each in found["variations"]}
        chi2 = found["nominal"]["delta_chi2"] + np.array(
            [0, shifts[f"p_wave.set = {other}"]]
        )
        assert stats.norm.isf(stats.chi2.sf(chi2, 2) / 2) == pytest.approx(
            expected, abs=0.05
        )


def variations(folder, *keys):
    events, weighted = folder / "events.h5", folder / "weighted.parquet"
    run("generate", "-n", 50, *CPU, "--force", "-o", events)
    flags = ["--form-factor-variations", "--keep-luminosity", "--force"]
    run("reweight", events, *flags, *setting(*keys), "-o", weighted)
    return pd.read_parquet(weighted).filter(like="weight")


def test_each_set_has_its_own_covariance(tmp_path):
    assert variations(tmp_path).shape[1] == 1 + 2 * 11
    assert variations(tmp_path, JOINT).shape[1] == 1 + 2 * 12


def test_a_users_covariance_moves_the_coefficients_that_it_names(tmp_path):
    central = model()["inputs"]["p_wave"]["b"]
    names = ["a0", "a1", "a2", "b0", "b1", "b2", "c1", "c2", "d0", "d1", "d2"]
    matrix = pd.DataFrame(0.0, index=names, columns=names)
    matrix.loc["b1", "b1"] = 0.01**2
    matrix.to_csv(tmp_path / "pandas.csv")
    np.savetxt(tmp_path / "numpy.txt", matrix)
    moved = variations(
        tmp_path, f"p_wave.b={[central[0], central[1] + 0.01, central[2]]}"
    )
    for value in (
        tmp_path / "pandas.csv",
        tmp_path / "numpy.txt",
        matrix.to_numpy().tolist(),
    ):
        found = variations(tmp_path, f"p_wave.covariance={value}")
        np.testing.assert_allclose(found.weight_ff1_up, moved.weight, rtol=1e-9)
        np.testing.assert_allclose(found.weight_ff2_up, found.weight, rtol=1e-9)


def test_a_matrix_that_is_no_covariance_is_refused():
    lopsided, indefinite = 1e-4 * np.eye(11), 1e-4 * np.eye(11)
    lopsided[0, 1] = 5e-5
    indefinite[0, 1] = indefinite[1, 0] = 2e-4
    for matrix, cause in [
        (np.eye(11), "not correlations"),
        (lopsided, "not symmetric"),
        (indefinite, "negative eigenvalue"),
        (-1e-4 * np.eye(11), "negative variance"),
        (np.full((11, 11), np.nan), "must hold numbers"),
    ]:
        assert cause in refusal(
            "model", "--set", f"p_wave.covariance={matrix.tolist()}"
        )


def test_a_table_of_phases_defines_no_pole_and_the_study_gives_the_fits():
    rows = read_csv(REFERENCE / "phase_table.csv")[["m_dpi", "delta0_deg"]].to_numpy()
    table = setting(
        "s_wave.shape=table", f"s_wave.table={[*rows.tolist(), [2.3, 102]]}"
    )
    flags = ["study", "--exact", "--luminosity", 5000, *table, *CPU]
    text, mass = run(*flags).stdout, result(*flags)["scenarios"][0]["pole"]["mass"]
    assert "does not define a pole" in text and "has no pole" not in text
    assert f"the fit to it has one of mass {1e3 * mass:.0f} MeV" in text
    assert mass == pytest.approx(2.108, abs=0.005)
