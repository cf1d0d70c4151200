"""With the first release's settings, every command prints what that release printed, to rounding."""

import json
import math
import re
from pathlib import Path

import pytest
from program import REFERENCE, run

FOLDER = Path(__file__).parents[1] / "released"
CASES = (FOLDER / "cases.txt").read_text(encoding="utf-8").splitlines()[1:]
ON_A_BACKEND = ("generate", "analyze", "study", "toys", "significance", "bootstrap")
# They depend on the machine, or say how far a search happened to go.
NOT_RESULTS = re.compile("device|seconds|per_second|speed|program_version|edm")
OF_THE_MACHINE = re.compile(
    r" on cpu|: cpu |[Bb]ackend|CPU|/s\b|times as fast|^(Event|Cell) level [−0]"
)
RENAMED = {
    "Listed D0*(2300)": "PDG D0*(2300)",
    "listed D0*(2300)": "PDG D0*(2300)",
    "of D0*(2300)": "of PDG D0*(2300)",
    "use both channels": "use all samples",
}
LONG_LIST = 24
PAPERS = ["--form", "k-matrix:2", "--reference", "2.343,0.229"]
# That release's defaults.
SPELT_OUT = {"analyze": [*PAPERS, "--nominal"], "toys": PAPERS, "significance": PAPERS}

# What CHANGELOG.md lists as changed: a part of a case, and the keys and lines that it changes.
CHANGED = {
    "--free-g": r"_interval|contours|^(mass|width) ",
    "--calibrate ": r"(mass|width)_interval|pole_(mass|width)\.(cover|pull)|^pole |^2/ab 1036"
    r"|\.significance|above \d\.\dσ",
    "significance": r"\.(p_value|significance(_error)?):|^365 189|under_listed|listed_survival",
    "study --exact --luminosity 2000 --method moments --model": r"\.paper|^Scenario|^2/ab",
}


def outputs(case, folder):
    words = case.replace("REFERENCE", str(REFERENCE))
    words = words.replace("EXAMPLES", str(FOLDER.parents[1] / "examples")).split()
    words += ["--backend", "cpu"] * (words[0] in ON_A_BACKEND)
    words += SPELT_OUT.get(words[0], [])
    words += ["--force"] * ("-o" in words)
    document, text = (
        run(*words, *flag, cwd=folder).stdout.replace(f"{FOLDER.parents[1]}/", "")
        for flag in (["--json"], [])
    )
    return {"json": thinned(json.loads(document)), "text": text}


def thinned(value):
    if isinstance(value, dict):
        return {k: thinned(v) for k, v in value.items() if not NOT_RESULTS.search(k)}
    if isinstance(value, list):
        return [thinned(each) for each in value[:: 12 if len(value) > LONG_LIST else 1]]
    return float(f"{value:.8g}") if isinstance(value, float) else value


def differences(old, new, path):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "absent"), f"{path}.{key}")
    elif path.endswith(".warnings"):
        new = [text.replace("leave out --nominal", "use --calibrate") for text in new]
        yield from (f"{path} lost {text}" for text in old if text not in new)
    elif path.endswith(".variations") and len(new) > len(old):
        yield from differences(old, new[: len(old)], path)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from differences(before, after, path)
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=1e-5, abs_tol=1e-7):
            yield f"{path}: {old} became {new}"
    elif old != new and not path.endswith("nuisance_parameters"):
        yield f"{path}: {old} became {new}"


def lost_lines(old, new):
    """New lines may stand between the old ones, and new words at their ends."""
    new = new.replace(" unweighted events from", " events from")
    new = re.sub(r", [\d.]+ (in the mass bins|with backgrounds)\)", ")", new)
    for before, after in RENAMED.items():
        old = old.replace(before, after)
    lines = [" ".join(line.split()) for line in new.splitlines()]
    for line in (" ".join(line.split()) for line in old.splitlines()):
        found = next((i for i, own in enumerate(lines) if own.startswith(line)), None)
        if found is not None and line:
            lines = lines[found + 1 :]
        elif line and not OF_THE_MACHINE.search(line):
            yield line


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for case in CASES:
        if " -o " in case:
            outputs(case, folder)
    return folder


@pytest.mark.parametrize("index", range(len(CASES)), ids=CASES)
def test_output_is_that_of_the_release(index, folder):
    recorded = (FOLDER / "outputs.jsonl").read_text(encoding="utf-8").splitlines()
    old, new = json.loads(recorded[index]), outputs(CASES[index], folder)
    found = [
        *differences(old["json"], new["json"], ""),
        *lost_lines(old["text"], new["text"]),
    ]
    changed = [keys for part, keys in CHANGED.items() if part in CASES[index]]
    assert [
        own for own in found if not any(re.search(keys, own) for keys in changed)
    ] == []
