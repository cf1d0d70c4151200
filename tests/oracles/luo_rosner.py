"""Prints the fits to CLEO's spectrum that tests/suite/b_to_pi.rs expects. It needs SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq, least_squares

Function = Callable[..., Any]
M_B, M_STAR, M_PI, F_PI, V_UD = 5.2794, 5.325, 0.13957, 0.1307, 0.974912
# In units of 1e-6 for |V_ub| in 1e-3.
FACTOR = 1.537e-12 / 6.582119569e-25 * 1.16639e-5**2 / (24 * np.pi**3)
EDGES = [0, 8, 16, (M_B - M_PI) ** 2]
# Eq. 8 of Luo and Rosner, and the other errors of CLEO, Phys. Rev. D 68, 072003.
VALUES, STATISTICAL = np.array([43.1, 65.1, 24.5]), np.array([10.6, 10.5, 9.4])
OTHERS = np.array([[5, 0.4, 1], [7, 1, 3], [4, 1, 3]])
ALL = np.hypot(STATISTICAL, np.linalg.norm(OTHERS, axis=1))
LATTICE_Q2 = np.array([17.23, 18.27, 19.32, 20.35, 21.39, 22.41, 23.42])
LATTICE = np.array([1.13, 1.36, 1.59, 1.72, 1.84, 1.96, 2.10])


def equation_7(q2: Any, f0: float, a: float) -> Any:
    return f0 * (1 + a * q2 / M_STAR**2) / (1 - q2 / M_STAR**2)


def equation_5(q2: Any, f0: float, alpha: float) -> Any:
    return f0 / (1 - q2 / M_STAR**2) / (1 - alpha * q2 / M_STAR**2)


def rate(q2: float, x: Any, shape: Function) -> Any:
    energy = (M_B**2 + M_PI**2 - q2) / (2 * M_B)
    return FACTOR * (x[0] * shape(q2, *x[1:])) ** 2 * max(energy**2 - M_PI**2, 0) ** 1.5


def b_tree(x: Any) -> Any:
    return 6 * (np.pi * F_PI * V_UD) ** 2 * rate(M_PI**2, x, equation_7)


def pulls(
    x: Any, errors: Any, lattice: bool = False, shape: Function = equation_7
) -> Any:
    bins = [quad(rate, *EDGES[at : at + 2], (x, shape))[0] for at in range(3)]
    points = (shape(LATTICE_Q2, *x[1:]) / LATTICE - 1) / 0.2 if lattice else []
    return np.array([*(bins - VALUES) / errors, (x[0] - 4.11) / 0.61, *points])


def minimum(residuals: Function, start: Any = (4, 0.2, 0.5)) -> tuple[Any, float, Any]:
    found = least_squares(residuals, start, xtol=1e-13, ftol=1e-13)
    return found.x, 2 * found.cost, found.jac


def with_errors(quantity: Function, residuals: Function) -> Any:
    """The value, and how far it moves up and down for Δχ² = 1."""
    best, chi2, _ = minimum(residuals)

    def excess(value: float) -> float:
        held = minimum(lambda x: [*residuals(x), 1e3 * (quantity(x) - value)], best)
        return held[1] - chi2 - 1

    value = quantity(best)
    up, down = (brentq(excess, value, value * far, xtol=1e-5) for far in (2.5, 0.2))
    return np.round([value, up - value, value - down], 4)


for name, errors in [("statistical errors", STATISTICAL), ("all errors", ALL)]:
    print(name, errors)
    print(" at the printed fit", sum(pulls([3.62, 0.23, 1.14], errors)[:3] ** 2))
    print(" Eq. 5", minimum(lambda x, e=errors: pulls(x, e, shape=equation_5))[1])
    for lattice in [False, True]:

        def residuals(x: Any, errors: Any = errors, lattice: bool = lattice) -> Any:
            return pulls(x, errors, lattice)

        best, chi2, jacobian = minimum(residuals)
        error = np.linalg.inv(jacobian.T @ jacobian)[0, 0] ** 0.5
        print(f" lattice {lattice}: {best}, error of |Vub| {error:.3f}, χ² {chi2:.3f}")
        print("  |Vub|", with_errors(lambda x: x[0], residuals))
        print("  a", with_errors(lambda x: x[2], residuals))
        print("  B_tree", with_errors(b_tree, residuals))
