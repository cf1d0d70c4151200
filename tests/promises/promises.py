"""The lists in this folder only grow. SEMILEP_RECORD=1 adds what is new to them."""

import os
from pathlib import Path

PROMISES = Path(__file__).parent


def keep_promise(name, current):
    path = PROMISES / name
    promised = set(path.read_text(encoding="utf-8").splitlines())
    assert not promised - current, f"removed or changed: {sorted(promised - current)}"
    if os.environ.get("SEMILEP_RECORD"):
        path.write_text("\n".join(sorted(current)) + "\n", encoding="utf-8")
    else:
        assert not current - promised, f"not recorded: {sorted(current - promised)}"
