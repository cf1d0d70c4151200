"""Each call gives what the command line gives, or what a reference table holds."""

import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import semilep

REFERENCE = Path(__file__).parents[2] / "tests" / "reference"
CPU = ["--backend", "cpu"]

pytestmark = pytest.mark.filterwarnings("ignore::semilep.SemilepWarning")


def without(record, *keys):
    if isinstance(record, semilep.Result):
        record = record.to_dict()
    if isinstance(record, list):
        return [without(item, *keys) for item in record]
    if not isinstance(record, dict):
        return record
    return {
        key: without(item, *keys) for key, item in record.items() if key not in keys
    }


def test_rate_matches_the_reference_table():
    table = pd.read_csv(REFERENCE / "rate_default.csv")
    np.testing.assert_allclose(semilep.rate(table), table["rate"], rtol=1e-6)
    muons = semilep.rate(table, model=semilep.Model(lepton="mu"))
    assert not np.allclose(muons, table["rate"], rtol=1e-3, atol=0)


def test_counts_follow_the_reference_probabilities():
    expected = 1e6 * pd.read_csv(REFERENCE / "cells_default.csv").to_numpy()[:, 2:]
    counts = semilep.count(1e6, backend="cpu")
    assert counts.sum() == 10**6
    assert ((counts - expected) ** 2 / expected).sum() < 83  # p = 0.001 for 47 ndf


def test_model_settings_are_those_of_the_command(command, tmp_path):
    model = semilep.Model(lepton="mu", s_wave={"shape": "k-matrix"})
    model = model.replace(**{"s_wave.m_r": np.float64(2.2)})
    flags = "--set lepton=mu --set s_wave.shape=k-matrix --set s_wave.m_r=2.2"
    assert model.summary().to_dict() == command("model", *flags.split())
    (tmp_path / "model.toml").write_text(model.to_toml(), encoding="utf-8")
    copies = {
        semilep.Model.read(tmp_path / "model.toml"),
        pickle.loads(pickle.dumps(model)),
    }
    assert copies == {model}
    assert model != semilep.Model()


def test_arrays_and_file_hold_the_same_events(events, tmp_path):
    semilep.export(500, tmp_path / "a.h5", seed=4, first_event=100, backend="cpu")
    with h5py.File(tmp_path / "a.h5") as file:
        for name, values in events.items():
            np.testing.assert_array_equal(file["events"][name][:], values[100:600])


@pytest.mark.parametrize("method", ["ratio", "asymmetry", "moments", "likelihood"])
def test_analyze_is_the_commands(method, command, tmp_path):
    # Not the default channel, so the events have to remember their model.
    sample = {"model": semilep.Model(channel="D+pi-", lepton="mu"), "backend": "cpu"}
    semilep.export(3000, tmp_path / "a.h5", **sample)
    expected = command("analyze", tmp_path / "a.h5", "--method", method, *CPU)
    from_file = semilep.analyze(tmp_path / "a.h5", method=method)
    assert without(from_file, "command") == without(expected, "command")
    from_memory = semilep.analyze(semilep.generate(3000, **sample), method=method)
    origin = "input", "provenance"
    assert without(from_memory, *origin) == without(expected, *origin)


def test_every_kind_of_table_gives_one_result(events):
    frame = pd.DataFrame(events)
    expected = semilep.analyze(events)
    messy = frame.assign(note="text", hits=[[1, 2]] * len(frame)).astype(
        {"q2": "Float64"}
    )
    strided = {name: np.repeat(values, 2)[::2] for name, values in events.items()}
    swapped = {name: values.astype(">f8") for name, values in events.items()}
    records = frame.to_records(index=False)
    for table in [frame, messy, strided, swapped, records, pa.table(dict(events))]:
        assert semilep.analyze(table) == expected
    renamed = frame.rename(columns={"m_dpi": "mass"})
    mapped = semilep.analyze(renamed, columns={"m_dpi": "mass"})
    assert mapped.pole == expected.pole


def test_cell_yields_give_the_result_of_their_events(events):
    counts = semilep.count(20_000, seed=4, backend="cpu")
    binned = semilep.analyze(counts, covariance=np.diag(counts.ravel()))
    assert binned.pole.mass == pytest.approx(
        semilep.analyze(events).pole.mass, abs=1e-5
    )


def test_background_and_accepted_events_are_the_commands(command, tmp_path):
    samples = {}
    for seed, name in enumerate(["data", "accepted", "background"]):
        size = 20_000 if name == "accepted" else 2000
        semilep.export(size, tmp_path / f"{name}.h5", seed=seed, backend="cpu")
        samples[name] = semilep.generate(size, seed=seed, backend="cpu")
    flags = [f"--{name}={tmp_path / name}.h5" for name in ["accepted", "background"]]
    flags += [
        "--background-yield",
        "100",
        "--method",
        "likelihood",
        "--s-wave-slope",
        "0.5",
    ]
    result = semilep.analyze(
        **samples, background_yield=100, method="likelihood", s_wave_slope=0.5
    )
    assert (
        result.pole.to_dict()
        == command("analyze", tmp_path / "data.h5", *flags)["pole"]
    )


def test_toys_are_the_commands(command, tmp_path):
    flags = [
        "-n",
        "20",
        "--luminosity",
        "5000",
        "--first-toy",
        "3",
        "--seed",
        "9",
        "--method",
        "ratio",
    ]
    expected = command("toys", *flags, "-o", tmp_path / "toys.parquet", *CPU)
    result = semilep.toys(
        20,
        5000,
        first_toy=3,
        seed=9,
        method="ratio",
        backend="cpu",
        output=tmp_path / "own.h5",
        checkpoint_every=0,
    )
    assert result.to_dict() == expected
    stored = pd.read_parquet(tmp_path / "toys.parquet")
    pd.testing.assert_frame_equal(
        pd.DataFrame(result.columns), stored, check_dtype=False, check_exact=True
    )
    assert pickle.loads(pickle.dumps(result)) == result
    assert semilep.toys(20, 5000, seed=9, method="ratio", backend="cpu") != result


def test_study_is_the_commands(command, tmp_path):
    flags = ["--events", "1e5", "--replicas", "200", "--luminosity", "2000,5000"]
    result = semilep.study(
        events=1e5, replicas=200, luminosity=[2000, 5000], backend="cpu", out=tmp_path
    )
    assert result.to_dict() == command("study", *flags, *CPU)
    assert (tmp_path / "report.html").is_file()
    copy = pickle.loads(pickle.dumps(result))
    assert (copy, str(copy)) == (result, str(result))
    assert copy.scenarios[1].bins[0].cells.shape == (8,)


def test_bootstrap_is_the_commands(command):
    expected = command(
        "bootstrap", "--events", 3000, "--replicas", 200, "--seed", 2, *CPU
    )
    result = semilep.bootstrap(events=3000, replicas=200, seed=2, backend="cpu")
    assert result.to_dict()["bins"] == expected["bins"]


def test_b_to_pi_is_the_commands(command):
    expected = command("b-to-pi", "--inputs", "luo-rosner-2003", "--a1", 1.1)
    assert semilep.b_to_pi("luo-rosner-2003", a1=1.1).to_dict() == expected


def test_a_table_of_yields_is_read_from_a_file(events, tmp_path):
    result = semilep.analyze(events)
    table = pd.DataFrame([each.cells for each in result.bins]).add_prefix("cell")
    for edge in ["m_lo", "m_hi"]:
        table[edge] = [each[edge] for each in result.bins]
    table.to_csv(tmp_path / "yields.csv")
    found = semilep.analyze(tmp_path / "yields.csv")
    assert found.pole.mass == pytest.approx(result.pole.mass, abs=1e-6)


def test_further_flags_are_keywords(command, tmp_path):
    expected = command("b-to-pi", "--inputs", "luo-rosner-2003", "--fermilab-points")
    found = semilep.b_to_pi("luo-rosner-2003", fermilab_points=True)
    assert found.to_dict() == expected
    semilep.export(3, tmp_path / "events.csv", four_vectors=True)
    assert "nu_pz" in pd.read_csv(tmp_path / "events.csv")


def test_copies_behave_as_their_originals():
    tau = semilep.generate(10, model=semilep.Model(lepton="tau"))
    assert tau.copy().model == (tau | {"weight": np.ones(10)}).model == tau.model
    assert "weight" not in tau
    model = semilep.Model()
    twins = [model, pickle.loads(pickle.dumps(model))]
    assert len({twin.replace(channel="D0pi+") for twin in twins}) == 1
