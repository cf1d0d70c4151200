"""The rate, and samples of it."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._cluster import Range, cut, merged_into, spread
from ._data import Array, Data, Events, Path, own_model, source_of
from ._model import Model, handle_of
from ._options import (
    Count,
    Reading,
    Spreading,
    check_keywords,
    for_library,
    indices,
    numbers,
    running,
    whole,
)
from ._result import result_of


def rate(
    points: Data, *, model: Model | None = None, **options: Unpack[Reading]
) -> Array:
    """d⁵B/(dq² dM dcosθ dcosθℓ dχ) in GeV⁻³ at each row, and NaN at a skipped one.

    The default model is the points' own, if they have one.
    """
    check_keywords("rate", options, Reading)
    source = source_of(points, for_library(options))
    with running({"backend": "cpu", "threads": 1}) as run:
        return run.rate(handle_of(model or own_model(points, source)), source)


def generate(
    n: Count,
    *,
    model: Model | None = None,
    seed: Count = 1,
    first_event: Count = 0,
    **options: Unpack[Spreading],
) -> Events:
    """`n` unweighted events in memory. Event i depends only on the model, the seed and i."""
    check_keywords("generate", options, Spreading)
    seed = whole("seed", seed)

    def job(run: _native.Run, shard: Range) -> dict[str, Array]:
        return dict(run.events((handle_of(model), seed, *shard)))

    parts = spread(job, cut(indices(n, "first_event", first_event), options), options)
    events = Events(parts[0])
    if len(parts) > 1:
        events.update(
            {key: np.concatenate([part[key] for part in parts]) for key in events}
        )
    events.model = model or Model()
    return events


def count(
    n: Count,
    *,
    bins: ArrayLike | None = None,
    model: Model | None = None,
    seed: Count = 1,
    first_event: Count = 0,
    **options: Unpack[Spreading],
) -> NDArray[np.int64]:
    """Counts the events of `generate` without keeping them: 8 sign cells for each mass bin.

    A cell's index is 4[cosθℓ ≥ 0] + 2[cosχ ≥ 0] + [sinχ ≥ 0].
    """
    check_keywords("count", options, Spreading)
    seed, edges = whole("seed", seed), None if bins is None else numbers("bins", bins)

    def job(run: _native.Run, shard: Range) -> Any:
        return result_of(run.count((handle_of(model), seed, *shard), edges)).cells

    parts = spread(job, cut(indices(n, "first_event", first_event), options), options)
    return np.asarray(np.sum(parts, axis=0), dtype=np.int64)


def export(
    n: Count,
    output: Path,
    *,
    model: Model | None = None,
    seed: Count = 1,
    first_event: Count = 0,
    four_vectors: bool = False,
    frame: Literal["b-rest", "upsilon", "belle2", "belle"] | None = None,
    lepton_charge: int | None = None,
    force: bool = False,
    **options: Unpack[Spreading],
) -> None:
    """Writes the events of `generate` to a file, in flat memory.

    The extension gives the format. A `frame` or a `lepton_charge` implies `four_vectors`.
    """
    check_keywords("export", options, Spreading)
    seed = whole("seed", seed)
    shards = cut(indices(n, "first_event", first_event), options)
    is_local = options.get("client") is None
    frame = frame or ("b-rest" if four_vectors else None)
    how = for_library({"frame": frame, "lepton_charge": lepton_charge})
    how["overwrite"] = force or not is_local
    files: AbstractContextManager[Any] = (
        nullcontext(lambda _: output)
        if is_local
        else merged_into(output, shards, force)
    )
    with files as file_of:

        def job(run: _native.Run, shard: Range) -> None:
            run.export((handle_of(model), seed, *shard), file_of(shard), how)

        spread(job, shards, options)
