"""We read ROOT's files as ROOT and uproot do.

`rate -o` copies every column that it can read, which shows what the reader found.
"""

import itertools
import json
import shutil
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot
from program import VARIABLES, refusal, result, run

FILES = Path(__file__).parent.parent / "root_files"
# What ROOT itself read back from them; see write.py there.
EXPECTED = json.loads((FILES / "expected.json").read_text(encoding="utf-8"))
POINT = dict(zip(VARIABLES, [3.0, 2.2, 0.5, -0.25, 1.0], strict=True))
CODECS = [None, uproot.ZLIB(1), uproot.LZ4(1), uproot.LZMA(1), uproot.ZSTD(1)]


@pytest.fixture
def read(tmp_path):
    def columns(path, *arguments):
        run("rate", path, *arguments, "-o", tmp_path / "out.parquet", "--force")
        return pq.read_table(tmp_path / "out.parquet").to_pydict()

    return columns


def assert_as_root_reads(found, columns):
    for column in columns:
        # ROOT multiplies by the step of a quantised field, where we divide by its inverse.
        tolerant = column == "quantised"
        expected = EXPECTED["values"][column]
        assert found[column] == (
            pytest.approx(expected, abs=1e-14) if tolerant else expected
        ), column


def points(rows):
    return {name: np.full(rows, value) for name, value in POINT.items()}


def write_tree(file, name, columns):
    file.mktree(name, {column: values.dtype for column, values in columns.items()})
    file[name].extend(columns)


@pytest.mark.parametrize("table", EXPECTED["tables"])
def test_files_that_root_wrote(read, table):
    file, name = table.split(":")
    found = read(FILES / file, "--table", name)
    assert_as_root_reads(found, VARIABLES + EXPECTED["tables"][table])


@pytest.mark.parametrize("table", ["split", "list"])
def test_a_member_is_found_by_its_whole_name_or_its_last_part(read, table):
    path = FILES / "objects_640.root"
    assert_as_root_reads(read(path, "--table", table), VARIABLES)
    mapped = ",".join(f"{name}=point.{name}" for name in VARIABLES)
    found = read(path, "--table", table, "--column", mapped, "--chi-convention=semilep")
    assert found["point.chi"] == EXPECTED["values"]["chi"]


@pytest.mark.parametrize(
    ("table", "column", "cause"),
    [
        ("types_640.root:events", "jagged", "type `float[]`"),
        ("types_640.root:events", "matrix", "type `double[4]`"),
        ("types_640.root:events", "vector", "type `vector<float>`"),
        ("types_640.root:events", "list.pair", "type `int32_t[2]`"),
        ("types_640.root:events", "late", "only 1 entries, but its tree has 100"),
        ("objects_640.root:events", "unsplit", "type `Candidate`"),
        ("objects_640.root:events", "tracks.energy", "type `float[]`"),
        ("objects_640.root:events", "clones.fUniqueID", "type `unsigned int[]`"),
        ("rntuples_640.root:split", "vector", "type `std::vector<float>`"),
        ("rntuples_640.root:split", "matrix", "type `std::array<float,2>`"),
        ("rntuples_640.root:split", "variant", "type `std::variant<"),
    ],
)
def test_a_column_without_one_value_for_each_row_says_why(table, column, cause):
    file, name = table.split(":")
    arguments = [FILES / file, "--table", name, "--column", f"q2={column}"]
    assert cause in refusal("rate", *arguments)


@pytest.mark.parametrize("table", ["far/events", "rntuple"])
def test_offsets_beyond_32_bits(read, tmp_path, table):
    with open(tmp_path / "sparse.root", "wb") as file:
        file.write((FILES / "large_640.head").read_bytes())
        file.seek(5_000_000_000)
        file.write((FILES / "large_640.tail").read_bytes())
    assert_as_root_reads(read(tmp_path / "sparse.root", "--table", table), VARIABLES)
    (tmp_path / "sparse.root").unlink()


def test_files_without_a_usable_table_name_the_cause(read):
    assert "holds no table" in refusal("rate", FILES / "no_table_640.root")
    assert "never closed" in refusal("rate", FILES / "unclosed_640.root")
    assert "draft" in refusal("rate", FILES / "draft_632.root", "--table", "draft")
    assert_as_root_reads(read(FILES / "draft_632.root"), VARIABLES)


def test_a_string_between_other_leaves_may_be_empty(read):
    """Against what trees.C filled in, since ROOT itself misreads such entries."""
    found = read(FILES / "types_640.root")
    assert found["tagged.text"] == EXPECTED["values"]["text"]
    assert found["tagged.before"] == found["tagged.after"] == list(range(0, -100, -1))


def test_only_the_newest_cycle_is_read(read):
    path = FILES / "saving_640.root"
    assert_as_root_reads(read(path, "--table", "cycles;2"), VARIABLES)
    assert "has no table `cycles;1`" in refusal("rate", path, "--table", "cycles;1")


def test_a_member_is_not_taken_for_the_weight_of_a_flat_tree(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mkrntuple("t", points(2) | {"info": ak.zip({"weight": np.ones(2)})})
    run("rate", tmp_path / "a.root", "-o", tmp_path / "b.parquet")
    names = set(pq.read_schema(tmp_path / "b.parquet").names)
    assert names == {*VARIABLES, "info.weight", "rate"}


def test_which_table_is_taken(tmp_path):
    def rows(tables):
        with uproot.recreate(tmp_path / "a.root") as file:
            for name, columns in tables.items():
                write_tree(file, name, columns)
        return len(result("rate", tmp_path / "a.root")["rate"])

    assert rows({"top": points(2), "copies/all": points(3)}) == 2
    assert rows({"summary": {"q2": np.ones(1)}, "a/b/events": points(3)}) == 3


def test_a_damaged_table_is_never_passed_over_in_silence(tmp_path):
    path = tmp_path / "a.root"
    with uproot.recreate(path) as file:
        write_tree(file, "data", points(2))
        write_tree(file, "mc", points(3))
    with uproot.open(path) as file:
        start = file.key("data").data_cursor.index
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(bytes(40))
    assert "table `data` cannot be read" in refusal("rate", path)
    assert len(result("rate", path, "--table", "mc")["rate"]) == 3


def flip_bit(path, offset):
    damaged = bytearray(path.read_bytes())
    damaged[offset] ^= 1
    path.write_bytes(damaged)


@pytest.mark.parametrize(
    ("codec", "cause"),
    [("lz4", "checksum of an LZ4 block"), ("zlib", "unpacked"), ("lzma", "unpacked")],
)
def test_a_flipped_bit_in_a_basket_is_refused(tmp_path, codec, cause):
    path, table = tmp_path / "a.root", f"codecs/{codec}/events"
    shutil.copy(FILES / "saving_640.root", path)
    with uproot.open(path) as file:
        branch = file[table]["m_dpi"]
        start, size = branch.member("fBasketSeek")[0], branch.member("fBasketBytes")[0]
    # LZ4 ends with literal bytes and zlib with its checksum, so both still unpack.
    flip_bit(path, start + size - 1)
    message = refusal("rate", path, "--table", table)
    assert "column `m_dpi` cannot be read in rows 1 to 100" in message
    assert cause in message


@pytest.mark.parametrize("part", ["anchor", "header", "footer", "page list", "page"])
def test_a_flipped_bit_in_an_rntuple_is_refused(tmp_path, part):
    path = tmp_path / "a.root"
    shutil.copy(FILES / "rntuples_640.root", path)
    with uproot.open(path) as file:
        table = file["plain"]
        group = table.footer.cluster_group_records[0]
        start = {
            "anchor": file.key("plain").data_cursor.index,
            "header": table.member("fSeekHeader"),
            "footer": table.member("fSeekFooter"),
            "page list": group.page_list_link.locator.offset,
            "page": table.page_link_list[0][0].pages[0].locator.offset,
        }[part]
    flip_bit(path, start + 11)
    assert "checksum" in refusal("rate", path, "--table", "plain")


def random_column(random, rows):
    kind = random.choice(
        [
            "?",
            "i1",
            "u1",
            "i2",
            "u2",
            "i4",
            "u4",
            "i8",
            "u8",
            "f4",
            "f8",
            "text",
            "list",
        ]
    )
    if kind == "text":
        sizes = random.choice(
            [0, 1, 5, 254, 255, 300], rows, p=[0.32] * 3 + [0.02, 0.01, 0.01]
        )
        return ak.Array(["abc"[size % 3] * size for size in sizes])
    if kind == "list":
        counts = random.integers(3, size=rows)
        return ak.unflatten(random.normal(size=counts.sum()), counts)
    if kind == "?":
        return random.random(rows) < 0.5
    # Any bits at all, but so few patterns that the codecs have something to do.
    patterns = np.frombuffer(random.bytes(8 * 50), kind)
    return random.choice(patterns[np.isfinite(patterns)], rows)


@pytest.mark.parametrize("seed", range(60))
def test_random_files_read_as_uproot_reads_them(read, tmp_path, seed):
    random = np.random.default_rng(seed)
    # Around the edges of the reader's batches of 8,192 rows, or anywhere.
    rows = random.choice(
        [1, 8191, 8192, 8193, *random.integers(2, [50, 500, 5000, 20_000])]
    )
    columns = points(rows) | {f"c{at}": random_column(random, rows) for at in range(8)}
    edges = np.unique([0, rows, *random.integers(rows, size=random.integers(12))])
    chunks = [
        {name: values[start:end] for name, values in columns.items()}
        for start, end in itertools.pairwise(edges)
    ]
    path, name = tmp_path / "a.root", random.choice(["t", "a/t", "a/b/c/t"])
    with uproot.recreate(path, compression=CODECS[seed % 5]) as file:
        make = file.mkrntuple if seed % 3 == 0 else file.mktree
        table = make(
            name,
            {key: ak.Array(values).type.content for key, values in columns.items()},
        )
        for chunk in chunks:
            table.extend(chunk)
    with uproot.open(path) as file:
        stored = file[name].arrays()
    expected = {
        key: stored[key].tolist()
        for key in stored.fields
        if "var" not in str(stored[key].type)
    }
    found = read(path)
    del found["rate"]
    assert found == expected
