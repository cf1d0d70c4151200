"""h5py, pyarrow, pandas and pyhepmc read what we write, and a failed run leaves nothing behind."""

import resource
import shutil
import signal
import subprocess
import time
import tomllib

import h5py
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyhepmc
import pytest
from program import VARIABLES, command, read_csv, refusal, result, run
from scipy import stats

PARTICLES = ["D", "pi", "l", "nu"]
# From the Particle Data Group (2026).
B_MASS, UPSILON_MASS = 5.27941, 10.5794


def generate(path, events, *flags):
    run("generate", "-n", events, "-o", path, "--seed", 7, "--backend", "cpu", *flags)
    return path


def read_hdf5(path):
    with h5py.File(path) as file:
        return pd.DataFrame(
            {name: column[:] for name, column in file["events"].items()}
        )


def vectors(frame, particle):
    return frame[[f"{particle}_{part}" for part in ["E", "px", "py", "pz"]]].to_numpy()


def mass_squared(vector):
    return vector[:, 0] ** 2 - (vector[:, 1:] ** 2).sum(axis=1)


def test_hdf5_has_the_columns_and_the_provenance(tmp_path):
    path = generate(
        tmp_path / "a.h5", 1000, "--first-event", 2**40, "--set", "lepton=mu"
    )
    with h5py.File(path) as file:
        assert sorted(file["events"]) == sorted(VARIABLES)
        assert file["events/m_dpi"].dtype == np.float64
        assert all(column.shape == (1000,) for column in file["events"].values())
        found = dict(file.attrs)
    assert tomllib.loads(found["model"])["lepton"] == "mu"
    expected = {"format_version": 1, "seed": 7, "first_event": 2**40, "events": 1000}
    assert {name: found[name] for name in expected} == expected
    assert found["backend"] == "cpu"
    assert all(
        found[name]
        for name in ["device", "program_version", "units", "angle_convention"]
    )


@pytest.mark.skipif(not shutil.which("h5dump"), reason="needs h5dump")
def test_h5dump_reads_the_file(tmp_path):
    path = generate(tmp_path / "a.h5", 5)
    dump = subprocess.run(
        ["h5dump", path], capture_output=True, text=True, check=True
    ).stdout
    assert 'DATASET "m_dpi"' in dump and 'ATTRIBUTE "seed"' in dump


def test_all_table_formats_hold_the_same_numbers(tmp_path):
    h5, parquet, csv = (
        generate(tmp_path / name, 20_000, "--four-vectors")
        for name in ["a.h5", "a.parquet", "a.csv"]
    )
    expected = read_hdf5(h5).astype(float)
    for frame in [pq.read_table(parquet).to_pandas(), read_csv(csv)]:
        pd.testing.assert_frame_equal(
            frame[expected.columns].astype(float), expected, check_exact=True
        )
    assert pq.read_metadata(parquet).metadata[b"seed"] == b"7"


@pytest.mark.parametrize("frame_name", ["b-rest", "upsilon", "belle2", "belle"])
@pytest.mark.parametrize("lepton, mass", [("massless", 0.0), ("tau", 1.77693)])
def test_four_vectors_are_physical_and_give_back_the_variables(
    tmp_path, frame_name, lepton, mass
):
    flags = ["--frame", frame_name, "--set", f"lepton={lepton}"]
    path = generate(tmp_path / "a.h5", 5000, *flags)
    frame = read_hdf5(path)
    d, pion, charged, neutrino = (vectors(frame, name) for name in PARTICLES)
    b = d + pion + charged + neutrino
    shells = [
        (d, 1.86966),
        (pion, 0.13957039),
        (charged, mass),
        (neutrino, 0),
        (b, B_MASS),
    ]
    for vector, expected in shells:
        np.testing.assert_allclose(mass_squared(vector), expected**2, atol=1e-9)
    np.testing.assert_allclose(mass_squared(d + pion), frame["m_dpi"] ** 2, atol=1e-9)
    np.testing.assert_allclose(mass_squared(charged + neutrino), frame["q2"], atol=1e-6)
    np.testing.assert_allclose(
        result("rate", path, "--from-four-vectors")["rate"],
        result("rate", path)["rate"],
        rtol=1e-5,
    )
    if frame_name == "b-rest":
        np.testing.assert_allclose(b[:, 1:], 0, atol=1e-12)
    else:
        # The other B is on shell too. The momenta are the sums of the nominal beams'.
        momentum = {
            "upsilon": [0, 0, 0],
            "belle2": [0.4567, 0, 3.0044],
            "belle": [0.1759, 0, 4.4971],
        }
        upsilon = [
            np.hypot(UPSILON_MASS, np.linalg.norm(momentum[frame_name])),
            *momentum[frame_name],
        ]
        np.testing.assert_allclose(mass_squared(upsilon - b), B_MASS**2, atol=2e-3)


def test_orientations_and_charges_are_random(tmp_path):
    frame = read_hdf5(generate(tmp_path / "a.h5", 20_000, "--four-vectors"))
    assert (
        stats.binomtest(int((frame["lepton_charge"] == 1).sum()), len(frame)).pvalue
        > 1e-3
    )
    d, charged = (vectors(frame, name)[:, 1:] for name in ["D", "l"])
    for direction in [d, charged, np.cross(d, charged)]:
        for cosine in direction.T / np.linalg.norm(direction, axis=1):
            assert stats.kstest(cosine, stats.uniform(-1, 2).cdf).pvalue > 1e-4
    frame = read_hdf5(generate(tmp_path / "b.h5", 20_000, "--frame", "upsilon"))
    b = sum(vectors(frame, name) for name in PARTICLES)[:, 1:]
    cosine = b[:, 2] / np.linalg.norm(b, axis=1)
    assert stats.kstest(cosine, lambda c: (2 + 3 * c - c**3) / 4).pvalue > 1e-3


@pytest.mark.parametrize("name", ["a.hepmc3", "a.hepmc2"])
@pytest.mark.parametrize(
    "channel, codes",
    [
        ("D+pi-", [-521, 411, -211, 13, -14]),
        ("D0pi+", [-511, 421, 211, 13, -14]),
        ("D0pi0", [-521, 421, 111, 13, -14]),
        ("D+pi0", [-511, 411, 111, 13, -14]),
    ],
)
def test_pyhepmc_reads_the_same_events(tmp_path, name, channel, codes):
    flags = [
        "--frame",
        "belle2",
        "--first-event",
        5,
        "--set",
        "lepton=mu",
        "--set",
        f"channel={channel}",
    ]
    frame = read_hdf5(generate(tmp_path / "a.h5", 40, *flags))
    with pyhepmc.open(generate(tmp_path / name, 40, *flags)) as file:
        events = list(file)
    assert [event.event_number for event in events] == list(range(5, 45))
    for row, event in enumerate(events):
        (vertex,) = event.vertices
        particles = [*vertex.particles_in, *vertex.particles_out]
        assert [p.pid for p in particles] == [
            code if code == 111 else -frame["lepton_charge"][row] * code
            for code in codes
        ]
        assert [p.status for p in particles] == [2, 1, 1, 1, 1]
        assert event.weights == [1] and event.momentum_unit == pyhepmc.Units.GEV
        found = np.array(
            [
                [p.momentum.e, p.momentum.px, p.momentum.py, p.momentum.pz]
                for p in particles
            ]
        )
        np.testing.assert_array_equal(
            found[1:], [vectors(frame, part)[row] for part in PARTICLES]
        )
        np.testing.assert_allclose(found[0], found[1:].sum(axis=0), atol=1e-12)
    if name == "a.hepmc3":
        model = events[0].run_info.attributes["model"].astype(str)
        assert tomllib.loads(model)["channel"] == channel


def test_merge_records_a_mix_of_backends_and_releases(tmp_path):
    first, second = (
        generate(tmp_path / "a.h5", 10),
        generate(tmp_path / "b.h5", 5, "--first-event", 10),
    )
    with h5py.File(second, "r+") as file:
        file.attrs["backend"], file.attrs["program_version"] = "gpu", "0.0.9"
    warning = run("merge", second, first, "-o", tmp_path / "c.h5").stderr
    assert "backends (cpu, gpu)" in warning and "0.0.9" in warning
    third = generate(tmp_path / "d.h5", 1, "--first-event", 15)
    runs = result("merge", tmp_path / "c.h5", third, "-o", tmp_path / "e.h5")["runs"]
    assert [(r["first"], r["count"], r["backend"]) for r in runs] == [
        (0, 10, "cpu"),
        (10, 5, "gpu"),
        (15, 1, "cpu"),
    ]
    with h5py.File(tmp_path / "e.h5") as file:
        assert file.attrs["backend"] == "mixed"


def test_a_later_format_is_refused(tmp_path):
    with h5py.File(generate(tmp_path / "a.h5", 3), "r+") as file:
        file.attrs["format_version"] = 2
    assert "format_version 2" in refusal("rate", tmp_path / "a.h5")


@pytest.mark.parametrize("name", ["a.h5", "a.parquet", "a.csv", "a.hepmc3"])
def test_a_full_disk_harms_no_file(tmp_path, name):
    def fail_writes_past_100_kb():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    path = tmp_path / name
    path.write_text("old")
    flags = ["-n", 50_000, "-o", path, "--force", "--backend", "cpu"]
    done = run("generate", *flags, status=1, preexec_fn=fail_writes_past_100_kb)
    assert f"cannot write {path}" in done.stderr
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_harms_no_file(tmp_path, cause):
    path = tmp_path / "a.h5"
    path.write_text("old")
    flags = ["-n", "2e8", "-o", path, "--force", "--backend", "cpu"]
    with subprocess.Popen(
        command("generate", *flags), stderr=subprocess.DEVNULL
    ) as process:
        while not any(file.stat().st_size > 1e6 for file in tmp_path.iterdir()):
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(cause)
        assert process.wait() != 0
    assert path.read_text() == "old"
    left = [file for file in tmp_path.iterdir() if file != path]
    # Only a process that is killed outright cannot tidy up, and no reader takes what it leaves.
    assert len(left) == (cause == signal.SIGKILL)
    for file in left:
        assert file.name.endswith(".partial")
        refusal("rate", file)
        with pytest.raises((OSError, KeyError)):
            read_hdf5(file)
        file.unlink()
