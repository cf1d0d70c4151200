"""The default model in NumPy, for the rival sampler: B⁻ → D⁺π⁻ℓν with S and P waves, in GeV.

Nothing here is timed or computed by semilep, so the two samplers also check each other.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]
Complex = NDArray[np.complex128]
Pair = tuple[float, float]

B_MASS, D_STAR_MASS = 5.27941, 2.00686
CHARGED: Pair = (1.86966, 0.13957039)
NEUTRAL: Pair = (1.86484, 0.1349768)
KAON_MASS, ETA_MASS = 0.49564, 0.54786
THRESHOLD, MASS_MAX = sum(CHARGED), 2.3
S_WAVE_BRANCHING_FRACTION = 0.68e-3


def momentum_squared(pair: Pair, s: Vector) -> Vector:
    return (s - sum(pair) ** 2) * (s - (pair[0] - pair[1]) ** 2) / (4 * s)


def sigma0(pair: Pair, at: ArrayLike) -> Complex:
    """The S-wave loop function, which vanishes at threshold."""
    (heavy, light), s = pair, np.asarray(at, np.complex128) + 1e-30j
    upper, lower = (heavy + light) ** 2, (heavy - light) ** 2
    u, v = np.sqrt(upper - s), np.sqrt(lower - s)
    cut = 2 * u * v / s * np.log((u + v) / (2 * np.sqrt(heavy * light)))
    unequal = (heavy**2 - light**2) * (1 / s - 1 / upper) * np.log(heavy / light)
    return np.asarray((cut - unequal) / (16 * np.pi**2))


def sigma1(pair: Pair, s: Vector) -> Complex:
    """The P-wave loop function, with poles where k² = −q₀² (Du et al., Eq. 18)."""
    upper, lower = sum(pair) ** 2, (pair[0] - pair[1]) ** 2
    s1, s2 = np.roots([1, 4 * 0.25**2 - upper - lower, upper * lower])
    total = sigma0(pair, s) * (s - lower) / ((s - s1) * (s - s2))
    for pole, other in (s1, s2), (s2, s1):
        total += sigma0(pair, pole) * (pole - lower) / ((pole - s) * (pole - other))
    return np.asarray((s - upper) * total)


def chiral_potential(first: Pair, second: Pair, c: list[float], s: Vector) -> Vector:
    """The S-wave potential of arXiv:1208.4535, for the coefficients C_LO, C₀, C₁, C₂₄, C₃₅."""
    (e1, e2), (e3, e4) = (
        ((s + split) / (2 * np.sqrt(s)), (s - split) / (2 * np.sqrt(s)))
        for split in (heavy**2 - light**2 for heavy, light in (first, second))
    )
    u = first[0] ** 2 + second[1] ** 2 - 2 * e1 * e4
    k2_in, k2_out = momentum_squared(first, s), momentum_squared(second, s)
    direct = (e1 * e2 + k2_in) * (e3 * e4 + k2_out)
    crossed = e1 * e2 * e3 * e4 + k2_in * k2_out / 3
    x = (direct + crossed) / 1.9178**2 - 2 * e2 * e4
    h24, h35 = -0.2 * e2 * e4 - 0.32 * x, 0.25 * e2 * e4 - 1.88 * x
    contact = -4 * c[1] * 0.014 + 2 * c[2] * 0.42 - 2 * c[3] * h24 + 2 * c[4] * h35
    return np.asarray((c[0] * (s - u) / 4 + contact) / 0.09221**2)


def s_wave_shape(mass: Vector) -> Complex:
    """√ρ F_S from the coupled channels Dπ, Dη and D_s K̄ (Du et al., Eq. 10), not normalised."""
    s, root6 = mass**2, 6**0.5
    pairs = [CHARGED, (CHARGED[0], ETA_MASS), (1.96835, KAON_MASS)]
    pion, eta, kaon = (light**2 for _, light in pairs)
    coefficients: dict[tuple[int, int], list[float]] = {
        (0, 0): [-2, pion, -pion, 1, 1],
        (1, 1): [0, eta, -pion / 3, 1, 1 / 3],
        (2, 2): [-1, kaon, -kaon, 1, 1],
        (0, 1): [0, 0, -pion, 0, 1],
        (0, 2): [-root6 / 2, 0, -root6 * (kaon + pion) / 4, 0, root6 / 2],
        (1, 2): [-root6 / 2, 0, (5 * kaon - 3 * pion) / (2 * root6), 0, -1 / root6],
    }
    v, g = np.zeros((2, *s.shape, 3, 3), np.complex128)
    for (i, j), c in coefficients.items():
        v[..., i, j] = v[..., j, i] = chiral_potential(pairs[i], pairs[j], c, s)
    for i, (heavy, light) in enumerate(pairs):
        logarithms = np.log(heavy) + light / (heavy + light) * np.log(light / heavy)
        g[..., i, i] = (2 * logarithms - 1.88) / (16 * np.pi**2) - sigma0(pairs[i], s)
    t = -np.linalg.solve(np.eye(3) - v @ g, v)
    rho = np.sqrt(np.abs(momentum_squared(CHARGED, s))) / (8 * np.pi * mass)
    return np.asarray(np.sqrt(rho) * (t[..., 0, :] @ [1.5**0.5, 1 / root6, 1]))


def p_wave_shape(mass: Vector) -> Complex:
    """The D* tail (Du et al., Eqs. 20 and 21), with g*² and the norm that the D* widths give."""
    coupling, norm, radiative_width = 6.02273, 1.015850, 19.6e-6

    def self_energy(s: Vector) -> Complex:
        return coupling * (sigma1(CHARGED, s) + 0.5 * sigma1(NEUTRAL, s))

    s, peak = mass**2, np.asarray(D_STAR_MASS**2)
    shift = self_energy(s) - self_energy(peak).real
    denominator = peak - s - 1j * D_STAR_MASS * radiative_width - shift
    decay = np.sqrt(coupling * np.abs(sigma1(CHARGED, s).imag) / np.pi)
    return np.asarray(norm * decay / denominator)


def form_factors(q2: Vector) -> Vector:
    """Rows g, f and F₁ of Fermilab/MILC (arXiv:2105.14019), and the S wave's pole."""
    b, v = 5.280, 2.010
    r, w = v / b, (b * b + v * v - q2) / (2 * b * v)

    def series(z: Vector, x: list[float], poles: list[float], outer: Vector) -> Vector:
        above, span = np.sqrt((b + v) ** 2 - np.square(poles)), np.sqrt(4 * b * v)
        zeros = (above - span) / (above + span)
        blaschke = np.prod([(z - zero) / (1 - z * zero) for zero in zeros], axis=0)
        d = (1 + r) * (1 - z) + 2 * np.sqrt(r) * (1 + z)
        return np.asarray(np.polyval(x[::-1], z) * d**4 / (blaschke * outer))

    z = (np.sqrt(w + 1) - 2**0.5) / (np.sqrt(w + 1) + 2**0.5)
    vector, axial = [6.329, 6.920, 7.020], [6.739, 6.750, 7.145, 7.150]
    outer_g = 16 * r * r * np.sqrt(2.6 / (3 * np.pi * 5.131e-4)) * (1 + z) ** 2
    outer_f = 4 * r / b**2 * np.sqrt(2.6 / (3 * np.pi * 3.894e-4)) * (1 + z)
    outer_f *= (1 - z) ** 1.5
    # φ of F₁ is that of f times this, so F₁ = (M_B − M_V) f at z = 0 fixes c₀.
    to_f1 = (1 - z) / (2**0.5 * b * ((1 + r) * (1 - z) + 2 * np.sqrt(r) * (1 + z)))
    x_g = [0.03303196107694, -0.15520408224781, -0.12286241446365]
    x_f = [0.01229156458341, -0.00319060129058, 0.06767236123957]
    c0 = x_f[0] * (1 - r) / (2**0.5 * (1 + r**0.5) ** 2)
    x_f1 = [c0, -0.00577892781656, -0.01260667388828]
    return np.array(
        [
            series(z, x_g, vector, outer_g / np.sqrt(1 - z)),
            series(z, x_f, axial, outer_f),
            series(z, x_f1, axial, outer_f * to_f1),
            1 / (1 - q2 / 6.739**2),
        ]
    )


def s_wave_norm() -> float:
    nodes, weights = np.polynomial.legendre.leggauss(64)
    x, dx = (nodes + 1) / 2, weights / 2
    span = MASS_MAX - THRESHOLD
    mass, d_mass = THRESHOLD + span * x * x, 2 * span * x * dx
    q2_max = (B_MASS - mass[:, None]) ** 2
    q2, d_q2 = q2_max * x * (2 - x), q2_max * 2 * (1 - x) * dx
    kallen = (q2_max - q2) * ((B_MASS + mass[:, None]) ** 2 - q2)
    over_q2 = np.sum(kallen**1.5 * form_factors(q2)[3] ** 2 * d_q2, axis=1)
    integral = np.sum(np.abs(s_wave_shape(mass)) ** 2 * mass * over_q2 * d_mass)
    lifetime, fermi = 1.637e-12 / 6.582119569e-25, 1.1663788e-5 * 1.0066 * 0.0417
    size = lifetime * fermi**2 / (96 * np.pi**3 * B_MASS**3)
    return float(np.sqrt(S_WAVE_BRANCHING_FRACTION / (size * integral)))
