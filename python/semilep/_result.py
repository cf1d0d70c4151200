"""Results, under the keys of the command line's JSON."""

import copy
import json
from collections.abc import Iterator
from typing import Any

import numpy as np


class Result:
    """A result's JSON, with its keys as attributes: `result.pole.mass`.

    Lists of numbers come as NumPy arrays, in which NaN stands for `null`; a single `null`
    is `None`. `print(result)` gives the text that the command prints.
    """

    _fields: dict[str, Any]
    _text: str | None

    def __getitem__(self, key: str) -> Any:
        return _presented(self._fields[key])

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        if key not in self._fields:
            raise AttributeError(f"there is no `{key}`, only {', '.join(self)}")
        return self[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and _same(self._fields, other._fields)

    def __repr__(self) -> str:
        return f"<Result: {', '.join(self)}>"

    def __str__(self) -> str:
        return self._text or json.dumps(self._fields, indent=2, default=list)

    def to_dict(self) -> dict[str, Any]:
        """A copy in plain dictionaries and lists, equal to the output of `--json`."""
        # Each toy's results are arrays, and no part of the JSON.
        fields = dict(self._fields)
        if "toys" in fields:
            fields.pop("columns", None)
        return copy.deepcopy(fields)


def result_of(shown: tuple[str, str], **more: object) -> Result:
    """From the library's JSON and text."""
    return _record(json.loads(shown[0]) | more, shown[1].rstrip())


def _record(fields: dict[str, Any], text: str | None = None) -> Result:
    result = Result()
    result._fields, result._text = fields, text
    return result


def _is_arrays(value: object) -> bool:
    return isinstance(value, dict) and any(
        isinstance(item, np.ndarray) for item in value.values()
    )


def _presented(value: Any) -> Any:
    if _is_arrays(value):
        return dict(value)
    if isinstance(value, dict):
        return _record(value)
    if not isinstance(value, list):
        return value
    items = [_presented(item) for item in value]
    if items and all(item is None or isinstance(item, int | float) for item in items):
        return np.array(items, dtype=float if None in items else None)
    if all(isinstance(item, np.ndarray) for item in items):
        return np.array(items) if len({item.shape for item in items}) == 1 else items
    return items


def _same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(
            _same(ours[key], theirs[key]) for key in ours
        )
    if isinstance(ours, np.ndarray):
        return np.array_equal(ours, theirs, equal_nan=True)
    return bool(ours == theirs)
