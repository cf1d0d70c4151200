"""Runs the commands of the README and the task pages as a reader would, and checks the manual's links.

A block of `sh` that a block of `text` follows runs as it stands, and must print that text, in which a
line `…` stands for any lines. Other blocks run at smaller sizes. A block of `toml` whose first line is
a comment with a file's name is written to that file. SEMILEP_RECORD=1 updates the numbers in the pages.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"[-+−]?\d+(?:\.(\d+))?(?:e([-+]?\d+))?")
SMALLER = {
    # scripts/check-install tries these.
    r"(?m)^(cargo install|pip install|scripts/test).*": "",
    # tests/evtgen runs this block.
    r"(?s)^scripts/check-evtgen.*": "",
    r"(?m)^semilep measure (?!.*--(example|nominal|calibrate))": r"\g<0>--nominal ",
    r"--calibrate\b": "--calibrate --calibration-toys 100",
    r"(?m)^semilep study (?!.*--exact)": r"\g<0>--events 1e5 --replicas 100 ",
    r"(?m)^semilep significance ": r"\g<0>--calibration-toys 100 ",
    r"(?m)^semilep analyze (?!.*--nominal)": r"\g<0>--calibration-toys 100 ",
    r"-n 10000 ": "-n 100 ",
    r"(-n|--first-toy|--first-event) (\d)e[4-9]": r"\1 \2e2",
}


def shell(commands, folder):
    programs = [Path(os.environ["SEMILEP"]).parent, Path(sys.executable).parent]
    path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-e", "-c", commands],
        cwd=folder,
        env=os.environ | {"PATH": path, "CHECKOUT": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, commands + done.stdout
    return done.stdout


def smaller(commands):
    for large, small in SMALLER.items():
        commands = re.sub(large, small, commands)
    return commands


def words(lines):
    return [NUMBER.sub("#", line).split() for line in lines]


def excerpt(shown, output):
    """The lines of `output` that read as `shown` does, but for their numbers."""
    lines, start, found = output.splitlines(), 0, []
    for part in re.split(r"(?m)^…\n", shown):
        wanted = words(part.splitlines())
        places = range(start, len(lines))
        at = next(
            (i for i in places if words(lines[i : i + len(wanted)]) == wanted), None
        )
        assert at is not None or not wanted, f"{part}is not in\n{output}"
        if wanted:
            start = at + len(wanted)
        found.append(
            "".join(f"{line}\n" for line in lines[start - len(wanted) : start])
        )
    return "…\n".join(found)


def agree(shown, printed):
    """To one unit of a number's last decimal, since machines round differently."""
    for ours, theirs in zip(
        NUMBER.finditer(shown), NUMBER.finditer(printed), strict=True
    ):
        unit = 10.0 ** (int(ours[2] or 0) - len(ours[1] or ""))
        values = [float(own[0].replace("−", "-")) for own in (ours, theirs)]
        if abs(values[0] - values[1]) > 1.01 * unit:
            return False
    return True


def follow(name, folder):
    page = ROOT / name
    text = page.read_text("utf-8")
    blocks = BLOCK.findall(text)
    assert any(kind == "sh" for kind, _ in blocks)
    for (kind, body), (next_kind, shown) in zip(
        blocks, [*blocks[1:], ("", "")], strict=True
    ):
        if kind == "toml" and (file := re.match(r"# (\S+\.toml)\n", body)):
            (folder / file[1]).write_text(body, "utf-8")
        elif kind == "sh" and next_kind == "text":
            printed = excerpt(shown, shell(body, folder))
            if os.environ.get("SEMILEP_RECORD") and not agree(shown, printed):
                text = text.replace(shown, printed)
                page.write_text(text, "utf-8")
            else:
                assert agree(shown, printed), f"{body}prints\n{printed}"
        elif kind == "sh":
            shell(smaller(body), folder)


@pytest.mark.parametrize(
    "page",
    [
        str(page.relative_to(ROOT))
        for page in PAGES
        if "```sh" in page.read_text("utf-8") and page.stem not in ("measure", "python")
    ],
)
def test_the_commands_work_and_print_what_the_page_shows(page, tmp_path):
    follow(page, tmp_path)


def test_root_files_lead_to_a_calibrated_blinded_result(tmp_path):
    follow("docs/measure.md", tmp_path)
    blinded = json.loads((tmp_path / "blinded/measurement.json").read_text("utf-8"))
    assert blinded["blinded"]
    assert blinded["calibration"]
    assert blinded["reference"]["significance"] is None
    # The mock's truth is the default model, whose pole docs/physics.md gives.
    pole = json.loads((tmp_path / "final/measurement.json").read_text("utf-8"))["pole"]
    for name, truth in [("mass", 2.1071), ("width", 0.2034)]:
        ends = pole[f"{name}_interval"]
        # A very wide pole of any lower mass fits with Δχ² = 1.9, so that end can be open.
        assert (ends["lower"] or 0) < truth < ends["upper"]
        assert abs(pole[name] - truth) < 0.05


def test_the_batch_jobs_run_as_one_task_of_an_array(tmp_path, monkeypatch):
    """scripts/check-slurm has a real Slurm, and python/tests the page's other blocks."""
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "3")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    shell("semilep generate -n 2000 -o data.h5", tmp_path)
    measurement = 'method = "asymmetry"\n[[sample]]\ndata = "data.h5"\n'
    (tmp_path / "measurement.toml").write_text(measurement, "utf-8")
    follow("docs/python.md", tmp_path)
    assert (tmp_path / "toys-3.h5").exists()
    assert (tmp_path / "result/report.html").exists()


def test_the_readme_shows_lines_of_the_tutorial():
    shown = dict(BLOCK.findall(PAGES[0].read_text("utf-8")))["console"]
    assert shown.count("\n") > 3
    assert shown in (ROOT / "docs/tutorial.md").read_text("utf-8")


def test_the_examples_of_help_run_one_after_another(tmp_path):
    listed = (
        shell("semilep --help", tmp_path).split("Commands:")[1].split("Options:")[0]
    )
    for name in re.findall(r"(?m)^  (\S+)", listed):
        if name not in ("completions", "help"):
            example = shell(f"semilep {name} --help", tmp_path).split("Example:\n")[1]
            # tests/suite runs these two, which take long.
            if name not in ("devices", "bench"):
                shell(
                    smaller(re.sub(r"(?m)^ +", "", example).replace("1e4", "2000")),
                    tmp_path,
                )


def test_a_changed_number_or_word_is_noticed():
    output = "first\nmass  2107.1 MeV\nlast\n"
    for shown, is_right in [
        ("mass 2107.2 MeV\n…\n", True),
        ("mass 2107.4 MeV\n", False),
    ]:
        assert agree(shown, excerpt(shown, output)) == is_right
    with pytest.raises(AssertionError):
        excerpt("width 2107.1 MeV\n", output)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", own.lower()).replace(" ", "-") for own in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    for target in targets:
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page.resolve(), anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page.resolve() not in listed] == []


def test_the_code_names_only_pages_that_exist():
    named = {
        name
        for folder in [
            "src",
            "crates",
            "python/semilep",
            "examples",
            "benches",
            "c",
            "evtgen",
        ]
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".rs", ".py", ".toml", ".h", ".hh")
        for name in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))
    }
    assert len(named) > 5
    assert [name for name in named if not (ROOT / name).exists()] == []
