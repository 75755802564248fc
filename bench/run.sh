#!/bin/sh
# Reruns the figures in docs/benchmarks.md and docs/placement-results.md, peers included.
# Arguments choose parts (see bench/figures.py, and placement). Run it on a quiet machine.
set -eu
cd "$(dirname "$0")/.."

peers=${TIDELINE_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/tideline/peers-1}
if [ -z "${TIDELINE_PEERS:-}" ] && [ ! -e "$peers/complete" ]; then
	rm -rf "$peers"
	conda=$(command -v micromamba || command -v mamba || command -v conda) || {
		echo "the peers need micromamba, mamba or conda, or TIDELINE_PEERS set to a Python environment with them" >&2
		exit 2
	}
	"$conda" create --yes --quiet --prefix "$peers" --override-channels --channel conda-forge \
		python=3.12 'pytorch=2.10.0=cpu_mkl*' stable-baselines3 onnx onnxruntime
	touch "$peers/complete"
fi

for part in ${@:-update population memory kernel size speed model quality placement}; do
	if [ "$part" = placement ]; then
		bench/placement.sh
	else
		scripts/with-libtorch "$peers/bin/python" bench/figures.py "$part"
	fi
done
