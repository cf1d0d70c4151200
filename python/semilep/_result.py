"""Results, under the keys of the command line's JSON."""

import copy
import html
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

# A result's JSON and text, and what draws its report.
Delivered: TypeAlias = tuple[tuple[str, str], Callable[[], str]]


class Result:
    """A result's JSON, with its keys as attributes: `result.pole.mass`.

    Lists of numbers come as NumPy arrays, in which NaN stands for `null`; a single `null`
    is `None`. `print(result)` gives the text that the command prints, and a notebook
    shows the tables and figures of its report.
    """

    _fields: dict[str, Any]
    _text: str | None = None
    # The keys that hold arrays, and are no part of the JSON.
    _beside: tuple[str, ...] = ()
    # The report as JSON, or what draws it when it is first needed.
    _report: str | Callable[[], str] | None = None

    @property
    def figures(self) -> dict[str, "Result"]:
        """The figures of the report by name, each with its `svg`, `caption` and `panels`.

        A panel's `series` hold the numbers that are drawn, as arrays.
        """
        drawn = self._preview().get("figures", {})
        return {name: _record(figure) for name, figure in drawn.items()}

    def _drawn(self) -> str | None:
        if callable(self._report):
            self._report = self._report()
        return self._report

    def _preview(self) -> dict[str, Any]:
        preview: dict[str, Any] = json.loads(self._drawn() or "{}")
        return preview

    def _repr_html_(self) -> str | None:
        text = self._text and f"<pre>{html.escape(self._text)}</pre>"
        page: str | None = self._preview().get("html", text)
        return page

    def _repr_svg_(self) -> str | None:
        return self._fields.get("svg")

    def __getstate__(self) -> dict[str, Any]:
        self._drawn()
        return vars(self)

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
        return copy.deepcopy(
            {key: item for key, item in self._fields.items() if key not in self._beside}
        )


def result_of(shown: tuple[str, str], **beside: object) -> Result:
    """From the library's JSON and text."""
    result = _record(json.loads(shown[0]) | beside)
    result._text, result._beside = shown[1].rstrip(), tuple(beside)
    return result


def reported(delivered: Delivered, **beside: object) -> Result:
    """The same for a result that has a report."""
    result = result_of(delivered[0], **beside)
    result._report = delivered[1]
    return result


def _record(fields: dict[str, Any]) -> Result:
    result = Result()
    result._fields = fields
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
