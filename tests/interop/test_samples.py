"""Every sample of a measurement meets the same checks, and has a simulation of its own."""

import numpy as np
import pandas as pd
import pytest
from program import refusal, result, run

OTHER = ["channel=D0pi+", "mass_min=2.02"]
LIKELIHOOD = ["--method", "likelihood"]


def generate(path, events, *settings, seed=1):
    model = [word for setting in settings for word in ("--set", setting)]
    run(
        "generate", "-n", events, "-o", path, "--seed", seed, "--backend", "cpu", *model
    )
    return path


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("samples") / "first.h5", 2000)


def test_a_second_sample_is_checked_like_the_first(first, tmp_path):
    tau = generate(tmp_path / "tau.h5", 500, "lepton=tau", *OTHER)
    assert "tau" in refusal("analyze", first, "--joint", tau)

    table = pd.read_csv(generate(tmp_path / "other.csv", 500, *OTHER))
    table.assign(weight=-1.0).to_csv(tmp_path / "negative.csv", index=False)
    assert "zero" in refusal("analyze", first, "--joint", tmp_path / "negative.csv")

    peak = generate(tmp_path / "peak.csv", 5000, "channel=D0pi+")
    other = generate(tmp_path / "other.h5", 500, *OTHER)
    assert "D*+ peak" in refusal("analyze", other, "--joint", peak)


def test_each_sample_has_the_density_of_its_own_simulation(first, tmp_path):
    (tmp_path / "model.toml").write_text("")
    joint = ["analyze", first, *LIKELIHOOD]
    joint += ["--joint", generate(tmp_path / "other.h5", 2000, *OTHER)]
    joint += ["--accepted", generate(tmp_path / "a.h5", 20_000, seed=2)]
    joint += ["--joint-accepted", generate(tmp_path / "b.h5", 20_000, *OTHER, seed=3)]
    named = result(*joint, "--accepted-from", tmp_path / "model.toml")
    assert named["pole"]["mass"] == result(*joint)["pole"]["mass"]


def test_electron_and_muon_simulation_go_together(first, tmp_path):
    flags = ["analyze", first, *LIKELIHOOD]
    for seed, lepton in enumerate(["e", "mu"], 2):
        path = tmp_path / f"{lepton}.h5"
        flags += ["--accepted", generate(path, 20_000, f"lepton={lepton}", seed=seed)]
    ideal = result("analyze", first, *LIKELIHOOD)["bins"]
    for own, other in zip(result(*flags)["bins"], ideal, strict=True):
        assert abs(own["delta0_deg"] - other["delta0_deg"]) < other["delta0_error_deg"]


def test_a_joint_fit_is_calibrated_and_reported_once(first, tmp_path):
    other = generate(tmp_path / "other.h5", 2000, *OTHER)
    flags = ["--calibrate", "--calibration-toys", 100]
    assert result("analyze", first, "--joint", other, *flags)["calibration"]
    run("analyze", first, *LIKELIHOOD, "--out", tmp_path / "fit")
    page = (tmp_path / "fit" / "report.html").read_text(encoding="utf-8")
    assert page.count("Goodness of fit") == 1


def test_no_event_is_counted_in_a_bin_that_does_not_hold_it(tmp_path):
    path = generate(tmp_path / "peak.csv", 100_000, "channel=D0pi+")
    flags = [word for setting in OTHER for word in ("--set", setting)]
    bins = result("analyze", path, *flags)["bins"]
    edges = [bins[0]["m_lo"], *(each["m_hi"] for each in bins)]
    expected = np.histogram(pd.read_csv(path)["m_dpi"], edges)[0]
    assert edges[0] == 2.02
    assert [sum(each["cells"]) for each in bins] == expected.tolist()


def test_a_heavy_weight_draws_a_warning(tmp_path):
    table = pd.read_csv(generate(tmp_path / "events.csv", 5000)).assign(weight=1.0)
    table.loc[0, "weight"] = 1000
    table.to_csv(tmp_path / "heavy.csv", index=False)
    assert "heavy weights" in run("analyze", tmp_path / "heavy.csv").stderr
    unbinned = run("analyze", tmp_path / "heavy.csv", *LIKELIHOOD).stderr
    assert "heavy weights" in unbinned
    assert "heavy weights" not in run("analyze", tmp_path / "events.csv").stderr


def test_reconstructed_variables_do_not_pass_for_true_ones(first, tmp_path):
    (tmp_path / "model.toml").write_text("")
    true = generate(tmp_path / "true.csv", 20_000, seed=2)
    flags = ["analyze", first, *LIKELIHOOD, "--accepted-from", tmp_path / "model.toml"]
    assert "taken as true" in run(*flags, "--accepted", true).stderr
    table = pd.read_csv(true)
    table["q2"] += np.random.default_rng(1).normal(0, 0.3, len(table))
    table.to_csv(tmp_path / "smeared.csv", index=False)
    assert "reconstructed" in refusal(*flags, "--accepted", tmp_path / "smeared.csv")
