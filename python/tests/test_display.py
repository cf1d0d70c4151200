"""What a user sees: reports in a notebook, a figure's numbers, progress and messages."""

import io
import pickle
import re
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import semilep
from semilep import _progress

pytestmark = pytest.mark.filterwarnings("ignore::semilep.SemilepWarning")


def test_figures_are_the_reports_and_hold_its_numbers(events, tmp_path):
    result = semilep.analyze(events, hide="alice", out=tmp_path)
    stored = {file.stem: file.read_text() for file in tmp_path.glob("*.svg")}
    assert {name: each._repr_svg_() for name, each in result.figures.items()} == stored
    page = result._repr_html_()
    assert "<table>" in page and all(svg in page for svg in stored.values())

    (panel,) = result.figures["phase"].panels
    band, _, model, _, data = panel.series
    assert (panel.x_axis.label, model.label) == ("M_Dπ (GeV)", "Model")
    assert (band.kind, model.kind, data.kind) == ("band", "curve", "points")
    bins = pd.read_csv(tmp_path / "bins.csv")
    np.testing.assert_allclose([data.x, data.y], bins[["m_mean", "delta0_deg"]].T)
    np.testing.assert_allclose(data.y_high - data.y, bins["delta0_error_deg"])
    np.testing.assert_allclose(data.x_high, bins["m_hi"])
    curve = pd.read_csv(tmp_path / "curves.csv").query("fit == 'effective_range'")
    np.testing.assert_allclose(
        [band.y_low, band.y_high], curve[["lower_deg", "upper_deg"]].T
    )


COLUMNS = {
    "curve": {"x", "y"},
    "band": {"x", "y_low", "y_high"},
    "histogram": {"x_low", "x_high", "y"},
    "points": {"x", "y"},
    "horizontal": {"y"},
    "vertical": {"x"},
}


@pytest.mark.parametrize(
    "call",
    [
        lambda: semilep.study(exact=True, luminosity=2000),
        lambda: semilep.toys(20, 2000, backend="cpu"),
        lambda: semilep.bootstrap(events=2000, replicas=100, backend="cpu"),
        lambda: semilep.b_to_pi("luo-rosner-2003"),
        semilep.spectrum,
    ],
)
def test_every_report_shows_and_pickles(call):
    result = call()
    copy = pickle.loads(pickle.dumps(result))
    assert copy._repr_html_() == result._repr_html_()
    assert copy.figures == result.figures != {}
    for figure in result.figures.values():
        for series in (each for panel in figure.panels for each in panel.series):
            columns = set(series) - {"kind", "label"}
            assert columns >= COLUMNS[series.kind]
            assert len({len(series[name]) for name in columns}) == 1


def test_a_result_without_a_report_shows_its_text(tmp_path):
    (tmp_path / "a.csv").write_text("<script>\n1\n")
    result = semilep.inspect(tmp_path / "a.csv")
    assert result.figures == {}
    assert re.fullmatch(r"(?s)<pre>.*&lt;script&gt;.*</pre>", result._repr_html_())


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "pattern"),
    [
        (Terminal, r"\rcalibration toys: [\d,]+ of [\d,]+ [^\n]* left[^\n]*\r +\r\Z"),
        (io.StringIO, r"(?m)^calibration toys: [\d,]+ of [\d,]+ .* left$"),
    ],
)
def test_progress(stream, pattern, events, monkeypatch):
    for name in ["LIVE_INTERVAL", "LOG_INTERVAL"]:
        monkeypatch.setattr(_progress, name, timedelta(0))
    monkeypatch.setattr(sys, "stderr", stream())
    semilep.count(1e6, backend="cpu", progress=False)
    assert sys.stderr.getvalue() == ""
    semilep.analyze(events, calibrate=True, calibration_toys=100)
    assert re.search(pattern, sys.stderr.getvalue())


def test_messages_are_valid_keywords(events):
    with pytest.raises(semilep.InputError, match=r"`columns=\{'m_dpi': 'YOURS'\}`"):
        semilep.analyze({name: events[name] for name in events if name != "m_dpi"})
    with pytest.raises(semilep.InputError, match=r"`model=Model\(channel='D\+pi-'\)`"):
        semilep.reweight(events, model=semilep.Model(channel="D0pi+"))
