"""Signals, batch jobs, and the report on a card."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from program import command, refusal, result, run


def hang_up_on_toys(folder, launcher):
    """Sends a hang-up once the first checkpoint is closed, and returns the exit status."""
    toys = ["toys", "-n", 10000, "--luminosity", 2000, "--cells"]
    output = ["-o", folder / "toys.h5", "--checkpoint-every", 0]
    with subprocess.Popen(
        [*launcher, *command(*toys, *output)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # The tests themselves may run under nohup.
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        while not any(folder.glob("*.checkpoints/toys-*.h5")):
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(signal.SIGHUP)
        return process.wait()


def test_a_run_under_nohup_outlives_a_hang_up(tmp_path):
    assert hang_up_on_toys(tmp_path, ["nohup"]) == 0
    assert result("toys", "--from", tmp_path / "toys.h5")["toys"] == 10000


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a hang-up is left alone")
def test_any_other_run_stops_in_good_order(tmp_path):
    assert hang_up_on_toys(tmp_path, []) == 1
    assert not (tmp_path / "toys.h5").exists()


def test_one_command_writes_the_report_on_a_card(tmp_path):
    flags = ["devices", "--out", tmp_path, "--backend", "gpu:0", "--seconds", 0.001]
    variables = {"CUDA_VISIBLE_DEVICES": "0", "PRIVATE_NOTE": "not for others"}
    run(*flags, env=os.environ | variables)
    report = json.loads((tmp_path / "devices.json").read_text(encoding="utf-8"))
    card = report["devices"][1]
    assert len(card["checks"]) == 21 and "PCI identifier" in card["details"]
    ((timed,),) = (bench["backends"] for bench in report["bench"])
    assert timed["device"] == card["name"] and len(timed["kernels"]) == 18
    assert report["program_version"] in run("--version").stdout
    assert report["environment"]["CUDA_VISIBLE_DEVICES"] == "0"
    assert "PRIVATE_NOTE" not in report["environment"]
    assert "rows as from a file" in (tmp_path / "report.html").read_text("utf-8")
    assert "--force" in refusal(*flags)
