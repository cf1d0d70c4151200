"""Imports run one way: down the layers of docs/architecture.md, and in no cycle of files."""

import graphlib
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src"
FILES = {
    tuple(
        part
        for part in path.relative_to(SOURCE).with_suffix("").parts
        if part not in ("mod", "lib")
    ): path
    for path in SOURCE.rglob("*.rs")
    if not re.search("tests$|^testing$|^main$", path.stem)
}
USE = re.compile(r"^ *(pub(?:\([\w: ]+\))? )?use ([^;]+);", re.MULTILINE)


def documented_order():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    table = page.split("## Layers")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    return [name for row in rows for name in re.findall(r"`(\w+)`", row)]


@cache
def code(module):
    text = FILES[module].read_text(encoding="utf-8")
    return re.sub(r"//.*", "", text.split("#[cfg(test)]\nmod tests {")[0])


def paths_in(tree):
    """`a::{b, c::d}` gives `a::b` and `a::c::d`."""
    tree = re.sub(r" as \w+|\s", "", tree)
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        inner = ",".join(group[1] + name for name in group[2].split(",") if name)
        tree = tree[: group.start()] + inner + tree[group.end() :]
    return [path.split("::") for path in tree.split(",")]


def file_of(module, path):
    """The module whose file defines `path`, as seen from `module`; None for another crate."""
    if path[0] not in ("crate", "super", "self") and (*module, path[0]) not in FILES:
        return None
    for index, name in enumerate(path):
        if name in ("crate", "super"):
            module = module[:-1] if name == "super" else ()
        elif (*module, name) in FILES:
            module = (*module, name)
        elif name != "self":
            for public, tree in USE.findall(code(module)):
                for origin in paths_in(tree) if public else []:
                    if origin[-1] == name:
                        return file_of(module, origin + path[index + 1 :])
            break
    return module


def imports(module):
    used = [tree for public, tree in USE.findall(code(module)) if not public]
    used += re.findall(r"\b(?:crate|super)(?:::\w+)+", USE.sub("", code(module)))
    found = {file_of(module, path) for tree in used for path in paths_in(tree)}
    return found - {None, module}


def test_a_module_imports_only_from_those_before_it():
    order = documented_order()
    assert {module[0] for module in FILES if module} == set(order)
    for module in filter(None, FILES):
        allowed = order[: order.index(module[0]) + 1]
        assert [own for own in imports(module) if own[0] not in allowed] == [], module


def test_no_files_import_each_other_in_a_cycle():
    graph = {module: imports(module) for module in FILES}
    assert ("fit", "fitter") in graph["studies", "projection"], "through a re-export"
    graphlib.TopologicalSorter(graph).prepare()
