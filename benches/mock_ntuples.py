"""Mock ntuples for the method `folded`, from a detector written in NumPy.

Only the true events come from semilep. The detector, the backgrounds and the phases that a fit should
find share no code with it.
"""

import os
import sys

sys.path.append(os.path.join(os.path.dirname(__file__), "peers"))

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import rival_physics as physics
from rival_physics import B_MASS, THRESHOLD, Vector

D_MASS, PION_MASS = 1.86966, 0.13957039
VARIABLES = ["q2", "m_dpi", "cos_theta", "cos_theta_l", "chi"]
TRUTH = ",".join(f"{name}=mc_{name}" for name in VARIABLES)
EDGES = np.linspace(2.0, 2.3, 7)
# The K matrix whose pole is the PDG's D0*(2300).
M_R, G0, POLE = 2.376356, 13.02482, "2.343,0.229"
PDG = ("s_wave.shape=k-matrix", f"s_wave.m_r={M_R}", f"s_wave.g0={G0}")
# Two terms hold that truth, so a fit with these flags tests the templates alone.
FLAGS = "--no-systematics", "--nominal", "--form=k-matrix:2"
HEAVIEST = 2.36
BACKGROUNDS = "peaking", "flat"
# Of q², the mass, the two cosines and χ. A tenth of the events have 2.5 times as much.
RESOLUTION = np.array([0.3, 0.004, 0.06, 0.06, 0.18])[:, None]


def dot(a: Vector, b: Vector) -> Vector:
    return np.asarray(np.einsum("in,in->n", a, b))


def unit(a: Vector) -> Vector:
    return np.asarray(a / np.sqrt(dot(a, a)))


def boosted(p: Vector, velocity: Vector) -> Vector:
    gamma = 1 / np.sqrt(1 - dot(velocity, velocity))
    along = dot(velocity, p[1:])
    shift = gamma * gamma / (1 + gamma) * along + gamma * p[0]
    return np.vstack([gamma * (p[0] + along), p[1:] + shift * velocity])


def four_vectors(events: Vector) -> tuple[Vector, Vector, Vector]:
    """The D, the pion and a massless lepton in the B frame, with the Dπ system along z."""
    q2, mass, x, c, chi = events
    energy = (B_MASS**2 + mass**2 - q2) / (2 * B_MASS)
    recoil = np.sqrt(np.maximum(energy**2 - mass**2, 1e-12))
    k = np.sqrt(np.maximum(physics.momentum_squared((D_MASS, PION_MASS), mass**2), 0))
    zero, across = np.zeros_like(q2), np.sqrt(1 - x * x)
    d = k * np.array([across * np.cos(chi), across * np.sin(chi), x])
    hadrons = np.array([zero, zero, recoil / energy])
    root = np.sqrt(np.maximum(q2, 1e-6))
    lepton = root / 2 * np.array([zero + 1, np.sqrt(1 - c * c), zero, -c])
    return (
        boosted(np.vstack([np.hypot(k, D_MASS), d]), hadrons),
        boosted(np.vstack([np.hypot(k, PION_MASS), -d]), hadrons),
        boosted(lepton, np.array([zero, zero, -recoil / np.hypot(recoil, root)])),
    )


def variables(d: Vector, pion: Vector, lepton: Vector) -> Vector:
    hadrons = d + pion
    leptons = np.vstack([B_MASS - hadrons[0], -hadrons[1:]])
    q2 = np.maximum(leptons[0] ** 2 - dot(leptons[1:], leptons[1:]), 1e-6)
    axis = unit(hadrons[1:])
    d = unit(boosted(d, -hadrons[1:] / hadrons[0])[1:])
    speed = -leptons[1:] / np.sqrt(q2 + dot(leptons[1:], leptons[1:]))
    lepton = unit(boosted(lepton, speed)[1:])
    sine = dot(axis, np.cross(lepton, d, axis=0))
    cosine = dot(lepton, d) - dot(axis, lepton) * dot(axis, d)
    mass = np.sqrt(hadrons[0] ** 2 - dot(hadrons[1:], hadrons[1:]))
    return np.array(
        [q2, mass, dot(axis, d), -dot(axis, lepton), np.arctan2(sine, cosine)]
    )


@dataclass
class Mock:
    semilep: str
    folder: Path
    seed: int
    # Only the B's direction is known, and half of the neutrinos are the wrong solution.
    hadron_collider: bool = False

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)

    def run(self, *arguments: object) -> str:
        command = [self.semilep, *map(str, arguments), "--backend=cpu", "--threads=1"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def generated(self, count: int, keys: tuple[str, ...]) -> Vector:
        path, seed = self.folder / "generated.h5", self.random.integers(2**62)
        settings = [f"--set={key}" for key in (*keys, f"mass_max={HEAVIEST}")]
        self.run(
            "generate", "-n", count, "-o", path, "--force", f"--seed={seed}", *settings
        )
        with h5py.File(path) as file:
            (self.folder / "generator.toml").write_text(file.attrs["model"], "utf-8")
            return np.array([file["events"][name][:] for name in VARIABLES], float)

    def detected(self, truth: Vector) -> tuple[Vector, Vector]:
        """The reconstructed and the true values of the events that are found."""
        particles = four_vectors(truth)
        pion, lepton = (np.sqrt(dot(p[1:], p[1:])) for p in particles[1:])
        found = (1 - np.exp(-((pion / 0.13) ** 2))) / (
            1 + np.exp((0.55 - lepton) / 0.12)
        )
        kept = self.random.random(len(found)) < found
        truth, count = truth[:, kept], int(kept.sum())
        seen = truth.copy()
        if self.hadron_collider:
            wrong = self.random.random(count) < 0.5
            d, pion, lepton = (p[:, kept][:, wrong] for p in particles)
            flight = unit(self.random.normal(size=(3, int(wrong.sum()))))
            # The other solution mirrors the visible momentum along the flight.
            speed = dot((d + pion + lepton)[1:], flight) / (d + pion + lepton)[0]
            velocity = -2 * speed / (1 + speed**2) * flight
            seen[:, wrong] = variables(
                *(boosted(p, velocity) for p in (d, pion, lepton))
            )
        tails = np.where(self.random.random(count) < 0.1, 2.5, 1)
        seen += RESOLUTION * tails * self.random.normal(size=seen.shape)
        seen[2:4], seen[4] = np.clip(seen[2:4], -1, 1), seen[4] % (2 * np.pi)
        return seen, truth

    def signal(self, count: int, keys: tuple[str, ...]) -> tuple[Vector, Vector]:
        """`count` events that are reconstructed within the mass bins."""
        seen, truth = self.detected(self.generated(int(2.6 * count) + 200, keys))
        inside = np.flatnonzero((seen[1] > EDGES[0]) & (seen[1] < EDGES[-1]))
        if len(inside) < count:
            raise RuntimeError(f"only {len(inside)} of {count} events were found")
        return seen[:, inside[:count]], truth[:, inside[:count]]

    def background(self, count: int, peaks: bool) -> Vector:
        """One that peaks in the last bin and at high q², or one that is soft and nearly flat."""
        draw = self.random
        rise = draw.beta(6, 1.5, count) if peaks else draw.beta(1.4, 1, count)
        mass = THRESHOLD + (EDGES[-1] - THRESHOLD) * rise
        q2 = (B_MASS - mass) ** 2 * draw.beta(2 if peaks else 1, 2, count)
        x = draw.uniform(-1, 1, count) if peaks else 2 * draw.beta(1.6, 1, count) - 1
        c = 2 * draw.beta(2, 1.3, count) - 1
        return np.array([q2, mass, x, c, draw.uniform(0, 2 * np.pi, count)])

    def write(self, name: str, seen: Vector, truth: Vector | None = None) -> Path:
        with h5py.File(self.folder / name, "w") as file:
            for index, variable in enumerate(VARIABLES):
                file[variable] = seen[index]
                if truth is not None:
                    file[f"mc_{variable}"] = truth[index]
        return self.folder / name

    def simulate(self, count: int, keys: tuple[str, ...] = ()) -> list[str]:
        """Writes a simulation, and returns the flags that give it to `analyze`."""
        path = self.write("simulation.h5", *self.signal(count, keys))
        model = self.folder / "generator.toml"
        return [
            f"--accepted={path}",
            f"--accepted-from={model}",
            f"--accepted-truth={TRUTH}",
        ]

    def result(self, *arguments: object) -> dict[str, Any]:
        return dict(json.loads(self.run(*arguments, "--json")))


def pdg_phases() -> Vector:
    """δ0 of the PDG's pole in degrees as each bin shows it, with the default model's weights."""
    phases = []
    for low, high in zip(np.maximum(EDGES[:-1], THRESHOLD), EDGES[1:], strict=True):
        mass = low + (high - low) * (np.arange(400) + 0.5) / 400
        q2 = (B_MASS - mass) ** 2 * (np.arange(200)[:, None] + 0.5) / 200
        _, f, _, pole = physics.form_factors(q2)
        kallen = ((B_MASS + mass) ** 2 - q2) * ((B_MASS - mass) ** 2 - q2)
        over_q2 = (kallen * pole * f * np.sqrt(q2)).sum(0) * (B_MASS - mass) ** 2 * mass
        weight = over_q2 * np.abs(
            physics.s_wave_shape(mass) * physics.p_wave_shape(mass)
        )
        energy = (mass**2 + PION_MASS**2 - D_MASS**2) / (2 * mass)
        k_matrix = energy * G0**2 / (M_R**2 - mass**2)
        amplitude = 1 / (1 / k_matrix - physics.sigma0((D_MASS, PION_MASS), mass**2))
        phases.append(
            np.angle((weight * amplitude / np.abs(amplitude)).sum(), deg=True)
        )
    return np.array(phases)


def phase_pulls(result: dict[str, Any], truth: Vector) -> Vector:
    found = np.array(
        [[own["delta0_deg"], own["delta0_error_deg"]] for own in result["bins"]]
    )
    return np.asarray(((found[:, 0] - truth + 90) % 180 - 90) / found[:, 1])


def described(mock: Mock, size: str, backgrounds: dict[str, str]) -> Path:
    """A measurement file for the mock's simulation. `backgrounds` has further keys for each name."""
    truth = ", ".join(f'{name} = "mc_{name}"' for name in VARIABLES)
    text = f"""reference = "{POLE}"
[[sample]]
{size}
luminosity_fb = 1000
chi_convention = "semilep"
[sample.simulation]
files = "simulation.h5"
generated_from = "generator.toml"
truth = {{ {truth} }}
"""
    for name, keys in backgrounds.items():
        text += f'[[sample.background]]\nname = "{name}"\nfiles = "{name}.h5"\n{keys}\n'
    (mock.folder / "measurement.toml").write_text(text, "utf-8")
    return mock.folder / "measurement.toml"


def measurement(
    mock: Mock, events: int, backgrounds: tuple[str, ...], keys: tuple[str, ...] = ()
) -> Path:
    """Data of the PDG's pole, with fresh simulation of ten times as many events from the default model.

    `keys` change that model. If any background is named, a quarter of the data are background of two
    kinds. The file has those that are named, each with a free yield.
    """
    data = [mock.signal(mock.random.poisson(events), PDG)[0]]
    for name in BACKGROUNDS if backgrounds else ():
        data.append(mock.background(mock.random.poisson(events / 6), name == "peaking"))
        mock.write(f"{name}.h5", mock.background(2 * events, name == "peaking"))
    mock.write("data.h5", np.hstack(data))
    mock.simulate(10 * events, keys)
    return described(mock, 'data = "data.h5"', dict.fromkeys(backgrounds, ""))


def projection(mock: Mock, events: float, level: float) -> Path:
    """A sample without data, with `level` background events for each signal event, known to a fifth."""
    each = level * events / len(BACKGROUNDS)
    keys = f"yield = {each}\nyield_error = {each / 5}"
    return described(
        mock, f"events = {events}", dict.fromkeys(BACKGROUNDS * (level > 0), keys)
    )
