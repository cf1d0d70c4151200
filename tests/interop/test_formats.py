"""HDF5, Parquet and compressed text, as hdf5plugin, PyTables, pandas, pyarrow and fastparquet write them.

`rate -o` copies a table, so a right reading gives back the frame that was written.
"""

import gzip
import warnings

import fastparquet
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
import tables
from program import REFERENCE, VARIABLES, read_csv, refusal, result, run

# More rows than one batch of the reader, and the types mixed, so that pandas reorders them.
ROWS = np.arange(9000)
POINTS = (
    read_csv(REFERENCE / "rate_default.csv")[VARIABLES]
    .sample(len(ROWS), replace=True, random_state=1)
    .reset_index(drop=True)
)
FRAME = POINTS.assign(
    __event__=ROWS + 2**60,
    single=np.linspace(0, 1, len(ROWS), dtype=np.float32),
    flag=ROWS % 3 == 0,
    small=(ROWS % 200 - 100).astype(np.int8),
    last=ROWS / 7,
)
RECORDS = FRAME.to_records(index=False)


def assert_read_as(expected, path, *flags):
    copy = path.with_name("copy.parquet")
    run("rate", path, "-o", copy, "--force", *flags)
    found = pd.read_parquet(copy).drop(columns=["rate", "index"], errors="ignore")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


def write_columns(group, frame=FRAME, **options):
    for name in frame:
        group.create_dataset(name, data=frame[name], **options)


FILTERS = {
    **{
        f"blosc-{codec}": hdf5plugin.Blosc(codec, shuffle=shuffle % 3)
        for shuffle, codec in enumerate(
            ["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"]
        )
    },
    "blosc2": hdf5plugin.Blosc2("zstd"),
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "bzip2": hdf5plugin.BZip2(),
    "bitshuffle": hdf5plugin.Bitshuffle(),
}


@pytest.mark.parametrize("name", FILTERS)
def test_hdf5_filters(tmp_path, name):
    with h5py.File(tmp_path / "a.h5", "w", track_order=True) as file:
        write_columns(file, **FILTERS[name])
        file.create_dataset("records", data=RECORDS, **FILTERS[name])
    for table in ["/", "records"]:
        assert_read_as(FRAME, tmp_path / "a.h5", "--table", table)


@pytest.mark.parametrize("library", ["blosc", "blosc:lz4", "blosc:zstd", "blosc2"])
def test_a_pytables_table_as_basf2_writes_it(tmp_path, library):
    with tables.open_file(tmp_path / "a.h5", "w") as file:
        filters = tables.Filters(1, library, fletcher32=True)
        table = file.create_table("/", "B0", obj=RECORDS, filters=filters)
        table.cols.q2.create_index()
    assert_read_as(FRAME, tmp_path / "a.h5")


@pytest.mark.parametrize("library", [None, "zlib", "blosc:lz4", "blosc2:zstd", "bzip2"])
@pytest.mark.parametrize(
    "layout",
    [
        {"format": "fixed"},
        {"format": "table"},
        {"format": "table", "data_columns": ["m_dpi", "flag"]},
        {"format": "table", "data_columns": True},
    ],
)
def test_pandas_layouts(tmp_path, layout, library):
    path, level = tmp_path / "a.h5", 5 if library else 0
    with warnings.catch_warnings(action="ignore", category=tables.NaturalNameWarning):
        frame = FRAME.rename(columns={"__event__": "event", "last": "δ é"})
        frame.to_hdf(path, key="a/b", complib=library, complevel=level, **layout)
    assert_read_as(frame, path)


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_pandas_columns_that_are_no_numbers_stop_nothing(tmp_path, layout):
    frame = POINTS[:5].assign(mode="Kπ", half=np.float16(0.25))
    frame.to_hdf(tmp_path / "a.h5", key="data", format=layout)
    frame[:2].assign(run=1).set_index(["mode", "run"]).to_hdf(
        tmp_path / "a.h5", key="mc", format=layout
    )
    assert "(/data, /mc); choose one with --table" in refusal("rate", tmp_path / "a.h5")
    expected = frame if layout == "table" else frame.drop(columns="mode")
    assert_read_as(expected, tmp_path / "a.h5", "--table", "data")
    assert len(result("rate", tmp_path / "a.h5", "--table", "mc")["rate"]) == 2


def test_a_named_index_is_a_column_and_a_frame_may_be_empty(tmp_path):
    POINTS[:5].set_index("q2").to_hdf(tmp_path / "a.h5", key="data")
    POINTS[:0].to_hdf(tmp_path / "empty.h5", key="data")
    assert_read_as(POINTS[:5], tmp_path / "a.h5", tmp_path / "empty.h5")


@pytest.mark.parametrize("data_columns", [None, True])
def test_the_codes_of_a_category_are_not_taken_for_its_values(tmp_path, data_columns):
    frame = POINTS[:2].assign(weight=pd.Categorical([0.5, 2.0]))
    frame.to_hdf(tmp_path / "a.h5", key="a", format="table", data_columns=data_columns)
    assert "`weight` is a pandas category" in refusal("analyze", tmp_path / "a.h5")


@pytest.mark.parametrize("size", [512, 4096, 2**20])
def test_a_user_block(tmp_path, size):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=size) as file:
        file.create_dataset("events", data=RECORDS, compression="gzip")
    with open(tmp_path / "a.h5", "r+b") as file:
        file.write(b"q2,m_dpi: see below\n")
    assert_read_as(FRAME, tmp_path / "a.h5")


@pytest.mark.parametrize("kind", ["hard", "soft", "external", "virtual"])
def test_columns_that_are_links(tmp_path, kind):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        write_columns(file, POINTS.add_prefix("raw_"))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        write_columns(file.create_group("columns"), POINTS.add_prefix("raw_"))
        events = file.create_group("events", track_order=True)
        for name in POINTS:
            if kind == "virtual":
                layout = h5py.VirtualLayout(ROWS.shape, "f8")
                layout[:] = h5py.VirtualSource("other.h5", f"raw_{name}", ROWS.shape)
                events.create_virtual_dataset(name, layout)
            else:
                events[name] = {
                    "hard": file[f"columns/raw_{name}"],
                    "soft": h5py.SoftLink(f"/columns/raw_{name}"),
                    "external": h5py.ExternalLink("other.h5", f"raw_{name}"),
                }[kind]
    assert_read_as(POINTS, tmp_path / "a.h5")


@pytest.mark.parametrize("table", ["columns", "records", "frame"])
def test_a_table_in_another_file(tmp_path, table):
    POINTS.to_hdf(tmp_path / "other.h5", key="frame")
    with h5py.File(tmp_path / "other.h5", "a") as file:
        write_columns(file.create_group("columns", track_order=True), POINTS)
        file["records"] = POINTS.to_records(index=False)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["events"] = h5py.ExternalLink("other.h5", table)
    assert_read_as(POINTS, tmp_path / "a.h5")


def test_second_names_circles_and_dead_links_change_nothing(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        events = file.create_group("events", track_order=True)
        write_columns(events, POINTS)
        file["latest"] = h5py.SoftLink("/events")
        file["nominal"] = events
        events["top"], events["again"] = file["/"], file["/"]
        events["itself"] = h5py.SoftLink("/events/itself")
        events["gone"] = h5py.ExternalLink("missing.h5", "/weight")
    for flags in [[], ["--table", "latest"], ["--table", "/nominal"]]:
        assert_read_as(POINTS, tmp_path / "a.h5", *flags)
    message = refusal("analyze", tmp_path / "a.h5", "--column", "weight=gone")
    assert "column `gone` cannot be opened" in message and "missing.h5" in message


@pytest.mark.parametrize("codec", [None, "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_writers_and_codecs(tmp_path, codec):
    FRAME.to_parquet(tmp_path / "a.parquet", compression=codec)
    fastparquet.write(str(tmp_path / "b.parquet"), FRAME, compression=codec)
    for name in ["a.parquet", "b.parquet"]:
        assert_read_as(FRAME, tmp_path / name)


def test_parquet_half_floats_and_encodings(tmp_path):
    frame = POINTS.assign(half=(ROWS / 7).astype(np.float16), run=ROWS)
    encodings = {"q2": "BYTE_STREAM_SPLIT", "run": "DELTA_BINARY_PACKED"}
    frame.to_parquet(
        tmp_path / "a.parquet", use_dictionary=False, column_encoding=encodings
    )
    assert_read_as(frame, tmp_path / "a.parquet")


def test_gzipped_text(tmp_path):
    frame = FRAME.drop(columns="single")
    frame.to_csv(tmp_path / "a.csv.gz")
    assert_read_as(frame, tmp_path / "a.csv.gz")
    frame.to_csv(tmp_path / "a.tsv.gz", sep="\t", encoding="utf-16")
    assert_read_as(frame, tmp_path / "a.tsv.gz")
    whole = (tmp_path / "a.csv.gz").read_bytes()
    (tmp_path / "joined.gz").write_bytes(2 * whole)
    assert len(result("rate", tmp_path / "joined.gz")["rate"]) == 2 * len(FRAME)
    wrong_checksum = whole[:-8] + bytes(4) + whole[-4:]
    for damaged in [whole[:-8], whole[: len(whole) // 2], wrong_checksum]:
        (tmp_path / "a.csv.gz").write_bytes(damaged)
        assert "truncated, damaged" in refusal("rate", tmp_path / "a.csv.gz")


def test_a_legacy_encoding_outside_the_numbers_changes_nothing(tmp_path):
    text = "Données à 10°\r" + POINTS[:9].to_csv(index=False, lineterminator="\r")
    (tmp_path / "a.csv").write_bytes(text.encode("cp1252"))
    assert_read_as(POINTS[:9], tmp_path / "a.csv")


def test_what_is_not_read_is_named_with_a_remedy(tmp_path):
    POINTS.to_feather(tmp_path / "a.feather")
    message = refusal("rate", tmp_path / "a.feather")
    assert "Feather" in message and "to_parquet" in message
    (tmp_path / "a.parquet.gz").write_bytes(gzip.compress(POINTS.to_parquet()))
    for name in ["a.csv.bz2", "a.csv.xz"]:
        POINTS[:9].to_csv(tmp_path / name)
    for name in ["a.parquet.gz", "a.csv.bz2", "a.csv.xz"]:
        assert "unpack it first" in refusal("rate", tmp_path / name)
