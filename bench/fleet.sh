#!/usr/bin/env bash
# Times tideline nightly on one table of 10 services and one of 100. Needs the Python of bench/run.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
tideline=${TIDELINE:-bin/tideline}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for service in $(seq 100); do
	"$tideline" generate demand --seed "$service" --days 14 --peak $((8000 + 80 * service)) --out "$work/own/service=$service/rows.parquet" >/dev/null 2>&1
done
for services in 10 100; do
	"$TIDELINE_PEERS/bin/python" -c 'import duckdb, sys; duckdb.sql(sys.argv[1])' \
		"COPY (FROM '$work/own/*/*.parquet' WHERE service <= $services ORDER BY time, service) TO '$work/$services.parquet'"
	cat >"$work/fleet.yaml" <<-FLEET
		split_by: service
		defaults:
		  task: scaling
		  demand: {path: $services.parquet, step: 5m}
		  cluster: {capacity_per_node: 900, min_nodes: 3, max_nodes: 40, initial_nodes: 8, actions: [-2, -1, 0, 1, 2, 4], boot: 10m, drain: 5m}
		  reward: {throughput: 0.01, nodes: 1}
		  agent: {preset: ${PRESET:-quick}}
	FLEET
	for run in first rerun; do
		command time -o "$work/time" -f '%e %U %S %M' \
			"$tideline" nightly "$work/fleet.yaml" --store "$work/store-$services" --out "$work/out-$services" --now 2026-01-19 >"$work/summary" 2>/dev/null
		awk -v n="$services" -v run="$run" '{ printf "%d services, %s: %.2f s of CPU and %.2f s of wall time each, %d MB\n", n, run, ($2 + $3) / n, $1 / n, $4 / 1024 }' "$work/time"
	done
done
