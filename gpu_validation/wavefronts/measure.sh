#!/usr/bin/env bash
# Usage: measure.sh [SEED] >wavefronts.jsonl   Needs a Hopper GPU, nvcc and Nsight Compute.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
nvcc -std=c++20 -arch=sm_90 -o "$work/probe" "$(dirname "$0")/probe.cu"
"$work/probe" "$@" >"$work/cases"
metric=l1tex__data_pipe_lsu_wavefronts_mem_shared.sum
ncu --replay-mode application --clock-control none --cache-control none --csv \
  --log-file "$work/counts" --metrics $metric "$work/probe" "$@" >/dev/null
grep "$metric" "$work/counts" | sed -E 's/.*"([0-9]+)"$/,"counted":\1}/' | paste -d '\0' "$work/cases" -
