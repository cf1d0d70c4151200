"""The plain commands make true statements, also when the truth lies outside the fitted form.

The true poles are those of docs/physics.md, which an independent implementation of the model gave.
"""

import json

import numpy as np
import pandas as pd
import pytest
from program import VARIABLES, read_csv, refusal, result, run

CHIRAL = {"mass": 2.1071, "width": 0.2034}
PDG_POLE = {"mass": 2.3231, "width": 0.2271}
BREIT_WIGNER = "s_wave.shape=breit-wigner"
PAPERS = ["--form", "k-matrix:2", "--reference", "2.343,0.229"]


def real_data(path, events, *keys, seed=1):
    """Generated events that do not bring their model."""
    settings = [f"--set={key}" for key in keys]
    own = path.with_name("generated.csv")
    flags = ["-n", events, "--seed", seed, "--backend=cpu", "--force"]
    run("generate", "-o", own, *flags, *settings)
    read_csv(own)[VARIABLES].to_csv(path, index=False)
    return path


def described(data, keys=""):
    path = data.with_suffix(".toml")
    sample = f'[[sample]]\ndata = "{data.name}"\nchi_convention = "semilep"\n'
    path.write_text(f'method = "likelihood"\n{keys}\n{sample}')
    return path


def pull(analysis, name, truth):
    value, ends = analysis["pole"][name], analysis["pole"][f"{name}_interval"]
    return (truth - value) / abs(ends["upper" if truth > value else "lower"] - value)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return real_data(tmp_path_factory.mktemp("small") / "data.csv", 1000, seed=2)


def test_the_pdgs_own_breit_wigner_is_not_excluded(tmp_path):
    path = described(real_data(tmp_path / "data.csv", 10_000, BREIT_WIGNER))
    found = result("measure", path, "--no-systematics")
    assert found["form"] == "k-matrix:3"
    assert found["reference"]["mass"] == pytest.approx(PDG_POLE["mass"], abs=1e-4)
    assert found["reference"]["significance"] < 2.5
    assert all(abs(pull(found, *truth)) < 3 for truth in PDG_POLE.items())
    stiff = result("measure", path, "--no-systematics", "--nominal", *PAPERS)
    assert stiff["reference"]["significance"] > 5


def test_a_significance_beyond_the_toys_is_a_bound(small):
    found = result("analyze", small, "--method", "likelihood")
    tested = found["reference"]
    assert tested["is_bound"]
    assert 2.9 < tested["significance"] < 3.5
    assert tested["nominal_significance"] > 6
    text = run("analyze", small, "--method", "likelihood").stdout
    assert "above 3.0σ by toys" in text
    assert "nominally" not in text


def test_small_samples_get_longer_intervals_than_wilks_theorem_gives(small):
    calibrated, nominal = (
        result("analyze", small, *flag) for flag in ([], ["--nominal"])
    )
    assert nominal["calibration"] is None
    assert calibrated["calibration"]["pole_delta_chi2_68"] > 2.8
    assert calibrated["calibration"]["scattering_length_delta_chi2_68"] > 1.3
    assert "--calibrate" in refusal("analyze", small, "--nominal", "--calibrate")


def test_a_large_sample_keeps_wilks_intervals_and_gets_its_d_wave(tmp_path):
    path = real_data(tmp_path / "data.csv", 100_000, "d_wave.branching_fraction=8e-3")
    found, nominal, without = (
        result("analyze", path, "--method", "likelihood", *flags)
        for flags in (
            [],
            ["--nominal"],
            ["--nominal", "--d-wave=no", "--allow=bad-fit"],
        )
    )
    for name in CHIRAL:
        ends = [one["pole"][f"{name}_interval"] for one in (found, nominal)]
        lengths = [end["upper"] - end["lower"] for end in ends]
        assert lengths[0] == pytest.approx(lengths[1], rel=0.06)
    assert all(abs(pull(found, *truth)) < 3 for truth in CHIRAL.items())
    assert max(abs(pull(without, *truth)) for truth in CHIRAL.items()) > 3


def test_results_do_not_depend_on_the_threads(small):
    one, two = (result("analyze", small, "--threads", n) for n in (1, 2))
    for key in "pole", "scattering_length", "reference", "further_term":
        assert one[key] == two[key]


def test_a_flag_replaces_the_files_choice_of_calibration(small):
    precise = described(small, "calibrate = true\ncalibration_toys = 100")
    assert (
        result("measure", precise, "--no-systematics", "--nominal")["calibration"]
        is None
    )


def test_a_phase_above_135_degrees_lies_on_the_fitted_curve(tmp_path):
    phases = [8, 25, 80, 138, 155, 163]
    table = pd.DataFrame({"m_dpi": np.arange(2.025, 2.3, 0.05), "delta0_deg": phases})
    table.assign(delta0_error_deg=3).to_csv(tmp_path / "phases.csv", index=False)
    found = result("analyze", tmp_path / "phases.csv", "--nominal")
    assert [own["delta0_deg"] for own in found["bins"]] == pytest.approx(phases)


def test_the_pole_table_reaches_beyond_the_reference(tmp_path):
    path = described(real_data(tmp_path / "data.csv", 10_000))
    profiles = result("measure", path, "--nominal", "--no-systematics")["profiles"]
    masses, widths, _ = np.array(profiles["pole"]).T
    assert masses.max() > PDG_POLE["mass"]
    assert widths.min() < PDG_POLE["width"] < widths.max()
    assert min(profiles["inverse_scattering_length"][end][1] for end in (0, -1)) > 25


def form_error(path, *flags):
    found = result("measure", path, "--nominal", *flags)
    shifts = next(own for own in found["systematics"] if own["name"] == "form")
    return [1e3 * shifts[name]["up"] for name in CHIRAL]


def test_the_forms_error_is_steady_and_belongs_to_the_form(tmp_path):
    paths = [
        described(real_data(tmp_path / f"{seed}.csv", 2000, seed=seed))
        for seed in range(4)
    ]
    three_terms = np.abs([form_error(path) for path in paths])
    assert three_terms.min() > 0.1
    assert three_terms.max() < 30
    assert form_error(paths[0], "--form=breit-wigner") != pytest.approx(
        form_error(paths[0], "--form=k-matrix:2"), abs=1
    )


def test_the_data_ask_for_a_term_only_if_the_form_lacks_it(tmp_path):
    path = real_data(tmp_path / "data.csv", 100_000, BREIT_WIGNER)
    two, three = (
        result("analyze", path, "--method=likelihood", f"--form=k-matrix:{terms}")
        for terms in (2, 3)
    )
    assert two["further_term"]["p_value"] < 0.003
    assert three["further_term"]["p_value"] > 0.01


@pytest.mark.parametrize(
    ("flags", "is_papers"),
    [([], True), (["--set", BREIT_WIGNER], False), (["--form", "k-matrix:3"], False)],
)
def test_the_papers_figures_stand_only_beside_its_own_study(flags, is_papers):
    line = ["study", "--exact", "--luminosity", 2000, *flags]
    study = json.loads(run(*line, "--json").stdout)
    assert (study["scenarios"][0]["paper"] is not None) == is_papers
    assert ("Paper" in run(*line).stdout) == is_papers
    assert study["scenarios"][0]["reference"]["mass"] == 2.343
