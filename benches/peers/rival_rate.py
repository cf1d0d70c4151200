"""One trial of the rival sampler in f32, for Numba to compile and for NumPy to bound."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import rival_physics
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
# A number in a kernel, and an array when the envelope is built.
Real = Any

f32 = np.float32
HALF, ONE, TWO = f32(0.5), f32(1), f32(2)
ROOT_2, ROOT_6, ROOT_3_2 = f32(2**0.5), f32(6**0.5), f32(1.5**0.5)
B_MASS = f32(rival_physics.B_MASS)
PER_SPLITTING = f32(1 / (rival_physics.B_MASS**2 - rival_physics.D_STAR_MASS**2))
Q2_SCALE = f32(1 / 5.4)
NUMBA_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}


def inlined(function: Function) -> Function:
    """Leaves a plain Python function, which a Numba kernel can also inline."""
    register_jitable(forceinline=True, **NUMBA_OPTIONS)(function)
    return function


def fit_form_factors() -> list[tuple[np.float32, ...]]:
    x = np.cos(np.linspace(0, np.pi, 6))
    exact = rival_physics.form_factors((x + 1) / float(Q2_SCALE))
    return [tuple(np.polyfit(x, row, 5).astype(f32)) for row in exact]


G, F, F1, S_POLE = fit_form_factors()
SINE = tuple(map(f32, [-1 / 39916800, 1 / 362880, -1 / 5040, 1 / 120, -1 / 6, 1]))
COSINE = tuple(map(f32, [-1 / 3628800, 1 / 40320, -1 / 720, 1 / 24, -1 / 2, 1]))


@inlined
def quintic(c: tuple[np.float32, ...], x: Real) -> Real:
    return ((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5]


@inlined
def image_weights(
    at_mass: tuple[Real, Real, Real, Real],
    u: Real,
    cos_theta: Real,
    cos_l: Real,
    half_turns: Real,
) -> tuple[Real, Real, Real, Real]:
    """The rate at a point, and under cosθ → −cosθ, χ → χ + π and both.

    `at_mass` holds the mass and the line shapes: Re A₀, Im A₀ and A₁, with the phase of A₁ taken
    out. q² is q²max u (2 − u), and χ is π `half_turns`.
    """
    mass, s_real, s_imaginary, p = at_mass
    gap, rest = B_MASS - mass, ONE - u
    q2_max, root_q2 = gap * gap, gap * np.sqrt(u * (TWO - u))
    root_kallen = rest * gap * np.sqrt(f32(4) * B_MASS * mass + q2_max * rest * rest)
    x = q2_max * u * (TWO - u) * Q2_SCALE - ONE
    f, g = quintic(F, x), HALF * root_kallen * quintic(G, x)
    plus, minus = (ONE - cos_l) * (f - g), (ONE + cos_l) * (f + g)

    angle = (HALF - half_turns) * f32(np.pi)
    cos_chi = angle * quintic(SINE, angle * angle)
    sin_chi = quintic(COSINE, angle * angle)
    sin_l = np.sqrt((ONE - cos_l) * (ONE + cos_l))
    sin_theta = np.sqrt((ONE - cos_theta) * (ONE + cos_theta))

    s_wave = -ROOT_2 * sin_l * root_kallen * quintic(S_POLE, x)
    h0 = quintic(F1, x) * gap * (B_MASS + mass) * PER_SPLITTING
    odd = -ROOT_6 * sin_l * cos_theta * p * h0
    across = ROOT_3_2 * sin_theta * p * root_q2
    across_real = across * (plus - minus) * cos_chi
    across_imaginary = across * (plus + minus) * sin_chi
    real, turned_real = s_wave * s_real + across_real, s_wave * s_real - across_real
    imaginary = (s_wave * s_imaginary + across_imaginary) ** 2
    turned_imaginary = (s_wave * s_imaginary - across_imaginary) ** 2
    size = root_kallen * rest
    return (
        size * ((real + odd) ** 2 + imaginary),
        size * ((real - odd) ** 2 + imaginary),
        size * ((turned_real + odd) ** 2 + turned_imaginary),
        size * ((turned_real - odd) ** 2 + turned_imaginary),
    )
