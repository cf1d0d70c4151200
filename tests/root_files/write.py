"""Writes the files of this folder with ROOT, and what ROOT reads back from them to expected.json.

Run it in this folder, once with each of conda-forge's builds of ROOT:

    micromamba create -p /tmp/root640 -c conda-forge root_base=6.40
    micromamba run -p /tmp/root640 python write.py

and likewise with 6.32.
"""

import json
import shutil
import tempfile
from pathlib import Path

import ROOT

VERSION = ROOT.gROOT.GetVersion()[:4].replace(".", "")
HOLE_START, HOLE_END = 4096, 5_000_000_000


def words(text):
    return text.split()


VARIABLES = words("q2 m_dpi cos_theta cos_theta_l chi")
INTEGERS = words("i8 u8 i16 u16 i32 u32 i64 u64 flag n")
LISTS = words("list.d list.f list.b varying.n varying.last text")
PACKED = words("d32 d32_range d32_turn d32_bits d32_wide f16 f16_range f16_bits")
MEMBERS = words("mass plain32 ranged32 short32 plain16 ranged16 good layer id mode tag")
FIELDS = words(
    "text d32 half truncated quantised sign decay.run decay.mass decay.vertex.z b_mass"
)
CODECS = [f"codecs/{name}/events" for name in words("zlib lzma old lz4 zstd")]
TREES = {
    "types": {"events": INTEGERS + LISTS + PACKED + ["long_", "ulong_"]},
    "objects": {
        "events": [f"{whole}.{part}" for whole in ["b", "dotted"] for part in MEMBERS]
        + words("b.run dotted.Origin.run string tstring")
    },
    "saving": {
        **dict.fromkeys(CODECS + words("autosave writetobject memory features"), LISTS),
        **{key: [] for key in words("cycles tntuple tntupled")},
    },
}
RNTUPLES = {
    "rntuples": {
        **dict.fromkeys(["plain", "split"], INTEGERS + FIELDS),
        **{key: [] for key in words("codecs/zlib codecs/lzma codecs/lz4")},
        "extended": words("changing late_number late_text"),
    },
    "pieces": {"events": []},
}


def read_leaf(tree, column):
    """One leaf of a list, or a branch, for which ROOT leaves out a name `b` that has no dot."""
    whole, _, part = column.partition(".")
    if whole in ["list", "varying"]:
        leaf = tree.GetLeaf(whole, part)
    else:
        leaf = tree.GetBranch(column.removeprefix("b.")).GetListOfLeaves()[0]
    formula = ROOT.TTreeFormula("", column, tree)
    values = []
    for row in range(tree.GetEntries()):
        tree.GetEntry(row)
        if formula.IsString():
            values.append(formula.EvalStringInstance())
        elif "Long" in leaf.GetTypeName():
            value = leaf.GetValueLong64()
            values.append(value % 2**64 if leaf.IsUnsigned() else value)
        else:
            values.append(leaf.GetValue())
    return values


def read_tree(path, table, columns):
    file = ROOT.TFile(path)
    return {column: read_leaf(file.Get(table), column) for column in columns}


def read_rntuple(path, table, columns):
    reader = ROOT.RNTupleReader.Open(table, path)
    stored_as = {"sign": "sign._0", "decay.run": "decay.:_0.run"}
    found = {}
    for column in columns:
        name = stored_as.get(column, column)
        descriptor = reader.GetDescriptor()
        kind = descriptor.GetFieldDescriptor(descriptor.FindFieldId(name)).GetTypeName()
        read = ROOT.ReadField[kind, READ_AS.get(kind, "double")]
        values = read(path, table, name)
        found[column] = [
            str(value) if kind == "std::string" else value for value in values
        ]
    return found


READ_AS = {
    "std::string": "std::string",
    "std::int64_t": "Long64_t",
    "std::uint64_t": "ULong64_t",
}


def record(expected, files, read):
    for stem, tables in files.items():
        path = f"{stem}_{VERSION}.root"
        for table, others in tables.items():
            expected["tables"][f"{path}:{table}"] = others
            for column, values in read(path, table, VARIABLES + others).items():
                assert expected["values"].setdefault(column, values) == values, column


def write_large(folder):
    """A file of 5 GB, of which only the parts before and after its hole are kept."""
    path = f"{folder}/large.root"
    with ROOT.TFile(path, "RECREATE") as file:
        ROOT.LargeTree(file, HOLE_END)
        ROOT.LargeRNTuple(file)
    with open(path, "rb") as file:
        Path("large_640.head").write_bytes(file.read(HOLE_START).rstrip(b"\0"))
        file.seek(HOLE_END)
        Path("large_640.tail").write_bytes(file.read())


def write_unusable(folder):
    with ROOT.TFile("no_table_640.root", "RECREATE") as file:
        file.mkdir("empty")
        ROOT.TNamed("note", "no event passed").Write()
    with ROOT.TFile(f"{folder}/open.root", "RECREATE") as file:
        tree = ROOT.Filler("events")
        tree.Variables().Fill().AutoSave()
        file.Flush()
        shutil.copy(file.GetName(), "unclosed_640.root")


def write_draft():
    """An RNTuple from before the format was fixed, beside a tree."""
    ROOT.gInterpreter.ProcessLine("""{
        TFile file("draft_632.root", "RECREATE");
        Filler("events").Variables().Fill()->Write();
        auto model = ROOT::Experimental::RNTupleModel::Create();
        model->MakeField<float>("q2");
        ROOT::Experimental::RNTupleWriter::Append(std::move(model), "draft", file)->Fill();
    }""")


def main(folder):
    record_path = Path("expected.json")
    expected = {"tables": {}, "values": {}}
    if record_path.exists():
        expected = json.loads(record_path.read_text())
    ROOT.gSystem.SetBuildDir(folder)
    ROOT.gSystem.CompileMacro("classes.h", "ks")
    ROOT.gInterpreter.Declare('#include "trees.C"')
    for stem in TREES:
        getattr(ROOT, stem.capitalize())(f"{stem}_{VERSION}.root")
    record(expected, TREES, read_tree)
    if VERSION == "632":
        write_draft()
    else:
        ROOT.gInterpreter.Declare('#include "rntuples.C"')
        ROOT.RNTuples("rntuples_640.root")
        ROOT.RNTupleInPieces("pieces_640.root")
        record(expected, RNTUPLES, read_rntuple)
        write_large(folder)
        write_unusable(folder)
    text = json.dumps(expected, ensure_ascii=False, separators=(",", ":"))
    record_path.write_text(text.replace("],", "],\n") + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
