"""Published likelihoods, read back and combined. scripts/check-roofit has ROOT fit one."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from mock_ntuples import Mock
from nuisances import NUISANCES, SAMPLES, Experiments
from program import refusal, result, run

STORED = Path(__file__).parents[1] / "stored" / "likelihood_v1.json"
BINS_SHIFT = '[[systematic]]\nname = "tighter cut"\nup = { cut = "q2 > 0.3" }\n'


def published(path, name, *flags, text=None):
    variant = path.with_name(f"{name}.toml")
    variant.write_text(text or path.read_text())
    found = result("measure", variant, "--nominal", "--out", path.parent / name, *flags)
    return found, path.parent / name / "likelihood.json"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    mock = Mock(os.environ["SEMILEP"], tmp_path_factory.mktemp("published"), 2)
    return Experiments(mock, 8000, 1).write(mock, dict.fromkeys(NUISANCES, 0.5))


@pytest.fixture(scope="module")
def whole(path):
    return published(path, "whole", text=path.read_text() + BINS_SHIFT)


def phases(found):
    return np.array(
        [[each["delta0_deg"], each["delta0_error_deg"]] for each in found["bins"]]
    ).T


def assert_same(found, expected, shift, error):
    (values, errors), (wanted, sizes) = phases(found), phases(expected)
    assert np.abs((values - wanted) / sizes).max() < shift
    # A parabolic error of over 15° depends on where the minimum lies.
    assert np.abs(errors / sizes - 1)[(sizes < 15) | (shift < 0.1)].max() < error
    for name in "mass", "width":
        ends = expected["statistical_intervals"][name]
        assert (
            abs(found["pole"][name] - expected["pole"][name])
            < shift * (ends["upper"] - ends["lower"]) / 2
        )


def test_the_file_gives_the_same_result_with_its_shifts(whole):
    expected, file = whole
    found = result("analyze", file, "--nominal")
    assert_same(found, expected, 0.03, 0.01)
    assert {each["name"] for each in found["nuisances"]} == {
        each["name"] for each in expected["nuisances"]
    }
    assert found["method"] == "folded" and "no parameters" in " ".join(
        found["warnings"]
    )


def test_a_reader_can_choose_the_form_calibrate_and_make_the_report_again(
    whole, tmp_path
):
    found = result(
        "analyze",
        whole[1],
        "--form=breit-wigner",
        "--calibration-toys=100",
        "--out",
        tmp_path,
    )
    assert found["form"] == "breit-wigner" and found["calibration"]
    again = result("measure", tmp_path / "measurement.toml")
    assert again["pole"] == found["pole"]


def test_two_halves_combine_to_the_whole(path):
    head, *samples = path.read_text().split("[[systematic]]")[0].split("[[sample]]")
    common = '[[systematic]]\nname = "slow pion"\nup = { simulation.weight = "exp(0.5*cos_theta_l*sin(chi))" }\n'
    both, _ = published(path, "both", text="[[sample]]".join([head, *samples]) + common)
    files = [
        published(path, name, text=f"{head}[[sample]]{text}{common}")[1]
        for name, text in zip(SAMPLES, samples, strict=True)
    ]
    combined = result("analyze", *files, "--nominal")
    assert_same(combined, both, 0.35, 0.08)
    # One experiment's halves share a systematic, and those of two experiments do not.
    assert [each["name"] for each in combined["nuisances"]].count("slow pion") == 1
    other = published(
        path, "other", "--label=Other", text=f"{head}[[sample]]{samples[1]}{common}"
    )[1]
    names = [
        each["name"]
        for each in result("analyze", files[0], other, "--nominal")["nuisances"]
    ]
    assert {"slow pion", "Other: slow pion"} <= set(names) and names.count(
        "form factors 1"
    ) == 1


def test_files_with_other_bins_combine(path):
    head, *samples = path.read_text().split("[[systematic]]")[0].split("[[sample]]")
    parts = [
        published(
            path,
            f"bins{bins}",
            f"--bins=2.0:2.3:{bins}",
            "--no-systematics",
            text=f"{head}[[sample]]{text}",
        )
        for bins, text in zip([6, 5], samples, strict=True)
    ]
    combined = result("analyze", *(file for _, file in parts), "--nominal")
    expected = sorted(
        (each["m_lo"], each["m_hi"], each["delta0_deg"], each["delta0_error_deg"])
        for found, _ in parts
        for each in found["bins"]
    )
    for each, (low, high, phase, error) in zip(combined["bins"], expected, strict=True):
        assert (each["m_lo"], each["m_hi"]) == (low, high) and abs(
            each["delta0_deg"] - phase
        ) < 0.2 * error
    lengths = [
        found["pole"]["mass_interval"]["upper"]
        - found["pole"]["mass_interval"]["lower"]
        for found in (combined, parts[0][0], parts[1][0])
    ]
    # The truth is 2.2 GeV, and the interval is two errors long.
    assert abs(combined["pole"]["mass"] - 2.2) < 1.5 * lengths[0] and lengths[0] < max(
        lengths[1:]
    )


def test_hepdata_gets_it_and_a_blind_result_does_not(path, whole):
    folder = whole[1].parent / "hepdata"
    (resource,) = next(yaml.safe_load_all((folder / "submission.yaml").read_text()))[
        "additional_resources"
    ]
    assert (
        resource["type"] == "HS3"
        and (folder / resource["location"]).read_text() == whole[1].read_text()
    )
    _, file = published(
        path,
        "blind",
        "--no-systematics",
        text='blind = "a phrase"\n' + path.read_text(),
    )
    assert (file.parent / "report.html").exists() and not list(
        file.parent.rglob("likelihood*")
    )


def test_the_stored_version_opens():
    found = result("analyze", STORED, "--nominal", "--form=k-matrix:2")
    stated = json.loads(STORED.read_text())["misc"]["semilep"]["bins"]
    for each, expected in zip(found["bins"], stated, strict=True):
        assert each["delta0_deg"] == pytest.approx(
            expected["delta0_deg"], abs=0.02 * expected["error_deg"]
        )
        assert each["delta0_error_deg"] == pytest.approx(
            expected["error_deg"], rel=0.02
        )


def changed(document, keys, value):
    for key in keys[:-1]:
        document = document[key]
    document[keys[-1]] = value


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["misc"], {}, "no likelihood that semilep wrote"),
        (["misc", "semilep", "format_version"], 2, "upgrade semilep"),
        (["misc", "semilep", "regions", 0, "cells"], 10**9, "100000 cells at most"),
        (["misc", "semilep", "regions", 0, "wave_set"], 7, "region 0 refers to"),
        (
            ["misc", "semilep", "regions", 0, "signal", "size"],
            10**6,
            "region 0 refers to",
        ),
        (
            ["misc", "semilep", "wave_sets", 0, "d_size"],
            10**6,
            "parameters of their own",
        ),
        (["misc", "semilep", "bins", 0, "m_lo"], "low", "misc.semilep.bins[0].m_lo"),
        (
            ["misc", "semilep", "model"],
            '[s_wave]\nshape = "table"\ntable = "other.csv"',
            "names another file",
        ),
        (["data", 0, "contents", 0], -1, "negative number"),
        (["data", 0, "contents", 0], 1e300, "number beyond"),
        (["data", 0, "contents"], [], "is missing"),
        (["functions", 0, "expression"], "2", "is not as semilep wrote it"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, keys, value, message):
    document = json.loads(STORED.read_text())
    changed(document, keys, value)
    (tmp_path / "damaged.json").write_text(json.dumps(document))
    error = refusal("analyze", tmp_path / "damaged.json")
    assert "damaged.json" in error and message in error


def test_what_does_not_go_with_a_likelihood_is_refused(tmp_path):
    copy = shutil.copy(STORED, tmp_path / "copy.json")
    assert "count twice" in refusal("analyze", STORED, copy)
    assert "its own mass bins" in refusal("analyze", STORED, "--bins=2.0:2.3:3")
    assert "its own method" in refusal("analyze", STORED, "--method=moments")
    run("generate", "-n", 100, "-o", tmp_path / "events.h5")
    assert "combines only with others" in refusal(
        "analyze", tmp_path / "events.h5", STORED
    )
