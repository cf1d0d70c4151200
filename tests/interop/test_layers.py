"""Imports run one way: down the table of layers in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def documented_order():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    table = page.split("## Layers")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    return [name for row in rows for name in re.findall(r"`(\w+)`", row)]


def imports(path):
    """The top-level names that a file's code uses, apart from its tests."""
    code = path.read_text(encoding="utf-8").split("#[cfg(test)]\nmod tests {")[0]
    paths = re.findall(r"\bcrate::(\{[^}]*\}|\w+)", re.sub(r"//.*", "", code))
    return {name for path in paths for name in re.findall(r"(?<![:\w])\w+", path)}


def test_a_module_imports_only_from_those_before_it():
    order = documented_order()
    modules = {path.stem for path in (ROOT / "src").iterdir()} - {"lib", "main"}
    assert modules == set(order)
    for path in (ROOT / "src").rglob("*.rs"):
        module = path.relative_to(ROOT / "src").parts[0].removesuffix(".rs")
        if module in modules - {"cli"} and not path.stem.endswith("tests"):
            allowed = {*order[: order.index(module) + 1], "Error", "Result"}
            assert imports(path) <= allowed, path
