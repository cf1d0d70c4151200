"""The model of the decay."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _native
from ._result import Result, result_of


class Model:
    """The inputs of the five-fold rate. A model never changes.

    Keywords are the keys of a model file, and dictionaries are its sections:
    `Model(lepton="mu", s_wave={"shape": "k-matrix"})`.
    """

    _handle: _native.Model

    def __init__(self, **settings: object) -> None:
        self._handle = _native.Model("").replace(list(_flattened(settings)))

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "Model":
        """Reads a model file."""
        return wrapped(_native.Model.read(path))

    @staticmethod
    def from_toml(text: str) -> "Model":
        """Reads the text of a model file."""
        return wrapped(_native.Model(text))

    def to_toml(self) -> str:
        """A self-contained model file."""
        return self._handle.to_toml()

    def replace(self, **settings: object) -> "Model":
        """This model with some keys changed."""
        return wrapped(self._handle.replace(list(_flattened(settings))))

    def summary(self) -> Result:
        """The inputs, branching fractions, pole and scattering length."""
        return result_of(self._handle.shown())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._handle == other._handle

    def __hash__(self) -> int:
        return hash(self.to_toml())

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_toml, (self.to_toml(),)

    def __repr__(self) -> str:
        inputs = self.summary().inputs
        return f"<Model: {inputs.channel}, {inputs.lepton}, {inputs.s_wave.shape}>"

    def __str__(self) -> str:
        return str(self.summary())


Model.from_toml.__module__ = "semilep"


def wrapped(handle: _native.Model) -> Model:
    model = Model.__new__(Model)
    model._handle = handle
    return model


def handle_of(model: Model | None, keyword: str = "model") -> _native.Model:
    """That of the default model for `None`."""
    if model is None:
        return _native.Model("")
    if not isinstance(model, Model):
        raise TypeError(f"`{keyword}` must be a Model, not {type(model).__name__}")
    return model._handle


def _flattened(
    settings: Mapping[str, object], section: str = ""
) -> Iterator[tuple[str, str]]:
    """As the pairs of `--set KEY=VALUE`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{section}{key}.")
        else:
            text = json.dumps(value, default=_plain, ensure_ascii=False)
            yield f"{section}{key}", text


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic) or hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    raise TypeError(f"a {type(value).__name__} cannot be the value of a model key")
