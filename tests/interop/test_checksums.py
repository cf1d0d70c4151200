"""Damaged files are refused, and what users make from sound ones is not."""

import json
import zlib

import h5py
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from program import REFERENCE, read_csv, refusal, result, run


def generate(path):
    run("generate", "-n", 20_000, "-o", path, "--backend", "cpu")
    return path


def column(path, name):
    if path.suffix == ".parquet":
        return pq.read_table(path)[name].to_numpy()
    with h5py.File(path) as file:
        return next(iter(file.values()))[name][:]


def flip_lowest_bit(path, pattern):
    """Changes a number too little for any check of its range to notice."""
    content = bytearray(path.read_bytes())
    content[content.index(pattern)] ^= 1
    path.write_bytes(content)


def test_the_checksums_are_zlibs(tmp_path):
    with h5py.File(generate(tmp_path / "a.h5")) as file:
        expected = {name: zlib.crc32(data[:]) for name, data in file["events"].items()}
        stored = {
            name: data.attrs["semilep_crc32"] for name, data in file["events"].items()
        }
    metadata = pq.read_metadata(generate(tmp_path / "a.parquet")).metadata
    assert stored == json.loads(metadata[b"semilep_crc32"]) == expected


@pytest.mark.parametrize("name", ["a.h5", "a.parquet"])
def test_one_wrong_bit_among_events(tmp_path, name):
    path = generate(tmp_path / name)
    flip_lowest_bit(path, column(path, "chi")[100:101].tobytes())
    for command in [["analyze"], ["rate"], ["merge", "-o", tmp_path / "b.h5"]]:
        assert f"{name}: is damaged: column `chi`" in refusal(*command, path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a.h5", "a.parquet"])
def test_one_wrong_bit_among_toys(tmp_path, name):
    path = tmp_path / name
    run("toys", "-n", 20, "--luminosity", 2000, "--cells", "-o", path)
    flip_lowest_bit(path, column(path, "pole_mass")[7:8].tobytes())
    for command in [["toys", "--from"], ["merge", "-o", tmp_path / "b.csv"]]:
        assert "is damaged: column `pole_mass`" in refusal(*command, path)


@pytest.mark.parametrize("name", ["a.h5", "a.parquet"])
def test_one_wrong_bit_in_the_model(tmp_path, name):
    path = generate(tmp_path / name)
    path.write_bytes(path.read_bytes().replace(b"q0 = 0.25", b"q0 = 0.24"))
    assert "is damaged: its list of attributes" in refusal("rate", path)


@pytest.mark.parametrize("zeroed", [slice(-48_000, None), slice(-48_000, -8_000)])
def test_a_zeroed_end(tmp_path, zeroed):
    path = generate(tmp_path / "a.h5")
    content = np.fromfile(path, np.uint8)
    content[zeroed] = 0
    content.tofile(path)
    assert "damaged" in refusal("analyze", path, "--skip-bad-rows")


def test_the_checksum_of_a_parquet_page(tmp_path):
    frame, path = read_csv(REFERENCE / "rate_default.csv"), tmp_path / "a.parquet"
    frame.to_parquet(
        path, compression=None, write_page_checksum=True, write_statistics=False
    )
    run("rate", path)
    flip_lowest_bit(path, frame["chi"].to_numpy()[3:4].tobytes())
    assert "checksum" in refusal("rate", path)


def test_a_selection_from_our_files_is_no_damage(tmp_path):
    table = pq.read_table(generate(tmp_path / "a.parquet"))
    pq.write_table(table.slice(5, 7), tmp_path / "b.parquet")
    assert b"semilep_crc32" in pq.read_metadata(tmp_path / "b.parquet").metadata
    with (
        h5py.File(generate(tmp_path / "a.h5")) as old,
        h5py.File(tmp_path / "b.h5", "w") as new,
    ):
        new.attrs.update({**old.attrs, "events": 7})
        for name, data in old["events"].items():
            new[name] = data[5:12]
    expected = result("rate", tmp_path / "a.h5")["rate"][5:12]
    for name in ["b.parquet", "b.h5"]:
        assert result("rate", tmp_path / name)["rate"] == expected


def test_additions_are_free_and_an_edit_needs_its_checksum_deleted(tmp_path):
    path = generate(tmp_path / "a.h5")
    with h5py.File(path, "r+") as file:
        file.attrs["note"], file["events/weight"] = "mine", np.ones(20_000)
        file["events/chi"][0] = 1
    assert "delete the attribute `semilep_crc32`" in refusal("rate", path)
    with h5py.File(path, "r+") as file:
        del file["events/chi"].attrs["semilep_crc32"]
    run("rate", path, "-o", tmp_path / "b.parquet")
    assert pd.read_parquet(tmp_path / "b.parquet")["chi"][0] == 1
