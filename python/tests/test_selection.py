"""Cuts, expressions, friends and `inspect`, against the same done with NumPy."""

import numpy as np
import pandas as pd
import pytest

import semilep


def test_a_cut_and_an_expression_equal_a_mask_and_a_product(events):
    frame = pd.DataFrame(events).assign(rank=lambda frame: frame.index % 3, w_pid=0.9)
    by_hand = frame[(frame["rank"] == 1) & (frame["cos_theta"].abs() < 0.9)]
    by_hand = by_hand.assign(weight=by_hand["w_pid"] * by_hand["m_dpi"])
    found = semilep.analyze(
        frame,
        cut="rank == 1 && abs(cos_theta) < 0.9",
        columns={"weight": "w_pid*m_dpi"},
        mev=np.False_,
    )
    expected = semilep.analyze(by_hand.drop(columns="w_pid"))
    for ours, theirs in zip(found.bins, expected.bins, strict=True):
        np.testing.assert_allclose(ours.cells, theirs.cells, rtol=1e-12)
    assert found.input.removed_by_cut == len(frame) - len(by_hand)
    with pytest.raises(semilep.InputError, match="=="):
        semilep.analyze(frame, cut="rank = 1")
    with pytest.raises(semilep.InputError, match="convention"):
        semilep.analyze(frame, chi_convention="mine")


def test_friends_join_files_and_arrays(tmp_path, events):
    frame = pd.DataFrame(events)
    frame[["chi"]].to_parquet(tmp_path / "chi.parquet")
    frame.drop(columns="chi").to_parquet(tmp_path / "rest.parquet")
    for data in [frame.drop(columns="chi"), tmp_path / "r*.parquet"]:
        found = semilep.rate(data, friends=tmp_path / "chi.parquet")
        np.testing.assert_array_equal(found, semilep.rate(frame))


def test_inspect(tmp_path, events):
    pd.DataFrame(events).to_parquet(tmp_path / "a.parquet")
    found = semilep.inspect(tmp_path / "a.parquet")
    [table] = found.tables
    assert (found.format, table.rows) == ("Parquet", len(events["q2"]))
    assert table.columns[0].mean == pytest.approx(events["q2"].mean())
    assert "cos_theta_l" in str(found)
