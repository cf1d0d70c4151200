"""Exceptions, warnings, Ctrl-C, the GIL and the command."""

import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import semilep


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: semilep.Model(leptn="mu"), "did you mean `lepton`"),
        (lambda: semilep.Model(vcb=float("nan")), "vcb"),
        (lambda: semilep.generate(0), "`n` must be"),
        (lambda: semilep.generate(1.5), "`n` must be"),
        (lambda: semilep.generate(1e12), "too many"),
        (lambda: semilep.generate(5, seed=-1), "`seed` must be"),
        (lambda: semilep.generate(5, first_event=2**64 - 2), "below 2"),
        (lambda: semilep.generate(5, backend="tpu"), "backend must be"),
        (lambda: semilep.generate(5, shards=2), "needs a `client`"),
        (lambda: semilep.count(5, bins=[2.3, 2.0]), "edges"),
        (lambda: semilep.analyze("missing.h5"), "missing.h5"),
        (lambda: semilep.analyze({"q2": [1.0]}), "m_dpi"),
        (
            lambda: semilep.analyze(pd.DataFrame([[1, 2]], columns=["a", "a"])),
            "several",
        ),
        (lambda: semilep.analyze(np.ones((6, 5)), covariance=np.eye(30)), "8 cell"),
        (lambda: semilep.toys(5, -1), "luminosity"),
        (lambda: semilep.toys(5, 100, calibration_toys=200), "needs `calibrate`"),
        (lambda: semilep.study(method="momnts"), "did you mean `moments`"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message) as caught:
        call()
    assert type(pickle.loads(pickle.dumps(caught.value))) is semilep.InputError


def test_wrong_keywords_and_types_are_type_errors(events):
    with pytest.raises(TypeError, match="unexpected keyword argument 'methd'"):
        semilep.analyze(events, methd="ratio")
    with pytest.raises(TypeError, match="must be a Model"):
        semilep.generate(5, model="model.toml")
    with pytest.raises(TypeError, match="data frame"):
        semilep.analyze(np.ones((10, 5)))
    with pytest.raises(TypeError, match="mev"):
        semilep.analyze(events, mev="yes")
    with pytest.raises(TypeError, match="background_yield"):
        semilep.analyze(events, background=events, background_yield="many")


def test_ragged_and_masked_columns_are_refused(events):
    with pytest.raises(semilep.InputError):
        semilep.analyze(events | {"chi": events["chi"][1:]})
    masked = np.ma.array(events["chi"], mask=np.arange(20_000) == 6)
    with pytest.raises(semilep.InputError, match="chi"):
        semilep.analyze(events | {"chi": masked})


def test_a_file_is_overwritten_only_by_force(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("mine")
    with pytest.raises(semilep.InputError, match="exists already"):
        semilep.export(5, path)
    assert path.read_text() == "mine"
    semilep.export(5, path, force=True)
    assert len(pd.read_csv(path)) == 5


def test_warnings_point_at_the_caller(events):
    spoilt = events | {"chi": np.where(np.arange(20_000) == 6, np.nan, events["chi"])}
    with pytest.warns(semilep.SemilepWarning, match="skipped") as caught:
        rates = semilep.rate(spoilt, skip_bad_rows=True)
    assert {warning.filename for warning in caught} == {__file__}
    assert list(np.flatnonzero(np.isnan(rates))) == [6]


def test_another_thread_runs_and_ctrl_c_stops_a_call(tmp_path):
    """The thread that sends the signal can only run while the call has released the GIL."""
    script = """if True:
        import os, pathlib, signal, threading, time, semilep
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt():
            while not os.listdir():
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            semilep.export(1e9, "events.csv", backend="cpu")
        except KeyboardInterrupt:
            print(os.listdir(), semilep.count(10).sum())
    """
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        capture_output=True,
        timeout=60,
        check=False,
    )
    assert done.stdout.strip() == b"[] 10", done.stderr


def test_the_command_keeps_its_exit_statuses():
    line = [sys.executable, "-m", "semilep"]
    version = subprocess.run(
        [*line, "--version"], capture_output=True, text=True, check=False
    )
    assert version.stdout.split() == ["semilep", semilep.__version__]
    for arguments in [["nonsense"], ["model", "--set", "lepton=quark"]]:
        assert (
            subprocess.run(
                line + arguments, capture_output=True, check=False
            ).returncode
            == 2
        )
    endless = [*line, "generate", "-n", "1e15", "--count", "--backend", "cpu"]
    with subprocess.Popen(endless, stderr=subprocess.PIPE) as process:
        try:
            assert b"backend" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 1
        finally:
            process.kill()


def test_an_unreadable_weight_is_never_dropped(events):
    ones = np.ones(20_000)
    for weights in [
        ones.reshape(-1, 1),
        ones + 1j,
        [*ones[1:], "-"],
        [*ones[1:], pd.NA],
    ]:
        with pytest.raises(semilep.InputError, match="`Weight` is not one number"):
            semilep.analyze(events | {"Weight": weights})
        with pytest.raises(semilep.InputError, match="`w` is not one number"):
            semilep.analyze(events | {"w": weights}, columns={"weight": "w"})


def test_a_report_that_would_replace_a_model_is_refused_at_once(tmp_path):
    (tmp_path / "model.toml").write_text("")
    with pytest.raises(semilep.InputError, match="another folder"):
        semilep.toys(1e7, 2000, out=tmp_path)
