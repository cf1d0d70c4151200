"""`semilep measure`: its file, systematic errors, blinding, provenance and exports."""

import json
import math
import os
import re
import shutil
from pathlib import Path

import pytest
import xxhash
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from mock_ntuples import BACKGROUNDS, Mock, measurement
from program import refusal, result, run

STORED = Path(__file__).parents[1] / "measurement_files"
PHRASE = "purple otter"
SYSTEMATICS = """
[[systematic]]
name = "nothing"
up = { simulation.weight = "2" }

[[systematic]]
name = "angle"
up = { simulation.columns = { cos_theta_l = "0.98*cos_theta_l" } }
down = { simulation.weight = "1 + 0.2*mc_cos_theta" }

[[systematic]]
name = "tighter <b>cut</b>"
up = { cut = "q2 > 1" }
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    mock = Mock(os.environ["SEMILEP"], tmp_path_factory.mktemp("small"), 2)
    path = measurement(mock, 1500, BACKGROUNDS)
    path.write_text("calibration_toys = 100\n" + path.read_text() + SYSTEMATICS)
    return path


def variant(path, name, before="", old="", new=""):
    text = path.read_text()
    assert old in text
    other = path.with_name(f"{name}.toml")
    other.write_text(before + text.replace(old, new, 1))
    return other


def measured(path):
    folder = path.with_suffix("")
    text = run("measure", path, "--out", folder)
    return json.loads((folder / "measurement.json").read_text()), text, folder


@pytest.fixture(scope="module")
def plain(small):
    return measured(small)


@pytest.fixture(scope="module")
def blind(small):
    return measured(variant(small, "blind", f'blind = "{PHRASE}"\n'))


def test_the_example_finds_its_truth_and_hepdata_accepts_it(tmp_path):
    run("measure", "--example", tmp_path)
    out = tmp_path / "result"
    truth = result("model")["pole"]
    flags = ["--reference", f"{truth['mass']},{truth['width']}", "--no-systematics"]
    found = result("measure", tmp_path / "measurement.toml", "--out", out, *flags)
    assert (found["method"], len(found["samples"])) == ("folded", 4)
    assert (
        min(found["reference"]["p_value"], found["goodness_of_fit"]["p_value"]) > 0.01
    )
    assert_valid(out)


def assert_valid(folder):
    validator = FullSubmissionValidator()
    assert validator.validate(directory=str(folder / "hepdata")), (
        validator.get_messages()
    )


def test_hepdata_accepts_systematic_errors(plain):
    assert_valid(plain[2])


def test_systematic_shifts_and_their_total(plain):
    found, _, folder = plain
    rows = {own["name"]: own for own in found["systematics"]}
    assert {"form factors", "q0", "D wave", "form"} < set(rows)
    assert (
        abs(rows["nothing"]["mass"]["up"]) < 1e-5 < abs(rows["angle"]["mass"]["down"])
    )
    assert (rows["angle"]["basis"], rows["tighter <b>cut</b>"]["basis"]) == (
        "expected",
        "data",
    )
    for key, total in found["systematic_total"].items():
        sides = [
            max(abs(side or 0) for side in row[key].values()) for row in rows.values()
        ]
        assert total == pytest.approx(math.hypot(*sides))
    assert "<b>cut" not in (folder / "report.html").read_text()


def test_a_varied_column_keeps_those_that_the_simulation_inherits(small):
    text = small.read_text().split("[[systematic]]")[0]
    text = text.replace(
        "[[sample]]", '[[sample]]\ncolumns = { cos_theta = "0.8*cos_theta" }'
    )
    text += '[[systematic]]\nname = "same"\nup = { simulation.columns = { q2 = "q2" } }'
    path = small.with_name("inherited.toml")
    path.write_text(text)
    assert (
        abs(result("measure", path, "--nominal")["systematics"][0]["mass"]["up"]) < 1e-6
    )


def test_a_result_names_its_inputs_and_is_made_again_from_its_folder(plain, tmp_path):
    found, _, folder = plain
    inputs = {Path(own["name"]).name: own for own in found["provenance"]["inputs"]}
    assert inputs["simulation.h5"]["rows"] == 15_000 and len(inputs) == 6
    for own in inputs.values():
        digest = xxhash.xxh128_hexdigest(Path(own["name"]).read_bytes())
        assert own["hash"] == f"xxh128:{digest}"
    moved = shutil.copytree(folder, tmp_path / "moved")
    again = result("measure", moved / "measurement.toml")
    assert (again["pole"], again["bins"]) == (found["pole"], found["bins"])


def test_analyze_is_the_short_form_of_a_measurement(small, tmp_path):
    folder, truth = small.parent, re.search("truth = {(.*)}", small.read_text())[1]
    flags = ["--method", "folded", "--accepted", folder / "simulation.h5"]
    flags += ["--accepted-from", folder / "generator.toml", "--out", tmp_path]
    flags += ["--accepted-truth", re.sub('[ "]', "", truth)]
    found = result("analyze", folder / "data.h5", *flags)
    again = result("measure", tmp_path / "measurement.toml", "--no-systematics")
    assert (again["pole"], again["bins"]) == (found["pole"], found["bins"])


def leaves(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    elif value is not None:
        yield path, value


OFFSET = r"""bins\.delta0_deg | (forms\.)?pole\.(mass|width)(_interval\..*)?
    | statistical_intervals\..* | forms\.inverse_scattering_length | scattering_length\.(value|inverse\..*)"""
SHOWN = r"""format_version | blinded | method | form | events | warnings | (statistical_)?phase_covariance
    | bins\.(m_lo|m_hi|delta0_(statistical_)?error_deg) | (pole|forms|scattering_length)\.(converged|chi2|ndf)
    | forms\.name | samples\.(name|channel|lepton|events|signal|signal_error)
    | samples\.((simulated_)?backgrounds|read|goodness_of_fit)\..* | samples\.projections\.(variable|masses|edges|pulls)
    | (goodness_of_fit|further_term|calibration|correlations|constraints|nuisances)\..*
    | (provenance|systematics|systematic_total)\..*"""


def test_a_blinded_result_shows_only_what_may_be_shown(plain, blind):
    true, shown = (list(leaves(own[0])) for own in (plain, blind))
    for path in dict(shown):
        values = [[value for key, value in own if key == path] for own in (true, shown)]
        if re.fullmatch(OFFSET, path, re.VERBOSE):
            assert all(
                min(abs(one - other) for other in values[0]) > 1e-6 for one in values[1]
            )
        else:
            assert re.fullmatch(SHOWN, path, re.VERBOSE), path
            assert (
                path.startswith(("blinded", "provenance", "warnings"))
                or values[0] == values[1]
            )
    assert set(blind[0]) == set(plain[0])


def test_no_blinded_output_holds_the_phrase_or_a_true_value(plain, blind):
    (true, *_), (_, printed, folder) = plain, blind
    files = {
        path.name: path.read_text("latin-1")
        for path in folder.rglob("*")
        if path.is_file()
    }
    tables = {
        "correlations_1.csv",
        "nuisances.csv",
        "systematics.csv",
        "measurement.json",
    }
    figures = {
        f"{name}.{end}" for name in ("pulls_1", "impacts") for end in ("svg", "pdf")
    }
    assert set(files) == {"measurement.toml", "report.html", *figures, *tables}
    secrets = [PHRASE, repr(true["reference"]["delta_chi2"])[:8]]
    for value in true["pole"]["mass"], true["pole"]["width"]:
        secrets += [repr(value)[:8], f" {1e3 * value:.1f} "]
    for text in printed.stdout, printed.stderr, *files.values():
        assert not [secret for secret in secrets if secret in text]


def test_a_blinded_result_is_made_again_and_can_be_unblinded(plain, blind):
    path = blind[2] / "measurement.toml"
    assert result("measure", path)["pole"] == blind[0]["pole"]
    assert result("measure", path, "--unblind")["pole"] == plain[0]["pole"]


def test_toys_follow_the_fit_or_if_blinded_the_model(small, plain, blind):
    def truth(path):
        toys = result("toys", "--measurement", path, "-n", 4, "--luminosity", 2000)
        signal = plain[0]["samples"][0]["signal"]
        assert toys["expected_events"] == pytest.approx(2 * signal, rel=0.02)
        return toys["pole_mass"]["truth"]

    assert truth(small) == pytest.approx(plain[0]["pole"]["mass"], abs=1e-3)
    assert truth(small.with_name("blind.toml")) == pytest.approx(
        result("model")["pole"]["mass"], abs=2e-3
    )


def test_toys_ignore_a_files_calibration_toys_but_not_the_flag(small):
    command = ["toys", "--measurement", small, "-n", 4, "--luminosity", 2000]
    assert not result(*command)["calibrated"]
    assert "needs --calibrate" in refusal(*command, "--calibration-toys", 200)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("luminosity_fb = 1000", "luminosity = 1000", "did you mean `luminosity_fb`"),
        ("luminosity_fb = 1000", "luminosity_fb = -1", "must be a positive number"),
        ("luminosity_fb = 1000", 'form = "k-matrix"', "belongs above the first"),
        ("luminosity_fb = 1000", 'cut = "rank == 1"', "rank"),
        ("luminosity_fb = 1000", 'channel = "Dpi"', "Dpi"),
        ('data = "data.h5"', 'data = "dat.h5"', "dat.h5"),
        ('"generator.toml"', '"absent.toml"', "absent.toml"),
        ('"mc_chi"', '"mc_phi"', "mc_phi"),
        ('name = "flat"', 'name = "peaking" ', "given twice"),
        ('files = "flat.h5"', 'yield_error = 3\nfiles = "flat.h5"', "needs a `yield`"),
        ('simulation.weight = "2"', 'simulation.weight = "w"', "`w`"),
        ('simulation.weight = "2"', "background.other.yield = 2", "`other`"),
        ('name = "angle"', 'sample = "none"\nname = "angle"', "no sample `none`"),
    ],
)
def test_a_mistake_is_named_with_its_line(small, old, new, cause):
    text = small.read_text()
    line = text[: text.index(old)].count("\n") + 1
    message = refusal("measure", variant(small, "wrong", old=old, new=new))
    assert f"wrong.toml, line {line}:" in message and cause in message


def test_a_file_of_version_1_still_opens(small):
    path = shutil.copy(STORED / "version_1.toml", small.parent)
    found = result("measure", path, "--unblind")
    assert [own["name"] for own in found["samples"]] == ["tagged"]
    assert [own["name"] for own in found["systematics"][:2]] == [
        "efficiency",
        "flat yield",
    ]
    assert [own["pull"] != 0 for own in found["constraints"]] == [True] * 3
