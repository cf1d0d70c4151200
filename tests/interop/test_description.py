"""A measurement means the same however it is described, varied or stored.

A variation is compared with the same change made by hand, and a scaled yield with a count in pandas.
"""

import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from program import refusal, result, run

STORED = Path(__file__).parents[1] / "stored"
QUICK = ["--nominal", "--form", "k-matrix:2"]
DATA = """
[[sample]]
lepton = "mu"
data = "charged_mu_data.parquet"
cut = "rank == 1"
columns = { m_dpi = "M" }
chi_convention = "semilep"
"""
SIMULATION = """
[sample.simulation]
files = "charged_mu_signal.parquet"
generated_from = "charged_mu_generator.toml"
weight = "w_pid"
truth = { q2 = "mc_q2", m_dpi = "mc_M", cos_theta = "mc_ct", cos_theta_l = "mc_cl", chi = "mc_chi" }
"""
BACKGROUND = """
[[sample.background]]
name = "feed-down"
files = "charged_mu_feed_down.parquet"
yield = 56
"""
FOLDED = DATA + SIMULATION + BACKGROUND
SUBTRACTED = 'method = "asymmetry"' + DATA + BACKGROUND
TIGHTER = "rank == 1 && q2 > 2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    run("measure", "--example", folder, "--backend", "cpu")
    return folder


@pytest.fixture
def described(folder, request):
    def write(text):
        path = folder / f"{request.node.originalname}.toml"
        path.write_text(text, "utf-8")
        return path

    return write


def systematic(name, change):
    return f'[[systematic]]\nname = "{name}"\nup = {{ {change} }}\n'


def feed_down(folder):
    table = pd.read_parquet(folder / "charged_mu_feed_down.parquet")
    return table.query("2.0 <= M <= 2.3")


def fitted_yield(found):
    return found["samples"][0]["backgrounds"][0]["yield"]["value"]


def assert_shift_is_that_by_hand(described, change, by_hand, *flags, text=SUBTRACTED):
    found = result("measure", described(text + systematic("s", change)), *QUICK, *flags)
    other = result("measure", described(by_hand), *QUICK, "--no-systematics", *flags)
    assert other["pole"]["width"] > 0.02, "a fit at its limit would show no yield"
    for key in "mass", "width":
        shift = other["pole"][key] - found["pole"][key]
        assert abs(shift) > 2e-5
        assert found["systematics"][0][key]["up"] == pytest.approx(shift, abs=2e-6)


def test_a_yield_that_a_systematic_states_is_the_one_that_is_fitted(described):
    by_hand = SUBTRACTED.replace("rank == 1", TIGHTER).replace("= 56", "= 40")
    change = f'cut = "{TIGHTER}", background.feed-down.yield = 40'
    assert_shift_is_that_by_hand(described, change, by_hand)


def test_a_yield_follows_a_systematics_cut(described, folder):
    share = (feed_down(folder)["q2"] > 2).mean()
    by_hand = SUBTRACTED.replace("rank == 1", TIGHTER).replace("56", f"{56 * share}")
    assert_shift_is_that_by_hand(described, f'cut = "{TIGHTER}"', by_hand)


def test_a_yield_follows_a_systematics_lepton_charge(described, folder):
    text = SUBTRACTED.replace('"M" }', '"M", lepton_charge = "q2 < 5 ? -1 : 1" }')
    share = (feed_down(folder)["q2"] < 5).mean()
    by_hand = text.replace("cut =", "only_charge = -1\ncut =")
    by_hand = by_hand.replace("56", f"{56 * share}")
    assert_shift_is_that_by_hand(described, "only_charge = -1", by_hand, text=text)


def test_a_yield_stays_if_only_its_template_changes(described):
    change = f'background.feed-down.cut = "{TIGHTER}"'
    assert_shift_is_that_by_hand(described, change, f'{SUBTRACTED}cut = "{TIGHTER}"')


def test_a_yield_follows_the_flag_bins_also_when_it_is_run_again(described, folder):
    out, flags = folder / "narrower", ["--bins", "2.0:2.25:5", *QUICK]
    found = result("measure", described(SUBTRACTED), *flags, "--out", out)
    share = (feed_down(folder)["M"] <= 2.25).mean()
    assert share < 0.5
    assert fitted_yield(found) == pytest.approx(56 * share)
    again = result("measure", out / "measurement.toml")
    assert (again["pole"], fitted_yield(again)) == (found["pole"], fitted_yield(found))

    change, by_hand = "background.feed-down.yield = 90", SUBTRACTED.replace("56", "90")
    assert_shift_is_that_by_hand(described, change, by_hand, *flags[:2])


def test_a_samples_events_follow_the_flag_bins(described, tmp_path):
    path = described("[[sample]]\nevents = 1000\nluminosity_fb = 1000")
    flags = ["--measurement", path, "--luminosity", 1000, "--exact"]
    (scenario,) = result("study", *flags, "--bins", "2.0:2.1:2")["scenarios"]
    run("generate", "-n", 40_000, "-o", tmp_path / "model.csv", "--backend", "cpu")
    share = (pd.read_csv(tmp_path / "model.csv")["m_dpi"] <= 2.1).mean()
    # Four times the binomial error of the share.
    assert scenario["events"] == pytest.approx(1000 * share, abs=10)


def test_a_systematics_model_file_keeps_the_samples_lepton(described, folder):
    (folder / "same.toml").write_text("q0 = 0.25\n")
    (folder / "other.toml").write_text("q0 = 0.4\n")
    text = FOLDED + systematic("same", 'model = "same.toml"')
    text += systematic("file", 'model = "other.toml"')
    text += systematic("key", "model.q0 = 0.4")
    same, file, key, *_ = result("measure", described(text), *QUICK)["systematics"]
    assert same["width"]["up"] == pytest.approx(0, abs=1e-7)
    assert file["width"]["up"] == pytest.approx(key["width"]["up"], abs=1e-7)
    assert abs(key["width"]["up"]) > 1e-5


def test_the_model_uncertainty_varies_every_sample(described):
    def shifts(*sizes):
        samples = (
            f'[[sample]]\nlepton = "{lepton}"\nevents = {events}\nluminosity_fb = 1137\n'
            for lepton, events in sizes
        )
        path = described('method = "asymmetry"\n' + "".join(samples))
        flags = ["--measurement", path, "--model-uncertainty", "--luminosity", 1137]
        rows = result("study", *flags)["model_uncertainty"]["variations"]
        return [row["delta_chi2"] for row in rows]

    alone = shifts(("e", 1010))
    assert alone[0] > 1
    assert shifts(("mu", 10), ("e", 1000)) == pytest.approx(alone, rel=0.02, abs=0.01)


def test_a_variation_whose_fit_is_bad_is_refused(described):
    path = described(FOLDED + systematic("wild", 'simulation.weight = "exp(-2*q2)"'))
    message = refusal("measure", path, *QUICK)
    assert "bad-variation" in message and "`wild`" in message
    allowed = result("measure", path, *QUICK, "--allow", "bad-variation")
    assert any("`wild`" in warning for warning in allowed["warnings"])


def test_data_without_a_simulation_need_a_method(described):
    message = refusal("measure", described(DATA))
    assert "line 2" in message and "method" in message and "ideal" in message
    assert result("measure", described(DATA), *QUICK, "--method", "moments")


@pytest.mark.parametrize("version", ["", "format_version = 1", "format_version = 2"])
def test_a_users_file_must_name_its_convention(described, version):
    text = FOLDED.replace('chi_convention = "semilep"', "")
    assert "chi_convention" in refusal("measure", described(version + text))


@pytest.fixture(scope="module")
def ntuple(tmp_path_factory):
    """A folder with the data of the stored measurement files."""
    path = tmp_path_factory.mktemp("stored") / "data.csv"
    run("generate", "-n", 3000, "--seed", 11, "--backend", "cpu", "-o", path)
    table = pd.read_csv(path)
    table.rename(columns={"m_dpi": "M", "chi": "angle"}).to_csv(path, index=False)
    return path.parent


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_file_gives_what_the_first_release_gave(ntuple, version):
    """The release printed these numbers beside the file of version 1. Only its path has been shortened."""
    found = result(
        "measure", shutil.copy(STORED / f"measurement_v{version}.toml", ntuple)
    )
    pole = found["pole"]
    assert (found["form"], found["calibration"]) == ("k-matrix:2", None)
    assert [
        pole["mass"],
        pole["width"],
        # Its intervals were statistical.
        found["statistical_intervals"]["mass"]["lower"],
        found["reference"]["delta_chi2"],
        found["systematics"][0]["mass"]["up"],
    ] == pytest.approx([2.0913439, 0.2549456, 2.0352896, 139.748365, 0.0210783], 2e-5)


def test_a_file_of_version_1_is_stored_again_as_version_2(ntuple, tmp_path):
    run(
        "measure",
        shutil.copy(STORED / "measurement_v1.toml", ntuple),
        "--out",
        tmp_path,
    )
    keys = tomllib.loads((tmp_path / "measurement.toml").read_text("utf-8"))
    assert (keys["format_version"], keys["nominal"]) == (2, True)
    assert keys["sample"][0]["chi_convention"] == "semilep"


def test_the_flags_of_two_samples_are_stored_as_a_measurement(tmp_path):
    def generated(name, events, *settings):
        keys = [f"--set={key}" for key in settings]
        path, seed = tmp_path / f"{name}.csv", len(name)
        run(
            "generate", "-n", events, "-o", path, "--seed", seed, "--backend=cpu", *keys
        )
        return path

    flags = [generated("a", 2000), "--bins", "2.0:2.25:5", "--seed", 2**64 - 1]
    flags += ["--joint", generated("bb", 2000, "channel=D0pi+", "mass_min=2.02")]
    flags += ["--background", generated("ccc", 3000), "--background-yield", 200]
    found = result("analyze", *flags, *QUICK, "--out", tmp_path / "fit")
    again = result("measure", tmp_path / "fit/measurement.toml", "--no-systematics")
    for key in "pole", "bins":
        assert again[key] == found[key]
    share = (pd.read_csv(tmp_path / "ccc.csv")["m_dpi"] <= 2.25).mean()
    assert [fitted_yield(found), fitted_yield(again)] == pytest.approx(
        [200 * share] * 2
    )


PROJECTED = FOLDED.replace('data = "charged_mu_data.parquet"', "events = 300")
PROJECTED = PROJECTED.replace("cut =", "luminosity_fb = 1000\ncut =")
SECOND = '[[sample]]\nlepton = "e"\nevents = 100\nluminosity_fb = 1000\n'


def toys(path, first, output, *flags):
    flags = ["--first-toy", first, "-o", output, "--form", "k-matrix:2", *flags]
    return ["toys", "--measurement", path, "-n", 2, *flags]


@pytest.fixture(scope="module")
def shard(folder):
    (folder / "shard.toml").write_text(PROJECTED + SECOND, "utf-8")
    run(*toys(folder / "shard.toml", 0, folder / "shard.h5"))
    signal = pd.read_parquet(folder / "charged_mu_signal.parquet")
    signal.assign(q2=signal["q2"] + 0.01).to_parquet(folder / "shifted.parquet")
    return folder / "shard.h5"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("charged_mu_signal", "shifted"),
        ('"w_pid"', '"w_pid*w_slow_up"'),
        ("charged_mu_feed_down", "charged_mu_wrong_sign"),
        ('lepton = "e"', 'lepton = "e"\nmodel.q0 = 0.3'),
    ],
)
def test_toys_of_unlike_inputs_neither_merge_nor_resume(
    described, shard, tmp_path, old, new
):
    path = described((PROJECTED + SECOND).replace(old, new))
    run(*toys(path, 2, tmp_path / "more.h5"))
    merge = ["merge", shard, tmp_path / "more.h5", "-o", tmp_path / "all.h5"]
    assert "different inputs" in refusal(*merge)
    (tmp_path / "all.h5.checkpoints").mkdir()
    shutil.copy(shard, tmp_path / "all.h5.checkpoints/toys-from-0.h5")
    assert "different inputs" in refusal(*toys(path, 0, tmp_path / "all.h5"))


def test_toys_of_the_same_inputs_merge_from_any_folder(shard, folder, tmp_path):
    for path in [folder / "shard.toml", *folder.glob("charged_mu_*")]:
        shutil.copy(path, tmp_path)
    run(*toys(tmp_path / "shard.toml", 2, tmp_path / "more.h5", "--label", "Mine"))
    run("merge", shard, tmp_path / "more.h5", "-o", tmp_path / "all.h5")
    assert result("toys", "--from", tmp_path / "all.h5")["toys"] == 4


def test_a_calibration_reuses_only_the_checkpoints_of_its_own_inputs(
    described, tmp_path
):
    def parts(text):
        flags = ["--calibrate", "--calibration-toys", 100]
        flags += ["--calibration-checkpoints", tmp_path]
        run("measure", described(text), "--no-systematics", *QUICK[1:], *flags)
        return len(list(tmp_path.iterdir()))

    first = parts(SUBTRACTED)
    assert parts(f'label = "Mine"\n{SUBTRACTED}') == first > 0
    assert parts(SUBTRACTED.replace("feed_down", "wrong_sign")) > first


def test_a_users_text_is_never_taken_for_a_setting(described, tmp_path):
    name = "‹tight› ‹bins› ‹method=folded›"
    text = SUBTRACTED.replace("cut =", f'name = "{name}"\ncut =')
    text += systematic(name, "model.q0 = 0.3")
    printed = run("measure", described(text), *QUICK, "--out", tmp_path).stdout
    files = ["measurement.json", "measurement.toml", "systematics.csv", "report.html"]
    for text in printed, *((tmp_path / file).read_text("utf-8") for file in files):
        assert name in text
    assert name in refusal("measure", described(f'{SUBTRACTED}"{name}" = 1'))


def test_a_choice_may_be_written_in_capitals(described):
    text = 'form = "K-Matrix:2"\n' + SUBTRACTED.replace("asymmetry", "Asymmetry")
    found = result("measure", described(text), "--nominal", "--no-systematics")
    assert (found["method"], found["form"]) == ("asymmetry", "k-matrix:2")


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("yield = 56", 'yield = "56"', 12, "expected a number without quotes"),
        ("yield = 56", "yield =\u00a056", 12, "no-break space"),
        ('"feed-down"', "“feed-down”", 10, "curly"),
        ("yield = 56", "yeild = 56", 12, "did you mean `yield`"),
        ("[[sample.background]]", "[sample.background]", 9, "two brackets"),
        ('method = "asymmetry"', "mev = true", 1, "belongs in a [[sample]]"),
        ('method = "asymmetry"', "seed = 1.5", 1, "`seed`: must be a whole number"),
        ('lepton = "mu"', "mev = 1", 3, "`mev`: invalid type"),
        ('lepton = "mu"', "only_chrage = 1", 3, "did you mean `only_charge`"),
    ],
)
def test_a_mistake_in_typing_is_named(described, old, new, line, cause):
    message = refusal("measure", described(SUBTRACTED.replace(old, new)))
    assert f"line {line}" in message and cause in message
