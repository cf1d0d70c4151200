"""From events to phases, the pole and the scattering length; and the other studies."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._calibration import with_calibration
from ._data import Array, Data, Events, Path, paths_in, snapshot, source_of
from ._description import Held
from ._errors import InputError, warn
from ._model import Model
from ._options import (
    Calibrating,
    Count,
    Fitting,
    Presenting,
    Projecting,
    Reading,
    Reporting,
    Running,
    Spreading,
    check_keywords,
    described,
    fitting_keywords,
    fitting_of,
    for_library,
    running,
    whole,
)
from ._result import Delivered, Result, reported


class Measuring(TypedDict, total=False):
    accepted: Data
    accepted_from: Model | str
    generator_level: Data
    accepted_weight: str
    accepted_truth: Mapping[str, str]
    background: Data
    background_yield: float
    background_yield_error: float
    joint: Data
    joint_accepted: Data
    joint_accepted_from: Model | str
    joint_background: Data
    joint_background_yield: float


_SAMPLES = (
    "accepted",
    "generator_level",
    "background",
    "joint",
    "joint_accepted",
    "joint_background",
)


class LikelihoodOptions(Fitting, Measuring, Reading, total=False):
    threads: int | None


class AnalysisOptions(
    Fitting,
    Measuring,
    Reading,
    Calibrating,
    Presenting,
    Spreading,
    Reporting,
    total=False,
):
    pass


class StudyOptions(
    Fitting, Projecting, Calibrating, Presenting, Spreading, Reporting, total=False
):
    pass


class BootstrapOptions(Reading, Running, Reporting, total=False):
    pass


def _model_for(data: Data, given: Model | None) -> Model | None:
    """Generated events keep their own model, as files do."""
    if not isinstance(data, Events) or data.model is None:
        return given
    if given is not None and given != data.model:
        warn(["the events' own model is used, not the one given"])
    return data.model


def _fitting(data: Data, given: Mapping[str, Any]) -> dict[str, object]:
    return fitting_of({**given, "model": _model_for(data, given.get("model"))})


def _samples(data: Data, covariance: Any, given: Mapping[str, Any]) -> Any:
    """The data and the keywords of `Measuring`, as the library reads the flags of their names."""
    held, reading = Held(), for_library(given, Reading)

    def files(name: str, events: Data) -> list[str]:
        if (paths := paths_in(events)) is not None:
            if not paths:
                raise InputError(f"`{name}` names no input files")
            return [os.fspath(path) for path in paths]
        return [held.frame(events, name, given.get("columns") or {})]

    def flag(name: str, value: Any) -> object:
        if name == "background" and isinstance(value, Events):
            # Generated events of any channel may stand in for a background.
            return files(name, dict(value))
        if name in _SAMPLES:
            return files(name, value)
        if name == "accepted_truth":
            return [list(dict(value).items())] if value else []
        if isinstance(value, Model):
            return held.model(value, name)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, float | np.floating) and not np.isfinite(value):
            raise InputError(f"`{name}` must be a finite number, not {value}")
        return value.item() if isinstance(value, np.generic) else value

    flags = {
        name: flag(name, given[name])
        for name in Measuring.__optional_keys__
        if given.get(name) is not None
    }
    names_file = paths_in(data) is not None and isinstance(
        covariance, str | os.PathLike
    )
    if covariance is None or names_file:
        source: Any = files("data", data), covariance
    else:
        source = _binned(data, covariance)
    return source, reading, json.dumps(flags), held.handles()


def _binned(data: Any, covariance: Any) -> tuple[list[list[float]], list[float]]:
    rows = np.asarray(data)
    if rows.ndim != 2 or rows.dtype.kind not in "iuf":
        raise InputError(
            "with a `covariance`, the data must be a row of numbers for each bin"
        )
    return rows.tolist(), np.asarray(covariance, dtype=float).ravel().tolist()


def analyze(
    data: Data,
    *,
    covariance: ArrayLike | Path | None = None,
    replicas: Count | None = None,
    **options: Unpack[AnalysisOptions],
) -> Result:
    """Turns events into phases, the pole and the scattering length.

    With a `covariance`, `data` is an array of 8 cell yields or 4 asymmetries for each bin;
    or both are paths of such tables.
    """
    check_keywords("analyze", options, AnalysisOptions)
    given = {**options, "replicas": replicas, "client": None}

    def fit(run: _native.Run, **more: object) -> Delivered:
        samples = _samples(data, covariance, given)
        return run.analyze(samples, _fitting(data, given | more))

    return reported(with_calibration(fit, options))


class Likelihood:
    """What `analyze` minimises: a χ², or −2 ln L up to a constant for the method `likelihood`.

    All else than the S-wave phase is profiled. `iminuit.Minuit(likelihood, mass=2.1,
    width=0.2)` fits the pole, and `at_phase_shift` serves a line shape of your own.
    """

    errordef = 1.0

    def __init__(self, data: Data, **options: Unpack[LikelihoodOptions]) -> None:
        check_keywords("Likelihood", options, LikelihoodOptions)
        samples = _samples(data, None, options)
        with running({**options, "backend": "cpu"}) as run:
            self._objective = run.objective(samples, _fitting(data, options))
        kept: dict[str, Any] = {
            name: snapshot(value) if name in _SAMPLES and value is not None else value
            for name, value in options.items()
        }
        self._arguments = snapshot(data), kept
        # iminuit takes the parameters' names and limits from here.
        self._parameters = {"mass": (1.0, 5.0), "width": (1e-3, 5.0)}

    def __call__(self, mass: float, width: float) -> float:
        """The value for the best fit of the `form` that has this pole."""
        return self._objective.at_pole(mass, width)

    @property
    def masses(self) -> Array:
        """Where `at_phase_shift` needs δ0: at a few masses in each bin."""
        return self._objective.masses()

    def at_phase_shift(self, delta0_deg: ArrayLike) -> float:
        """The value for δ0 at `masses`, which must not jump by 180° within a bin."""
        return self._objective.at_phase_shift(
            np.asarray(delta0_deg, dtype=float).ravel()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        data, options = self._arguments
        return partial(Likelihood, **options), (data,)


def bootstrap(
    data: Data | None = None,
    *,
    events: Count | None = None,
    replicas: Count | None = None,
    precision: float | None = None,
    bins: ArrayLike | None = None,
    model: Model | None = None,
    seed: Count = 1,
    **options: Unpack[BootstrapOptions],
) -> Result:
    """How the bootstrap converges for `data`, or else for 10⁵ or `events` generated events."""
    check_keywords("bootstrap", options, BootstrapOptions)
    if data is not None and events is not None:
        raise InputError("give `data` or a number of `events` to generate, not both")
    source = None if data is None else source_of(data, for_library(options, Reading))
    resampling = for_library(
        {
            "model": _model_for(data, model),
            "bins": bins,
            "seed": seed,
            "replicas": replicas,
            "precision": precision,
        }
    )
    events = 100_000 if events is None else whole("events", events)
    with running(options) as run:
        return reported(run.bootstrap(source, events, resampling))


def study(
    *,
    events: Count | None = None,
    luminosity: ArrayLike | None = None,
    events_per_fb: float | None = None,
    replicas: Count | None = None,
    exact: bool = False,
    model_uncertainty: bool = False,
    **options: Unpack[StudyOptions],
) -> Result:
    """The sensitivity study of Du et al., by default with their method `ratio`."""
    check_keywords("study", options, StudyOptions)
    studying = for_library(
        {
            "events": events,
            "luminosities": luminosity,
            "events_per_fb": events_per_fb,
            "replicas": replicas,
            "exact": exact,
            "model_uncertainty": model_uncertainty,
        }
    )
    given = described(options)
    settings = fitting_keywords(given)
    if given.get("measurement") is None:
        settings["method"] = options.get("method") or "ratio"

    def project(run: _native.Run, **more: object) -> Delivered:
        return run.study(studying, fitting_of(settings | more))

    return reported(with_calibration(project, given))


def b_to_pi(
    inputs: Path = "flag-2024",
    *,
    lattice: Path | Sequence[Path] | None = None,
    fermilab_points: bool = False,
    shape: str | None = None,
    a1: float | None = None,
    **options: Unpack[Reporting],
) -> Result:
    """Fits B → πℓν for |Vub| and the tree amplitude of B0 → π+π−.

    `inputs` is `luo-rosner-2003`, `hflav-2021`, `flag-2024` or a TOML file.
    """
    check_keywords("b_to_pi", options, Reporting)
    if lattice is not None and fermilab_points:
        raise InputError("give `lattice` or `fermilab_points`, not both")
    changes = for_library(
        {
            "lattice": paths_in(lattice) or lattice,
            "fermilab_points": fermilab_points,
            "shape": shape,
            "a1": a1,
        }
    )
    with running({**options, "backend": "cpu", "threads": 1}) as run:
        return reported(run.b_to_pi(inputs, changes))
