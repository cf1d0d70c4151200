"""Writes tests/reference/iminuit_cases.json: iminuit's answers for the tests of the minimiser."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import iminuit
import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

TIMES = np.arange(8) * 0.5
COUNTS = np.array([31.0, 17.0, 15.0, 6.0, 7.0, 2.0, 4.0, 3.0])
# Neighbouring points are correlated by one half.
COVARIANCE = 4.0 * 0.5 ** np.abs(np.subtract.outer(np.arange(8), np.arange(8)))


def decay(x: Vector) -> Vector:
    return np.asarray(x[0] * np.exp(-x[1] * TIMES) + x[2])


def correlated(x: Vector) -> float:
    residuals = decay(x) - COUNTS
    return float(residuals @ np.linalg.solve(COVARIANCE, residuals))


def poisson(x: Vector) -> float:
    mean = np.maximum(decay(x), 1e-9)
    return float(2 * np.sum(mean - COUNTS + COUNTS * np.log(COUNTS / mean)))


def by_area(x: Vector) -> float:
    """The correlated fit with the area x0/x1 as its first parameter."""
    return correlated(np.array([x[0] * x[1], x[1], x[2]]))


def rosenbrock(x: Vector) -> float:
    return float(10 * (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2)


def solve(
    cost: Callable[[Vector], float], start: list[float], floor: float | None = None
) -> dict[str, Any]:
    fit = iminuit.Minuit(cost, np.array(start))
    fit.errordef, fit.strategy, fit.tol = 1.0, 2, 1e-5
    if floor is not None:
        fit.limits[2] = (floor, None)
    fit.migrad().hesse().minos()
    assert fit.valid
    ends = [
        [
            None if error.at_lower_limit else value + error.lower,
            None if error.at_upper_limit else value + error.upper,
        ]
        for value, error in zip(fit.values, fit.merrors.values(), strict=True)
    ]
    return {
        "start": start,
        "x": list(fit.values),
        "value": fit.fval,
        "covariance": np.array(fit.covariance).tolist(),
        "minos": ends,
        "contour": np.round(fit.mncontour(0, 1, cl=0.682689492, size=24), 7).tolist(),
    }


def main() -> None:
    cases = {
        "correlated": solve(correlated, [10.0, 0.5, 0.0]),
        "poisson": solve(poisson, [10.0, 0.5, 1.0]),
        "bounded": solve(correlated, [10.0, 0.5, 5.0], floor=3.5),
        "by_area": solve(by_area, [20.0, 1.0, 1.0]),
        "rosenbrock": solve(rosenbrock, [-1.2, 1.0]),
    }
    lines = [f'"{name}": {json.dumps(case)}' for name, case in cases.items()]
    lines.insert(0, f'"source": "iminuit {iminuit.__version__}"')
    path = Path(__file__).parent.parent / "reference" / "iminuit_cases.json"
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
