"""Samples B → Dπℓν, and extracts the Dπ phase shift, the D0* pole and the scattering length.

Keywords have the names and meanings of the flags of the `semilep` command. Masses are in
GeV, the angles of events in radians, phases in degrees and scattering lengths in fm.
"""

from . import _native
from ._analysis import Likelihood, analyze, b_to_pi, bootstrap, study
from ._data import Events
from ._errors import (
    ComputationError,
    DeviceError,
    Error,
    InputError,
    SemilepWarning,
    ShardFinished,
)
from ._measure import measure, significance, write_example
from ._model import Model
from ._result import Result
from ._sampling import count, export, generate, rate
from ._tools import inspect, merge, reweight, spectrum
from ._toys import read_toys, toys

__version__ = _native.VERSION

__all__ = [
    "ComputationError",
    "DeviceError",
    "Error",
    "Events",
    "InputError",
    "Likelihood",
    "Model",
    "Result",
    "SemilepWarning",
    "ShardFinished",
    "analyze",
    "b_to_pi",
    "bootstrap",
    "count",
    "export",
    "generate",
    "inspect",
    "measure",
    "merge",
    "rate",
    "read_toys",
    "reweight",
    "significance",
    "spectrum",
    "study",
    "toys",
    "write_example",
]

# Pickles and tracebacks then name the public place, so private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
