"""A real Dask cluster of two worker processes gives the bits of a single process."""

import os
import signal
import warnings

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import semilep
from semilep import _calibration, _cluster

pytestmark = pytest.mark.filterwarnings("ignore::semilep.SemilepWarning")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, Client(cluster) as client:
        yield client


def test_samples(client, events):
    sample = {"seed": 4, "backend": "cpu"}
    spread = semilep.generate(20_000, **sample, client=client, shards=3)
    for name, values in events.items():
        assert spread[name].tobytes() == values.tobytes()
    sample["model"] = semilep.Model(lepton="mu")
    for n in [2, 20_000]:
        counts = semilep.count(n, **sample, client=client, shards=3)
        np.testing.assert_array_equal(counts, semilep.count(n, **sample))


def test_files(client, tmp_path):
    for name, how in [("here", {}), ("spread", {"client": client, "shards": 3})]:
        how["backend"] = "cpu"
        semilep.export(1000, tmp_path / f"{name}.parquet", frame="belle2", **how)
        semilep.toys(9, 5000, output=tmp_path / f"{name}-toys.parquet", **how)
        semilep.export(10, tmp_path / f"{name}.csv", **how)
    assert len(os.listdir(tmp_path)) == 6
    assert (tmp_path / "here.csv").read_text() == (tmp_path / "spread.csv").read_text()
    for ending in [".parquet", "-toys.parquet"]:
        here, spread = (
            pd.read_parquet(tmp_path / f"{x}{ending}") for x in ["here", "spread"]
        )
        pd.testing.assert_frame_equal(here, spread, check_exact=True)
    with pytest.raises(semilep.InputError, match="exists already"):
        semilep.export(10, tmp_path / "here.parquet", client=client)


def test_a_workers_error_arrives(client):
    with pytest.raises(semilep.InputError, match="luminosity"):
        semilep.toys(10, -1, client=client, shards=2)


def test_each_worker_of_a_machine_takes_another_gpu(client):
    def backend_among(gpus, backend):
        listed, _cluster._hardware_gpus = _cluster._hardware_gpus, lambda: gpus
        try:
            return _cluster._worker_backend(backend)
        finally:
            _cluster._hardware_gpus = listed

    def chosen(*arguments):
        return sorted(
            client.submit(
                backend_among, *arguments, workers=[name], pure=False
            ).result()
            for name in client.nthreads()
        )

    assert chosen(["gpu:0", "gpu:1"], "auto") == ["gpu:0", "gpu:1"]
    assert chosen(["gpu:0"], "gpu") == ["gpu", "gpu"]
    assert chosen(["gpu:0", "gpu:1"], "cpu") == ["cpu", "cpu"]


def test_toys_survive_a_killed_worker(client, tmp_path):
    class DieOnce(WorkerPlugin):
        """Kills the first worker that holds two finished shards and starts a third."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 3 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)

    before = client.run(os.getpid).values()
    client.register_plugin(DieOnce(), name="die-once")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        spread = semilep.toys(200, 2000, backend="cpu", client=client, shards=9)
        of_cluster = [
            str(x.message) for x in caught if x.category is semilep.SemilepWarning
        ]
        caught.clear()
        single = semilep.toys(200, 2000, backend="cpu")
    assert int((tmp_path / "killed").read_text()) in before
    assert (spread, str(spread)) == (single, str(single))
    for name, values in single.columns.items():
        assert spread.columns[name].tobytes() == values.tobytes()
    assert of_cluster == [
        str(x.message) for x in caught if x.category is semilep.SemilepWarning
    ]


@pytest.fixture
def rounds(monkeypatch):
    """The names of the checkpoints that each shard has made, in each round."""
    made = []

    def spread(*arguments):
        outcomes = _cluster.spread(*arguments)
        made.append([list(files) for _, files in outcomes])
        return outcomes

    monkeypatch.setattr(_calibration, "spread", spread)
    return made


def test_shards_share_one_calibration(client, rounds):
    how = {"backend": "cpu", "calibrate": True, "calibration_toys": 100}
    together = semilep.toys(30, 2000, **how, client=client, shards=3)
    assert together == semilep.toys(30, 2000, **how)
    (parts,) = rounds
    names = [name for part in parts for name in part]
    assert len(parts) == 3 and all(parts) and len(names) == len(set(names))


def test_the_workers_leave_no_toy_of_a_measurement(client, rounds, tmp_path):
    frame = pd.DataFrame(semilep.generate(1000, backend="cpu"))
    keys = {"method": "asymmetry", "calibrate": True, "calibration_toys": 100}
    keys["sample"] = [{"data": frame, "chi_convention": "semilep"}]
    alone = semilep.measure(keys, systematics=False, calibration_checkpoints=tmp_path)
    together = semilep.measure(keys, systematics=False, client=client)
    assert (together.pole, together.reference) == (alone.pole, alone.reference)
    (parts,) = rounds
    assert len(parts) == 2 and all(parts)
    # They also prepare runs 1 to 7 of the splitting, which this p-value does not need.
    needed = os.listdir(tmp_path)
    spare = sorted(set(parts[0] + parts[1]) - set(needed))
    assert sorted(parts[0] + parts[1]) == sorted(needed + spare)
    assert spare == [spare[0].replace("-1.part", f"-{run}.part") for run in range(1, 8)]


def test_a_folder_of_checkpoints_is_shared(client, tmp_path):
    events = semilep.generate(1000, backend="cpu")
    how = {"calibrate": True, "calibration_toys": 100}
    found = semilep.analyze(
        events, **how, calibration_checkpoints=tmp_path, client=client
    )
    assert os.listdir(tmp_path) and found.pole == semilep.analyze(events, **how).pole
    with pytest.warns(semilep.SemilepWarning, match="`client` is not used"):
        semilep.analyze(events, client=client)


def test_significance(client, rounds):
    how = {"calibration_toys": 100, "plain_toys": 70, "backend": "cpu"}
    together = semilep.significance(365, **how, client=client)
    assert together == semilep.significance(365, **how)
    assert len({own.luminosity_fb for own in together.search}) == len(together.search)
    # The median and then the tail of each point, and a last round that finds all done.
    assert len(rounds) == 2 * (1 + len(together.search)) + 1 > 3
    assert all(all(parts) for parts in rounds[:-1]) and not any(rounds[-1])
