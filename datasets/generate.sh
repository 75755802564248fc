#!/bin/sh
# Writes this folder's tables again. make datasets runs it, with the program as its argument.
set -eu
"$1" generate demand --out demo-demand.parquet
"$1" generate sweep --out demo-sweep.parquet
"$1" generate derp-simple --out derp-simple.parquet
"$1" generate derp-complex --out derp-complex.parquet
"$1" generate derp-log --out derp-log.parquet
"$1" generate tenants --out tenants.parquet
