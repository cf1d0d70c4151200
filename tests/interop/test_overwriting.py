"""What writing does to links, permissions, leftovers of killed runs, and spreadsheets."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import pytest
from program import REFERENCE, VARIABLES, command, read_csv, refusal, run

SMALL = ["generate", "-n", 3, "--backend", "cpu", "--force", "-o"]


@contextmanager
def suspended_writer(path):
    """A run that has begun to write `path`, and its temporary file."""
    before = set(path.parent.iterdir())
    line = command("generate", "-n", "2e8", "--backend", "cpu", "--force", "-o", path)
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        try:
            while not (new := set(path.parent.iterdir()) - before):
                assert process.poll() is None
                time.sleep(0.005)
            process.send_signal(signal.SIGSTOP)
            yield process, new.pop()
        finally:
            process.kill()


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_and_its_target_is_replaced(tmp_path, exists):
    (tmp_path / "scratch").mkdir()
    link, target = tmp_path / "a.csv", tmp_path / "scratch" / "real"
    (tmp_path / "scratch" / "second").symlink_to("real")
    link.symlink_to("scratch/second")
    if exists:
        target.write_text("old")
    assert "--force" in refusal("generate", "-n", 3, "-o", link)
    run(*SMALL, link)
    assert link.is_symlink() and len(read_csv(target)) == 3


def test_a_circle_of_links_is_refused(tmp_path):
    (tmp_path / "a.csv").symlink_to("a.csv")
    assert "cannot be followed" in refusal(*SMALL, tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a.h5", "a.parquet", "a.csv", "a.hepmc3"])
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o440])
def test_a_replaced_file_keeps_its_mode(tmp_path, name, mode):
    run(*SMALL, tmp_path / name, umask=0o022)
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o644
    (tmp_path / name).chmod(mode)
    run(*SMALL, tmp_path / name, umask=0o022)
    assert (tmp_path / name).stat().st_mode & 0o777 == mode


def test_a_private_file_is_private_while_it_is_written(tmp_path):
    (tmp_path / "a.h5").touch(0o600)
    with suspended_writer(tmp_path / "a.h5") as (_, partial):
        assert partial.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_the_next_run_removes_only_what_a_dead_one_left(tmp_path):
    path = tmp_path / "a.h5"
    elsewhere, long_ago, not_ours = kept = [
        tmp_path / f".a.h5.{middle}.partial"
        for middle in ["semilep-1-999999999-abcdef", "semilep-1-2-abcdef", "mine"]
    ]
    with suspended_writer(path) as (_, partial):
        for file in kept:
            file.touch()
        for file in [long_ago, not_ours, partial]:
            os.utime(file, (0, 0))
        run(*SMALL, path)
        assert set(tmp_path.iterdir()) == {path, partial, elsewhere, not_ours}
    partial.touch()
    run(*SMALL, path)
    assert set(tmp_path.iterdir()) == {path, elsewhere, not_ours}


def test_a_second_signal_leaves_nothing(tmp_path):
    with suspended_writer(tmp_path / "a.csv") as (process, _):
        for cause in [signal.SIGINT, signal.SIGTERM, signal.SIGCONT]:
            process.send_signal(cause)
        assert process.wait() != 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name, separator", [("b.csv", ","), ("b.tsv", "\t")])
def test_text_that_looks_like_a_formula_is_written_as_text(tmp_path, name, separator):
    cells = ["=cmd()", "+A1", "-2+3", "@SUM(1)", "-1.5", "plain"]
    frame = read_csv(REFERENCE / "rate_default.csv")[VARIABLES][: len(cells)]
    frame.assign(**{"=name": cells}).to_csv(tmp_path / "a.csv", index=False)
    run("rate", tmp_path / "a.csv", "-o", tmp_path / name)
    found = pd.read_csv(tmp_path / name, sep=separator)["'=name"]
    assert list(found) == ["'=cmd()", "'+A1", "'-2+3", "'@SUM(1)", "-1.5", "plain"]
    run("rate", tmp_path / "a.csv", "-o", tmp_path / "b.parquet")
    assert list(pd.read_parquet(tmp_path / "b.parquet")["=name"]) == cells
