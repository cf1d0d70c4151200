"""A whole measurement, and the significance that one can expect."""

import pathlib
from typing import Unpack

from numpy.typing import ArrayLike

from . import _native
from ._calibration import with_calibration
from ._data import Path
from ._description import Description, Measurement
from ._options import (
    Calibrating,
    Choosing,
    Count,
    Fitting,
    Presenting,
    Projecting,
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


class MeasureOptions(
    Choosing, Calibrating, Presenting, Spreading, Reporting, total=False
):
    pass


class SignificanceOptions(
    Fitting, Projecting, Calibrating, Presenting, Spreading, Reporting, total=False
):
    pass


def measure(
    measurement: Measurement,
    *,
    unblind: bool = False,
    systematics: bool = True,
    **options: Unpack[MeasureOptions],
) -> Result:
    """Fits the samples of a measurement, and finds its systematic errors.

    `measurement` is the path of a measurement file, or a dictionary of its keys, in which a
    data frame may stand for files and a `Model` for a model file. Keywords replace its keys.
    """
    check_keywords("measure", options, MeasureOptions)
    description, settings = Description(measurement), fitting_keywords(options)

    def fit(run: _native.Run, **more: object) -> Delivered:
        fitting = fitting_of(settings | more)
        return run.measure(description.handle(), fitting, unblind, systematics)

    return reported(with_calibration(fit, {**options, "measurement": description}))


def write_example(
    folder: Path, *, seed: Count = 1, force: bool = False, **options: Unpack[Running]
) -> pathlib.Path:
    """Writes a complete mock measurement into `folder`, and returns the path of its file."""
    check_keywords("write_example", options, Running)
    with running(options) as run:
        return run.write_example(folder, whole("seed", seed), force)


def significance(
    luminosity: ArrayLike | None = None,
    *,
    events_per_fb: float | None = None,
    plain_toys: Count = 0,
    search: bool = True,
    **options: Unpack[SignificanceOptions],
) -> Result:
    """The median significance against the `reference` at each luminosity in 1/fb, from toys.

    With `search`, it also finds the luminosities that give 3σ and 5σ.
    """
    check_keywords("significance", options, SignificanceOptions)
    given = described({**options, "calibrate": True})
    settings = fitting_keywords(given)
    scanning = for_library(
        {
            "luminosities": luminosity,
            "events_per_fb": events_per_fb,
            "plain_toys": plain_toys,
            "search": search,
            "in_rounds": options.get("client") is not None,
        }
    )

    def scan(run: _native.Run, **more: object) -> Delivered:
        return run.significance(scanning, fitting_of(settings | more))

    return reported(with_calibration(scan, given, _native.MOST_ROUNDS))
