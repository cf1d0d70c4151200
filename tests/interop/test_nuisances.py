"""Discriminants, scales and nuisance parameters, on the NumPy mock of benches/nuisances.py."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from mock_ntuples import Mock, phase_pulls
from nuisances import BACKGROUNDS, NUISANCES, Experiments, free_yields, true_values
from program import refusal, result, run
from scipy import stats

TRUTH = dict.fromkeys(NUISANCES, 0.0) | {"lepton ID of first": 2.0, "BF": -1.5}
QUICK = "--nominal", "--form=k-matrix:2"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    mock = Mock(os.environ["SEMILEP"], tmp_path_factory.mktemp("nuisances"), 1)
    return Experiments(mock, 4000, 1).write(mock, TRUTH)


@pytest.fixture(scope="module")
def whole(path):
    return result("measure", path, *QUICK, "--out", path.parent / "report")


def variant(path, systematics="", top="", old="", new=""):
    """The measurement with other systematics than its own."""
    samples = path.read_text().split("[[systematic]]")[0]
    assert old in samples
    other = path.with_name("variant.toml")
    other.write_text(top + samples.replace(old, new, 1) + systematics)
    return other


def systematic(name, change):
    return f'[[systematic]]\nname = "{name}"\nup = {{ {change} }}\n'


def named(rows, name):
    (row,) = [row for row in rows if row["name"] == name]
    return row


def length(ends):
    return ends["upper"] - ends["lower"]


def test_the_fit_finds_the_true_phases_and_nuisance_parameters(path, whole):
    phases, _ = true_values(Mock(os.environ["SEMILEP"], path.parent, 1))
    assert np.square(phase_pulls(whole, phases)).sum() < stats.chi2.isf(1e-3, 6)
    for name, truth in TRUTH.items():
        fit = named(whole["nuisances"], name)
        assert abs(fit["value"] - truth) < 3 * fit["error"] <= 3.1
    assert named(whole["nuisances"], "BF")["error"] < 0.3
    tests = [each["goodness_of_fit"] for each in [whole, *whole["samples"]]]
    assert all(test["p_value"] > 1e-3 for test in tests)


def test_errors_are_totals_with_a_statistical_part(path, whole):
    for each in whole["bins"]:
        assert each["delta0_statistical_error_deg"] < each["delta0_error_deg"]
    total, part = whole["pole"]["mass_interval"], whole["statistical_intervals"]["mass"]
    assert total["lower"] < part["lower"] < part["upper"] < total["upper"]
    without = result("measure", path, *QUICK, "--no-systematics")
    assert length(without["pole"]["mass_interval"]) < length(total)
    assert length(part) == pytest.approx(
        length(without["pole"]["mass_interval"]), rel=0.2
    )


def test_a_systematic_lowers_the_significance(path):
    strong = variant(
        path,
        systematic(
            "tilt", 'simulation.weight = "exp(0.3*sin(chi)*cos_theta_l + 0.2*cos(chi))"'
        ),
    )
    flags = *QUICK, "--reference=2.18,0.15"
    tested = [
        result("measure", strong, *flags, *more)["reference"]
        for more in ([], ["--no-systematics"])
    ]
    assert tested[0]["delta_chi2"] < tested[1]["delta_chi2"]


def test_a_shift_is_that_of_a_second_measurement(tmp_path):
    """The second measurement's own noise is small only in a large sample."""
    mock = Mock(os.environ["SEMILEP"], tmp_path, 3)
    path = Experiments(mock, 20_000, 1).write(mock, dict.fromkeys(NUISANCES, 0.0))
    changes = {
        "weight": 'weight = "1 + 0.05*cos_theta"',
        "column": 'columns = { m_dpi = "m_dpi + 0.003" }',
    }
    text = "".join(
        systematic(name, f"simulation.{keys}") for name, keys in changes.items()
    )
    rows = result("measure", variant(path, text), *QUICK)["systematics"]

    def mass(keys):
        second = variant(path)
        text = re.sub(r"(?m)^(scale_error|parameter) .*", "", second.read_text())
        second.write_text(
            text.replace("[sample.simulation]", f"[sample.simulation]\n{keys}")
        )
        return result("measure", second, *QUICK, "--no-systematics")["pole"]["mass"]

    before = mass("")
    for name, keys in changes.items():
        assert named(rows, name)["basis"] == "expected"
        assert named(rows, name)["mass"]["up"] == pytest.approx(
            mass(keys) - before, rel=0.3
        )


def test_a_factor_on_the_weights_is_one_on_the_scale(path):
    changes = {"weight": 'weight = "1.5"', "scale": "scale = 0.075"}
    text = "".join(
        systematic(name, f"background.feed-down.{key}") for name, key in changes.items()
    )
    rows = result("measure", variant(path, text), *QUICK, "--allow=bad-variation")[
        "systematics"
    ]
    by_weight, by_scale = (named(rows, name)["mass"]["up"] for name in changes)
    assert abs(by_weight) > 1e-4
    assert by_weight == pytest.approx(by_scale, rel=1e-3)


def test_backgrounds_of_one_parameter_move_together(whole):
    share, *_ = BACKGROUNDS["feed-down"]
    factor = 1 + 0.25 * named(whole["nuisances"], "BF")["value"]
    for sample in whole["samples"]:
        rows = next(
            each["events"] for each in sample["read"] if each["part"] == "feed-down"
        )
        fitted = named(sample["backgrounds"], "feed-down")["yield"]["value"]
        assert fitted == pytest.approx(0.05 * rows * factor, rel=1e-6)
        assert fitted < 0.85 * share * 2000


def test_noise_in_a_variation_does_not_constrain_it(path):
    """The angles move by far less than their resolution, in a way that no data could show."""
    moved = 'chi = "chi + 0.05*sin(chi/2)*sin(1e4*q2)", cos_theta = "cos_theta*(0.995 + 0.005*sin(3e4*q2))"'
    found = result(
        "measure",
        variant(path, systematic("it", f"simulation.columns = {{ {moved} }}")),
        *QUICK,
    )
    assert named(found["nuisances"], "it")["error"] > 0.93


def test_two_free_yields_are_nearly_as_precise_as_from_the_discriminant_alone(tmp_path):
    fitted, alone = free_yields(Mock(os.environ["SEMILEP"], tmp_path, 2), 2000)
    for each, error, (share, *_) in zip(
        fitted, alone, BACKGROUNDS.values(), strict=True
    ):
        assert each["error"] < 1.3 * error
        assert abs(each["value"] - 1000 * share) < 3.5 * each["error"]


@pytest.mark.parametrize("method", ["folded", "asymmetry"])
def test_a_variation_of_the_data_is_a_shift(path, method):
    flags = "--nominal", f"--method={method}", "--reference=2.15,0.15"
    cuts = {"low": "q2 > 3", "high": "q2 < 6"}
    text = "".join(systematic(name, f'cut = "{cut}"') for name, cut in cuts.items())
    found = result("measure", variant(path, text), *flags)
    alone = [result("measure", variant(path, top="no_systematics = true\n"), *flags)]
    for cut in cuts.values():
        second = variant(path)
        second.write_text(
            second.read_text().replace("luminosity_fb", f'cut = "{cut}"\nluminosity_fb')
        )
        alone.append(result("measure", second, *flags, "--no-systematics"))
    least = min(each["reference"]["delta_chi2"] for each in alone)
    # The built-in variations lower it a little further.
    assert 0.8 * least < found["reference"]["least"]["delta_chi2"] < 1.02 * least
    assert found["reference"]["significance"] < alone[0]["reference"]["significance"]
    phases = np.array([[each["delta0_deg"] for each in one["bins"]] for one in alone])
    shifts = (phases[1:] - phases[0] + 90) % 180 - 90
    expected = np.array(alone[0]["phase_covariance"]) + shifts.T @ shifts
    assert np.diag(found["phase_covariance"]) == pytest.approx(
        np.diag(expected), rel=0.15
    )
    assert named(found["systematics"], "low")["basis"] == "data"


def test_groups_are_compared_by_differences_alone(path):
    top, muons = 'compare = ["lepton"]\nblind = "words"\n', 'lepton = "mu"\n'
    for keys, agree in (
        (muons, True),
        (
            muons + 'columns = { chi = "(chi < 5 ? chi : chi - 6.2831853) + 1.2" }\n',
            False,
        ),
    ):
        other = variant(path, "", top, "luminosity_fb", keys + "luminosity_fb")
        other.write_text(
            other.read_text().replace("truth = {", "columns = {}\ntruth = {")
        )
        allowed = [
            f"--allow={name}" for name in ("bad-fit", "chi-flip", "acceptance-mismatch")
        ]
        (found,) = result("measure", other, *QUICK, "--no-systematics", *allowed)[
            "comparisons"
        ]
        assert found["groups"] == ["massless", "mu"]
        assert (found["test"]["p_value"] > 1e-3) == agree
        assert set(found["bins"][0]) == {"m_lo", "m_hi", "difference_deg", "error_deg"}


def test_a_blinded_report_shows_only_the_plots_that_hide_the_phase(path, tmp_path):
    top = 'blind = "words"\nplots = ["m2miss", "sin(chi)", "m_dpi + 0"]\n'
    found = result("measure", variant(path, top=top), *QUICK, "--out", tmp_path)
    shown = [
        each["variable"] for each in found["samples"][0]["projections"] if each["data"]
    ]
    assert shown == ["m2miss", "m2miss"]
    assert all(not each["waves"] for each in found["samples"][0]["projections"])
    assert "m2miss" in (tmp_path / "plots.svg").read_text()
    assert (tmp_path / "impacts.pdf").read_bytes().startswith(b"%PDF")


def test_mock_data_are_never_blinded(path):
    mixed = variant(
        path, "", 'blind = "words"\n', "luminosity_fb", "mock = true\nluminosity_fb"
    )
    assert "would show the offsets" in refusal("measure", mixed)
    mixed.write_text(mixed.read_text().replace('"second"\n', '"second"\nmock = true\n'))
    assert not result("measure", mixed, *QUICK, "--no-systematics")["blinded"]


def test_hepdata_has_both_parts_of_each_error(path, whole):
    folder = path.parent / "report" / "hepdata"
    assert FullSubmissionValidator().validate(directory=str(folder))
    mass, phase = (
        yaml.safe_load((folder / f"{name}.yaml").read_text())["dependent_variables"][0][
            "values"
        ][0]
        for name in ("results", "phases")
    )
    upwards = [
        max(abs(side or 0) for side in error["asymerror"].values())
        if error["label"] == "sys,form"
        else error["asymerror"]["plus"]
        for error in mass["errors"]
    ]
    assert np.linalg.norm(upwards) == pytest.approx(
        whole["pole"]["mass_interval"]["upper"] - mass["value"]
    )
    assert [error["label"] for error in phase["errors"]] == ["stat", "sys"]
    assert np.hypot(*(error["symerror"] for error in phase["errors"])) == pytest.approx(
        whole["bins"][0]["delta0_error_deg"]
    )


def test_the_stored_measurement_gives_the_result_again(path, whole):
    again = result("measure", path.parent / "report" / "measurement.toml")
    assert (again["pole"], again["nuisances"]) == (whole["pole"], whole["nuisances"])


def test_toys_and_projections_have_the_nuisance_parameters(path):
    flags = "--measurement", path, "--luminosity=1000", "--form=k-matrix:2"
    (scenario,) = result("study", *flags)["scenarios"]
    assert set(NUISANCES) < {each["name"] for each in scenario["nuisances"]}
    toys = result("toys", "-n", 300, *flags)
    widths = [each["pull_width"] for each in toys["delta0_deg"]]
    assert np.mean(widths) == pytest.approx(1, abs=0.1)


def test_each_file_is_read_once_for_any_number_of_weights(path):
    counters = Path("/proc/self/io")
    if not counters.exists():
        pytest.skip("only Linux counts the bytes that a process and its children read")

    def bytes_read():
        return int(re.search(r"rchar: (\d+)", counters.read_text())[1])

    family = f'[[systematic]]\nname = "{{k}}"\neach = {{ k = {list(range(30))} }}\n'
    family += 'up = { simulation.weight = "1 + 0.01*sin({k}*q2)" }\n'
    before = bytes_read()
    run("measure", variant(path, family), *QUICK, "--backend=cpu")
    size = sum(file.stat().st_size for file in path.parent.glob("[fs]* *.h5"))
    # The events once and the files' hashes once. Each weight is also looked up in a header.
    headers = 2 * 30 * 200_000
    assert bytes_read() - before < 2 * size + headers < 4 * size


@pytest.mark.parametrize(
    ("old", "new", "key", "cause"),
    [
        ("-0.2, 0.2,", "0.2, -0.2,", "0.2, -0.2", "must rise, but -0.2 follows 0.2"),
        ('column = "m2miss"', 'column = "mm2"', '"mm2"', "mm2"),
        ("scale_error = 0.0125", "scale_error = 0.02", None, "two different widths"),
        (
            "scale = 0.05",
            "scale = 0.05\nyield = 3",
            "scale = 0.05",
            "either a `yield` or a `scale`",
        ),
        ("scale = 0.05", "scale = -1", "scale = -1", "must be a positive number"),
        (
            "truth = {",
            'discriminant = { column = "m2miss", edges = [0, 1] }\ntruth = {',
            "[0, 1]",
            "the `edges` of the sample's",
        ),
        ("reference", 'compare = ["lepton"]\nreference', "compare", "the same lepton"),
        (
            "reference",
            'compare = ["charge"]\nreference',
            "compare",
            "`compare`: unknown",
        ),
        (
            "luminosity_fb",
            "parents = 1e6\nparents_error = 0.03\nluminosity_fb",
            "parents_error",
            "not a share",
        ),
        ("reference", 'plots = ["p_pi"]\nreference', "plots", "p_pi"),
        (
            'sample = "{sample}"',
            'sample = ["first", "secnd"]',
            "secnd",
            "no sample `secnd`",
        ),
        ('of {sample}"', '"', "each =", "must hold `{sample}`"),
        ("sample = ['first', 'second']", "sample = []", "each =", "not empty"),
    ],
)
def test_bad_input_is_refused_with_its_line(path, old, new, key, cause):
    bad = path.with_name("bad.toml")
    assert old in path.read_text()
    bad.write_text(path.read_text().replace(old, new, 1))
    message = refusal("measure", bad)
    lines = bad.read_text().splitlines()
    number = int(re.search(r"bad.toml, line (\d+)", message)[1])
    assert cause in message
    assert (key or "parameter") in lines[number - 1]


def test_samples_with_different_line_shapes_are_refused(path):
    model = 'model.s_wave.shape = "breit-wigner"\nluminosity_fb'
    other = variant(path, old="luminosity_fb", new=model)
    assert "different line shapes" in refusal("measure", other, *QUICK)


def test_a_discriminant_in_other_units_is_named(path):
    other = variant(path, old='column = "m2miss"', new='column = "1e6*m2miss"')
    assert "discriminant `1e6*m2miss` within" in refusal("measure", other, *QUICK)


def test_a_placeholder_in_a_varied_weight_is_refused(path):
    change = 'simulation.weight = "q2 > 9 ? -999 : 1"'
    assert "systematic `it`" in refusal(
        "measure", variant(path, systematic("it", change)), *QUICK
    )
