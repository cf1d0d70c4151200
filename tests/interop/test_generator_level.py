"""Simulation of unknown density, and branching fractions, behind the NumPy detector of benches/mock_ntuples.py.

The generators here are models whose rate is known, so that the estimate can be checked against it. tests/evtgen
has EvtGen's own cocktail.
"""

import os

import numpy as np
import pandas as pd
import pytest
import yaml
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from mock_ntuples import HEAVIEST, VARIABLES, Mock, four_vectors
from program import refusal, result, run

# Its S wave is unlike the data's, and as in a cocktail its waves do not interfere.
GENERATOR = (
    "s_wave.shape=breit-wigner",
    "d_wave.branching_fraction=3e-3",
    "interference=false",
)
DATA, SIMULATED = 20_000, 120_000
QUICK = "--nominal", "--no-systematics"
TRUTH = "truth = { " + ", ".join(f'{name} = "mc_{name}"' for name in VARIABLES) + " }"


def fractions(*keys):
    return result("model", *(f"--set={key}" for key in keys))["branching_fractions"]


PARENTS = DATA / fractions(f"mass_max={HEAVIEST}")["total"]


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    mock = Mock(os.environ["SEMILEP"], tmp_path_factory.mktemp("generator"), 1)
    mock.write("data.h5", mock.detected(mock.generated(DATA, ()))[0])
    mock.write("simulation.h5", *mock.detected(mock.generated(SIMULATED, GENERATOR)))
    mock.write("level.h5", mock.generated(400_000, GENERATOR))
    (mock.folder / "generator.toml").rename(mock.folder / "known.toml")
    return mock


def described(mock, *parts, sample=f"parents = {PARENTS}", rest=""):
    tables = "".join(f"[[sample.simulation]]\n{TRUTH}\n{part}\n" for part in parts)
    path = mock.folder / "measurement.toml"
    path.write_text(
        f'[[sample]]\ndata = "data.h5"\nchi_convention = "semilep"\n{sample}\n{tables}{rest}'
    )
    return path


def part(
    density='generator_level = "level.h5"', files="simulation.h5", generated=SIMULATED
):
    return f'files = "{files}"\ngenerated = {generated}\n{density}'


def phases(found):
    return np.array(
        [[each["delta0_deg"], each["delta0_error_deg"]] for each in found["bins"]]
    ).T


@pytest.fixture(scope="module")
def known(mock):
    return result(
        "measure", described(mock, part('generated_from = "known.toml"')), *QUICK
    )


def assert_agrees(found, expected, errors):
    (values, _), (wanted, sizes) = phases(found), phases(expected)
    assert np.abs((values - wanted) / sizes).max() < errors
    ours, theirs = (each["branching_fractions"][0] for each in (found, expected))
    for wave in "s_wave", "p_wave":
        assert (
            abs(ours[wave]["value"] - theirs[wave]["value"])
            < errors * theirs[wave]["error"]
        )


def test_the_branching_fractions_are_those_of_the_truth(known):
    (found,) = known["branching_fractions"]
    expected = fractions()
    for wave in "s_wave", "p_wave":
        assert (
            abs(found[wave]["value"] - expected[wave])
            < 3 * found[wave]["error"]
            < 0.15 * expected[wave]
        )
    below = [0] + [
        fractions(f"mass_max={each['m_hi']}")["s_wave"] for each in found["bins"]
    ]
    pulls = [
        (each["s_wave"]["value"] - size) / each["s_wave"]["error"]
        for each, size in zip(found["bins"], np.diff(below), strict=True)
    ]
    assert np.abs(pulls).max() < 3.5
    # Without a background the signal's error is Poisson's, with a tenth more from the simulation.
    sample = known["samples"][0]
    assert 1 < sample["signal_error"] / np.sqrt(sample["events"]) < 1.3


def test_the_estimate_gives_the_fit_of_the_known_density(mock, known, tmp_path):
    found = result("measure", described(mock, part()), *QUICK, "--out", tmp_path)
    assert_agrees(found, known, 0.5)
    assert (tmp_path / "generator_level_1.svg").exists()
    assert any(
        "generator level" in each["role"] for each in found["provenance"]["inputs"]
    )
    covariance = np.array(found["joint_covariance"]["matrix"])
    assert np.sqrt(np.diag(covariance))[:6] == pytest.approx(phases(found)[1])
    assert np.sqrt(covariance[6::3, 6::3].sum()) == pytest.approx(
        found["branching_fractions"][0]["s_wave"]["error"]
    )
    validator = FullSubmissionValidator()
    assert validator.validate(directory=str(tmp_path / "hepdata")), (
        validator.get_messages()
    )
    spectrum = yaml.safe_load((tmp_path / "hepdata" / "spectrum_1.yaml").read_text())[
        "dependent_variables"
    ][0]["values"]
    assert 0.05 * spectrum[1]["value"] == pytest.approx(
        found["branching_fractions"][0]["bins"][1]["s_wave"]["value"]
    )
    again = result("measure", tmp_path / "measurement.toml", *QUICK)
    assert again["branching_fractions"] == found["branching_fractions"]


def test_the_unbinned_fit_takes_it_too(mock):
    by = [
        result(
            "measure",
            described(mock, part(density), sample=""),
            *QUICK,
            "--method=likelihood",
            "--allow=bad-fit",
        )
        for density in ['generator_level = "level.h5"', 'generated_from = "known.toml"']
    ]
    (values, _), (wanted, sizes) = map(phases, by)
    assert np.abs((values - wanted) / sizes).max() < 0.5


def test_components_that_were_generated_apart_add_up(mock, known):
    """One reaches only to 2.15 GeV, and the other starts at 2.1 GeV."""
    parts = []
    for name, key, decays, kept in [
        ("low", "mass_min=threshold", 150_000, 2.15),
        ("high", "mass_min=2.1", 60_000, HEAVIEST),
    ]:
        simulated, level = (
            mock.generated(count, (*GENERATOR, key)) for count in (decays, 300_000)
        )
        simulated = simulated[:, simulated[1] < kept]
        mock.write(f"{name}.h5", *mock.detected(simulated))
        mock.write(f"{name} level.h5", level[:, level[1] < kept])
        parts.append(
            part(
                f'generator_level = "{name} level.h5"', f"{name}.h5", simulated.shape[1]
            )
        )
    assert_agrees(result("measure", described(mock, *parts), *QUICK), known, 1.5)
    assert "generator-gap" in refusal("measure", described(mock, parts[1]), *QUICK)
    assert "needs `generated`" in refusal(
        "measure", described(mock, parts[0], parts[1].replace("generated =", "# "))
    )


def test_the_efficiency_and_the_parents_enter_the_errors(mock, known):
    flat = (
        '[[systematic]]\nname = "tracking"\nup = { simulation.weight = "1.1 + 0*q2" }\n'
    )
    path = described(
        mock,
        part('generated_from = "known.toml"'),
        sample=f"parents = {PARENTS}\nparents_error = {0.05 * PARENTS}",
        rest=flat,
    )
    found, before = (
        each["branching_fractions"][0]["s_wave"]
        for each in (result("measure", path, "--nominal"), known)
    )
    added = np.sqrt(found["error"] ** 2 - before["error"] ** 2) / found["value"]
    assert added == pytest.approx(np.hypot(np.log(1.1), 0.05), rel=0.05)


def test_blinding_withholds_them(mock, tmp_path):
    path = described(mock, part())
    path.write_text('blind = "a phrase"\n' + path.read_text())
    found = result("measure", path, *QUICK, "--out", tmp_path)
    assert (
        found["branching_fractions"] is None
        and found["joint_covariance"]["matrix"] is None
    )
    assert (
        not list(tmp_path.glob("branching*"))
        and (tmp_path / "generator_level_1.svg").exists()
    )


def test_a_generator_level_sample_that_cannot_serve_is_refused(mock):
    level = mock.generated(300_000, GENERATOR)
    lepton = four_vectors(level)[2][0]
    for check, events in [
        ("generator-size", level[:, :15_000]),
        ("generator-fit", level[:, lepton > 1.0]),
        ("generator-mismatch", level[:, level[1] > 2.05]),
    ]:
        mock.write("other.h5", events)
        assert check in refusal(
            "measure", described(mock, part('generator_level = "other.h5"')), *QUICK
        )
    assert "were generated there" in refusal(
        "measure", described(mock, part(generated=SIMULATED // 3)), *QUICK
    )
    both = part('generator_level = "level.h5"\ngenerated_from = "phase-space"')
    assert "either" in refusal("measure", described(mock, both))
    assert "line" in refusal(
        "measure",
        described(mock, part('generator_level = { files = "level.h5", colums = 1 }')),
    )


def test_samples_that_are_large_but_thin_near_threshold_are_refused(mock):
    """With EvtGen's cocktail such a bin's pulls were 1.5 to 2 times too wide (benches/cocktail.py)."""

    def thinned(count):
        events = mock.generated(count, GENERATOR)
        return events[:, (events[1] > 2.05) | (mock.random.random(count) < 0.1)]

    mock.write("thin.h5", *mock.detected(thinned(SIMULATED)))
    thin = described(mock, part('generator_level = "other.h5"', "thin.h5"), sample="")
    for count, check in (120_000, "generator-size"), (1_500_000, "simulation-size"):
        mock.write("other.h5", thinned(count))
        message = refusal("measure", thin, *QUICK)
        assert f"`{check}` failed" in message and "–2.050 GeV" in message


@pytest.mark.parametrize("decay", [(), ("channel=D0pi+", "lepton=mu"), ("lepton=tau",)])
def test_reweighted_events_are_like_those_of_the_new_model(tmp_path, decay):
    """The generator's waves interfere here, which gives its density zeros."""
    keys = [f"--set={key}" for key in decay]
    # Nearly all of a neutral B's decays lie in the D* peak.
    count = 4e6 if "channel=D0pi+" in decay else 4e5
    run(
        "generate",
        "-n",
        count,
        "-o",
        tmp_path / "level.h5",
        *keys,
        "--set=s_wave.shape=breit-wigner",
    )
    run("generate", "-n", count, "-o", tmp_path / "direct.parquet", "--seed=2", *keys)
    run(
        "reweight",
        tmp_path / "level.h5",
        "--from-generator-level",
        tmp_path / "level.h5",
        "-o",
        tmp_path / "weighted.parquet",
        "--set=s_wave.shape=uchpt",
    )
    frames = (
        pd.read_parquet(tmp_path / "direct.parquet").assign(weight=1.0),
        pd.read_parquet(tmp_path / "weighted.parquet"),
    )
    for masses in (2.0, 2.03), (2.03, 2.1), (2.1, 2.2), (2.2, 2.3):
        parts = [frame[frame.m_dpi.between(*masses)] for frame in frames]
        assert parts[1].weight.sum() / len(parts[0]) == pytest.approx(1, abs=0.03)
        for moment in "sin(chi)", "cos(chi)*cos_theta_l", "cos_theta", "q2/10":
            means = [
                np.average(part.eval(moment), weights=part.weight) for part in parts
            ]
            assert means[0] == pytest.approx(means[1], abs=0.015), (masses, moment)
