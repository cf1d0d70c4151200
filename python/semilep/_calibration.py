"""Spreads one calibration over Dask's workers, so that no shard of toys repeats it."""

import pathlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from . import _native
from ._cluster import Range, spread
from ._errors import ShardFinished

Keywords = dict[str, Any]


def shared_calibration(
    calibrated: Callable[..., object], shards: list[Range], given: Mapping[str, Any]
) -> Callable[[], AbstractContextManager[Keywords]]:
    """Runs the calibration of `calibrated(run, **keywords)` in as many parts as `shards`.

    Within the returned context, its keywords let any worker reuse the parts.
    """
    if not given.get("calibrate"):
        return _no_keywords
    job = partial(_one_part, calibrated, len(shards))
    parts = spread(job, [(index, index + 1) for index in range(len(shards))], given)
    return partial(_unpacked, {name: text for part in parts for name, text in part})


def _no_keywords() -> AbstractContextManager[Keywords]:
    return nullcontext({})


def _one_part(
    calibrated: Callable[..., object], count: int, run: _native.Run, part: Range
) -> list[tuple[str, bytes]]:
    with _unpacked({}) as keywords:
        with suppress(ShardFinished):
            calibrated(run, **keywords, calibration_shard=f"{part[0]}/{count}")
        run.take_warnings()
        files = keywords["calibration_checkpoints"].iterdir()
        return [(file.name, file.read_bytes()) for file in files]


@contextmanager
def _unpacked(files: Mapping[str, bytes]) -> Iterator[Keywords]:
    with tempfile.TemporaryDirectory(prefix="semilep-calibration-") as name:
        folder = pathlib.Path(name)
        for file, text in files.items():
            (folder / file).write_bytes(text)
        yield {"calibration_checkpoints": folder}
