"""The work around a fit: looking into files, joining them, reweighting and normalising."""

import os
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from . import _native
from ._data import (
    Data,
    Path,
    is_table,
    numeric_columns,
    own_model,
    path_list,
    source_of,
)
from ._errors import InputError
from ._model import Model, handle_of
from ._options import Reading, Reporting, check_keywords, for_library, running
from ._result import Result, reported, result_of

_ONE_THREAD = {"backend": "cpu", "threads": 1}
_SPECTRUM_COLUMNS = ("lo", "hi", "value", "error")


class ReweightOptions(Reading, total=False):
    threads: int | None
    progress: bool


def inspect(path: Path, *, table: str | None = None) -> Result:
    """A file's tables and columns, with the range and mean of each column of numbers."""
    with running(_ONE_THREAD) as run:
        return result_of(run.inspect(path, table))


def merge(files: Path | Sequence[Path], output: Path, *, force: bool = False) -> Result:
    """Joins shards of events or of toys, given in any order, into the file `output`."""
    with running({"backend": "cpu"}) as run:
        return result_of(run.merge(path_list("files", files), output, force))


def reweight(
    data: Data,
    output: Path | None = None,
    *,
    model: Model | None = None,
    from_model: Model | None = None,
    from_phase_space: bool = False,
    from_density: str | None = None,
    from_generator_level: Data | None = None,
    form_factor_variations: bool = False,
    keep_luminosity: bool = False,
    force: bool = False,
    **options: Unpack[ReweightOptions],
) -> Result:
    """Weights a sample so that it follows `model`, which by default is its own.

    One of the keywords `from_…` says how it was generated, unless it knows its own model.
    The result's `weights` is a dictionary of arrays, with an entry for each row that is
    read. With an `output`, the sample and its weights go to that file instead.
    """
    check_keywords("reweight", options, ReweightOptions)
    origins: list[_native.Model | _native.Source | str] = [
        *([] if from_model is None else [handle_of(from_model, "from_model")]),
        *(["phase-space"] if from_phase_space else []),
        *([] if from_density is None else [f"column:{from_density}"]),
        *(
            []
            if from_generator_level is None
            else [source_of(from_generator_level, {})]
        ),
    ]
    if len(origins) > 1:
        raise InputError(
            "give only one of `from_model`, `from_phase_space`, `from_generator_level` and `from_density`"
        )
    weighting = {
        "form_factor_variations": form_factor_variations,
        "keep_luminosity": keep_luminosity,
    }
    source = source_of(data, for_library(options, Reading))
    if model is None and (of_sample := own_model(data, source)) is not None:
        model = of_sample.replace(interference=True)
    with running({**options, "backend": "cpu"}) as run:
        shown, weights = run.reweight(
            source,
            (
                origins[0] if origins else None,
                handle_of(model),
            ),
            for_library(weighting),
            None if output is None else (output, force),
        )
    return result_of(shown, weights=dict(weights) or None)


def spectrum(
    data: Data | None = None,
    *,
    total: float | None = None,
    yields: bool = False,
    fix_d_wave: bool = False,
    observed: float | None = None,
    observed_error: float | None = None,
    observed_range: tuple[float, float] | None = None,
    model: Model | None = None,
    **options: Unpack[Reporting],
) -> Result:
    """Fits the S- and D-wave branching fractions to a binned Dπ mass spectrum.

    `data` is a file or a table with the columns `lo`, `hi`, `value` and `error`, and `total`
    is the branching fraction of all its bins. The default is Belle's spectrum of the charged B.
    """
    check_keywords("spectrum", options, Reporting)
    if yields and data is None:
        raise InputError("`yields` needs a spectrum of your own")
    if observed_error is not None and observed is None:
        raise InputError("`observed_error` needs `observed`")
    bins = data if isinstance(data, str | os.PathLike | None) else _rows_of(data)
    normalising = {
        "fix_d_wave": fix_d_wave,
        "observed": observed,
        "observed_error": observed_error,
        "observed_range": observed_range,
    }
    with running({**options, **_ONE_THREAD}) as run:
        fit = run.spectrum(
            (bins, total, yields), handle_of(model), for_library(normalising)
        )
    return reported(fit)


def _rows_of(table: Data) -> Any:
    if not is_table(table):
        raise TypeError(
            f"a spectrum must be a path or a table, not {type(table).__name__}"
        )
    columns = dict(numeric_columns(table, {}, strict=False))
    for name in _SPECTRUM_COLUMNS:
        if name not in columns or len(columns[name]) != len(columns["lo"]):
            raise InputError(
                f"the spectrum needs a column `{name}` with a number for each bin"
            )
    return np.column_stack([columns[name] for name in _SPECTRUM_COLUMNS]).tolist()
