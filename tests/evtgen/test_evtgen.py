"""Real EvtGen decays Υ(4S) with SEMILEP, and we read the events back. scripts/check-evtgen runs this."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from program import REFERENCE, read_csv, result, run
from scipy import stats

DECAYS = Path(__file__).parents[2] / "evtgen" / "decays"
EVENTS = int(os.environ["UPSILON_EVENTS"])
RISK = 1e-3
HADRONS = {"D+pi-": "D+ pi-", "D0pi+": "D0 pi+", "D0pi0": "D0 pi0", "D+pi0": "D+ pi0"}
LEPTONS = {"e": 11, "mu": 13, "tau": 15}
STABLE = ["D+", "D-", "D0", "anti-D0", "pi0", "tau+", "tau-"]


def simulate(decay_file, events, seed, *output, succeeds=True):
    words = [os.environ["SIMULATE"], decay_file, str(events), str(seed), *output]
    done = subprocess.run(
        words, cwd=DECAYS, capture_output=True, text=True, check=False, timeout=3600
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-2000:] + done.stderr
    return done.stdout + done.stderr


def seconds(printed):
    return float(re.search(r"CPU seconds in EvtGen's decays: (\S+)", printed)[1])


def both_mesons(path, charged, neutral=(), options=""):
    """Both B mesons take the given modes, and their products are stable."""
    text = [options, *(f"Decay {name}\nEnddecay" for name in STABLE)]
    pairs = []
    for modes, b, partner, model in [
        (charged, "B-", "B+", "VSS"),
        (neutral, "anti-B0", "B0", "VSS_BMIX dm"),
    ]:
        if modes:
            text += [f"Decay {b}", *(f"1 {mode};" for mode in modes), "Enddecay"]
            text += [f"CDecay {partner}"]
            pairs += [f"1 {partner} {b} {model};"]
    path.write_text("\n".join([*text, "Decay Upsilon(4S)", *pairs, "Enddecay\nEnd\n"]))
    return path


def rows(path, table):
    copy = path.with_suffix(".parquet")
    run("rate", path, "--table", table, "-o", copy, "--force")
    return pd.read_parquet(copy)


def cells(frame, edges):
    signs = 4 * (frame.cos_theta_l >= 0) + 2 * (np.cos(frame.chi) >= 0)
    signs += np.sin(frame.chi) >= 0
    return np.histogram2d(frame.m_dpi, signs, [edges, np.arange(9)])[0]


def our_shares(edges, *flags):
    """From so many events that their own error does not count."""
    bins = ",".join(map(str, edges))
    counted = result(
        "generate", "-n", 1e7, "--count", "--bins", bins, "--backend", "cpu", *flags
    )
    return np.array(counted["cells"]) / np.sum(counted["cells"])


def chi2(counts, shares):
    found = stats.chisquare(
        counts.ravel(), counts.sum() * shares.ravel() / shares.sum()
    )
    return found.statistic, found.pvalue


@pytest.fixture(scope="module")
def signal(tmp_path_factory):
    path = tmp_path_factory.mktemp("signal") / "signal.hepmc3"
    simulate("signal.dec", EVENTS, 1, path)
    yield path
    path.unlink()


def test_the_cells_of_each_charge_are_ours(signal):
    frame, edges = rows(signal, "D+pi-"), np.linspace(2, 2.3, 7).round(2)
    assert len(frame) == EVENTS and 0.2 < (frame.photons > 0).mean() < 0.4
    model = ["--model", DECAYS / "signal.toml", "--set"]
    ours = sum(our_shares(edges, *model, f"lepton={name}") for name in ("e", "mu"))
    reference = read_csv(REFERENCE / "cells_default.csv").filter(like="cell").to_numpy()
    for charge in (-1, 1):
        counts = cells(frame[frame.lepton_charge == charge], edges)
        value, p = chi2(counts, ours)
        print(
            f"\nCharge {charge:+}: {counts.sum():.0f} decays, χ² = {value:.1f} for 47"
        )
        assert p > RISK and chi2(counts, reference)[1] > RISK
        # The test can fail: a missed flip of χ exchanges the signs of sinχ.
        assert chi2(counts[:, np.arange(8) ^ 1], ours)[1] < 1e-20


def test_analyze_returns_the_models_pole(signal):
    """Three terms, since the form of two misses the width by 4 MeV, which 10⁵ events can see."""
    truth = result("model", "--model", DECAYS / "signal.toml")["pole"]
    flags = ["--method", "moments", "--form", "k-matrix:3"]
    found = result(
        "analyze", signal, *flags, "--reference", f"{truth['mass']},{truth['width']}"
    )
    pole, delta_chi2 = found["pole"], found["reference"]["delta_chi2"]
    print(f"\nThe model's pole has Δχ² = {delta_chi2:.2f}")
    for name in ("mass", "width"):
        low, high = (1e3 * pole[f"{name}_interval"][end] for end in ("lower", "upper"))
        print(
            f"  {name} {1e3 * pole[name]:.1f} [{low:.1f}, {high:.1f}] MeV, true {1e3 * truth[name]:.1f}"
        )
    assert delta_chi2 < stats.chi2.isf(RISK, 2)
    assert pole["mass"] == pytest.approx(truth["mass"], abs=0.02)


def test_every_channel_lepton_and_charge_follows_its_model(tmp_path):
    modes = [
        f"{lepton}- {hadrons} anti-nu_{lepton} PHOTOS SEMILEP {channel}.toml mass_max=2.6"
        for channel, hadrons in HADRONS.items()
        for lepton in ("mu", "tau")
    ]
    decay_file = both_mesons(
        tmp_path / "all.dec", modes[:2] + modes[4:6], modes[2:4] + modes[6:]
    )
    printed = simulate(decay_file, 20000, 2, tmp_path / "all.hepmc2")
    assert "leaves the tau unpolarised" in printed
    edges, total = [2.0, 2.25, 2.46, 2.6], 0
    for channel in HADRONS:
        for lepton, table in [("mu", channel), ("tau", f"{channel}/tau")]:
            frame = rows(tmp_path / "all.hepmc2", table)
            model = ["--model", DECAYS / f"{channel}.toml", "--set", "mass_max=2.6"]
            ours = our_shares(edges, *model, "--set", f"lepton={lepton}")
            total += len(frame)
            for charge in (-1, 1):
                own = frame[frame.lepton_pdg == -charge * LEPTONS[lepton]]
                assert len(own) > 2000
                assert chi2(cells(own, edges), ours)[1] > RISK / 16, (table, charge)
    assert total == 2 * 20000


def test_the_jobs_seed_governs_the_events(tmp_path):
    decay_file = both_mesons(tmp_path / "a.dec", ["D+ pi- mu- anti-nu_mu SEMILEP"])
    masses = []
    for seed in (5, 5, 6):
        simulate(decay_file, 20, seed, tmp_path / "a.hepmc3")
        masses.append(rows(tmp_path / "a.hepmc3", "D+pi-").m_dpi.to_numpy())
    assert (masses[0] == masses[1]).all() and (masses[0] != masses[2]).all()


@pytest.mark.parametrize(
    "mode, cause",
    [
        (
            "D0 pi0 e- anti-nu_e SEMILEP signal.toml",
            "the decay is of the channel D0pi0",
        ),
        ("D*+ pi- e- anti-nu_e SEMILEP", "no decay B → Dπℓν"),
        ("D+ pi- e- anti-nu_e SEMILEP absent.toml", "absent.toml"),
    ],
)
def test_a_wrong_line_ends_the_job_with_its_cause(tmp_path, mode, cause):
    assert cause in simulate(
        both_mesons(tmp_path / "a.dec", [mode]), 1, 1, succeeds=False
    )


def test_the_generic_file_has_the_models_fractions_and_each_d_star_once(tmp_path):
    text, fractions = (DECAYS / "generic.dec").read_text(), dict.fromkeys(HADRONS, 0.0)
    lines = re.findall(r"^(\S+) .* (e|mu)- .*SEMILEP (\S+)\.toml;", text, re.MULTILINE)
    assert len(lines) == 8
    for fraction, lepton, channel in lines:
        model = result(
            "model", "--model", DECAYS / f"{channel}.toml", "--set", f"lepton={lepton}"
        )
        assert float(fraction) == pytest.approx(
            model["branching_fractions"]["total"], abs=1e-6
        )
        fractions[channel] += float(fraction)

    path, events = tmp_path / "generic.hepmc3", EVENTS // 2
    simulate("generic.dec", events, 3, path)
    tables = [table["name"] for table in result("inspect", path)["tables"]]
    assert "D+pi-/resonant" not in tables
    for channel, fraction in fractions.items():
        direct = rows(path, channel)
        expected = (
            2 * events * fraction * (0.516 if channel in ("D+pi-", "D0pi0") else 0.484)
        )
        print(f"\n{channel}: {len(direct)} generic decays, {expected:.0f} expected")
        assert abs(len(direct) - expected) < 4 * np.sqrt(expected)
        if channel != "D+pi-":
            resonant = rows(path, f"{channel}/resonant")
            assert set(resonant.resonance_pdg.abs()) <= {413, 423}
            # EvtGen ends the D*⁺ at 15 widths above its mass in evt.pdl.
            assert resonant.m_dpi.max() < 2.01026 + 15 * 83.4e-6
            assert direct[direct.photons == 0].m_dpi.min() > 2.0199
    path.unlink()


def test_speed_is_reported_beside_goity_roberts(tmp_path):
    """A benchmark, whose ratios are printed and not judged. It checks that both models made the decays."""
    signal_file, events = (DECAYS / "signal.dec").read_text(), EVENTS // 5
    mode = "D+ pi- mu- anti-nu_mu MODEL"
    bare = both_mesons(tmp_path / "bare.dec", [mode], options="noPhotos").read_text()
    for name, text, decays in [
        ("A decay alone", bare, 2 * events),
        ("A decay with PHOTOS", bare.replace("noPhotos", "yesPhotos"), 2 * events),
        ("A full event", signal_file.replace("SEMILEP signal.toml", "MODEL"), events),
    ]:
        times = []
        for model in ("SEMILEP signal.toml", "GOITY_ROBERTS"):
            (tmp_path / "a.dec").write_text(text.replace("MODEL", model))
            printed = simulate(tmp_path / "a.dec", events, 1, tmp_path / "a.hepmc3")
            times.append(1e6 * seconds(printed) / decays)
            assert len(rows(tmp_path / "a.hepmc3", "D+pi-")) == decays
        ours, theirs = times
        print(
            f"\n{name}: {ours:.1f} µs, and {theirs:.1f} with GOITY_ROBERTS; ratio {theirs / ours:.2f}"
        )
    (tmp_path / "a.hepmc3").unlink()


def test_the_manuals_commands_run(tmp_path):
    page = (DECAYS.parents[1] / "docs" / "generate.md").read_text("utf-8")
    commands = re.search(r"(?s)check-evtgen 0\ncd evtgen/decays\n(.*?)```", page)[1]
    for written, ours in [
        ("../../target/evtgen/simulate", os.environ["SIMULATE"]),
        ("semilep ", os.environ["SEMILEP"] + " "),
        ("events.hepmc3", str(tmp_path / "events.hepmc3")),
        ("1e4", "1000"),
    ]:
        assert written in commands
        commands = commands.replace(written, ours)
    subprocess.run(
        ["sh", "-e", "-c", commands], cwd=DECAYS, check=True, capture_output=True
    )
