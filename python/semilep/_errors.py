"""Exceptions and warnings."""

import inspect
import warnings
from collections.abc import Iterable


class Error(Exception):
    """The base of this package's exceptions. A failure to write raises `OSError`."""


class InputError(Error, ValueError):
    """An argument, model or input file is invalid."""


class DeviceError(Error, RuntimeError):
    """No usable GPU was found, or it failed during a run."""


class ComputationError(Error, RuntimeError):
    """A computation could not be completed correctly."""


class ShardFinished(Error):
    """One shard of a calibration is stored. There is no result until the others are too."""


class SemilepWarning(UserWarning):
    """Something that the user should know, although the computation went on."""


def warn(messages: Iterable[str]) -> None:
    """Issues each distinct message once, for the user's line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame and (
        frame.f_globals.get("__package__") == __package__
        or frame.f_globals.get("__name__") == "contextlib"
    ):
        level, frame = level + 1, frame.f_back
    for message in dict.fromkeys(messages):
        warnings.warn(message, SemilepWarning, stacklevel=level)
