"""EvtGen's own models as the simulation, with its HepMC file as the generator-level sample."""

import os

import h5py
import numpy as np
import pytest
from mock_ntuples import HEAVIEST, VARIABLES, Mock, phase_pulls
from program import result, run
from scipy import stats
from test_evtgen import DECAYS, simulate

DATA = 1500
CHARGED = (DECAYS / "cocktail.dec").read_text()
# The same for neutral mesons and muons, with PHOTOS and with the D* peak.
NEUTRAL = CHARGED
for old, new in [
    (
        "noPhotos",
        "yesPhotos\nAlias VectorBar D*-\nAlias Vector D*+\nChargeConj Vector VectorBar",
    ),
    ("anti-D_0*0", "D_0*-"),
    ("anti-D_2*0", "D_2*-"),
    ("*0", "*+"),
    ("B+ B-", "B0 anti-B0"),
    ("Decay B-", "Decay anti-B0\n0.003 Vector e- anti-nu_e ISGW2;"),
    (
        "CDecay B+",
        "CDecay B0\nDecay Vector\n1.0 D0 pi+ VSS;\nEnddecay\nCDecay VectorBar",
    ),
    ("D+ pi-", "D0 pi+"),
    ("e- anti-nu_e", "mu- anti-nu_mu"),
    ("Decay D+", "Decay D0"),
    ("Decay D-", "Decay anti-D0"),
]:
    NEUTRAL = NEUTRAL.replace(old, new)


def detected(mock, truth):
    """With a mass resolution of 1 MeV, which keeps the D* peak out of the bins."""
    seen, true = mock.detected(truth)
    seen[1] = true[1] + mock.random.normal(0, 0.001, seen.shape[1])
    return seen, true


@pytest.mark.parametrize(
    ("decays", "channel", "lepton", "events"),
    [(CHARGED, "D+pi-", "e", 80_000), (NEUTRAL, "D0pi+", "mu", 120_000)],
    ids=["charged", "neutral"],
)
def test_a_fit_finds_the_chiral_phases_and_its_branching_fraction(
    tmp_path, decays, channel, lepton, events
):
    mock, listing = (
        Mock(os.environ["SEMILEP"], tmp_path, 1),
        tmp_path / "cocktail.hepmc3",
    )
    (tmp_path / "cocktail.dec").write_text(decays)
    simulate(tmp_path / "cocktail.dec", events, 1, listing)
    run(
        "rate",
        f"{listing}:{channel}/all",
        "-o",
        tmp_path / "all.h5",
        f"--set=channel={channel}",
        f"--set=lepton={lepton}",
    )
    with h5py.File(tmp_path / "all.h5") as file:
        true = np.array([file["events"][name][:] for name in VARIABLES], float)
    mock.write("simulation.h5", *detected(mock, true[:, true[1] < HEAVIEST]))
    keys = f"channel={channel}", f"lepton={lepton}", "mass_min=2.015"
    mock.write("data.h5", detected(mock, mock.generated(DATA, keys))[0])
    whole, within = (
        result("model", *(f"--set={key}" for key in (*keys, end)))[
            "branching_fractions"
        ]
        for end in (f"mass_max={HEAVIEST}", "mass_min=2.02")
    )
    columns = ", ".join(f'{name} = "mc_{name}"' for name in VARIABLES)
    (tmp_path / "measurement.toml").write_text(f"""bins = [2.02, 2.12, 2.21, 2.3]
[[sample]]
channel = "{channel}"
lepton = "{lepton}"
data = "data.h5"
chi_convention = "semilep"
parents = {DATA / whole["total"]}
[sample.simulation]
files = "simulation.h5"
generator_level = "cocktail.hepmc3"
generated = {true.shape[1]}
truth = {{ {columns} }}
""")
    found = result(
        "measure", tmp_path / "measurement.toml", "--nominal", "--no-systematics"
    )
    pulls = phase_pulls(
        found, np.array([each["model_delta0_deg"] for each in found["bins"]])
    )
    fraction = found["branching_fractions"][0]["s_wave"]
    print(pulls, fraction, within["s_wave"], found["goodness_of_fit"])
    assert (
        stats.chi2.sf((pulls**2).sum(), 3) > 1e-3
        and found["goodness_of_fit"]["p_value"] > 1e-3
    )
    assert (
        abs(fraction["value"] - within["s_wave"])
        < 3.3 * fraction["error"]
        < 0.6 * within["s_wave"]
    )
