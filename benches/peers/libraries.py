"""The jobs of laddu, EvtGen, NumPy and iminuit. Only their inner work is timed."""

import importlib
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import rival_physics as physics
from rival_physics import Vector
from timing import Job, note

# Loaded by name, because mypy cannot parse laddu's stubs and iminuit declares no types.
laddu, iminuit = map(importlib.import_module, ["laddu", "iminuit"])

REFERENCE = Path(__file__).parents[2] / "tests" / "reference"


def laddu_channel() -> Any:
    """B → (Dπ)(eν). laddu stops at a proposal that is closed, so m(eν) ends at M_B − 2.3 GeV."""
    particles, highest = laddu.particles, physics.MASS_MAX
    at_rest = laddu.InitialMomentum.momentum([0, 0, 0])
    hadrons = laddu.MassProposal(physics.THRESHOLD + 1e-5, high=highest)
    leptons = laddu.MassProposal(1e-3, high=physics.B_MASS - highest)
    edges = [
        laddu.Edge(
            "B", particle=particles.B_MINUS, output=False, initial_momentum=at_rest
        ),
        laddu.Edge("hadrons", output=False, mass_proposal=hadrons),
        laddu.Edge("leptons", output=False, mass_proposal=leptons),
        laddu.Edge("D", p4="D", particle=particles.D_PLUS),
        laddu.Edge("pi", p4="pi", particle=particles.PI_MINUS),
        laddu.Edge("e", p4="e", particle=particles.ELECTRON),
        laddu.Edge("nu", p4="nu", particle=laddu.Particle("nu", mass=0.0)),
    ]
    decays = {
        "B": ["hadrons", "leptons"],
        "hadrons": ["D", "pi"],
        "leptons": ["e", "nu"],
    }
    isotropic = laddu.VertexProposal.isotropic()
    vertices = [
        laddu.Vertex(parent, incoming=[parent], outgoing=products, generation=isotropic)
        for parent, products in decays.items()
    ]
    return laddu.Channel("B to D pi e nu", edges=edges, vertices=vertices)


def laddu_decays(events: int) -> list[Job]:
    """laddu at the best settings that we found, and at its defaults."""
    channel = laddu_channel()
    resonance = laddu.breit_wigner(channel.s("hadrons"), mass=2.105, width=0.204)
    generator, model = laddu.Generator(channel), laddu.Model(resonance.norm_sqr())
    serial = laddu.Execution("cpu", threads=1)
    _, pilot = generator.weighted(50_000, model=model, execution=serial)

    def job(name: str, events: int, **settings: object) -> Job:
        def run() -> None:
            generator.unweighted(events, model, execution=serial, **settings)

        return Job(name, events, "events", run)

    envelope = 1.02 * pilot.maximum_weight
    # Room for the output, and for chunks that are small enough to stay in the cache.
    memory = 128 * events + 4_000_000
    return [
        job("laddu, envelope given", events, max_weight=envelope, memory=memory),
        job("laddu, default settings", events // 4),
    ]


def evtgen_decays(driver: str, particle_table: str, events: int) -> Job:
    decay_file = str(Path(__file__).with_name("evtgen.dec"))

    def run() -> float:
        command = [driver, decay_file, particle_table, str(events)]
        output = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds, in_range = output.stdout.split()[-2:]
        note(f"  EvtGen: {int(in_range) / events:.1%} of its events lie below 2.3 GeV")
        return float(seconds)

    return Job("EvtGen, `GOITY_ROBERTS` at all masses", events, "events", run)


def cell_probabilities() -> Vector:
    table = np.loadtxt(REFERENCE / "cells_default.csv", delimiter=",", skiprows=1)
    return np.asarray(table[:, 2:].ravel() / table[:, 2:].sum())


def numpy_bootstrap(events: int, replicas: int) -> Job:
    random = np.random.default_rng(1)
    counts = random.multinomial(events, cell_probabilities())
    # With the events sorted by cell, one `reduceat` sums a replica.
    starts = np.cumsum(counts) - counts

    def run() -> None:
        for _ in range(replicas):
            np.add.reduceat(random.poisson(1.0, events), starts)

    return Job("NumPy, Poisson bootstrap", replicas, "replicas", run)


def iminuit_fits(fits: int) -> Job:
    """Fits 1/K = (α − βs + γs²)/E_π to six phases with Gaussian errors of the size that 2/ab gives."""
    table = np.genfromtxt(
        REFERENCE / "asymmetries_default.csv", delimiter=",", names=True
    )
    errors = np.radians(table["error_400_events_deg"]) * np.sqrt(772 / 2000)
    mass = (table["m_lo"] + table["m_hi"]) / 2
    (heavy, light), s = physics.CHARGED, mass**2
    loop = physics.sigma0(physics.CHARGED, s)
    # cot δ₀ is linear in the parameters. Measuring s from its mean decorrelates them.
    constant = 2 * mass / (s + light**2 - heavy**2) / loop.imag / 1000
    slope, offset = constant * (s - s.mean()), loop.real / loop.imag
    bend = slope * (s - s.mean())

    def phases(alpha: float, beta: float, gamma: float) -> Vector:
        cotangent: Vector = alpha * constant - beta * slope + gamma * bend - offset
        return np.arctan2(1.0, cotangent)

    truth = np.array([4.892717 - s.mean(), 1.0, 0.0]) * 1000 / 24.08655**2
    toys = np.random.default_rng(1).normal(phases(*truth), errors, (fits, len(mass)))

    def fit(toy: Vector) -> bool:
        def chi2(alpha: float, beta: float, gamma: float) -> float:
            pulls = (phases(alpha, beta, gamma) - toy) / errors
            return float(pulls @ pulls)

        minuit = iminuit.Minuit(chi2, *truth).migrad()
        return bool(minuit.valid and minuit.minos().valid)

    def run() -> None:
        if (failed := sum(not fit(toy) for toy in toys)) > 0:
            note(f"  iminuit: {failed} of {fits} fits did not converge")

    return Job("iminuit, Migrad and Minos of one fit", fits, "fits", run)
