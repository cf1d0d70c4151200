"""Events in memory, and the ways in which a user's events arrive."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError
from ._model import Model, wrapped

Array: TypeAlias = NDArray[np.float64]
Path: TypeAlias = str | os.PathLike[str]
# A path, a list of paths, a mapping of arrays, a structured array or a data frame.
Data: TypeAlias = object


class Events(dict[str, Array]):
    """A dictionary of generated columns that, like a file, remembers its `model`."""

    model: Model | None = None


def source_of(data: Data, reading: Mapping[str, object]) -> _native.Source:
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if isinstance(paths, list | tuple) and all(
        isinstance(path, str | os.PathLike) for path in paths
    ):
        return _native.Source.open(paths, reading)
    return _native.Source.of_columns(list(_numeric_columns(data)), reading)


def own_model(data: Data, source: _native.Source) -> Model | None:
    """The model that the events were generated with, if they know it."""
    if isinstance(data, Events):
        return data.model
    handle = source.model()
    return None if handle is None else wrapped(handle)


def _column_names(table: Any) -> list[Any]:
    structured = getattr(getattr(table, "dtype", None), "names", None)
    if isinstance(table, Mapping) or structured:
        return list(structured or table)
    # Those of pyarrow, of pandas and Polars, and of Awkward.
    for attribute in ("column_names", "columns", "fields"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    raise TypeError(
        "events must be paths, a mapping of arrays, a structured array or a data frame,"
        f" not {type(table).__name__}"
    )


def _numeric_columns(table: Any) -> Iterator[tuple[str, Array]]:
    """Leaves out text, lists and the like, which an ntuple may well hold."""
    names = _column_names(table)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"there are several columns `{twice}`")
    for name in names:
        column = table[name]
        try:
            values = np.ma.asarray(column)
            if values.dtype.kind in "biufO" and values.ndim <= 1:
                yield (
                    str(name),
                    np.atleast_1d(np.ma.filled(values.astype(float), np.nan)),
                )
        except (TypeError, ValueError):
            continue
