"""Prints what tests/reference/root_operator_pairs.tsv.gz holds. It needs PyROOT.

The first three lines are the columns a, b and c. Each further one is an expression that
ROOT accepts, and its value in each row.
"""

import itertools
import re
from array import array
from collections.abc import Iterator

import ROOT

ROWS = [(11, 7, 3), (29, 5, 2), (5, 3, 2), (2, 1, 3), (0, 2, 1), (6, 0, 2), (1, 1, 0)]
ROWS += [(3, 4, 5), (0, 0, 1), (9, 1, 1), (1, 0, 0), (0, 1, 0), (2, 2, 1)]
OPERATORS = ["||", "&&", "|", "&", "==", "!=", "<", "<=", ">", ">=", "<<", ">>"]
OPERATORS += list("+-*/%^")
PREFIXES: list[tuple[str, ...]] = [("", "", "")]
PREFIXES += [
    p for sign in "-!" for p in sorted({*itertools.permutations([sign, "", ""])})
]


def expressions() -> Iterator[str]:
    for first, second, (p, q, r) in itertools.product(OPERATORS, OPERATORS, PREFIXES):
        yield f"{p}a {first} {q}b {second} {r}c"
    for op in OPERATORS:
        yield from [f"a {op} b ? b : c", f"a ? b {op} c : c", f"a ? b : c {op} b"]
    yield from ["a ? b : c ? 7 : 8", "a ? b ? 7 : 8 : c", "-a ? b : c", "!a ? b : c"]


def is_defined(text: str, row: int) -> bool:
    """ROOT crashes on a remainder by zero, and gives a quotient by zero a finite value."""
    if re.search(r"[/%] !|% .*!|% -?b (>>|<<|/|%|\^ -)", text):
        return False
    return row < 3 or not re.search(r"[/%]|\^ -", text)


ROOT.gErrorIgnoreLevel = ROOT.kFatal
tree, cells = ROOT.TTree("t", ""), [array("d", [0]) for _ in "abc"]
for at, (name, cell) in enumerate(zip("abc", cells, strict=True)):
    tree.Branch(name, cell, f"{name}/D")
    print(name, *(row[at] for row in ROWS), sep="\t")
for cells[0][0], cells[1][0], cells[2][0] in ROWS:
    tree.Fill()
for text in expressions():
    formula, values = ROOT.TTreeFormula("", text, tree), []
    if formula.GetNdim() and is_defined(text, 0):
        for row in range(len(ROWS)):
            tree.GetEntry(row)
            values.append(formula.EvalInstance() if is_defined(text, row) else "nan")
        print(text, *values, sep="\t")
