"""Arrays, optional fields, escaped names, a tree's weight and reshuffled friends.

The expected values are those that root_files/arrays.C or the test itself filled in.
"""

from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
from program import VARIABLES, refusal, result, run

FILE = Path(__file__).parent.parent / "root_files" / "arrays_640.root"
POINT = dict(zip(VARIABLES, [3.0, 2.2, 0.5, -0.25, 1.0], strict=True))
ROW = np.arange(100)


@pytest.fixture
def read(tmp_path):
    def columns(path, *arguments):
        run("rate", path, *arguments, "-o", tmp_path / "out.parquet", "--force")
        return pq.read_table(tmp_path / "out.parquet")

    return columns


def reading(names):
    """A cut that needs these columns, and keeps every row."""
    return "--cut", " || ".join(f"isnan({name})" for name in names) + " || true"


def points(rows):
    return {name: np.full(rows, value) for name, value in POINT.items()}


def write_tree(path, columns):
    with uproot.recreate(path) as file:
        file.mktree("t", {name: values.dtype for name, values in columns.items()})
        file["t"].extend(columns)
    return path


def filled(at, length=0):
    """Element `at` in the order of memory, in the rows whose arrays have this length."""
    return np.where(ROW % 4 >= length, 10 * ROW + at, np.nan)


@pytest.mark.parametrize("table", ["tree", "rntuple"])
def test_an_element_of_every_kind_of_array(read, table):
    varying, fixed = ["vector", "rvec", "tracks.energy"], ["fixed"]
    expected = {"rows[1][2]": filled(5, 2)}
    if table == "tree":
        varying += ["counted", "longs", "packed", "list.some"]
        varying += ["fit.counted", "fit.masses", "masses"]
        fixed += ["named", "fit.fixed", "list.three"]
        expected |= {"grid[1][0]": filled(3), "fit.grid[1][1]": filled(4)}
        expected["flags[1]"] = np.where(ROW % 4 > 1, ROW % 3 == 0, np.nan)
    else:
        expected["maybe"] = filled(0, 1)
    for at in range(3):
        expected |= {f"{name}[{at}]": filled(at, at + 1) for name in varying}
        expected |= {f"{name}[{at}]": filled(at) for name in fixed}
    found = read(f"{FILE}:{table}", *reading(expected))
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values, name)


@pytest.mark.parametrize("table", ["tree", "rntuple"])
@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("vector", "name one element, as in `vector[0]`"),
        ("vector[0]", "row 1 (index 0): `vector[0]` is NaN or missing"),
        ("fixed[3]", "has 3 elements"),
        ("rows[0]", "one index for each dimension, as in [0][0]"),
        ("chi[0]", "no array"),
    ],
)
def test_what_is_no_element_is_refused(table, column, cause):
    assert cause in refusal("rate", f"{FILE}:{table}", "--column", f"weight={column}")


def test_a_lone_leaf_is_found_by_its_own_name(read):
    for cut in ["leaf < 7", "branch.leaf < 7", "branch + leaf < 14"]:
        assert len(read(f"{FILE}:tree", "--cut", cut)) == 7


def test_nulls_and_lists_in_parquet_and_in_the_rntuple_made_from_it(read, tmp_path):
    """With more rows than two batches of the reader."""
    random, rows = np.random.default_rng(1), 20_000
    numbers, absent = random.integers(2**31, 2**32, rows), random.random(rows) < 0.3
    lists = [
        [row, None, -row, 7][: row % 5] if row % 7 else None for row in range(rows)
    ]
    columns = {
        "event": 2**60 + np.arange(rows),
        "veto": absent,
        "some": pa.array(numbers, pa.uint32(), mask=absent),
        "list": pa.array(lists, pa.list_(pa.int32())),
    }
    parquet, root = tmp_path / "a.parquet", tmp_path / "a.root"
    pq.write_table(pa.table(points(rows) | columns), parquet, row_group_size=9000)
    with uproot.recreate(root) as file:
        file.mkrntuple("t", ak.from_parquet(parquet))
    assert "std::optional" in uproot.open(root)["t"]["q2"].typename
    for path in [parquet, root]:
        found = read(path, *reading(f"list[{at}]" for at in range(3)))
        assert found["event"].to_pylist() == columns["event"].tolist()
        np.testing.assert_array_equal(found["some"], np.where(absent, np.nan, numbers))
        for at in range(3):
            elements = [row[at] if row and len(row) > at else None for row in lists]
            np.testing.assert_array_equal(
                found[f"list[{at}]"], np.array(elements, float)
            )
        assert len(read(path, "--cut", "~veto")) == np.sum(~absent)


def test_a_variable_of_basf2_is_found_in_its_escaped_form(read, tmp_path):
    stored = {
        "daughter__bo1__cm__spM2__bc": 1 + ROW / 100,
        "daughter__bo0__cmM__bc": 1.0 * ROW,
        "abs__bodz__bc": 2.0 * ROW,
    }
    path = write_tree(tmp_path / "a.root", points(100) | stored)
    direct = result("rate", path, "--column", "q2=daughter__bo1__cm__spM2__bc")["rate"]
    for name in ["daughter(1, M2)", "daughter(1,M2)", "Daughter(1,m2)"]:
        assert result("rate", path, "--column", f"q2={name}")["rate"] == direct
    assert len(read(path, "--cut", "`daughter(0, M)` < 7")) == 7
    assert len(read(path, "--cut", "abs(dz)")) == 99


def test_a_tilde_means_what_it_does_in_pandas_or_is_refused(read, tmp_path):
    frame = pd.DataFrame(points(100) | {"x": ROW, "veto": ROW % 3 == 0, "n": ROW % 2})
    frame.to_parquet(path := tmp_path / "a.parquet")
    for cut in ["~(x > 5)", "~veto", "~veto & ~(x < 9)", "~(veto | (x > 50))"]:
        assert read(path, "--cut", cut)["x"].to_pylist() == frame.query(cut).x.tolist()
    assert "write `!x`" in refusal("rate", path, "--cut", "~n")


def test_event_numbers_that_were_rounded_cannot_split_a_sample(read, tmp_path):
    numbers = {"small": (2**24 - ROW).astype("f4"), "big": (2**25 + ROW).astype("f4")}
    path = write_tree(tmp_path / "a.root", points(100) | numbers)
    for cut in ["big % 2 == 0", "fmod(big, 2) == 0", "big & 1", "big != 33554433"]:
        assert "float32 with values beyond 2²⁴" in refusal("rate", path, "--cut", cut)
    assert len(read(path, "--cut", "small % 2 == 0 && big > 1e7")) == 50


def test_the_weight_of_a_tree_multiplies_that_of_its_rows(read, tmp_path):
    """As in `TChain::Draw`, each tree has its own, and a friend's counts for nothing."""
    weighted, plain = f"{FILE}:weighted", f"{FILE}:plain"
    assert set(read(weighted)["weight"].to_pylist()) == {0.25}
    found = read(weighted, plain, "--column", "weight=w")["weight"]
    assert found.to_pylist() == [0.5] * 100 + [2] * 100
    assert "weight" not in read(plain, "--friend", weighted).column_names
    assert result("inspect", weighted)["tables"][0]["weight"] == 0.25
    assert "weight, 0.25, multiplies" in run("inspect", weighted).stdout


def test_a_reshuffled_friend_needs_event_numbers(read):
    message = refusal("rate", f"{FILE}:plain", "--friend", f"{FILE}:reshuffled")
    assert "kEntriesReshuffled" in message
    assert len(read(f"{FILE}:reshuffled")) == 100
    assert (
        len(read(f"{FILE}:numbered", "--friend", f"{FILE}:numbered_reshuffled")) == 100
    )
    assert result("inspect", f"{FILE}:reshuffled")["tables"][0]["reshuffled"]


def test_reshuffled_events_with_a_friend_fail_a_check():
    def fails(events, friend, *flags):
        """The rows are all alike, so other checks refuse them anyway."""
        tables = [f"{FILE}:{events}", "--friend", f"{FILE}:{friend}"]
        message = refusal("analyze", *tables, "--nominal", *flags)
        assert "the check `" in message
        return "the check `reshuffled-rows` failed:" in message

    assert fails("reshuffled", "plain")
    assert not fails("reshuffled", "plain", "--allow", "reshuffled-rows")
    assert not fails("numbered_reshuffled", "numbered")
