"""The model compiles for hosts that cannot be installed here, against stand-ins for their headers."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HEADERS = Path(os.environ["EVTGEN_PREFIX"]) / "include"
# Like basf2's macro, it needs a complete class that can be made without arguments.
REGISTER = """#define B2_EVTGEN_REGISTER_MODEL(model) \\
    EvtDecayBase* registeredModel() { return new model(); }
"""


@pytest.mark.parametrize("qualifier", ["", " const"])
def test_it_registers_with_basf2_whether_or_not_evtgen_is_const(tmp_path, qualifier):
    shutil.copytree(HEADERS / "EvtGenBase", tmp_path / "EvtGenBase")
    base = tmp_path / "EvtGenBase" / "EvtDecayBase.hh"
    declaration = r"(getName\(\)|clone\(\))(?: const)? = 0"
    text, changed = re.subn(declaration, rf"\1{qualifier} = 0", base.read_text())
    assert changed == 2
    base.write_text(text)
    register = tmp_path / "generators" / "evtgen" / "EvtGenModelRegister.h"
    register.parent.mkdir(parents=True)
    register.write_text(REGISTER)
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Woverloaded-virtual", "-S", "-o", "-"]
    flags += ["-isystem", tmp_path, "-I", ROOT / "c" / "include"]
    line = [os.environ["CXX"], *flags, ROOT / "evtgen" / "EvtSemilep.cc"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "registeredModel" in done.stdout
