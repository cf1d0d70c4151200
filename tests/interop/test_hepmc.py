"""HepMC as input. The files are written by the HepMC libraries: here through pyhepmc, and by EvtGen."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyhepmc
import pytest
from program import REFERENCE, VARIABLES, read_csv, refusal, result, run
from scipy import stats

STORED = Path(__file__).parents[1] / "hepmc_files"
ANGLES = read_csv(REFERENCE / "evtgen_angles.csv")
PARTS = ["px", "py", "pz", "E"]
FORMATS = ["HepMC3", "HepMC2"]


def vectors(row):
    return [
        np.array([row[f"{name}_{part}"] for part in PARTS])
        for name in ("D", "pi", "l", "nu")
    ]


def add(event, parent, daughters):
    vertex = pyhepmc.GenVertex()
    vertex.add_particle_in(parent)
    parent.status = 2
    particles = [
        pyhepmc.GenParticle(vector, code, *status or [1])
        for code, vector, *status in daughters
    ]
    for particle in particles:
        vertex.add_particle_out(particle)
    event.add_vertex(vertex)
    return particles


def full_event(number, row, decay=None, codes=(-521, 411, -211, 11, -12)):
    """The reference decay in an Υ(4S) event, beside a B → D*πℓν, which is not one."""
    sign, products = -int(row["lepton_charge"]), vectors(row)
    b, *codes = (code if code == 111 else sign * code for code in codes)
    event, whole = pyhepmc.GenEvent(), sum(products)
    event.event_number = number
    upsilon = pyhepmc.GenParticle(2 * whole, 300553, 2)
    other, own = add(event, upsilon, [(-b, whole), (b, whole)])
    decoys = [-sign * code for code in (413, -211, 11, -12)]
    d_star, *_ = add(event, other, list(zip(decoys, products, strict=True)))
    add(event, d_star, [(-sign * 421, products[0]), (-sign * 211, products[1])])
    daughters = list(zip(codes, products, strict=True))
    if decay:
        decay(event, own, daughters)
    else:
        add(event, own, daughters[::-1])
    return event


def write(path, events, version="HepMC3"):
    with pyhepmc.open(path, "w", format=version) as file:
        for event in events:
            file.write(event)
    return path


def reference_file(path, version="HepMC3", **options):
    return write(
        path, [full_event(*each, **options) for each in ANGLES.iterrows()], version
    )


def table(path, *flags):
    copy = path.with_name("copy.parquet")
    run("rate", path, *flags, "-o", copy, "--force")
    return pd.read_parquet(copy)


def assert_reference(frame, tolerance=1e-8):
    np.testing.assert_allclose(frame[VARIABLES], ANGLES[VARIABLES], atol=tolerance)
    assert list(frame.lepton_charge) == list(ANGLES.lepton_charge)


@pytest.mark.parametrize("version", FORMATS)
def test_the_decay_is_found_for_both_charges(tmp_path, version):
    path = reference_file(tmp_path / "a.dat", version)
    frame = table(path)
    assert_reference(frame)
    assert list(frame.hepmc_event) == list(range(20))
    assert_reference(table(path, "--from-four-vectors"))
    shown = result("inspect", path)
    assert (shown["format"], [own["name"] for own in shown["tables"]]) == (
        "HepMC",
        ["D+pi-"],
    )


@pytest.mark.parametrize("version", FORMATS)
def test_mev_and_weights_are_read(tmp_path, version):
    events = [full_event(*each) for each in ANGLES.iterrows()]
    for event in events:
        event.set_units(pyhepmc.Units.MEV, pyhepmc.Units.CM)
        event.weights = [0.5 + event.event_number, 7.0]
    path = write(tmp_path / "a.hepmc", events, version)
    frame = table(path)
    assert_reference(frame)
    assert list(frame.weight) == [0.5 + number for number in range(20)]
    assert result("rate", path)["input"]["weighted"]


@pytest.mark.parametrize("version", FORMATS)
@pytest.mark.parametrize("emitter", [1, 2], ids=["pion", "lepton"])
def test_a_photon_goes_back_to_its_emitter(tmp_path, version, emitter):
    """The photon's sum with its emitter is the reference vector, and PHOTOS's history is kept too."""
    is_clear = []

    def radiate(event, b, daughters):
        history = [(*daughter, 3) for daughter in daughters]
        code, vector = daughters[emitter]
        # The angle 1/γ is where a massive particle radiates most.
        own = vector[:3] / np.linalg.norm(vector[:3])
        speed = min(np.linalg.norm(vector[:3]) / vector[3], 1 - 1e-7)
        across = np.cross(own, [0.3, 0.5, 0.8])
        direction = speed * own + np.sqrt(1 - speed**2) * across / np.linalg.norm(
            across
        )
        photon = 0.02 * np.array([*direction, 1])
        daughters[emitter] = (code, vector - photon)
        add(event, b, [*daughters, (22, photon), *history])
        rival = daughters[3 - emitter][1][:3]
        is_clear.append(
            speed > 0.95 and direction @ rival < 0.8 * np.linalg.norm(rival)
        )

    frame = table(reference_file(tmp_path / "a.hepmc", version, decay=radiate))
    assert (frame.photons == 1).all()
    np.testing.assert_allclose(frame.photon_energy, 0.02)
    close = np.isclose(frame[VARIABLES], ANGLES[VARIABLES], atol=1e-6).all(axis=1)
    assert sum(is_clear) >= 10 and close[is_clear].all()


def test_a_photon_never_lifts_a_decay_out_of_the_d_star_peak(tmp_path):
    run(
        "generate",
        "-n",
        20,
        "--set",
        "channel=D0pi+",
        "--set",
        "mass_max=2.011",
        "--four-vectors",
        "-o",
        tmp_path / "a.csv",
    )
    peak = read_csv(tmp_path / "a.csv")

    def radiate(event, b, daughters):
        direction = daughters[1][1][:3] / np.linalg.norm(daughters[1][1][:3]) + [
            0.5,
            0,
            0,
        ]
        photon = 0.02 * np.array([*direction, np.linalg.norm(direction)])
        daughters[2] = (daughters[2][0], daughters[2][1] - photon)
        add(event, b, [*daughters, (22, photon)])

    codes = (-511, 421, 211, 11, -12)
    events = [full_event(*each, decay=radiate, codes=codes) for each in peak.iterrows()]
    np.testing.assert_allclose(
        table(write(tmp_path / "a.hepmc", events)).m_dpi, peak.m_dpi, atol=1e-9
    )


def through_resonance(event, b, daughters):
    pair = daughters[0][1] + daughters[1][1]
    resonance, *_ = add(
        event, b, [(int(np.sign(daughters[0][0])) * 425, pair), *daughters[2:]]
    )
    add(event, resonance, daughters[:2])


def test_a_leptonic_decay_of_a_third_meson_is_not_the_decay(tmp_path):
    def through_d_s(event, b, daughters):
        pair = (-int(np.sign(daughters[2][0])) * 431, daughters[2][1] + daughters[3][1])
        d_s, *_ = add(event, b, [pair, *daughters[:2]])
        add(event, d_s, daughters[2:])

    assert "holds no decay" in refusal(
        "rate", reference_file(tmp_path / "a.hepmc", decay=through_d_s)
    )


def test_unlike_decays_are_never_pooled(tmp_path):
    direct = [full_event(*each) for each in ANGLES.iterrows()]
    resonant = [
        full_event(*each, decay=through_resonance) for each in ANGLES.iterrows()
    ]
    neutral = [
        full_event(*each, codes=(-521, 421, 111, 13, -14)) for each in ANGLES.iterrows()
    ]
    path = write(tmp_path / "a.hepmc", direct + resonant + neutral)
    assert "(D+pi-, D+pi-/resonant, D0pi0); choose one with --table" in refusal(
        "rate", path
    )
    frame = table(path, "--table", "D+pi-/resonant")
    assert_reference(frame)
    assert set(frame.resonance_pdg) == {425, -425}
    assert "cannot be pooled" in refusal("analyze", f"{path}:D+pi-", f"{path}:D0pi0")
    assert result("analyze", f"{path}:D0pi0")["bins"][0]["m_lo"] == 2.02
    assert "holds D0pi0" in refusal("analyze", f"{path}:D0pi0", "--set", "lepton=mu")
    assert "has no table `D0pi+`" in refusal("rate", path, "--table", "D0pi+")

    mostly = write(tmp_path / "b.hepmc", direct + neutral[:5])
    assert "D+pi- is read, and not D0pi0" in run("analyze", mostly).stderr
    untypical_start = write(tmp_path / "c.hepmc", 10 * direct + 10 * neutral)
    assert "choose one with --table" in refusal("rate", untypical_start)


@pytest.mark.parametrize("suffix", ["hepmc3", "hepmc2"])
@pytest.mark.parametrize("channel, lepton", [("D+pi0", "tau"), ("D0pi+", "mu")])
def test_our_own_files_are_read_back(tmp_path, suffix, channel, lepton):
    model = [
        "--set",
        f"channel={channel}",
        "--set",
        f"lepton={lepton}",
        "--set",
        "q0=0.3",
    ]
    for name in ("a.h5", f"a.{suffix}"):
        run(
            "generate",
            "-n",
            9000,
            "--backend",
            "cpu",
            "--frame",
            "belle2",
            *model,
            "-o",
            tmp_path / name,
        )
    # Only HepMC3 stores the model.
    flags = model if suffix == "hepmc2" else []
    ours, read = table(tmp_path / "a.h5"), table(tmp_path / f"a.{suffix}", *flags)
    np.testing.assert_allclose(read[VARIABLES], ours[VARIABLES], atol=1e-6)
    np.testing.assert_allclose(read.rate, ours.rate, rtol=1e-4)
    assert "no range to merge by" in refusal(
        "merge", tmp_path / f"a.{suffix}", "-o", tmp_path / "b.h5"
    )


@pytest.mark.parametrize("channel", ["D0pi0", "D+pi0"])
def test_measure_finds_the_pole_in_hepmc_files_of_a_neutral_pion(tmp_path, channel):
    """The simulation has another S wave than the data, and the cut removes slow pions."""
    model = ["--set", f"channel={channel}", "--set", "mass_min=2.02"]
    other = ["--set", "interference=false", "--set", "s_wave.shape=breit-wigner"]
    generate = ["generate", "--backend", "cpu", "--frame", "belle2", *model]
    run(*generate, "-n", 5000, "-o", tmp_path / "data.hepmc2")
    run(*generate, "-n", 60000, "--seed", 2, *other, "-o", tmp_path / "signal.hepmc3")
    truth = ", ".join(f'{name} = "{name}"' for name in VARIABLES)
    sample = '[[sample]]\ndata = ["data.hepmc2"]\ncut = "pi_E > 0.2"\n'
    simulation = (
        f'[sample.simulation]\nfiles = ["signal.hepmc3"]\ntruth = {{ {truth} }}\n'
    )
    path, pole = tmp_path / "measurement.toml", result("model", *model)["pole"]
    path.write_text(sample + simulation, encoding="utf-8")
    found = result("measure", path, "--reference", f"{pole['mass']},{pole['width']}")
    assert (found["method"], found["samples"][0]["channel"]) == ("folded", channel)
    assert found["reference"]["delta_chi2"] < stats.chi2.isf(1e-3, 2)
    assert found["pole"]["mass"] == pytest.approx(pole["mass"], abs=0.015)
    assert found["goodness_of_fit"]["p_value"] > 1e-3

    path.write_text(f'{sample}channel = "D0pi+"\n', encoding="utf-8")
    message = refusal("measure", path)
    assert "line 4" in message and f"data.hepmc2 holds {channel}" in message


@pytest.mark.parametrize("name", ["evtgen.hepmc3.gz", "evtgen.hepmc2.gz"])
def test_evtgens_events_give_the_leptons_and_photons_that_pyhepmc_finds(tmp_path, name):
    expected = []
    with pyhepmc.open(STORED / "evtgen.hepmc3.gz") as file:
        for event in file:
            for b in (own for own in event.particles if abs(own.pid) == 521):
                codes = [own.pid for own in b.children]
                if sorted(abs(code) for code in codes if code != 22)[2:] == [211, 411]:
                    expected.append(
                        [codes[2], codes.count(22), b.momentum.e, b.momentum.pz]
                    )
    (tmp_path / name).write_bytes((STORED / name).read_bytes())
    frame = table(tmp_path / name)
    sums = [
        frame.filter(regex=f"^(D|pi|l|nu)_{part}$").sum(axis=1) for part in ("E", "pz")
    ]
    np.testing.assert_allclose(
        np.transpose([frame.lepton_pdg, frame.photons, *sums]), expected, atol=1e-7
    )
    assert len(frame) == 12 and frame.photons.max() > 0
    d_mass = np.sqrt(frame.D_E**2 - frame.D_px**2 - frame.D_py**2 - frame.D_pz**2)
    np.testing.assert_allclose(d_mass, 1.86965, atol=1e-7)


@pytest.mark.parametrize("version", FORMATS)
def test_harmless_changes_to_a_file_change_nothing(tmp_path, version):
    text = reference_file(tmp_path / "a.hepmc", version).read_text()
    for content in (
        gzip.compress(text.encode()),
        text.replace("\n", "\r\n").encode("utf-16"),
        f"EvtGen:Initializing EvtGen\n{text}Done\n".encode(),
    ):
        (tmp_path / "b").write_bytes(content)
        assert_reference(table(tmp_path / "b"))
    (tmp_path / "joined").write_text(
        text + reference_file(tmp_path / "c", "HepMC2").read_text()
    )
    assert len(table(tmp_path / "joined")) == 40
    empty = write(
        tmp_path / "empty",
        [full_event(0, ANGLES.iloc[0], codes=(-521, 413, -211, 11, -12))],
        version,
    )
    assert "holds no decay" in refusal("rate", empty)
    assert "skipped" in run("rate", tmp_path / "a.hepmc", empty).stderr


@pytest.mark.parametrize("version", FORMATS)
def test_damage_is_refused_with_its_line(tmp_path, version):
    path = reference_file(tmp_path / "a.hepmc", version)
    lines = path.read_text().strip().splitlines(keepends=True)
    at = max(at for at, line in enumerate(lines) if line.startswith("P "))
    words = lines[at].split()
    for changed, cause in [
        (lines[:-1], "ends without its line"),
        (lines[:at], "is the file truncated?"),
        ([*lines[:at], lines[at][:30]], f"line {at + 1}: ends before"),
        (lines[:at] + lines[at + 1 :], "lacks some of the particles"),
        (lines[: at + 1] + lines[at:], f"line {at + 2}: "),
        (
            [*lines[:at], " ".join([*words[:5], "1,5", *words[6:], "\n"])],
            "`1,5` is not a valid p",
        ),
        ([*lines[:at], " ".join([*words[:5], "nan", *words[6:], "\n"])], "is NaN"),
        ([*lines[:at], "Segmentation fault\n"], "is no HepMC record"),
        (lines[:-1] + lines, "a listing begins before"),
        ([line.replace("U GEV", "U KEV") for line in lines], "neither GEV nor MEV"),
        (["HepMC::IO_Ascii-START_EVENT_LISTING\n"], "write IO_GenEvent or Asciiv3"),
    ]:
        path.write_text("".join(changed))
        message = refusal("rate", path)
        assert "a.hepmc: line " in message and cause in message


def test_another_convention_for_chi_is_refused(tmp_path):
    path = reference_file(tmp_path / "a.hepmc")
    assert "does not apply" in refusal("analyze", path, "--chi-convention", "evtgen")
