"""Selections, friends, warnings and `inspect`, against what uproot and pandas make of the files."""

import shutil
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
from program import VARIABLES, read_csv, refusal, result, run

JOBS = Path(__file__).parents[2] / "examples" / "jobs"


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """More rows than two batches of the reader."""
    path = tmp_path_factory.mktemp("events") / "events.csv"
    run("generate", "-n", 20_000, "-o", path, "--backend", "cpu")
    return read_csv(path)[VARIABLES].astype("f4")


def write_trees(path, **trees):
    with uproot.recreate(path) as file:
        for name, frame in trees.items():
            file.mktree(name, dict(frame.dtypes))
            file[name].extend({column: frame[column].to_numpy() for column in frame})
    return path


def cells(frame, weights=None):
    """As docs/conventions.md defines them."""
    chi = frame["chi"].astype(float)
    cell = 4 * (frame["cos_theta_l"] >= 0) + 2 * (np.cos(chi) >= 0) + (np.sin(chi) >= 0)
    edges = [np.linspace(2, 2.3, 7), np.arange(9)]
    return np.histogram2d(frame["m_dpi"], cell, edges, weights=weights)[0]


def assert_cells(found, expected):
    np.testing.assert_allclose([bin["cells"] for bin in found["bins"]], expected, 1e-9)


def warnings_of(*arguments):
    return " ".join(result("analyze", *arguments, "--nominal")["input"]["warnings"])


def test_the_jobs_that_root_wrote_are_selected_and_analysed():
    paths = [JOBS / f"job{number}.root" for number in [1, 2, 4]]
    assert {uproot.open(path).file.root_version[:4] for path in paths} == {"6.40"}
    rows = pd.DataFrame(uproot.concatenate(paths, library="np")).astype(float)
    kept = rows[(rows["rank"] == 1) & (rows["m2miss"].abs() < 0.5)]
    ours = {
        "m_dpi": kept["M_Dpi"],
        "cos_theta_l": kept["cosHel_l"],
        "chi": np.where(kept["l_PDG"] > 0, -1, 1) * kept["acoplanarity"],
    }
    arguments = [
        *["--cut", "rank == 1 && abs(m2miss) < 0.5", "--chi-convention", "basf2"],
        *["--column", "m_dpi=M_Dpi,cos_theta=cosHel_D,cos_theta_l=cosHel_l"],
        *["--column", "chi=acoplanarity,lepton_charge=-sign(l_PDG),weight=w_pid"],
        *["--set", "lepton=mu"],
    ]
    found = result("analyze", JOBS / "*.root", *arguments)
    assert_cells(found, cells(ours, kept["w_pid"]))
    summary = found["input"]
    outside = (kept["Q2"] < 0) | (kept["Q2"] > (5.27972 - kept["M_Dpi"]) ** 2 + 0.005)
    assert summary["outside_range"] == outside.sum() > 30
    assert summary["removed_by_cut"] == len(rows) - len(kept)
    assert summary["file_rows"] == rows.groupby("__run__").size().tolist()
    assert [text[:7] for text in summary["warnings"]] == ["skipped"]
    assert "job3.root" in summary["warnings"][0]
    # The generator's pole is at 2.107 GeV, and the error is about 0.01.
    fit = result(
        "analyze", JOBS / "*.root:ntuple", *arguments, "--method", "likelihood"
    )
    assert fit["pole"]["mass"] == pytest.approx(2.107, abs=0.03)
    assert "job3.root" in refusal("analyze", JOBS / "job3.root")
    assert "no file matches" in refusal("analyze", JOBS / "*.h5")


def test_a_tree_is_named_after_a_colon_unless_a_file_has_that_name(tmp_path, events):
    path = write_trees(tmp_path / "a[1].root", data=events[:500], mc=events[500:])
    found = result("analyze", f"{path}:data", f"{path}:mc")
    assert_cells(found, cells(events))
    assert found["input"]["warnings"] == []
    with h5py.File(tmp_path / "12:00.h5", "w") as file:
        for name, rows in [("B-:sig", 600), ("B-:tag", 800)]:
            file[name] = events[:rows].to_records(index=False)
    assert result("analyze", tmp_path / "12:00.h5:B-:sig")["input"]["events"] == 600
    events[:700].to_parquet(f"{path}:data")
    assert result("analyze", f"{path}:data")["input"]["events"] == 700
    assert "has no table `dat`" in refusal("analyze", f"{path}:dat")


def test_a_damaged_job_is_not_skipped(tmp_path, events):
    whole = write_trees(tmp_path / "a.root", t=events).read_bytes()
    (tmp_path / "b.root").write_bytes(whole[: len(whole) // 2])
    assert "b.root" in refusal("analyze", tmp_path / "*.root")


def test_friends_supply_columns_however_they_are_split(tmp_path, events):
    random = np.random.default_rng(1)
    weights = pd.DataFrame({"sig_sw": random.normal(1, 0.3, len(events))})
    angles = events[VARIABLES[2:]].assign(q2=np.arange(len(events)) % 3, mode="Kpi")
    for number, rows in enumerate([slice(9000), slice(9000, 9001), slice(9001, None)]):
        write_trees(tmp_path / f"job{number}.root", t=events[VARIABLES[:2]][rows])
        write_trees(tmp_path / f"sw{number}.root", t=weights[rows])
    angles.to_csv(tmp_path / "angles.csv", index=False)
    arguments = [tmp_path / "job*.root", "--friend", tmp_path / "angles.csv"]
    arguments += ["--friend", tmp_path / "sw*.root:t", "--cut", "friend.q2 > 0"]
    found = result("analyze", *arguments, "--column", "weight=sig_sw")
    kept = angles["q2"] > 0
    assert_cells(found, cells(events[kept], weights["sig_sw"][kept]))
    run("rate", *arguments, "-o", tmp_path / "joined.parquet")
    joined = pd.read_parquet(tmp_path / "joined.parquet")
    np.testing.assert_array_equal(joined["sig_sw"], weights["sig_sw"][kept])
    np.testing.assert_array_equal(joined["q2"], events["q2"][kept])
    assert set(joined["mode"]) == {"Kpi"}
    assert "--friend" in refusal("analyze", tmp_path / "job0.root")


def test_a_friend_whose_rows_do_not_match_is_refused(tmp_path, events):
    events = events.assign(event=np.arange(len(events)))
    weights = events[["event"]].assign(w=1.0)
    write_trees(tmp_path / "job1.root", t=events[:9000])
    write_trees(tmp_path / "job2.root", t=events[9000:])
    for cause, parts in [
        ("fewer rows", [weights[:-1]]),
        ("more rows", [pd.concat([weights, weights[:1]])]),
        ("more rows", [weights[["w"]][9000:], weights[["w"]][:9000]]),
        ("another order", [weights[::-1]]),
    ]:
        for number, part in enumerate(parts):
            write_trees(tmp_path / f"w{len(parts)}{number}.root", t=part)
        friend = ["--friend", tmp_path / f"w{len(parts)}?.root", "--column", "weight=w"]
        assert cause in refusal("analyze", tmp_path / "job?.root", *friend)


@pytest.mark.parametrize("name", ["sweight", "sig_sw", "weights", "w", "__weight__"])
def test_an_unused_weight_is_refused(tmp_path, events, name):
    path, events = tmp_path / "a.parquet", events[:2000]
    events.assign(**{name: np.linspace(0.5, 1, len(events))}).to_parquet(path)
    assert f"--column weight={name} " in refusal("analyze", path)
    done = run("analyze", path, "--column", f"weight={name}", "--nominal")
    assert "2000 weighted events" in done.stdout and f"`{name}`" in done.stdout
    assert "like a weight" not in done.stderr
    assert warnings_of(path, "--column", "weight=") == ""


def test_innocent_columns_pass_but_a_forgotten_sweight_does_not(tmp_path, events):
    path, events = tmp_path / "a.parquet", events[:2000]
    events.assign(__weight__=1.0, W_px=0.3, swap=1).to_parquet(path)
    assert warnings_of(path) == ""
    events.assign(w_pid=0.9, w_pid_up=1.0, sig_sw=0.8, bkg_sw=0.2).to_parquet(path)
    assert "`sig_sw`" in refusal("analyze", path, "--column", "weight=w_pid")
    assert warnings_of(path, "--column", "weight=w_pid*sig_sw") == ""


@pytest.mark.parametrize(
    "names", [("__run__", "__event__"), ("runNumber", "eventNumber")]
)
def test_several_candidates_are_refused_until_one_is_chosen(tmp_path, events, names):
    row = np.arange(3000)
    numbers = {names[0]: row // 1500, names[1]: 2**60 + row % 1500 * 2 // 3}
    frame = events[:3000].assign(**numbers, rank=1 + (row % 3 == 1))
    for rows in [frame, frame.sample(frac=1, random_state=1)]:
        path = write_trees(tmp_path / "a.root", t=rows)
        assert "several candidates: 1000 rows" in refusal("analyze", path)
        assert warnings_of(path, "--cut", "rank == 1") == ""
    assert "beyond 2⁵³" in refusal("analyze", path, "--cut", f"{names[1]} % 2")


def test_the_same_events_in_two_files_are_refused(tmp_path, events):
    part = write_trees(tmp_path / "part.root", t=events[:2000])
    shutil.copy(part, tmp_path / "copy.root")
    events[:2000][::-1].to_csv(tmp_path / "reversed.csv")
    write_trees(tmp_path / "merged.root", t=events[:4000])
    write_trees(tmp_path / "other.root", t=events[2000:4000])
    for name in ["part.root", "copy.root", "reversed.csv"]:
        assert "hold the same events" in refusal("analyze", part, tmp_path / name)
    assert "the same event" in refusal("analyze", part, tmp_path / "merged.root")
    assert warnings_of(part, tmp_path / "other.root") == ""


def test_inspect_gives_numpys_ranges_and_means(tmp_path, events):
    frame = events.assign(n=np.arange(len(events)), good=events["q2"] > 3)
    frame.loc[5, "chi"] = np.nan
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("t", dict(frame.dtypes))
        file["t"].extend({name: frame[name].to_numpy() for name in frame})
        file.mktree("lists", {"hits": "var * float64"})
        file["lists"].extend({"hits": ak.Array([[1.0], [], [2.0, 3.0]])})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv", index=False)
    for name in ["a.root:t", "a.parquet", "a.csv"]:
        [table] = result("inspect", tmp_path / name)["tables"]
        assert table["rows"] == len(frame)
        assert [column["name"] for column in table["columns"]] == list(frame)
        for column in table["columns"]:
            values = frame[column["name"]].astype(float)
            found = [column[key] for key in ["min", "max", "mean"]]
            expected = [values.min(), values.max(), values.mean()]
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8)
            assert column["not_finite"] == values.isna().sum()
    found = result("inspect", tmp_path / "a.root")
    tables = {table["name"]: table for table in found["tables"]}
    assert (found["format"], set(tables)) == ("ROOT", {"t", "lists"})
    [hits] = [
        column for column in tables["lists"]["columns"] if column["name"] == "hits"
    ]
    assert (tables["lists"]["rows"], hits["mean"]) == (3, None)
    assert "Table lists: 3 rows" in run("inspect", tmp_path / "a.root").stdout
