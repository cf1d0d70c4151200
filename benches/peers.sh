#!/usr/bin/env bash
# Installs semilep's peers under target/peers, runs them beside it, and prints the ratios as
# Markdown. Arguments go to peers/compare.py (see --help). To reuse what is installed, set:
#   SEMILEP        a semilep binary; otherwise one is built in release
#   PEERS_PYTHON   a Python that has peers/requirements.txt
#   EVTGEN_PREFIX  an installation of EvtGen 2; empty to skip EvtGen
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
peers=$root/benches/peers
target=${CARGO_TARGET_DIR:-$root/target}
work=$target/peers
mkdir -p "$work"

if [[ -z ${SEMILEP:-} ]]; then
    cargo build --release --locked --bin semilep --manifest-path "$root/Cargo.toml"
    SEMILEP=$target/release/semilep
fi

if [[ -z ${PEERS_PYTHON:-} ]]; then
    PEERS_PYTHON=$work/venv/bin/python
    [[ -x $PEERS_PYTHON ]] || python3 -m venv "$work/venv"
    "$PEERS_PYTHON" -m pip install --quiet --requirement "$peers/requirements.txt" >&2
fi

install_evtgen() {
    local conda
    [[ -d $1/include/EvtGen ]] && return
    conda=$(command -v micromamba || command -v conda) || return
    "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge evtgen=2.2.3 >&2
}

# Prints why it cannot, if so.
build_evtgen_driver() {
    local compiler=${CXX:-c++}
    [[ -n $evtgen ]] || { echo "EVTGEN_PREFIX is empty"; return; }
    command -v "$compiler" >/dev/null || { echo "there is no C++ compiler"; return; }
    if [[ -z ${EVTGEN_PREFIX:-} ]] && ! install_evtgen "$evtgen"; then
        echo "neither micromamba nor conda could install it"
        return
    fi
    "$compiler" -O2 -std=c++17 -DEVTGEN_HEPMC3 -I"$evtgen/include" "$peers/evtgen.cc" -o "$work/evtgen-driver" \
        -L"$evtgen/lib" -Wl,-rpath,"$evtgen/lib" -lEvtGen >&2 || echo "its driver did not compile"
}

arguments=(--semilep "$SEMILEP" --folder "$work")
evtgen=${EVTGEN_PREFIX-$work/evtgen}
obstacle=$(build_evtgen_driver)
if [[ -z $obstacle ]]; then
    arguments+=(--evtgen "$work/evtgen-driver" "$evtgen/share/EvtGen/evt.pdl")
else
    echo "Skipping EvtGen: $obstacle." >&2
fi

# Idle worker threads spin, which would count against the peers' CPU time.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
exec "$PEERS_PYTHON" "$peers/compare.py" "${arguments[@]}" "$@"
