"""A measurement as the user describes it: a file, or its keys with data frames and models."""

import json
import math
import os
import tomllib
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._data import Events, Path, is_table, numeric_columns, own_handle
from ._errors import InputError
from ._model import Model, handle_of

Measurement: TypeAlias = Path | Mapping[str, Any]

_OF_EVENTS = ("data", "files", "generator_level")
_OF_MODELS = ("model", "generated_from")


class Held:
    """The data frames and models that stand in place of files, by names that stand for their paths."""

    def __init__(self) -> None:
        self._frames: dict[str, Events] = {}
        self._models: dict[str, Model] = {}

    def frame(self, table: Any, place: str, mapped: Mapping[str, Any]) -> str:
        """`mapped` has the columns that must be numbers, besides the standard ones."""
        events = Events(numeric_columns(table, mapped))
        events.model = table.model if isinstance(table, Events) else None
        self._frames[f"<{place}>"] = events
        return f"<{place}>"

    def model(self, model: Model, place: str) -> str:
        self._models[f"<{place}>"] = model
        return f"<{place}>"

    def handles(self) -> tuple[dict[str, Any], dict[str, _native.Model]]:
        frames = {
            name: (list(events.items()), own_handle(events))
            for name, events in self._frames.items()
        }
        return frames, {name: handle_of(model) for name, model in self._models.items()}


class Description:
    """Unlike the library's handle, it can be sent to a worker."""

    def __init__(self, measurement: Measurement) -> None:
        self._held = Held()
        self._keys: dict[str, Any] = {}
        self._path = None
        if isinstance(measurement, str | os.PathLike):
            self._path = measurement
        elif isinstance(measurement, Mapping):
            self._keys = self._table(measurement, "")
        else:
            raise TypeError(
                "a measurement must be a path or a dictionary,"
                f" not {type(measurement).__name__}"
            )

    def handle(self) -> _native.Measurement:
        if self._path is not None:
            return _native.Measurement.open(self._path)
        return _native.Measurement.of_keys(json.dumps(self._keys), self._held.handles())

    def calibrates(self) -> bool:
        """Whether its own keys ask for a calibration."""
        if self._path is None:
            return self._keys.get("calibrate") is True
        # The library's complaint about a bad file is the better one.
        self.handle()
        with open(self._path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read()).get("calibrate") is True

    def _table(
        self,
        table: Mapping[str, Any],
        prefix: str,
        columns: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """`columns` is the map that the table inherits."""
        columns = table.get("columns", columns)
        mapped = dict(columns) if isinstance(columns, Mapping) else {}
        if isinstance(table.get("weight"), str):
            mapped["weight"] = table["weight"]
        return {
            str(key): self._value(str(key), value, f"{prefix}{key}", mapped)
            for key, value in table.items()
            if value is not None
        }

    def _value(
        self, key: str, value: Any, place: str, mapped: Mapping[str, Any]
    ) -> Any:
        """As JSON, with the names of frames and models in their places."""
        if key in _OF_EVENTS and is_table(value):
            return self._frame(value, place, mapped)
        match value:
            case Model() if key == "reference":
                return {"model": value.to_toml()}
            case Model() if key in _OF_MODELS:
                return self._held.model(value, place)
            case Mapping():
                return self._table(value, f"{place}.", mapped)
            case list() | tuple():
                if key in _OF_EVENTS and len(value) > 1 and any(map(is_table, value)):
                    raise InputError(f"{place}: join the tables in memory into one")
                return [
                    self._value(key, item, f"{place}.{index}", mapped)
                    for index, item in enumerate(value)
                ]
            case os.PathLike():
                return os.fspath(value)
            case np.ndarray() | np.generic():
                return self._value(key, value.tolist(), place, mapped)
            case float() if not math.isfinite(value):
                raise InputError(f"{place}: {value} is not a finite number")
            case str() | int() | float():
                return value
        raise TypeError(f"{place}: a {type(value).__name__} cannot be this key's value")

    def _frame(self, table: Any, place: str, mapped: Mapping[str, Any]) -> str:
        try:
            return self._held.frame(table, place, mapped)
        except InputError as cause:
            raise InputError(f"{place}: {cause}") from None
