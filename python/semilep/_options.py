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
from ._description import Description, Measurement
from ._errors import InputError, warn
from ._model import Model, handle_of
from ._progress import Progress

if TYPE_CHECKING:
    from distributed import Client

Count: TypeAlias = int | float
Freedom: TypeAlias = Literal["free", "fixed"] | float
Method: TypeAlias = Literal["ratio", "asymmetry", "moments", "likelihood", "folded"]


class Running(TypedDict, total=False):
    backend: str
    threads: int | None
    progress: bool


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


class Choosing(TypedDict, total=False):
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
    allow: str | Sequence[str]


class Fitting(Choosing, total=False):
    model: Model | None


class Projecting(TypedDict, total=False):
    measurement: Measurement | None


class Presenting(TypedDict, total=False):
    label: str | None
    hide: str | Sequence[str]


class Calibrating(TypedDict, total=False):
    seed: Count
    nominal: bool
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
        case "measurement":
            return value.handle()
        case "bins":
            return numbers(name, value)
        case "luminosities":
            return numbers("luminosity", value)
        case "hide" if isinstance(value, str):
            return [value]
        case "seed" | "calibration_toys" | "replicas" | "events" | "plain_toys":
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


def described(given: Mapping[str, Any]) -> dict[str, Any]:
    """The same keywords, with a `measurement` as its description."""
    if given.get("measurement") is None:
        return dict(given)
    if given.get("model") is not None:
        raise InputError("give a `measurement` or a `model`, not both")
    return {**given, "measurement": Description(given["measurement"])}


def fitting_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that `fitting_of` reads. They can be sent to a worker."""
    groups = (Fitting, Projecting, Calibrating, Presenting)
    names = {"replicas"}.union(*(group.__optional_keys__ for group in groups))
    return {name: value for name, value in given.items() if name in names}


def fitting_of(given: Mapping[str, Any]) -> dict[str, object]:
    """The model or the measurement, and the settings as JSON. The library checks them."""
    settings = fitting_keywords(given)
    if isinstance(settings.get("bins"), str):
        settings = for_library(settings | {"bins": None}) | {"bins": settings["bins"]}
    else:
        settings = for_library(settings)
    handles = {
        name: settings.pop(name)
        for name in ("model", "measurement")
        if name in settings
    }
    pairs = [
        (name, json.dumps(value, default=lambda array: np.asarray(array).tolist()))
        for name, value in settings.items()
    ]
    return handles | {"settings": pairs}


def open_run(given: Mapping[str, Any], progress: Progress | None = None) -> _native.Run:
    """With the backend, the threads and the report's folder among these keywords."""
    threads, out = given.get("threads"), given.get("out")
    return _native.Run(
        given.get("backend", "auto"),
        None if threads is None else whole("threads", threads),
        None if out is None else (out, given.get("force", False)),
        given.get("measurement") is not None,
        None if progress is None else (progress.show, progress.interval),
    )


@contextmanager
def running(given: Mapping[str, Any]) -> Iterator[_native.Run]:
    """As `open_run`. It shows the run's progress, and issues its warnings at the end."""
    progress = Progress()
    run = open_run(given, progress if given.get("progress", True) else None)
    try:
        yield run
    finally:
        progress.clear()
        warn(run.take_warnings())
