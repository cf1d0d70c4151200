"""Fails when a public Rust item, a flag or a JSON key has gone."""

import html
import os
import re
from pathlib import Path

from mock_ntuples import BACKGROUNDS, Mock, measurement
from program import REFERENCE, result, run
from promises import keep_promise


def plain(markup):
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())
    return text.replace("( ", "(").replace(", )", ")").removesuffix(" ⓘ")


def test_rust_api():
    """Reads the pages of `cargo doc`, which hold exactly what a user can name."""
    pages = Path(os.environ["SEMILEP"]).parent.parent / "doc" / "semilep"
    index = (pages / "all.html").read_text(encoding="utf-8")
    items = set()
    for page, name in re.findall(r'<li><a href="([^"#]+)">([^<]+)</a></li>', index):
        text = (pages / page).read_text(encoding="utf-8")
        items.add(name)
        # What follows these headings is the compiler's and other crates' doing.
        own = re.split(r'<h2 id="(?:blanket-implementations|aliased-type)"', text)[0]
        own, _, automatic = own.partition('<h2 id="synthetic-implementations"')
        inherent, _, traits = own.partition('<h2 id="trait-implementations"')
        members = r'<h[34] class="code-header">(?!impl)(.*?)</h[34]>'
        fields = r'id="structfield\.[^>]*>.*?<code>(.*?)</code>'
        function = r'<pre class="rust item-decl"><code>(pub fn .*?)</code>'
        implementations = r'<h3 class="code-header">(impl.*?)</h3>'
        found = [
            *re.findall(members, inherent, re.DOTALL),
            *re.findall(fields, inherent, re.DOTALL),
            *re.findall(function, inherent, re.DOTALL),
            *re.findall(implementations, traits, re.DOTALL),
        ]
        threads = map(plain, re.findall(implementations, automatic, re.DOTALL))
        found += [line for line in threads if re.match("impl (Send|Sync) ", line)]
        items |= {f"{name}: {plain(x)}" for x in found if "StructuralPartial" not in x}
    keep_promise("rust_api.txt", items)


def test_flags():
    commands = re.findall(r"^  ([a-z][a-z-]+) ", run("--help").stdout, re.MULTILINE)
    flags = set(commands)
    for command in set(commands) - {"help"}:
        text = run(command, "--help").stdout
        for pair in re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", text, re.MULTILINE):
            flags |= {f"{command} {flag}" for flag in pair if flag}
    keep_promise("flags.txt", flags)


def key_paths(value, path):
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from key_paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, path)


def test_json_keys(tmp_path):
    events, cpu = tmp_path / "events.h5", ["--backend", "cpu"]
    other, above = tmp_path / "other.h5", ["--set", "mass_min=2.02"]
    few_toys = ["--calibration-toys", 100]
    described = measurement(Mock(os.environ["SEMILEP"], tmp_path, 1), 1000, BACKGROUNDS)
    runs = [
        ["model"],
        ["devices", "--check", *cpu],
        ["bench", "--seconds", 0.001, "--scratch", tmp_path, *cpu],
        ["generate", "-n", 5000, "--count", *cpu],
        ["generate", "-n", 5000, "-o", events, "--four-vectors", *cpu],
        ["merge", events, "-o", tmp_path / "merged.h5"],
        ["analyze", events, "--calibrate", *few_toys],
        ["analyze", events, "--method", "likelihood"],
        ["generate", "-n", 5000, "-o", other, "--set", "channel=D0pi+", *above, *cpu],
        ["analyze", events, "--method", "likelihood", "--joint", other],
        ["study", "--exact", "--luminosity", 5000, "--model-uncertainty"],
        ["study", "--events", 1e5, "--replicas", 100, "--luminosity", 5000, *cpu],
        ["toys", "-n", 100, "--luminosity", 5000, *cpu],
        ["significance", "--luminosity", 365, "--no-search", *few_toys],
        ["bootstrap", "--events", 5000, "--replicas", 400, *cpu],
        ["inspect", events],
        ["measure", described],
        ["rate", REFERENCE / "rate_default.csv"],
        ["reweight", events, "-o", tmp_path / "weighted.h5", "--set", "q0=0.3"],
        ["spectrum"],
        ["b-to-pi"],
        ["b-to-pi", "--inputs", "luo-rosner-2003"],
    ]
    keys = {key for line in runs for key in key_paths(result(*line), line[0])}
    keep_promise("json_keys.txt", keys)
