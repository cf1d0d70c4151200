"""Cuts a range of events or toys into shards, and hands them to Dask."""

import itertools
import json
import pathlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias, TypeVar

from . import _native
from ._data import Path
from ._errors import InputError, warn
from ._options import open_run, running, whole

T = TypeVar("T")
Range: TypeAlias = tuple[int, int]
# A shard's value and its warnings.
Outcome: TypeAlias = tuple[T, list[str]]
Job: TypeAlias = Callable[[_native.Run, Range], T]

DEFAULT_SHARDS = 64
MERGED_ENDINGS = (".h5", ".hdf5", ".parquet", ".csv", ".tsv")


def check_shards(given: Mapping[str, Any]) -> None:
    if given.get("client") is None and given.get("shards") is not None:
        raise InputError("`shards` needs a `client`")


def cut(indices: Range, given: Mapping[str, Any]) -> list[Range]:
    """The shards: one without a client, and never an empty one."""
    check_shards(given)
    (first, end), shards = indices, given.get("shards")
    if given.get("client") is None:
        return [indices]
    wanted = DEFAULT_SHARDS if shards is None else whole("shards", shards, least=1)
    shards = min(wanted, end - first)
    edges = (first + (end - first) * shard // shards for shard in range(shards + 1))
    return list(itertools.pairwise(edges))


def spread(
    job: Job[T], shards: list[Range], given: Mapping[str, Any], task: str = "shards"
) -> list[T]:
    """Runs `job` on each shard, here or on the client's workers.

    A shard is a pure function of its range, so Dask is free to repeat a lost one.
    """
    client = given.get("client")
    if client is None:
        with running(given) as run:
            return [job(run, shard) for shard in shards]
    # Dask already runs one task for each of a worker's threads.
    engine = {
        "backend": given.get("backend", "auto"),
        "threads": 1 if given.get("threads") is None else given["threads"],
        "measurement": given.get("measurement") and True,
    }
    futures = client.map(
        _on_worker, shards, job=job, engine=engine, key="semilep", pure=False
    )
    try:
        _follow(futures, given, task)
        outcomes = client.gather(futures)
    finally:
        client.cancel(futures)
    warn(message for _, messages in outcomes for message in messages)
    return [value for value, _ in outcomes]


def _follow(futures: list[Any], given: Mapping[str, Any], task: str) -> None:
    """Shows progress until all are finished, or one has failed."""
    import distributed

    here = {"backend": "cpu", "threads": 1, "progress": given.get("progress", True)}
    with running(here) as run:
        run.progress(task, 0, len(futures))
        finished = distributed.as_completed(futures, loop=given["client"].loop)
        for done, future in enumerate(finished, 1):
            if future.status != "finished":
                return
            run.progress(task, done, len(futures))


def _on_worker(shard: Range, job: Job[T], engine: dict[str, Any]) -> Outcome[T]:
    run = open_run(engine | {"backend": _worker_backend(engine["backend"])})
    return job(run, shard), run.take_warnings()


def _hardware_gpus() -> list[str]:
    devices = json.loads(_native.devices())["devices"]
    return [
        device["backend"]
        for device in devices
        if device["backend"] != "cpu"
        and not device["software"]
        and "withheld" not in device
    ]


def _worker_backend(backend: str) -> str:
    """Deals a machine's GPUs to its workers, by names that outlive a restart."""
    gpus = _hardware_gpus() if backend in ("auto", "gpu") else []
    if len(gpus) < 2:
        return backend
    import distributed

    worker = distributed.get_worker()
    workers = distributed.get_client().scheduler_info(n_workers=-1)["workers"]
    host = workers[worker.address]["host"]
    names = sorted(
        str(each["name"]) for each in workers.values() if each["host"] == host
    )
    return gpus[names.index(str(worker.name)) % len(gpus)]


def _shard_file(folder: pathlib.Path, ending: str, shard: Range) -> pathlib.Path:
    # Text cannot be merged.
    kind = ".h5" if ending in (".csv", ".tsv") else ending
    return folder / f"{shard[0]}{kind}"


@contextmanager
def merged_into(
    path: Path, shards: list[Range], force: bool
) -> Iterator[Callable[[Range], pathlib.Path]]:
    """Names a file for each shard, next to `path`, and at the end joins them there."""
    path = pathlib.Path(path).absolute()
    # Refused now, and not after the work.
    if path.suffix.lower() not in MERGED_ENDINGS:
        raise InputError(
            f"{path}: with a client, the name must end in {', '.join(MERGED_ENDINGS)}"
        )
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if path.exists() and not (force and path.is_file()):
        raise InputError(f"{path}: exists already; force=True overwrites a file")
    with tempfile.TemporaryDirectory(
        prefix=f"{path.name}.shards-", dir=path.parent, ignore_cleanup_errors=True
    ) as folder:
        file_of = partial(_shard_file, pathlib.Path(folder), path.suffix.lower())
        yield file_of
        with running({"backend": "cpu"}) as run:
            run.merge([file_of(shard) for shard in shards], path, force)
