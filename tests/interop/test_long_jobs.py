"""Calibrations and toy studies resume, and their shards merge."""

import gzip
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from program import command, refusal, result, run

FIRST_DEFAULTS = ["--form", "k-matrix:2", "--reference", "2.343,0.229"]
STORED = Path(__file__).parents[1] / "stored"
CPU = ["--backend", "cpu"]


def findings(*words):
    return result(*words) | {"provenance": None}


def test_shards_of_a_calibration_give_the_single_run(tmp_path):
    run("generate", "-n", 600, "-o", tmp_path / "events.h5", *CPU)
    plain = ["analyze", tmp_path / "events.h5", "--calibrate"]
    plain += ["--calibration-toys", 100]
    kept, parts = [*plain, "--calibration-checkpoints", tmp_path / "parts"], []
    for shard in range(2):
        run(*kept, "--calibration-shard", f"{shard}/3")
        parts.append(set((tmp_path / "parts").iterdir()))
    assert set() < parts[0] < parts[1]
    times = {part: part.stat().st_mtime_ns for part in parts[1]}
    damaged = min(times)
    damaged.write_text("{")
    del times[damaged]
    assert findings(*kept) == findings(*plain)
    assert times == {part: part.stat().st_mtime_ns for part in times}

    run("generate", "-n", 600, "-o", tmp_path / "events.h5", "--seed", 2, "--force")
    assert findings(*kept) == findings(*plain), "the parts of other data were reused"
    assert "--calibration-checkpoints" in refusal(*plain, "--calibration-shard", "0/2")


def test_a_checkpoint_of_the_first_release_resumes(tmp_path):
    """The release left this checkpoint of five toys when it was killed."""
    folder = tmp_path / "toys.h5.checkpoints"
    folder.mkdir()
    stored = gzip.decompress((STORED / "toy_checkpoint_v1.h5.gz").read_bytes())
    (folder / "toys-from-0.h5").write_bytes(stored)
    with h5py.File(folder / "toys-from-0.h5") as file:
        released = file["toys/pole_mass"][:].tolist()
    toys = ["toys", "-n", 6, "--luminosity", 1e5, "--method", "likelihood", *CPU]
    toys += ["--d-wave", "yes", *FIRST_DEFAULTS, "-o", tmp_path / "toys.h5"]
    assert "form_factors" in refusal(*toys).replace("-", "_")
    assert result(*toys, "--form-factors", 0.1)["toys"] == 6
    with h5py.File(tmp_path / "toys.h5") as file:
        assert file["toys/pole_mass"][:5].tolist() == released


def test_toys_of_the_first_release_merge_with_new_ones(tmp_path):
    released = STORED / "toys_v1.h5"
    with h5py.File(released) as file:
        own = {**file.attrs, **file["toys"].attrs}
    toys = ["toys", "-n", 3, "--first-toy", 15, "--luminosity", own["luminosity_fb"]]
    toys += ["--seed", own["seed"], "--bins", own["bin_edges"], *FIRST_DEFAULTS, *CPU]
    run(*toys, *["--cells"] * (own["level"] == "cells"), "-o", tmp_path / "new.h5")
    run("merge", released, tmp_path / "new.h5", "-o", tmp_path / "all.h5")
    assert result("toys", "--from", tmp_path / "all.h5")["toys"] == 8


def test_toys_of_other_forms_do_not_merge(tmp_path):
    for first, form in enumerate(["k-matrix:2", "breit-wigner"]):
        toys = ["toys", "-n", 1, "--first-toy", first, "--luminosity", 2000, *CPU]
        run(*toys, "--form", form, "-o", tmp_path / f"{first}.h5")
    files = [tmp_path / "0.h5", tmp_path / "1.h5"]
    assert "form" in refusal("merge", *files, "-o", tmp_path / "all.h5")


def test_toys_drawn_on_the_host_say_so(tmp_path):
    toys = ["toys", "-n", 2, "--luminosity", 2000, "--backend", "gpu"]
    for name, flags in [("cpu", ["--cells"]), ("gpu", [])]:
        run(*toys, *flags, "-o", tmp_path / f"{name}.h5")
        with h5py.File(tmp_path / f"{name}.h5") as file:
            assert {**file.attrs, **file["toys"].attrs}["backend"] == name


def test_toys_count_only_the_events_in_the_bins(tmp_path):
    model = ["--set", "channel=D0pi+", *CPU]
    run("generate", "-n", 1e6, "-o", tmp_path / "events.h5", *model)
    with h5py.File(tmp_path / "events.h5") as file:
        share = (file["events/m_dpi"][:] >= 2.02).mean()
    toys = ["toys", "-n", 20, "--luminosity", 5000, *model]
    found = result(*toys)
    in_bins = found["expected_events_in_bins"]
    assert in_bins == pytest.approx(share * found["expected_events"], rel=0.02)
    assert f"{in_bins:.1f} in the mass bins" in run(*toys).stdout


def test_too_many_plain_toys_are_refused():
    message = refusal("significance", "--luminosity", 365, "--plain-toys", 1e19)
    assert "--plain-toys" in message


def correlated_fit(folder, delta):
    """The command for noiseless asymmetries of these phases, in bins that are all correlated."""
    edges = np.linspace(2.01, 2.3, len(delta) + 1)
    sin, cos = 0.2 * np.sin(delta), 0.2 * np.cos(delta)
    terms = {"sin_chi": -np.pi / 2 * sin, "cos_l_cos_chi": 2 / 3 * cos}
    terms |= {"cos_chi": np.pi / 2 * cos, "cos_l_sin_chi": -2 / 3 * sin}
    table = pd.DataFrame({"m_lo": edges[:-1], "m_hi": edges[1:], **terms})
    table.to_csv(folder / "table.csv", index=False)
    covariance = 0.01 * (np.eye(4 * len(delta)) + 0.01)
    np.savetxt(folder / "covariance.csv", covariance, "%g", delimiter=",")
    return ["analyze", folder / "table.csv", "--covariance", folder / "covariance.csv"]


def test_many_correlated_bins_give_their_phases(tmp_path):
    delta = np.radians(np.linspace(5, 100, 64))
    bins = result(*correlated_fit(tmp_path, delta))["bins"]
    found = [each["delta0_deg"] - each["delta1_deg"] for each in bins]
    errors = np.radians([each["delta0_error_deg"] for each in bins])
    # A fit ends within 1e-8 of its minimum, which is 1e-4 of its error.
    pulls = np.sin(np.radians(found) - delta) / errors
    assert pulls == pytest.approx(0, abs=1e-4)


def test_the_largest_correlated_fit_can_be_stopped(tmp_path):
    fit = command(*correlated_fit(tmp_path, np.radians(np.linspace(5, 100, 256))))
    with subprocess.Popen(fit, stdout=subprocess.PIPE) as job:
        time.sleep(2)
        job.terminate()
        assert (job.communicate()[0], job.returncode) == (b"", 1)
