"""Runs the commands of docs/tutorial.md as a reader would."""

import os
import re
import subprocess
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_every_command_works_and_says_what_the_page_does(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    path = f"{Path(os.environ['SEMILEP']).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-e", "-c", "".join(blocks)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "CHECKOUT": str(PAGE.parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    for shown in re.findall(r"```text\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        assert shown in done.stdout
    assert "The charges agree" in done.stdout
    assert "not Gaussian" in done.stderr
    assert (tmp_path / "fit" / "report.html").is_file()
    masses = [float(x) for x in re.findall(r"mass +(\S+) MeV", done.stdout)]
    assert masses == pytest.approx([2107] * 4 + [2343], abs=60)
