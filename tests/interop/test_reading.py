"""We read what h5py, pandas, pyarrow and uproot write.

Each file holds the points of rate_default.csv, so a right reading gives that table's rates.
"""

import subprocess

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
from program import REFERENCE, VARIABLES, command, read_csv, refusal, result, run

# More rows than one batch of the reader, in an order with no period.
POINTS = (
    read_csv(REFERENCE / "rate_default.csv")
    .sample(20_000, replace=True, random_state=1)
    .reset_index(drop=True)
)
EXPECTED = POINTS.pop("rate").to_numpy()
EXTRA = POINTS.assign(
    run=np.arange(len(POINTS), dtype=np.int64) + 2**60,
    big=np.arange(len(POINTS), dtype=np.uint64) + np.uint64(2**63),
    small=(np.arange(len(POINTS)) % 200 - 100).astype(np.int8),
    word=np.arange(len(POINTS), dtype=np.uint32) + np.uint32(2**31),
    single=np.linspace(0, 1, len(POINTS), dtype=np.float32),
    flag=np.arange(len(POINTS)) % 3 == 0,
)


def datasets(group="/", **options):
    def write(path, frame):
        with h5py.File(path, "w", libver=options.get("libver")) as file:
            storage = {key: value for key, value in options.items() if key != "libver"}
            for name in frame:
                file.require_group(group).create_dataset(
                    name, data=frame[name], **storage
                )
            file.create_group("other")["image"] = np.zeros((3, 3))
            file.attrs["list"] = [1, 2, 3]

    return write


def compound(order="=", **options):
    def write(path, frame):
        records = frame.to_records(index=False)
        with h5py.File(path, "w") as file:
            data = records.astype(records.dtype.newbyteorder(order))
            file.create_dataset("ntuple", data=data, **options)

    return write


def tree(compression):
    def write(path, frame):
        with uproot.recreate(path, compression=compression) as file:
            file.mktree("ntuple", {name: frame[name].dtype for name in frame})
            for start in range(0, len(frame), 7000):
                part = frame[start : start + 7000]
                file["ntuple"].extend({name: part[name].to_numpy() for name in part})

    return write


def parquet(**options):
    return lambda path, frame: pq.write_table(
        pa.Table.from_pandas(frame), path, **options
    )


WRITERS = {
    "plain.h5": datasets(),
    "gzip.h5": datasets("a/b", compression="gzip", shuffle=True, fletcher32=True),
    "lzf.h5": datasets("events", compression="lzf", maxshape=(None,), libver="latest"),
    "compound.h5": compound(),
    "compound_gzip.h5": compound(compression="gzip"),
    "compound_big_endian.h5": compound(">"),
    "snappy.parquet": parquet(),
    "zstd.parquet": parquet(
        compression="zstd", row_group_size=7000, data_page_version="2.0"
    ),
    "gzip.parquet": parquet(compression="gzip", use_dictionary=False),
    "lz4.parquet": parquet(compression="lz4", write_statistics=False),
    "raw.root": tree(None),
    "zlib.root": tree(uproot.ZLIB(1)),
    "lz4.root": tree(uproot.LZ4(1)),
    "lzma.root": tree(uproot.LZMA(1)),
    "zstd.root": tree(uproot.ZSTD(1)),
    "pandas.csv": lambda path, frame: frame.to_csv(path),
    "german.csv": lambda path, frame: frame.to_csv(
        path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "unicode.tsv": lambda path, frame: frame.to_csv(path, sep="\t", encoding="utf-16"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_points_are_read_and_other_columns_kept(tmp_path, name):
    WRITERS[name](tmp_path / name, EXTRA)
    run("rate", tmp_path / name, "-o", tmp_path / "out.parquet")
    found = pd.read_parquet(tmp_path / "out.parquet")
    np.testing.assert_allclose(found["rate"], EXPECTED, rtol=1e-4)
    for column in EXTRA:
        np.testing.assert_array_equal(
            found[column].astype(EXTRA[column].dtype), EXTRA[column]
        )


def test_several_formats_at_once_with_a_column_map(tmp_path):
    renamed = POINTS.rename(columns={"m_dpi": "M", "chi": "CHI"})
    names = ["plain.h5", "zlib.root", "snappy.parquet", "pandas.csv"]
    for name, rows in zip(names, np.array_split(np.arange(400), 4), strict=True):
        WRITERS[name](tmp_path / name, renamed.iloc[rows])
    found = result("rate", *[tmp_path / name for name in names], "--column", "m_dpi=M")
    np.testing.assert_allclose(found["rate"], EXPECTED[:400], rtol=1e-4)


@pytest.mark.parametrize(
    "compression", [uproot.ZLIB(1), uproot.LZ4(1)], ids=["zlib", "lz4"]
)
def test_a_basket_of_several_compressed_blocks(tmp_path, compression):
    rows = 2**21 + 1000
    columns = {name: np.full(rows, 1, np.int8) for name in VARIABLES}
    columns["m_dpi"] = 2.1 + np.arange(rows) % 101 / 1000
    columns["lepton_charge"] = np.where(np.arange(rows) < rows - 2000, -1, 1).astype(
        np.int8
    )
    with uproot.recreate(tmp_path / "a.root", compression=compression) as file:
        file.mktree("t", {name: values.dtype for name, values in columns.items()})
        file["t"].extend(columns)
    run(
        "rate", tmp_path / "a.root", "--only-charge", "+1", "-o", tmp_path / "b.parquet"
    )
    found = pd.read_parquet(tmp_path / "b.parquet")
    np.testing.assert_array_equal(found["m_dpi"], columns["m_dpi"][-2000:])


def test_numpy_text(tmp_path):
    np.savetxt(tmp_path / "a.txt", POINTS[:50], header=" ".join(VARIABLES))
    np.testing.assert_allclose(
        result("rate", tmp_path / "a.txt")["rate"], EXPECTED[:50], rtol=1e-4
    )


def test_text_is_kept_and_lists_are_left_out_by_name(tmp_path):
    frame = POINTS[:3].assign(mode=["Kπ", 'a,"b"', ""], hits=[[1], [], [2, 3]])
    frame.to_parquet(tmp_path / "a.parquet")
    with uproot.recreate(tmp_path / "a.root") as file:
        columns = {name: ak.Array(frame[name].tolist()) for name in frame}
        file.mktree(
            "t", {name: values.type.content for name, values in columns.items()}
        )
        file["t"].extend(columns)
    for name in ["a.parquet", "a.root"]:
        assert (
            "`hits`"
            in run("rate", tmp_path / name, "-o", tmp_path / "b.h5", "--force").stderr
        )
        with h5py.File(tmp_path / "b.h5") as file:
            assert list(file["events/mode"].asstr()[:]) == list(frame["mode"])


def test_a_null_names_its_row(tmp_path):
    frame = POINTS[:30].astype("Float64")
    frame.loc[7, "q2"] = pd.NA
    frame.to_parquet(tmp_path / "a.parquet")
    assert "a.parquet: row 8 (index 7): `q2` is NaN or missing" in refusal(
        "rate", tmp_path / "a.parquet"
    )
    rates = result("rate", tmp_path / "a.parquet", "--skip-bad-rows")["rate"]
    assert [row for row, rate in enumerate(rates) if rate is None] == [7]


def test_one_of_several_tables_is_chosen_by_name(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["data"] = POINTS[:3].to_records(index=False)
        file["mc"] = POINTS[:5].to_records(index=False)
    with uproot.recreate(tmp_path / "a.root") as file:
        for name, rows in [("data", 3), ("mc", 5)]:
            file.mktree(name, dict.fromkeys(VARIABLES, "f8"))
            file[name].extend(
                {column: POINTS[column][:rows].to_numpy() for column in VARIABLES}
            )
    for name in ["a.h5", "a.root"]:
        assert "--table" in refusal("rate", tmp_path / name)
        assert len(result("rate", tmp_path / name, "--table", "mc")["rate"]) == 5


def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path):
    with h5py.File(tmp_path / "ragged.h5", "w") as file:
        for name in VARIABLES:
            file[name] = POINTS[name][: 4 if name == "m_dpi" else 5]
    assert "4 rows" in refusal("rate", tmp_path / "ragged.h5")


@pytest.mark.parametrize(
    "name", ["gzip.h5", "compound.h5", "snappy.parquet", "zlib.root"]
)
def test_damaged_files_never_crash(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, POINTS[:200])
    whole = path.read_bytes()
    for share in [0.01, 0.3, 0.6]:
        path.write_bytes(whole[: int(share * len(whole))])
        assert name in refusal("rate", path)
    random = np.random.default_rng(1)
    for _ in range(12):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(len(whole), size=8)] = random.integers(256, size=8)
        path.write_bytes(damaged.tobytes())
        done = subprocess.run(
            command("rate", path), capture_output=True, timeout=60, check=False
        )
        assert done.returncode in (0, 2), done.stderr
        assert b"panicked" not in done.stderr
