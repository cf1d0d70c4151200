"""A measurement from a file is the command's, and one from data frames is the file's."""

import copy
import json
import pickle
import re
import tomllib

import numpy as np
import pandas as pd
import pytest

import semilep

pytestmark = pytest.mark.filterwarnings("ignore::semilep.SemilepWarning")
QUICK = {"systematics": False, "backend": "cpu"}


@pytest.fixture(scope="module")
def keys(small_measurement):
    """The file's keys, with data frames and a model in place of its paths."""
    keys, folder = (
        tomllib.loads(small_measurement.read_text()),
        small_measurement.parent,
    )
    (sample,) = keys["sample"]
    sample["data"] = pd.read_parquet(folder / sample["data"][0]).assign(note="text")
    for part in [sample["simulation"], *sample["background"]]:
        part["files"] = [pd.read_parquet(folder / part["files"][0])]
    simulation = sample["simulation"]
    simulation["generated_from"] = semilep.Model.read(
        folder / simulation["generated_from"]
    )
    return keys


@pytest.fixture(scope="module")
def result(small_measurement):
    return semilep.measure(small_measurement, backend="cpu")


def test_a_file_gives_the_commands_result(result, small_measurement, command):
    expected = command("measure", small_measurement, "--backend", "cpu")
    expected["provenance"]["command"] = []
    assert result.to_dict() == expected
    assert "slow pion" in [each.name for each in result.systematics]


def test_frames_give_the_files_result(result, keys):
    found = semilep.measure(keys, backend="cpu")
    for key in ["pole", "bins", "scattering_length", "systematics", "goodness_of_fit"]:
        assert found.to_dict()[key] == result.to_dict()[key], key


def test_keywords_replace_keys(keys):
    found = semilep.measure(keys, bins="2.0:2.3:4", label="<b>Mine", **QUICK)
    assert len(found.bins) == 4 and found.systematics == []
    assert "&lt;b&gt;Mine" in found.figures["pole"].svg


def test_generated_events_bring_their_models():
    samples = [
        semilep.generate(3000, model=semilep.Model(**keys), seed=seed, backend="cpu")
        for seed, keys in enumerate([{"lepton": "mu"}, {"channel": "D0pi+"}])
    ]
    found = semilep.measure(
        {"sample": [{"data": each} for each in samples]}, method="asymmetry", **QUICK
    )
    assert [each.name for each in found.samples] == ["D+pi-, mu", "D0pi+, massless"]
    assert found.pole == semilep.analyze(samples[0], joint=samples[1]).pole


def numbers_in(text):
    return np.array(re.findall(r"\d+\.\d+", text), dtype=float)


def views(result):
    """All that Python shows of a result."""
    figures = {name: each.to_dict() for name, each in result.figures.items()}
    return {
        "print": str(result),
        "keys": json.dumps(result.to_dict()),
        "notebook": result._repr_html_(),
        "figures": json.dumps(figures),
        "pickle": pickle.dumps(result).decode(errors="ignore"),
    }


def test_a_blinded_result_is_blind_in_every_view(keys):
    result = semilep.measure(keys, **QUICK)
    secret = keys | {"blind": "a secret phrase"}
    blinded = semilep.measure(secret, **QUICK)
    assert blinded.blinded and abs(blinded.pole.mass - result.pole.mass) > 1e-3
    assert blinded.reference.delta_chi2 is None
    hidden = [result.pole.mass, result.pole.width, result.bins[2].delta0_deg]
    rounded = f"{1e3 * result.pole.mass:.1f}"
    assert rounded in str(result) and repr(hidden[2]) in views(result)["figures"]
    for name, text in views(blinded).items():
        assert "a secret phrase" not in text, name
        assert rounded not in text, name
        assert not np.isclose(numbers_in(text)[:, None], hidden, 1e-9, 0).any(), name
    assert "BLINDED" in blinded._repr_html_()
    assert blinded.figures and not {"pole", "phase"} & blinded.figures.keys()
    assert semilep.measure(secret, unblind=True, **QUICK).pole == result.pole


def test_projections_of_a_measurement_are_the_commands(
    small_measurement, keys, command
):
    flags = [
        "--measurement",
        small_measurement,
        "--luminosity",
        5000,
        "--backend",
        "cpu",
    ]
    toys = semilep.toys(4, 5000, measurement=keys, backend="cpu")
    assert toys.to_dict() == command("toys", "-n", 4, *flags)
    study = semilep.study(measurement=small_measurement, luminosity=5000, exact=True)
    expected = command("study", "--exact", *flags)["scenarios"][0]
    assert study.scenarios[0].method == "folded"
    assert study.scenarios[0].pole.to_dict() == expected["pole"]
    with pytest.raises(semilep.InputError, match="not both"):
        semilep.significance(measurement=keys, model=semilep.Model())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cutt": "1"}, "sample.0.cutt: unknown key `cutt`; did you mean `cut`"),
        ({"cut": "rnk == 1"}, "sample.0.cut: .*rnk"),
        ({"luminosity_fb": np.nan}, "sample.0.luminosity_fb: nan"),
        ({"data": [{"q2": [1]}, "b.root"]}, "sample.0.data: join"),
        ({"weight": "note"}, "sample.0.data: the column `note`"),
    ],
)
def test_a_bad_key_is_named(keys, change, message):
    with pytest.raises(semilep.InputError, match=message):
        semilep.measure(keys | {"sample": [keys["sample"][0] | change]})


def test_messages_name_keys_and_keywords(keys):
    sample = copy.copy(keys["sample"][0])
    sample["simulation"] = sample["simulation"] | {"truth": None}
    with pytest.raises(semilep.InputError, match="name them with `truth`"):
        semilep.measure({"sample": [sample]}, method="folded")
    with pytest.raises(
        semilep.InputError, match="`calibration_shard` needs `calibration_checkpoints`"
    ):
        semilep.measure(keys, calibration_shard="0/2")
    with pytest.raises(TypeError, match="path or a dictionary"):
        semilep.measure([keys])
