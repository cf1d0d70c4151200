"""No run gives a blinded result away, or destroys what it was made from."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from program import refusal, result, run

PHRASE = "purple otter"
BLIND = f'blind = "{PHRASE}"\n'
NOMINAL = "nominal = true\n"
SAMPLE = """method = "asymmetry"
form = "k-matrix:2"
[[sample]]
data = "events.parquet"
"""
# Few events of a pole beyond the mass bins often drive a fit to its limits.
HEAVY = ["--set", "s_wave.shape=breit-wigner"]
QUICK = ["--no-systematics", "--backend", "cpu"]


def generate(path, events, *flags):
    run("generate", "-n", events, "-o", path, "--backend", "cpu", "--force", *flags)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generate("events.parquet", 5000)
    Path("open.toml").write_text(NOMINAL + SAMPLE)
    Path("blind.toml").write_text(BLIND + NOMINAL + SAMPLE)


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)) for path in found}


def test_a_fit_at_a_limit_does_not_show_the_offsets():
    limits = set()
    for seed in range(6):
        generate("events.parquet", 300, "--seed", seed, *HEAVY)
        true, shown = (
            result("measure", name, *QUICK) for name in ["open.toml", "blind.toml"]
        )
        poles = ([form["pole"] for form in fit["forms"]] for fit in [true, shown])
        for pole, blinded in [(true["pole"], shown["pole"]), *zip(*poles, strict=True)]:
            if pole["width"] == 0:
                limits.add("width")
                assert (blinded["mass"], blinded["width"]) == (None, None)
            if pole["width_interval"]["lower"] == 0:
                assert blinded["width_interval"]["lower"] is None
        if abs(true["scattering_length"]["inverse"]["value"]) == 1000:
            limits.add("1/a")
            assert shown["scattering_length"]["inverse"]["value"] is None
    assert limits == {"width", "1/a"}


def test_expected_data_do_not_show_the_offsets():
    text = Path("blind.toml").read_text()
    expected = 'channel = "D+pi-"\nevents = 5000'
    Path("blind.toml").write_text(text.replace('data = "events.parquet"', expected))
    shown = result("measure", "blind.toml", *QUICK)
    assert shown["pole"] == result("measure", "blind.toml", *QUICK, "--unblind")["pole"]


@pytest.mark.parametrize("of_first_release", [False, True])
def test_only_our_own_files_of_an_earlier_report_are_removed(of_first_release):
    run("measure", "blind.toml", *QUICK, "--out", "fresh")
    run("measure", "open.toml", "--out", "r")
    assert {"hepdata/results.yaml", "pole.svg"} <= files_in("r")
    page, kept = Path("r/report.html"), {"notes.txt"}
    Path("r/notes.txt").write_text("mine")
    if of_first_release:
        page.write_text(re.sub(r' data-xxh3="\w+"', "", page.read_text()))
    else:
        Path("r/pole.svg").write_text("edited")
        kept.add("pole.svg")
    run("measure", "blind.toml", *QUICK, "--out", "r", "--force")
    assert files_in("r") == files_in("fresh") | kept
    assert not Path("r/hepdata").exists()
    assert ("have been changed: pole.svg" in page.read_text()) != of_first_release


def test_a_page_cannot_name_a_file_outside_its_folder():
    run("measure", "open.toml", *QUICK, "--out", "r")
    page, start = Path("r/report.html"), "<dt>Files</dt><dd>"
    Path("r/link").symlink_to("..")
    Path("mine.txt").touch()
    names = ["../mine.txt", "link/mine.txt", Path("mine.txt").absolute()]
    listed = "".join(f"<code>{name}</code>, " for name in names)
    page.write_text(page.read_text().replace(start, start + listed))
    run("measure", "open.toml", *QUICK, "--out", "r", "--force")
    assert Path("mine.txt").exists()


@pytest.mark.parametrize("runs", ["r/measurement.toml", "open.toml"])
def test_the_only_copy_of_a_phrase_is_kept(runs):
    run("measure", "open.toml", *QUICK, "--out", "r")
    stored = Path("r/measurement.toml")
    text = stored.read_text().replace("\n", "\n" + BLIND, 1)
    stored.write_text(text)
    for again in [runs, "r/rerun.toml", runs]:
        run("measure", again, *QUICK, "--out", "r", "--force")
        assert stored.read_text() == text
    blinded = result("measure", "r/rerun.toml", *QUICK)["blinded"]
    assert blinded == (runs != "open.toml")


def test_a_model_that_is_read_from_the_report_is_kept():
    study = ["study", "--exact", "--luminosity", 2000, "--out", "r", "--force"]
    run(*study)
    before = Path("r/model.toml").read_text()
    run(*study, "--model", "r/model.toml")
    assert "model-used.toml" not in files_in("r")
    run(*study, "--model", "r/model.toml", "--set", "lepton=mu")
    assert Path("r/model.toml").read_text() == before
    assert 'lepton = "mu"' in Path("r/model-used.toml").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "rate events.parquet -o events.parquet",
        "rate link.parquet -o ./events.parquet",
        "rate events.parquet -o link.parquet",
        "rate copy.parquet --friend events.parquet -o events.parquet",
        "reweight event*.parquet --set lepton=e -o events.parquet",
        "merge events.parquet -o events.parquet",
        "generate -n 5 --model model.csv -o model.csv",
        "toys -n 2 --luminosity 2000 --model model.csv -o model.csv",
        "analyze r/phases.csv --nominal --out r",
    ],
)
def test_no_command_overwrites_its_input(line):
    Path("link.parquet").symlink_to("events.parquet")
    shutil.copy("events.parquet", "copy.parquet")
    Path("model.csv").write_text('lepton = "mu"')
    run("measure", "open.toml", *QUICK, "--out", "r")
    before = {name: Path(name).read_bytes() for name in files_in(".")}
    assert "is an input of this run" in refusal(*line.split(), "--force")
    assert {name: Path(name).read_bytes() for name in files_in(".")} == before


@pytest.mark.parametrize(
    "line",
    [
        'blind = "{}',
        "blind = {}",
        "blind: '{}'",
        "blind = “{}”",
        'blind = ["{}"]',
        'blind.phrase = "{}"',
        'blnd = "{}"',
        'blind = "{0}"\nblind = "{0}"',
        'blind = "{}\\q"',
        'blind = "{}" oops',
    ],
)
def test_no_error_quotes_the_phrase(line):
    Path("bad.toml").write_text(line.format(PHRASE) + "\n" + NOMINAL + SAMPLE)
    Path("from.toml").write_text('blind_from = "bad.toml"\n' + NOMINAL + SAMPLE)
    assert re.search(r"line [12]|toml:1", refusal("measure", "bad.toml"))
    for command in [
        "measure bad.toml",
        "measure from.toml",
        "model --model bad.toml",
        "b-to-pi --inputs bad.toml",
        "inspect bad.toml",
        "analyze bad.toml",
    ]:
        assert not re.search("purple|otter", refusal(*command.split())), command


def test_checkpoints_show_no_number_and_are_reused():
    Path("blind.toml").write_text(BLIND + SAMPLE)
    flags = [*QUICK, "--calibration-toys", 100, "--calibration-checkpoints", "parts"]
    flags += ["--calibrate"]
    first = result("measure", "blind.toml", *flags)
    parts = {path: path.stat().st_ino for path in Path("parts").iterdir()}
    assert parts
    for path in parts:
        assert not re.search(rb"\d\.\d{6}", path.read_bytes())
    assert result("measure", "blind.toml", *flags) == first
    assert {path: path.stat().st_ino for path in Path("parts").iterdir()} == parts


def test_toml_beyond_the_limits_is_refused():
    Path("key.toml").write_text(f"{'k' * 20_000} = [{'1,' * 20_000}]")
    assert "longer than 256 bytes" in refusal("measure", "key.toml")
    Path("wide.toml").write_text(f"bins = [{'1,' * 1_000_000}]")
    assert "the limit for a file of settings" in refusal("measure", "wide.toml")
    Path("deep.toml").write_text("".join(f"k{n}{'.a' * 60}=1\n" for n in range(1000)))
    assert "50000 keys" in refusal("measure", "deep.toml")


def test_a_very_long_cut_and_any_name_reach_the_report():
    cut = " && ".join(f"q2 != {number}" for number in range(1000, 6500))
    name = "a\x7fb\x85c\u2028d\uffff"
    varied = f"[[systematic]]\nname = {json.dumps(name)}\nup = {{ cut = 'q2 > 1' }}\n"
    Path("long.toml").write_text(f'{NOMINAL}{SAMPLE}cut = "{cut}"\n{varied}')
    assert len(cut) > 65_535
    run("measure", "long.toml", "--out", "r")
    assert FullSubmissionValidator().validate(directory="r/hepdata")
    table = yaml.safe_load(Path("r/hepdata/results.yaml").read_text(encoding="utf-8"))
    errors = table["dependent_variables"][0]["values"][0]["errors"]
    assert f"sys,{name}" in [error["label"] for error in errors]


def test_an_open_interval_is_published_as_a_limit():
    """hepdata-converter's `error_value_processor` takes an empty error for zero."""
    limits = 0
    for seed in range(6):
        generate("events.parquet", 300, "--seed", seed, *HEAVY)
        found = result("measure", "open.toml", *QUICK, "--out", "r", "--force")
        assert FullSubmissionValidator().validate(directory="r/hepdata")
        table = yaml.safe_load(Path("r/hepdata/results.yaml").read_text())
        pole, inverse = found["pole"], found["scattering_length"]["inverse"]
        intervals = [pole["mass_interval"], pole["width_interval"], inverse]
        for column, ends in zip(table["dependent_variables"], intervals, strict=True):
            [entry] = column["values"]
            assert "''" not in str(entry)
            if ends["lower"] is not None and ends["upper"] is None:
                limits += 1
                assert entry["value"] == f"> {ends['lower']:.4f}"
    assert limits > 0
