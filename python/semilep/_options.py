"""The keywords that several functions share, and their way into the library."""

import json
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._data import Path, paths_in
from ._errors import InputError, warn
from ._model import Model, handle_of

if TYPE_CHECKING:
    from distributed import Client

Count: TypeAlias = int | float
Freedom: TypeAlias = Literal["free", "fixed"] | float
Method: TypeAlias = Literal["ratio", "asymmetry", "moments", "likelihood"]


class Running(TypedDict, total=False):
    backend: str
    threads: int | None


class Spreading(Running, total=False):
    client: "Client | None"
    shards: int | None


class Reporting(TypedDict, total=False):
    out: Path | None
    force: bool


class Reading(TypedDict, total=False):
    columns: Mapping[str, str]
    table: str
    cut: str
    friends: Path | Sequence[Path]
    from_four_vectors: bool
    lepton_charge: int
    only_charge: int
    chi_convention: str
    mev: bool
    degrees: bool
    skip_bad_rows: bool


class Fitting(TypedDict, total=False):
    model: Model | None
    method: Method
    bins: ArrayLike | None
    form: str
    free_g1: bool
    free_g2: bool
    reference: tuple[float, float] | Model | Path
    form_factors: Freedom
    s_wave_slope: Freedom
    d_wave: bool | None
    ignore_detector: bool


class Calibrating(TypedDict, total=False):
    seed: Count
    calibrate: bool
    calibration_toys: Count
    calibration_checkpoints: Path | None
    calibration_shard: str | None


def whole(name: str, value: Any, least: int = 0) -> int:
    """Also reads `1e7`."""
    is_whole = isinstance(value, float) and value.is_integer()
    try:
        number = int(value) if is_whole else operator.index(value)
    except TypeError:
        number = -1
    if not least <= number < 2**64:
        raise InputError(
            f"`{name}` must be a whole number from {least} to below 2^64, not {value!r}"
        )
    return number


def indices(n: Count, first_name: str, first: Count) -> tuple[int, int]:
    """The first index, and one past the last."""
    start = whole(first_name, first)
    return start, whole(f"{first_name} + n", start + whole("n", n, least=1))


def numbers(name: str, values: ArrayLike) -> list[float]:
    array = np.atleast_1d(np.asarray(values))
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        raise InputError(f"`{name}` must be a list of numbers, not {values!r}")
    return [float(value) for value in array]


def check_keywords(function: str, given: Mapping[str, object], known: Any) -> None:
    for name in given.keys() - known.__optional_keys__:
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def _converted(name: str, value: Any) -> object:
    match name:
        case "model":
            return handle_of(value)
        case "bins" | "luminosities":
            return numbers(name, value)
        case "seed" | "calibration_toys" | "replicas" | "events":
            return whole(name, value)
        case "reference" if isinstance(value, Model):
            return {"model": value.to_toml()}
        case "reference" | "calibration_checkpoints" if isinstance(value, os.PathLike):
            return os.fspath(value)
        case "columns":
            return dict(value)
        case "friends":
            return [os.fspath(path) for path in paths_in(value) or value]
    return value.item() if isinstance(value, np.generic) else value


def for_library(given: Mapping[str, object], *groups: Any) -> dict[str, object]:
    """The keywords of `groups`, or all. `None` leaves the library its default."""
    return {
        name: _converted(name, value)
        for name, value in given.items()
        if value is not None
        and (not groups or any(name in group.__optional_keys__ for group in groups))
    }


def fitting_of(given: Mapping[str, object]) -> dict[str, object]:
    """The model, and the library's settings as JSON. The library checks them."""
    settings = for_library(given, Fitting, Calibrating)
    settings |= for_library({"replicas": given.get("replicas")})
    model = {"model": settings.pop("model")} if "model" in settings else {}
    pairs = [
        (name, json.dumps(value, default=lambda own: np.asarray(own).tolist()))
        for name, value in settings.items()
    ]
    return model | {"settings": pairs}


def open_run(given: Mapping[str, Any]) -> _native.Run:
    """With the backend, the threads and the report's folder among these keywords."""
    threads, out = given.get("threads"), given.get("out")
    return _native.Run(
        given.get("backend", "auto"),
        None if threads is None else whole("threads", threads),
        None if out is None else (out, given.get("force", False)),
    )


@contextmanager
def running(given: Mapping[str, Any]) -> Iterator[_native.Run]:
    """As `open_run`, and issues the run's warnings at its end."""
    run = open_run(given)
    try:
        yield run
    finally:
        warn(run.take_warnings())
