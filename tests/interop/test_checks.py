"""Each mistake as an analyst would make it: it is refused, it can be allowed, and its cure gives the right pole.

The events pass the NumPy detector of benches/mock_ntuples.py. Their truth is the pole of arXiv:1610.06727.
"""

import html
import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from mock_ntuples import VARIABLES, Mock, four_vectors
from program import refusal, result, run

EVENTS = 26_000
TRUE_MASS = 2.105
# No K matrix of three terms is the chiral amplitude, so its pole lies this much higher at most.
FORM_BIAS = 0.012
TRUE = [f"mc_{name}" for name in VARIABLES]
SIMULATION = """
[sample.simulation]
files = "{files}"
generated_from = "{generator}"
truth = {{ {truth} }}
"""


def frame_of(seen, truth, random):
    columns = dict(zip(VARIABLES + TRUE, [*seen, *truth], strict=True))
    count = seen.shape[1]
    return pd.DataFrame(columns).assign(
        lepton_charge=random.choice([-1, 1], count), event=np.arange(count)
    )


class Analyst:
    """Has clean data and simulation, and writes what they make of them into a folder."""

    def __init__(self, folder):
        self.mock, self.folder, self.files = (
            Mock(os.environ["SEMILEP"], folder, 1),
            folder,
            0,
        )
        self.random = self.mock.random
        self.matched = frame_of(*self.mock.signal(EVENTS, ()), self.random)
        self.data = self.matched.drop(columns=TRUE)
        self.simulation = frame_of(
            *self.mock.signal(4 * EVENTS, ("interference=false",)), self.random
        )
        self.generator = (folder / "generator.toml").rename(folder / "incoherent.toml")

    def path(self, suffix):
        self.files += 1
        return self.folder / f"{self.files}{suffix}"

    def write(self, frame):
        frame.to_parquet(path := self.path(".parquet"), index=False)
        return path

    def background(self, count):
        frame = pd.DataFrame(self.mock.background(count, False).T, columns=VARIABLES)
        return frame.assign(lepton_charge=self.random.choice([-1, 1], count))

    def analyze(self, frame, *flags):
        return ["analyze", self.write(frame), "--nominal", *flags]

    def sample(self, data, simulation=None, keys="", more="", truth="mc_{}"):
        """`keys` are the sample's, and `more` follows those of its simulation."""
        path = self.write(data) if isinstance(data, pd.DataFrame) else data
        text = f'[[sample]]\nname = "{self.path("").name}"\ndata = "{path}"\n'
        text += f'chi_convention = "semilep"\n{keys}\n'
        if simulation is not None:
            text += SIMULATION.format(
                files=self.write(simulation),
                generator=self.generator,
                truth=", ".join(
                    f'{name} = "{truth.format(name)}"' for name in VARIABLES
                ),
            )
        return f"{text}{more}\n"

    def measure(self, *parts):
        text = "".join(parts)
        method = "folded" if "[sample.simulation]" in text else "asymmetry"
        self.path(".toml").write_text(
            f'nominal = true\nmethod = "{method}"\n{text}', "utf-8"
        )
        return ["measure", self.folder / f"{self.files}.toml", "--no-systematics"]

    def folded(self, data, simulation, **keys):
        return self.measure(self.sample(data, simulation, **keys))


@pytest.fixture(scope="module")
def analyst(tmp_path_factory):
    return Analyst(tmp_path_factory.mktemp("checks"))


def failed(command):
    return set(re.findall(r"the check `([\w-]+)` failed", refusal(*command)))


def assert_refused_and_allowable(check, command, *words):
    """Returns the result with the check allowed."""
    message = refusal(*command)
    assert set(re.findall(r"the check `([\w-]+)` failed", message)) == {check}, message
    for word in (f"--allow {check}", *words):
        assert word in message
    assert "warning" not in message
    done = run(*command, "--allow", check, "--json")
    found = json.loads(done.stdout)
    assert {alarm["check"] for alarm in found["allowed_checks"]} == {check}
    assert any(
        f"`{check}` failed and was allowed" in text for text in found["warnings"]
    )
    lines = done.stderr.splitlines()
    assert len(set(lines)) == len(lines)
    return found


def assert_right_pole(command):
    found = result(*command)
    assert found["allowed_checks"] == []
    pole = found["pole"]
    error = (pole["mass_interval"]["upper"] - pole["mass_interval"]["lower"]) / 2
    assert -3 * error < pole["mass"] - TRUE_MASS < FORM_BIAS + 3 * error < 0.07
    return found


def unflipped(frame, column="chi"):
    return frame.assign(**{column: -frame.lepton_charge * frame[column] % (2 * np.pi)})


def test_chi_that_is_not_flipped(analyst):
    command = analyst.analyze(unflipped(analyst.data))
    assert_refused_and_allowable("chi-flip", command, "--chi-convention")
    assert_right_pole([*command, "--chi-convention", "unflipped"])
    # With 400 events the test expects 6σ.
    assert failed(analyst.analyze(unflipped(analyst.data[:400]))) == {"chi-flip"}


def test_small_samples_show_a_missed_flip_together(analyst):
    parts = [unflipped(analyst.data[start : start + 40]) for start in range(0, 400, 40)]
    assert failed(analyst.measure(*map(analyst.sample, parts))) == {"chi-flip"}


def test_a_missed_flip_with_each_charge_in_a_sample_of_its_own(analyst):
    charges = unflipped(analyst.data[:2000]).groupby("lepton_charge")
    parts = [analyst.sample(part[VARIABLES]) for _, part in charges]
    assert_refused_and_allowable("chi-flip", analyst.measure(*parts), "opposite signs")


def test_the_convention_of_a_users_chi_must_be_stated(analyst):
    basf2 = unflipped(analyst.data).eval("phi = -chi").drop(columns="chi")
    path = analyst.write(basf2)
    for command in ("analyze", "bootstrap", "rate"):
        assert "--chi-convention" in refusal(command, path, "--column", "chi=phi")
    flags = ["--nominal", "--column", "chi=phi", "--chi-convention", "basf2"]
    assert_right_pole(["analyze", path, *flags])


@pytest.mark.parametrize("convention", ["semilep", "unflipped", "evtgen"])
@pytest.mark.parametrize(
    "folding", [lambda chi: np.arccos(np.cos(chi)), lambda chi: np.arctan(np.tan(chi))]
)
def test_chi_that_has_lost_a_sign(analyst, convention, folding):
    frame = analyst.data[:60].assign(chi=lambda rows: folding(rows.chi).astype("f4"))
    assert failed(analyst.analyze(frame, "--chi-convention", convention)) == {
        "chi-range"
    }


def test_chi_from_an_arc_cosine(analyst):
    frame = analyst.data.assign(chi=np.arccos(np.cos(analyst.data.chi)))
    assert_refused_and_allowable("chi-range", analyst.analyze(frame), "atan2")


def with_sweights(analyst):
    """A signal window with as much background as signal, and a sideband that subtracts it."""
    parts = [analyst.data, analyst.background(EVENTS), analyst.background(2 * EVENTS)]
    weighted = [
        part.assign(sig_sw=w) for part, w in zip(parts, [1, 1, -0.5], strict=True)
    ]
    return pd.concat(weighted).drop(columns="event").sample(frac=1, random_state=1)


def test_an_unused_sweight(analyst):
    command = analyst.analyze(with_sweights(analyst))
    assert_refused_and_allowable("unused-weight", command, "--column weight=sig_sw")
    assert failed([*command, "--cut", "sig_sw != 0"]) == {"unused-weight"}
    assert_right_pole([*command, "--column", "weight=sig_sw"])
    assert result(*command, "--column", "weight=")["allowed_checks"] == []


def test_a_weight_that_never_varies_is_no_mistake(analyst):
    found = assert_right_pole(analyst.analyze(analyst.data.assign(w_pid=1.0)))
    assert not any("w_pid" in text for text in found["warnings"])


def test_an_unused_weight_of_the_simulation(analyst):
    simulation = analyst.simulation.eval("w_pid = 0.9 + 0.1 * cos_theta_l")
    message = refusal(*analyst.folded(analyst.data, simulation))
    assert "`unused-weight` failed: in the simulation" in message


def test_two_candidates_an_event(analyst):
    seconds = analyst.background(EVENTS).assign(event=np.arange(EVENTS), rank=2)
    both = pd.concat([analyst.data.assign(rank=1), seconds])
    assert failed(analyst.analyze(both)) == {"multiple-candidates"}
    command = analyst.analyze(both.sort_values("event"))
    assert_refused_and_allowable("multiple-candidates", command, "`event`")
    assert_right_pole([*command, "--cut", "rank == 1"])


def test_event_numbers_that_agree_for_other_reasons_are_no_candidates(analyst):
    rounded = (2**30 + analyst.data.event).astype("f4")
    without_run = analyst.random.integers(10**7, size=EVENTS)
    for numbers in (rounded, without_run, 0):
        assert_right_pole(analyst.analyze(analyst.data.assign(event=numbers)))


def test_a_file_twice(analyst):
    path, again = analyst.write(analyst.data), analyst.write(analyst.data[::-1])
    command = ["analyze", path, again, "--nominal"]
    assert_refused_and_allowable("duplicate-events", command, again.name)
    merged = pd.concat([analyst.data, analyst.data[5000:6000]])
    assert "1000 rows" in refusal(*analyst.analyze(merged))
    overlapping = [
        analyst.write(analyst.data[:15_000]),
        analyst.write(analyst.data[14_000:]),
    ]
    assert failed(["analyze", *overlapping, "--nominal"]) == {"duplicate-events"}


def test_a_tau_sample(analyst):
    truth = analyst.mock.generated(EVENTS, ("lepton=tau",))
    frame = pd.DataFrame(truth.T, columns=VARIABLES)
    command = analyst.analyze(frame)
    assert_refused_and_allowable("tau-lepton", command, "`lepton`")
    assert_right_pole([*command, "--method", "likelihood", "--set", "lepton=tau"])
    smeared = pd.DataFrame(analyst.mock.detected(truth)[0].T, columns=VARIABLES)
    assert smeared.q2.min() < 2.8
    for rows in (smeared, smeared[:70]):
        assert failed(analyst.analyze(rows)) == {"tau-lepton"}
    assert failed(analyst.analyze(smeared, "--cut", "q2 > 0")) == {"tau-lepton"}
    assert_right_pole(analyst.analyze(analyst.data, "--cut", "q2 > 3.5"))


def with_four_vectors(analyst):
    """In a laboratory's frame, with `B_…` for the visible particles and `Btrue_…` for all."""
    truth = analyst.matched[TRUE].to_numpy().T
    d, pion, lepton = four_vectors(truth)
    b = np.outer([5.27941, 0, 0, 0], np.ones(EVENTS))
    vectors = {"D": d, "pi": pion, "l": lepton, "B": d + pion + lepton, "Btrue": b}
    boost = np.array(
        [[1.25, 0, 0.75, 0], [0, 1, 0, 0], [0.75, 0, 1.25, 0], [0, 0, 0, 1]]
    )
    return pd.DataFrame(
        {
            f"{name}_{part}": values.astype("f4")
            for name, vector in vectors.items()
            for part, values in zip(
                ["E", "px", "py", "pz"], boost @ vector, strict=True
            )
        }
    ).assign(lepton_charge=-1)


def test_a_b_that_is_only_what_is_visible(analyst):
    frame = with_four_vectors(analyst)
    for rows in (frame, frame[:8]):
        message = refusal(*analyst.analyze(rows))
        assert "`missing-neutrino` failed" in message
        assert "skip-bad-rows" not in message
    # A vertex fit moves the B's four-vector a little from the sum.
    fitted = frame.assign(B_E=frame.B_E + 0.02, B_pz=frame.B_pz + 0.01)
    assert_refused_and_allowable("missing-neutrino", analyst.analyze(fitted), "visible")
    on_shell = frame.eval("B_E = sqrt(B_px**2 + B_py**2 + B_pz**2 + 5.27941**2)")
    assert "missing-neutrino" in failed(analyst.analyze(on_shell))
    whole = ",".join(f"B_{part}=Btrue_{part}" for part in ["E", "px", "py", "pz"])
    assert_right_pole(analyst.analyze(frame, "--column", whole))


def test_two_samples_with_overlapping_cuts(analyst):
    path = analyst.write(
        analyst.data.assign(year=analyst.data.event % 3, M=analyst.data.m_dpi + 1e-4)
    )

    def command(second, keys=""):
        first = analyst.sample(path, keys='cut = "year <= 1"')
        return analyst.measure(
            first, analyst.sample(path, keys=f'cut = "{second}"\n{keys}')
        )

    assert_refused_and_allowable("shared-events", command("year >= 1"), "8667 events")
    # With another column for the mass, only the event numbers show it.
    assert failed(command("year >= 1", 'columns = { m_dpi = "M" }')) == {
        "shared-events"
    }
    assert_right_pole(command("year > 1"))


def test_separate_files_may_number_their_events_alike(analyst):
    halves = (
        analyst.data[:13_000],
        analyst.data[13_000:].assign(event=np.arange(13_000)),
    )
    assert_right_pole(analyst.measure(*map(analyst.sample, halves)))


def test_data_that_are_part_of_their_simulation_or_background(analyst):
    data = analyst.simulation[-3000:].drop(columns=TRUE)
    assert failed(analyst.folded(data, analyst.simulation)) == {"shared-events"}
    sideband = pd.concat(
        [analyst.background(2000), analyst.data[:300].drop(columns="event")]
    )
    flags = ["--background", analyst.write(sideband), "--background-yield", 100]
    assert failed(analyst.analyze(analyst.data, *flags)) == {"shared-events"}


def test_one_simulation_in_two_samples(analyst):
    halves = analyst.data[:1000], analyst.data[1000:2000]
    samples = [analyst.sample(half, analyst.simulation[:20_000]) for half in halves]
    assert_refused_and_allowable("shared-simulation", analyst.measure(*samples), "pool")


def test_the_clean_measurement_gives_the_right_pole(analyst):
    assert_right_pole(analyst.folded(analyst.data, analyst.simulation))


def test_a_true_angle_that_is_reversed(analyst):
    mirrored = analyst.simulation.eval("mc_chi = -mc_chi")
    command = analyst.folded(analyst.data, mirrored)
    assert_refused_and_allowable("truth-mismatch", command, "sinχ is reversed")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda rows: rows.eval("mc_cos_theta = -mc_cos_theta"),
            "`cos_theta` is reversed",
        ),
        (
            lambda rows: rows.eval("mc_cos_theta_l = -mc_cos_theta_l"),
            "`cos_theta_l` is reversed",
        ),
        (lambda rows: rows.eval("mc_chi = 3.14159 - mc_chi"), "cosχ is reversed"),
        (lambda rows: unflipped(rows, "mc_chi"), "reconstructed one for ℓ⁺"),
        (
            lambda rows: unflipped(rows, "mc_chi").drop(columns="lepton_charge"),
            "sinχ does not follow",
        ),
        (
            lambda rows: rows.assign(**{name: np.roll(rows[name], 1) for name in TRUE}),
            "`q2` does not follow",
        ),
    ],
)
def test_each_true_variable_must_follow_its_reconstructed_one(analyst, change, words):
    command = analyst.folded(analyst.data[:300], change(analyst.simulation[:3000]))
    message = refusal(*command)
    assert "`truth-mismatch` failed" in message
    assert words in message


def test_a_lepton_angle_that_is_reversed_throughout(analyst):
    data = analyst.data.eval("cos_theta_l = -cos_theta_l")
    simulation = analyst.simulation.eval(
        "cos_theta_l = -cos_theta_l\nmc_cos_theta_l = -mc_cos_theta_l"
    )
    assert_refused_and_allowable(
        "reversed-angle", analyst.folded(data, simulation), "cosθℓ"
    )
    assert failed(analyst.analyze(data[:1000])) == {"reversed-angle"}
    assert "in the simulation" in refusal(*analyst.folded(analyst.data, simulation))
    assert_right_pole(analyst.analyze(data, "--column", "cos_theta_l=-cos_theta_l"))


def test_the_fitted_form_factor_ratio_shows_a_reversed_lepton_angle(analyst):
    truth = analyst.mock.generated(3000, ())
    frame = pd.DataFrame(truth.T, columns=VARIABLES).eval("cos_theta_l = -cos_theta_l")
    # With χ → π − χ as well, the rate is exactly that of g → −g, which only the fit can tell.
    frame = frame.eval("chi = 3.14159265 - chi")
    message = refusal(*analyst.analyze(frame, "--method=likelihood"))
    assert "`reversed-angle` failed" in message
    assert "g/f" in message


def test_hammers_chi_taken_for_ours(analyst):
    frame = analyst.data.eval("chi = 3.14159265 - chi")
    assert "χ is off by π" in refusal(*analyst.analyze(frame))


def with_pion_momentum(frame):
    pion = four_vectors(frame[VARIABLES].to_numpy().T)[1]
    return frame.assign(p_pi=np.sqrt(np.square(pion[1:]).sum(0)))


def test_a_cut_on_the_simulation_alone(analyst):
    keys = {"more": 'cut = "cos_theta > -0.96"'}
    command = analyst.folded(analyst.data, analyst.simulation, **keys)
    assert_refused_and_allowable("acceptance-mismatch", command, "cosθ is below -0.9")
    keys = {"keys": 'cut = "cos_theta > -0.96"'}
    assert_right_pole(analyst.folded(analyst.data, analyst.simulation, **keys))


@pytest.mark.parametrize(
    ("cut", "words"),
    [("p_pi > 0.12", "pion's momentum"), ("q2 < 5 or q2 > 6", "q² in GeV² is between")],
)
def test_a_cut_on_either_side_is_seen_in_a_small_sample(analyst, cut, words):
    data = with_pion_momentum(analyst.data[:1500])
    simulation = with_pion_momentum(analyst.simulation[:20_000])
    message = refusal(*analyst.folded(data, simulation.query(cut)))
    assert "the data have events" in message
    assert words in message
    message = refusal(*analyst.folded(data.query(cut), simulation))
    assert "the simulation and the backgrounds have events" in message


@pytest.mark.parametrize("placeholder", [-999, 9999, -1])
def test_a_placeholder_for_a_simulations_weight(analyst, placeholder):
    weights = analyst.random.normal(1, 0.05, len(analyst.simulation))
    weights[::2000] = placeholder
    simulation = analyst.simulation.assign(w=weights, v=0.93)

    def command(weight):
        return analyst.folded(analyst.data, simulation, more=f'weight = "{weight}"')

    assert failed(command("w")) == {"placeholder-weight"}
    if placeholder == -999:
        assert failed(command("w*v")) == {"placeholder-weight"}
        assert_right_pole(command("w == -999 ? 1 : w"))


def test_a_placeholder_for_the_datas_weight(analyst):
    frame = analyst.data.assign(weight=np.where(analyst.data.event % 100, 1.0, -999.0))
    assert failed(analyst.analyze(frame)) == {"placeholder-weight"}
    frame = analyst.data.assign(weight=np.where(analyst.data.event, 1.0, -999.0))
    assert_refused_and_allowable("placeholder-weight", analyst.analyze(frame), "-999")


def test_a_placeholder_for_a_backgrounds_weight(analyst):
    sideband = analyst.background(500).assign(weight=[-999.0] + [1.0] * 499)
    flags = ["--background", analyst.write(sideband), "--background-yield", 100]
    assert failed(analyst.analyze(analyst.data, *flags)) == {"placeholder-weight"}


def test_placeholders_for_the_truth_of_unmatched_candidates(analyst):
    data = pd.concat([analyst.data, analyst.background(EVENTS // 10)])
    unmatched = analyst.background(len(analyst.simulation) // 10).assign(isSignal=0)

    def command(values, **keys):
        rows = unmatched.assign(**dict(zip(TRUE, values, strict=True)))
        simulation = pd.concat([analyst.simulation.assign(isSignal=1), rows])
        return analyst.folded(data, simulation, **keys)

    assert "skip" not in refusal(*command([-999] * 5))
    assert failed(command([0] * 5)) == {"placeholder-truth"}
    assert failed(command([1, 2.1, 0, 0, 0])) == {"placeholder-truth"}
    skipping = command([-999] * 5, keys="skip_bad_rows = true")
    allowed = assert_refused_and_allowable("placeholder-truth", skipping, "0/0")
    right = assert_right_pole(command([-999] * 5, truth="isSignal == 1 ? mc_{} : 0/0"))
    assert allowed["pole"] == right["pole"]


def test_a_background_that_is_left_out(analyst):
    data = pd.concat([analyst.data, analyst.background(EVENTS // 4)])
    assert_refused_and_allowable("bad-fit", analyst.folded(data, analyst.simulation))
    template = analyst.write(analyst.background(EVENTS))
    more = f'[[sample.background]]\nname = "flat"\nfiles = "{template}"'
    assert_right_pole(analyst.folded(data, analyst.simulation, more=more))


def test_a_variation_whose_own_fit_is_bad(analyst):
    sample = analyst.sample(analyst.data, analyst.simulation[:50_000])

    def command(weight):
        text = (
            f'[[systematic]]\nname = "slope"\nup = {{ simulation.weight = "{weight}" }}'
        )
        return [*analyst.measure(sample, text)[:2], "--form-factors=free"]

    assert_refused_and_allowable(
        "bad-variation", command("1 + 0.8*sin(chi)*cos_theta"), "`slope`"
    )
    assert failed(command("q2 > 10.4 ? -999 : 1")) == {"placeholder-weight"}
    assert "the placeholder -999" in refusal(*command("q2 > 9 ? -999 : 1")).replace(
        "−", "-"
    )


def test_bins_above_the_elastic_range(analyst):
    path, keys = analyst.path(".h5"), ["--set=mass_max=2.5", "--backend=cpu"]
    run("generate", "-n", 50_000, "-o", path, *keys)
    command = ["analyze", path, "--nominal", "--method=likelihood", "--bins"]
    assert_refused_and_allowable("inelastic-bins", [*command, "2:2.5:10"], "2.41 GeV")
    assert_right_pole([*command, "2:2.3:6"])


def test_a_cut_on_cells_that_hold_no_number(analyst):
    path = analyst.path(".csv")
    analyst.data[:500].assign(bdt=["0.9", "0,9"] * 250).to_csv(path, index=False)
    command = ["analyze", path, "--nominal", "--cut", "bdt > 0.5"]
    assert_refused_and_allowable("unreadable-cut", command, "`bdt`")
    assert result(*command, "--skip-bad-rows")["input"]["events"] == 250


def test_events_far_outside_phase_space(analyst):
    frame = analyst.data.eval("q2 = q2 - 2.2")
    assert_refused_and_allowable("unphysical-events", analyst.analyze(frame))


@pytest.mark.parametrize("blind", ["", 'blind = "a phrase"\n'])
def test_the_report_has_what_was_allowed_and_every_warning(analyst, blind, tmp_path):
    data, simulation = (
        unflipped(analyst.data[:1000]),
        analyst.simulation[:10_000].copy(),
    )
    simulation.loc[7, "q2"] = np.nan
    sample = analyst.sample(data, simulation, more="skip_bad_rows = true")
    message = refusal(*analyst.measure(blind, sample))
    assert not re.search(r"\d", message.split("failed:")[1])
    command = analyst.measure(blind, 'allow = ["chi-flip"]\n', sample)
    found = result(*command, "--allow", "tau-lepton", "--out", tmp_path / "out")
    assert [alarm["check"] for alarm in found["allowed_checks"]] == ["chi-flip"]
    assert found["provenance"]["settings"]["allow"] == ["chi-flip", "tau-lepton"]
    page = html.unescape((tmp_path / "out" / "report.html").read_text("utf-8"))
    for words in (
        "`chi-flip` failed and was allowed",
        "simulation: skipped 1 bad rows",
    ):
        assert any(words in text for text in found["warnings"])
        assert words in page
    again = result("measure", tmp_path / "out" / "measurement.toml", "--no-systematics")
    assert again["allowed_checks"] == found["allowed_checks"]


def test_commands_that_fit_nothing_warn(analyst):
    path = analyst.write(unflipped(analyst.data[:1000]))
    done = run("bootstrap", path, "--replicas", 200, "--backend", "cpu", "--json")
    assert "two lepton charges disagree" in done.stderr
    assert "allow" not in done.stderr


def test_an_unknown_check_gets_a_suggestion(analyst):
    command = analyst.analyze(analyst.data[:100], "--allow", "chi_flip")
    assert "did you mean `chi-flip`" in refusal(*command)
