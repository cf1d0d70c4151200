"""Spreads the toys of a calibration over Dask's workers, by way of its checkpoints."""

import pathlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, TypeVar

from . import _native
from ._cluster import DEFAULT_SHARDS, Range, check_shards, spread
from ._errors import InputError, ShardFinished, warn
from ._options import running, whole

T = TypeVar("T")
Keywords = dict[str, Any]
# Within it, its keywords let a run reuse the finished parts.
Checkpoints = Callable[[], AbstractContextManager[Keywords]]


def with_calibration(
    calibrated: Callable[..., T], given: Mapping[str, Any], rounds: int = 1
) -> T:
    """Calls `calibrated(run, **keywords)` here, after a client's workers have run its toys."""
    check_shards(given)
    with running(given) as run:
        if given.get("client") is not None and not _calibrates(given):
            warn(
                [
                    "the `client` is not used, since only `calibrate=True` shares out toys"
                ]
            )
        with shared_calibration(calibrated, given, rounds)() as keywords:
            return calibrated(run, **keywords)


def shared_calibration(
    calibrated: Callable[..., object], given: Mapping[str, Any], rounds: int = 1
) -> Checkpoints:
    """Has the client's workers compute the parts, in as many `rounds` as it takes at most."""
    if given.get("client") is None or not _calibrates(given):
        return _no_keywords
    if given.get("calibration_shard") is not None:
        raise InputError("give a `client` or a `calibration_shard`, not both")
    # The user's own folder serves in place of copies.
    is_shared = given.get("calibration_checkpoints") is not None
    files: dict[str, bytes] = {}
    count = _shard_count(given)
    shards = [(index, index + 1) for index in range(count)]
    for _ in range(rounds):
        job = partial(_one_shard, calibrated, None if is_shared else dict(files), count)
        outcomes = spread(job, shards, given, "calibration shards")
        for _, new in outcomes:
            files |= new
        if any(is_complete for is_complete, _ in outcomes):
            break
    return _no_keywords if is_shared else partial(_unpacked, files)


def _calibrates(given: Mapping[str, Any]) -> bool:
    if given.get("calibrate") is None and given.get("measurement") is not None:
        return bool(given["measurement"].calibrates())
    return bool(given.get("calibrate"))


def _shard_count(given: Mapping[str, Any]) -> int:
    """One for each thread, since every shard reads and fits the data again."""
    if given.get("shards") is not None:
        return min(whole("shards", given["shards"], least=1), DEFAULT_SHARDS)
    threads: int = sum(given["client"].nthreads().values())
    return min(threads, DEFAULT_SHARDS) or DEFAULT_SHARDS


def _no_keywords() -> AbstractContextManager[Keywords]:
    return nullcontext({})


def _one_shard(
    calibrated: Callable[..., object],
    known: Mapping[str, bytes] | None,
    count: int,
    run: _native.Run,
    shard: Range,
) -> tuple[bool, dict[str, bytes]]:
    """Whether no part was lacking, and the new parts unless they are in a shared folder."""
    with _no_keywords() if known is None else _unpacked(known) as keywords:
        try:
            calibrated(run, **keywords, calibration_shard=f"{shard[0]}/{count}")
            is_complete = True
        except ShardFinished:
            is_complete = False
        # The last run gives them again.
        run.take_warnings()
        if known is None:
            return is_complete, {}
        files = keywords["calibration_checkpoints"].iterdir()
        new = {file.name: file.read_bytes() for file in files if file.name not in known}
        return is_complete, new


@contextmanager
def _unpacked(files: Mapping[str, bytes]) -> Iterator[Keywords]:
    with tempfile.TemporaryDirectory(prefix="semilep-calibration-") as name:
        folder = pathlib.Path(name)
        for file, text in files.items():
            (folder / file).write_bytes(text)
        yield {"calibration_checkpoints": folder}
