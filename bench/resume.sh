#!/usr/bin/env bash
# Stops a job by SIGTERM when its replay is at its fullest, and reports what that cost. Run make build first.
#   bench/resume.sh configs/demo.yaml
set -euo pipefail
tideline=${TIDELINE:-bin/tideline}
out=$(mktemp -d)
trap 'rm -r "$out"' EXIT
train=("$tideline" train "$1" --out "$out/run" --device cpu --threads 1)
cpu_ticks() { awk '{ print $14 + $15 }' "/proc/$1/stat"; }

# With one thread the two halves of the members take turns, so at 90% the second is four fifths done.
TIDELINE_CHECKPOINT_EVERY=1h "${train[@]}" >/dev/null 2>"$out/log" &
pid=$!
until grep -qE '^(training|learning): 90%' "$out/log"; do
	kill -0 "$pid"
	sleep 0.05
done
before=$(cpu_ticks "$pid") began=$EPOCHREALTIME
kill -TERM "$pid"
while ticks=$(cpu_ticks "$pid" 2>/dev/null); do
	after=$ticks
	sleep 0.01
done
wait "$pid" || true
awk -v from="$began" -v to="$EPOCHREALTIME" -v ticks="$((${after:-before} - before))" -v hertz="$(getconf CLK_TCK)" \
	'BEGIN { printf "from SIGTERM to exit: %.2f s, and %.2f s of CPU\n", to - from, ticks / hertz }'
echo "checkpoint: $(du -sm "$out/run/checkpoint" | cut -f1) MiB"
"${train[@]}" --resume >/dev/null
sha256sum <"$out/run/policy.safetensors"
