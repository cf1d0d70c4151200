"""Toy experiments."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._calibration import shared_calibration
from ._cluster import Range, cut, merged_into, spread
from ._data import Path, path_list
from ._errors import InputError, warn
from ._options import (
    Calibrating,
    Count,
    Fitting,
    Presenting,
    Projecting,
    Reporting,
    Spreading,
    check_keywords,
    described,
    fitting_keywords,
    fitting_of,
    for_library,
    indices,
    running,
)
from ._result import Result, reported

# The columns that are not floats.
_KINDS = {
    "events": np.int64,
    "failed": np.bool_,
    "pole_covered": np.bool_,
    "significance_is_bound": np.bool_,
}


class ToyOptions(
    Fitting, Projecting, Calibrating, Presenting, Spreading, Reporting, total=False
):
    pass


def toys(
    n: Count,
    luminosity: float,
    *,
    first_toy: Count = 0,
    events_per_fb: float | None = None,
    cells: bool = False,
    keep_results: bool = True,
    output: Path | None = None,
    checkpoint_every: float | None = None,
    **options: Unpack[ToyOptions],
) -> Result:
    """Bias, pulls and coverage of `n` pseudo-experiments of `luminosity` 1/fb each.

    With `keep_results`, the result's `columns` is a dictionary of arrays with one entry for
    each toy. `output` writes the same to a file.
    """
    check_keywords("toys", options, ToyOptions)
    shards = cut(indices(n, "first_toy", first_toy), options)
    force = options.get("force", False)
    toying = for_library(
        {"events_per_fb": events_per_fb, "cells": cells, "keep_results": keep_results}
    )
    if checkpoint_every is not None:
        if not 0 <= checkpoint_every < 1e9:
            raise InputError(
                f"`checkpoint_every` must be seconds, not {checkpoint_every}"
            )
        toying["checkpoint_every"] = timedelta(seconds=checkpoint_every)
    given = described(options)
    fitting = fitting_keywords(given)

    def run_shard(
        run: _native.Run, shard: Range, file: tuple[Path, bool] | None, **more: object
    ) -> _native.ToyStudy:
        how = toying | for_library({"output": file})
        return run.toys(shard, luminosity, how, fitting_of(fitting | more))

    if options.get("client") is None:
        with running(given) as run:
            study = run_shard(
                run, shards[0], None if output is None else (output, force)
            )
            return _summary(run, study, shards[0][0])

    files = nullcontext() if output is None else merged_into(output, shards, force)
    with running({**given, "backend": "cpu"}) as here, files as file_of:
        calibration = shared_calibration(
            lambda run, **more: run_shard(run, (0, 1), None, **more), given
        )

        def job(run: _native.Run, shard: Range) -> bytes:
            with calibration() as more:
                part = run_shard(run, shard, file_of and (file_of(shard), True), **more)
            # Coverage is judged for the whole study, not for a shard.
            run.drop_warnings(part.warnings())
            return part.to_bytes()

        study = _native.ToyStudy.merge(spread(job, shards, given))
        warn(study.warnings())
        return _summary(here, study, shards[0][0])


def read_toys(files: Path | Sequence[Path], **options: Unpack[Reporting]) -> Result:
    """The summary of toys that were written to a file, or to shards in any order."""
    check_keywords("read_toys", options, Reporting)
    with running({**options, "backend": "cpu"}) as run:
        return reported(run.summarise(run.read_toys(path_list("files", files))))


def _summary(run: _native.Run, study: _native.ToyStudy, first: int) -> Result:
    columns: dict[str, NDArray[Any]] = dict(study.columns())
    if columns:
        toy = first + np.arange(len(columns["events"]), dtype=np.uint64)
        columns = {"toy": toy} | columns
        columns |= {name: columns[name].astype(kind) for name, kind in _KINDS.items()}
    return reported(run.summarise(study), columns=columns or None)
