"""Forms, tables of phases, and any hypothesis as the reference."""

import numpy as np
import pandas as pd
import pytest
from program import REFERENCE, refusal, result, run
from scipy import stats

TABLE = REFERENCE / "phase_table.csv"
FITS = pd.read_csv(REFERENCE / "phase_table_fits.csv").to_dict("records")
FEW_TOYS = ["--calibrate", "--calibration-toys", 100]


def pole(analysis):
    return [analysis["pole"][key] for key in ("mass", "width")]


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    path = tmp_path_factory.mktemp("forms") / "events.h5"
    run("generate", "-n", 5000, "-o", path, "--backend", "cpu")
    return path


@pytest.mark.parametrize("expected", FITS, ids=lambda fit: fit["terms"])
def test_fits_to_a_table_are_those_of_the_reference(expected):
    found = result("analyze", TABLE, "--form", f"k-matrix:{expected['terms']}")
    own = found["pole"]
    assert [own["chi2"], *pole(found), own["inverse_scattering_length"]] == (
        pytest.approx(
            [expected[key] for key in ("chi2", "pole_mass", "pole_width", "inv_a")],
            rel=1e-4,
        )
    )
    compared = [form["pole"]["width"] for form in found["forms"][:2]]
    assert compared == pytest.approx([fit["pole_width"] for fit in FITS[:2]], rel=1e-4)
    assert any("width's interval" in note for note in found["form_notes"])


def test_a_covariance_of_phases_enters_the_chi2(tmp_path):
    """NumPy gives the χ² of a model whose phases are known, since it is a table too."""
    table = pd.read_csv(TABLE)
    errors, shift = table.pop("delta0_error_deg").to_numpy(), [3, -2, 4, 1, -3, 2]
    covariance = np.outer(errors, errors) * (0.4 + 0.6 * np.eye(6))
    rows = [*table.to_numpy().tolist(), [2.3, 102.0]]
    (tmp_path / "model.toml").write_text(f'[s_wave]\nshape = "table"\ntable = {rows}\n')
    table["delta0_deg"] += shift
    table.to_csv(tmp_path / "phases.csv", index=False)
    np.savetxt(tmp_path / "covariance.csv", covariance, delimiter=",")
    found = result(
        *["analyze", tmp_path / "phases.csv", "--reference", tmp_path / "model.toml"],
        *["--covariance", tmp_path / "covariance.csv"],
    )
    assert found["pole"]["chi2"] + found["reference"]["delta_chi2"] == pytest.approx(
        shift @ np.linalg.solve(covariance, shift), rel=1e-6
    )


def test_the_table_that_analyze_writes_gives_its_pole(events, tmp_path):
    found = result("analyze", events, "--method", "ratio", "--out", tmp_path / "fit")
    table, covariance = (
        tmp_path / "fit" / f"phases{end}.csv" for end in ("", "_covariance")
    )
    for flags in [[], ["--covariance", covariance]]:
        assert pole(result("analyze", table, *flags)) == pytest.approx(
            pole(found), rel=1e-4
        )


def test_gaussian_phases_calibrate_to_wilks_theorem(tmp_path):
    """With small errors the fit is linear, and Δχ² follows SciPy's χ² distribution."""
    table = pd.read_csv(TABLE)
    table["delta0_error_deg"] /= 3
    table.to_csv(tmp_path / "phases.csv", index=False)
    flags = ["--calibrate", "--calibration-toys", 500, "--reference", "2.114,0.2"]
    found = result("analyze", tmp_path / "phases.csv", *flags)
    assert found["calibration"]["pole_delta_chi2_68"] == pytest.approx(2.3, abs=0.35)
    tested = found["reference"]
    assert tested["delta_chi2"] > 5
    assert tested["significance"] == pytest.approx(
        stats.norm.isf(stats.chi2.sf(tested["delta_chi2"], 2) / 2), abs=0.25
    )


def test_a_true_model_is_kept_and_a_false_one_excluded(events, tmp_path):
    def significance(shape):
        path = tmp_path / f"{shape}.toml"
        path.write_text(f'[s_wave]\nshape = "{shape}"\n')
        found = result("analyze", events, "--reference", path, *FEW_TOYS)
        return found["reference"]["significance"]

    assert significance("uchpt") < 2.5
    assert significance("breit-wigner") > 5


def test_bad_tables_and_references_are_refused(tmp_path):
    path = tmp_path / "phases.csv"
    for text, cause in [
        ("m_dpi,delta0_deg\n2.1,40\n", "delta0_error_deg"),
        ("m_dpi,delta0_deg,delta0_error_deg\n2.1,40,0\n", "not positive"),
        ("m_dpi,delta0_deg,delta0_error_deg\n2100,40,1\n", "1.9 to 3 GeV"),
        ("m_dpi,delta0_deg,delta0_error_deg\n1.95,40,1\n", "threshold"),
    ]:
        path.write_text(text)
        assert cause in refusal("analyze", path)
    assert "GeV" in refusal("analyze", TABLE, "--reference", "2343,229")
    assert "k-matrix" in refusal("analyze", TABLE, "--form", "k-matrix:6")
    assert "--free-g1" in refusal("analyze", TABLE, "--form", "k-matrix:3", "--free-g1")


def test_an_undetermined_fit_has_no_significance(events):
    for flags in [[], FEW_TOYS]:
        found = result("analyze", events, "--bins", "2.1,2.15", *flags)
        assert found["reference"]["significance"] is None
        assert "σ" not in run("analyze", events, "--bins", "2.1,2.15", *flags).stdout


def test_the_interval_in_a_is_the_image_of_that_in_its_inverse(tmp_path):
    """Phases near zero leave 1/a without an upper end."""
    for error, is_open in [(0.05, False), (1.3, True)]:
        rows = [(2.02, 0.3), (2.05, 0.6), (2.1, 1.0), (2.2, 1.5), (2.28, 2.0)]
        table = pd.DataFrame(rows, columns=["m_dpi", "delta0_deg"])
        table.assign(delta0_error_deg=error).to_csv(tmp_path / "small.csv", index=False)
        length = result("analyze", tmp_path / "small.csv")["scattering_length"]
        upper = length["inverse"]["upper"]
        assert (upper is None) == is_open
        assert length["lower"] == pytest.approx(0 if is_open else 1 / upper)


def test_a_resonance_narrower_than_a_bin_draws_a_warning(events, tmp_path):
    settings = ["shape=k-matrix", "m_r=2.12", "g0=0.05"]
    model = [word for each in settings for word in ("--set", f"s_wave.{each}")]
    run("generate", "-n", 5000, "-o", tmp_path / "n.h5", *model, "--backend", "cpu")
    for path, expected in [(tmp_path / "n.h5", True), (events, False)]:
        warnings = run("analyze", path, "--method", "likelihood").stderr
        assert ("narrower than its mass bin" in warnings) == expected
