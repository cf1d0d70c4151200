"""Events in memory, and the ways in which a user's events arrive."""

import copy
import os
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError
from ._model import Model, handle_of, wrapped

Array: TypeAlias = NDArray[np.float64]
Path: TypeAlias = str | os.PathLike[str]
# A path, a list of paths, a mapping of arrays, a structured array or a data frame.
Data: TypeAlias = object

_STANDARD = {
    "q2",
    "m_dpi",
    "cos_theta",
    "cos_theta_l",
    "chi",
    "weight",
    "lepton_charge",
}


class Events(dict[str, Array]):
    """A dictionary of generated columns that, like a file, remembers its `model`."""

    model: Model | None = None

    def copy(self) -> "Events":
        return copy.copy(self)

    def __or__(self, other: Any) -> "Events":  # type: ignore[override]
        joined = self.copy()
        joined.update(other)
        return joined


def paths_in(data: Data) -> list[Path] | None:
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if isinstance(paths, list | tuple) and all(
        isinstance(path, str | os.PathLike) for path in paths
    ):
        return list(paths)
    return None


def path_list(keyword: str, value: Any) -> list[Path]:
    """Also takes what `Path.glob` gives."""
    paths = paths_in(list(value) if isinstance(value, Iterator) else value)
    if paths is None:
        raise TypeError(f"`{keyword}` must be a path or a list of paths")
    return paths


def own_handle(data: Data) -> _native.Model | None:
    model = data.model if isinstance(data, Events) else None
    return None if model is None else handle_of(model)


def source_of(data: Data, reading: Mapping[str, Any]) -> _native.Source:
    if (paths := paths_in(data)) is not None:
        return _native.Source.open(paths, reading)
    columns = numeric_columns(data, reading.get("columns", {}))
    return _native.Source.of_columns(list(columns), own_handle(data), reading)


def snapshot(data: Data) -> Data:
    """The same events, safe from later changes by the caller, and fit for pickling."""
    if (paths := paths_in(data)) is not None:
        return [os.path.abspath(path) for path in paths]
    events = Events(numeric_columns(data, {}, strict=False))
    events.model = data.model if isinstance(data, Events) else None
    return events


def own_model(data: Data, source: _native.Source) -> Model | None:
    """The model that the events were generated with, if they know it."""
    if isinstance(data, Events):
        return data.model
    handle = source.model()
    return None if handle is None else wrapped(handle)


def _column_names(table: Any) -> list[Any] | None:
    structured = getattr(getattr(table, "dtype", None), "names", None)
    if isinstance(table, Mapping) or structured:
        return list(structured or table)
    # Those of pyarrow, of pandas and Polars, and of Awkward.
    for attribute in ("column_names", "columns", "fields"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return None


def is_table(data: Data) -> bool:
    return _column_names(data) is not None


def _as_numbers(column: Any) -> Array:
    values = np.ma.asarray(column)
    if values.ndim > 1:
        raise ValueError(f"it has the shape {values.shape}")
    if values.dtype.kind not in "biufOU":
        raise ValueError(f"its type is {values.dtype}")
    return np.atleast_1d(np.ma.filled(values.astype(float), np.nan))


def _plain(name: object) -> str:
    return str(name).strip().lower().replace(" ", "_")


def numeric_columns(
    table: Any, mapped: Mapping[str, str], strict: bool = True
) -> Iterator[tuple[str, Array]]:
    """Leaves out text, lists and the like, unless the events would be read from them."""
    names = _column_names(table)
    if names is None:
        raise TypeError(
            "events must be paths, a mapping of arrays, a structured array or a data frame,"
            f" not {type(table).__name__}"
        )
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"there are several columns `{twice}`")
    needed = (_STANDARD - set(map(_plain, mapped))) | set(map(_plain, mapped.values()))
    for name in names:
        try:
            yield str(name), _as_numbers(table[name])
        except (TypeError, ValueError) as cause:
            if strict and _plain(name) in needed:
                raise InputError(
                    f"the column `{name}` is not one number for each event: {cause}"
                ) from None
