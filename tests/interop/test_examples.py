"""Runs the Rust examples, which `cargo test` builds beside the program."""

import os
import subprocess
from pathlib import Path


def example(name, *arguments):
    path = Path(os.environ["SEMILEP"]).parent / "examples" / name
    return subprocess.run(
        [path, *arguments], capture_output=True, text=True, check=True
    ).stdout


def test_generated_four_vectors_are_analysed(tmp_path):
    assert "100000 events" in example("generate", tmp_path / "events.h5")
    assert "moments" in example("ntuple", tmp_path / "events.h5")


def test_toy_study():
    assert example("toy_study").count("scattering length") == 3


def test_bootstrap_convergence():
    assert "Errors to 2% need" in example("bootstrap_convergence")
